"""Dask, PostgreSQL and several GPUs."""

import os
import signal
import sys
from pathlib import Path

import pytest
import sqlalchemy
from distributed import Client

import fairops
from fairops.methods.zhang import Zhang
from fairops.options import Execution
from fairops.running import cluster, runner
from fairops.tracking.connection import resolved
from tests.commands.work import (
    BENCHMARK,
    CELLS,
    SEARCH,
    assert_one_whole_benchmark,
    assert_one_whole_search,
    benchmark,
    numbers,
    runs,
    search,
    write_networks,
)
from tests.support import ROOT, free_port, listening, tracking_server, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")]


def test_a_dask_cluster_gives_local_results_and_survives_a_death(
    empty_store, gate, start, undisturbed, undisturbed_networks, tmp_path_factory, monkeypatch
):
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    apart = {"MLFLOW_TRACKING_URI": None, "PYTHONPATH": str(ROOT)}
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cluster"))
        local += ["--dashboard-address", "127.0.0.1:0"]
        scheduler = start("dask", "scheduler", "--port", port, *local)
        scheduler.until(lambda: listening(port))
        for _ in range(2):
            start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local, **apart)

    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        assert_one_whole_search(search(scheduler=address), undisturbed.search)
        networks = numbers(benchmark(suite=write_networks(), scheduler=address))
        for name, expected in numbers(undisturbed_networks).items():
            assert networks[name] == pytest.approx(expected, abs=1e-6)
        assert not any(client.run(lambda: "mlflow" in sys.modules).values())
    with monkeypatch.context() as patch:
        patch.setattr(Zhang, "results_version", 2)
        with pytest.raises(fairops.InputError, match="needs the same fairops"):
            benchmark(scheduler=address)

    gate.close()
    command = start("fairops", *BENCHMARK, "--scheduler", address)
    command.until(gate.waiting)
    assert command.pid not in gate.waiting()
    os.kill(gate.waiting()[0], signal.SIGKILL)
    gate.open()
    assert_one_whole_benchmark(command.json(), undisturbed.benchmark)

    gate.close()
    command = start("fairops", *BENCHMARK, "--scheduler", address, "--fresh")
    command.until(gate.waiting)
    scheduler.signal_all(signal.SIGKILL)
    assert command.status == 1
    assert "Error: The Dask cluster failed" in command.stderr
    gate.open()
    assert_one_whole_benchmark(benchmark(fresh=True), undisturbed.benchmark)


def test_an_absent_scheduler_is_refused(gate, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(fairops.InputError, match="No Dask scheduler answers"):
        benchmark(scheduler=f"127.0.0.1:{free_port()}")
    assert not Path("mlflow.db").exists()


def test_postgresql_behind_mlflow_and_optuna(databases, gate, start, undisturbed, monkeypatch):
    tracking, storage = databases
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
    gate.close()
    first = start("fairops", *SEARCH, "--storage", storage, "--jobs", 1)
    first.until(gate.waiting)
    second = start("fairops", *SEARCH, "--storage", storage, "--jobs", 1)
    second.until(lambda: "Waiting for it to end" in second.stderr)
    first.signal_all(signal.SIGKILL)
    gate.open()
    found = second.json()
    assert found["trained"] == CELLS - 1
    assert_one_whole_search(found | {"storage": resolved(storage)}, undisturbed.search)

    result = benchmark()
    assert_one_whole_benchmark(result, undisturbed.benchmark)
    assert benchmark() == result | {"trained": 0}
    won = benchmark(study=found["study"], storage=storage, models="Early")
    assert fairops.analyze(won["run_id"]).report.is_file()

    assert not list(Path().glob("*.db"))
    written = [second.stdout, *(str(run.data.tags) for run in runs())]
    written += [path.read_text() for path in Path("mlruns").rglob("config.json")]
    assert not any(f":{sqlalchemy.make_url(storage).password}@" in text for text in written)
    with pytest.raises(fairops.InputError, match="MLflow's database"):
        search(storage=f"{tracking}?application_name=other")


def test_a_tracking_server_in_front_of_postgresql(
    databases, gate, undisturbed, tmp_path_factory, monkeypatch
):
    """The set-up that docs/guide/team.md shows."""
    tracking, storage = map(resolved, databases)
    with tracking_server(tmp_path_factory.mktemp("team"), free_port(), tracking) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        found = search(storage=storage)
        assert_one_whole_search(found | {"storage": storage}, undisturbed.search)
        assert_one_whole_benchmark(benchmark(), undisturbed.benchmark)
    assert not list(Path().glob("*.db"))


def test_each_worker_gets_a_gpu_of_its_own(monkeypatch, tmp_path):
    def device_once_both_work():
        (tmp_path / str(os.getpid())).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        return os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setattr(runner, "gpus", lambda: ["4", "7"])
    with runner.open_runner(Execution(jobs=8)) as run:
        devices = [device for _, device in run([device_once_both_work] * 2)]
    assert sorted(devices) == ["4", "7"]
