"""Killed promotions, full disks, slow servers and registered models, on real parts."""

import os
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import mlflow
import pytest

import fairops
from fairops.errors import InputError
from fairops.tracking import connection
from fairops.tracking.short_runs import living_run
from fairops.tracking.store import Store, tracking_uri
from tests.commands.work import BENCHMARK, benchmark, copy_folder, logged_models, runs
from tests.support import free_port

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def test_the_next_promote_clears_a_killed_one_and_leaves_a_live_one(empty_store, gate, start):
    benchmark(models="Early")
    words = "fairops", "promote", "--name", "hiring"
    with living_run(empty_store, "promotion", "live", {}) as live:
        assert start(*words, die_at=(1, "INSERT INTO metrics")).status == -signal.SIGKILL
        (dead,) = {run.info.run_id for run in runs(status="RUNNING")} - {live.info.run_id}
        assert logged_models(dead)
        assert fairops.promote(name="hiring").version == 1
        assert [run.info.run_name for run in runs(status="RUNNING")] == ["live"]
    assert (empty_store.get_run(dead).info.status, logged_models(dead)) == ("KILLED", [])


@pytest.mark.parametrize("place", ["mlflow_server", "databases"])
@pytest.mark.slow
def test_a_shared_store_tells_dead_runs_from_live_ones(place, request, monkeypatch, tmp_path):
    uri = request.getfixturevalue(place)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri if isinstance(uri, str) else uri[0])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "dead runs")
    store = Store.open()

    def audit(home, name):
        monkeypatch.setenv("HOME", str(tmp_path / home))
        return living_run(store, "audit", name, {})

    with audit("theirs", "a colleague's"), audit("ours", "live"):
        with audit("ours", "dead"):
            pass
        with audit("ours", "next"):
            found = store.search("", [store.experiment_id()])
    ended = [run.info.run_name for run in found if run.info.status != "RUNNING"]
    assert (len(found), ended) == (4, ["dead"])
    assert not list(tmp_path.glob("ours/.cache/fairops/*.lock"))[1:]
    for run in found:
        store.discard(run)


@pytest.mark.parametrize("size", ["4k", "100k"])
def test_a_full_disk_under_a_new_store_is_named(gate, start, tmp_path, size):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        uri = f"sqlite:///{disk}/mlflow.db"
        message = start("fairops", *BENCHMARK, "--jobs", 1, MLFLOW_TRACKING_URI=uri).error()
        assert f"The disk that holds {disk} is full" in message
        assert "MLFLOW_TRACKING_URI" not in message
        assert os.listdir(disk) == [".fairops"]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("source", ["model_uri", "artifact_location"])
def test_retraining_keeps_a_logged_model_that_a_version_points_to(undisturbed, tmp_path, source):
    """As the client and the UI register one: they leave no tag on it."""
    copy_folder(undisturbed.folder, tmp_path)
    run_id, client = undisturbed.benchmark["models"][0]["run_id"], Store.open().client
    (model,) = logged_models(run_id)
    client.create_registered_model("kept")
    client.create_model_version("kept", getattr(model, source))
    client.delete_run(run_id)
    assert benchmark()["trained"] == 1
    assert mlflow.get_logged_model(model.model_id).status == "READY"


def test_a_servers_first_answer_may_take_longer_than_connecting(monkeypatch):
    class Slow(BaseHTTPRequestHandler):
        def do_HEAD(self):
            threading.Event().wait(0.5)
            self.send_response(200)
            self.end_headers()

    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.1)
    with HTTPServer(("127.0.0.1", 0), Slow) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url := f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert tracking_uri() == url
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
        with pytest.raises(InputError, match="gave no answer in 1 second"):
            tracking_uri()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="no server answers there"):
        tracking_uri()
