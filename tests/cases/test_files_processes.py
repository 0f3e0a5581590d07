"""Exit statuses, warnings, telemetry, threads and compiled code."""

import errno
import json
import os
import stat
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import pytest
import typer
from distributed import Client, LocalCluster

from fairops.cli import output
from fairops.cli.failures import OUT_OF_MEMORY
from fairops.engine import code_cache
from fairops.errors import InputError, RunError, UnmetError
from fairops.own_warnings import once_each, speaking, with_warnings
from fairops.running import cluster
from tests.commands.work import write_yaml
from tests.support import FAIROPS, biased_table, environment

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")


def caused(error, cause):
    error.__context__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "in_a_gate", "elsewhere", "said"),
    [
        (typer.Exit(1), 1, 1, ""),
        (UnmetError("No model."), 1, 1, "Error: No model.\n"),
        (InputError("No 'out of memory'."), 2, 2, "Error: No 'out of memory'.\n"),
        (RunError("The store failed."), 3, 1, "Error: The store failed.\n"),
        (caused(InputError("Full."), OSError(errno.ENOSPC, "")), 3, 2, "Error: Full.\n"),
        (BrokenPipeError(errno.EPIPE, "Broken pipe"), 3, 1, "Error: Broken pipe.\n"),
        (MemoryError(), 3, 1, f"Error: {OUT_OF_MEMORY}\n"),
        (caused(InputError("Damaged."), MemoryError()), 3, 1, f"Error: {OUT_OF_MEMORY}\n"),
        (ImportError("a.so: failed to map segment"), 3, 1, f"Error: {OUT_OF_MEMORY}\n"),
        (ZeroDivisionError(), 3, 1, None),
        (EOFError(), 3, 1, None),
        (SystemExit(1), 3, 1, None),
    ],
    ids=range(12),
)
def test_status_1_in_a_gate_is_a_verdict(error, in_a_gate, elsewhere, said, monkeypatch, capsys):
    def fail():
        raise error

    app, statuses = typer.Typer(), {"audit": in_a_gate, "promote": in_a_gate, "search": elsewhere}
    for name in statuses:
        app.command(name)(fail)
    monkeypatch.setattr(output, "tune_process", lambda: None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    for name, status in statuses.items():
        monkeypatch.setattr(sys, "argv", ["fairops", name])
        with pytest.raises(SystemExit) as end, warnings.catch_warnings():
            output.run_app(app)
        printed = capsys.readouterr().err
        assert end.value.code == status
        assert type(error).__name__ in printed if said is None else printed == said


def limited(kilobytes, *command):
    words = ["sh", "-c", f'ulimit -v {kilobytes}; exec "$@"', "-", *command]
    return subprocess.run(words, capture_output=True, text=True, env=environment(), timeout=300)


@LINUX
@pytest.mark.slow
def test_an_audit_under_ulimit_gives_one_line_or_its_verdict():
    rows = "1,1,M\n" * 300_000 + "0,0,M\n1,0,F\n0,0,F\n0,1,F\n" * 175_000
    Path("million.csv").write_text(f"y,p,sex\n{rows}")
    Path("few.csv").write_text("y,p,sex\n" + "1,1,M\n0,1,M\n1,0,F\n0,0,F\n0,1,F\n" * 40)
    options = ["--label", "y", "--prediction", "p", "--group", "sex", "--favorable", "1"]
    options += ["--require", "impact_ratio>=0.8"]
    for kilobytes in (90_000, 150_000, 600_000):  # while NumPy loads, while pandas does, and later
        done = limited(kilobytes, *FAIROPS, "audit", "million.csv", *options)
        assert (done.returncode, done.stderr) == (3, f"Error: {OUT_OF_MEMORY}\n")
    done = limited(50_000_000, *FAIROPS, "audit", "few.csv", *options, "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["metrics"]["impact_ratio"] == pytest.approx(1 / 3)


@LINUX
@pytest.mark.parametrize("death", ["os._exit(1)", "os.abort()"])
def test_a_library_that_ends_the_process_under_ulimit_gives_no_verdict(death):
    script = "import os\nfrom fairops.cli.supervisor import supervised\n"
    done = limited(2_000_000, sys.executable, "-c", f"{script}with supervised('audit'): {death}")
    assert (done.returncode, done.stderr) == (3, f"Error: {OUT_OF_MEMORY}\n")


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_own_classifier_s_warning_is_shown_once(jobs, empty_store, start):
    biased_table(200).to_csv("t.csv", index=False)
    models = {
        f"Hasty{steps}": {"method": "sklearn", "params": {"max_iter": steps}} for steps in (1, 2)
    }
    words = ["--data", "t.csv", "--label", "hired", "--group", "sex", "--jobs", jobs, "--json"]
    command = start("fairops", "benchmark", *words, "--suite", write_yaml("s.yaml", models=models))
    command.json()
    (line,) = [line for line in command.stderr.splitlines() if "converge" in line]
    assert line.startswith("Warning: ")
    assert "site-packages" not in command.stderr


def test_a_worker_passes_on_a_classifier_s_warnings_and_no_noise():
    def task():
        warnings.simplefilter("always")
        warnings.warn("overflow in exp", RuntimeWarning, stacklevel=1)
        with speaking("Mine"):
            warnings.warn("old interface", DeprecationWarning, stacklevel=1)
            for gap in (0.5, 1e-3):
                warnings.warn(f"The gap is\n {gap}", stacklevel=1)

    shown = []
    list(map(once_each(shown.append), with_warnings(task)[1]))
    assert shown == ["Mine warned: The gap is 0.5"]


_TELEMETRY = """
import importlib, os
import mlflow.telemetry.utils as telemetry
telemetry._IS_IN_CI_ENV_OR_TESTING = False
states = [telemetry.is_telemetry_disabled()]
import fairops
states.append(telemetry.is_telemetry_disabled())
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "false"
importlib.reload(fairops)
print([*states, telemetry.is_telemetry_disabled()])
"""
_THREADS = """
import numpy, threadpoolctl
from fairops.threads import one_thread
threads = lambda: {one["num_threads"] for one in threadpoolctl.threadpool_info()}
before = threads()
with one_thread():
    import sklearn.ensemble
    print(threads())
print(threads() == before)
"""


def printed_by(script, *without):
    variables = {name: value for name, value in environment().items() if name not in without}
    words = [sys.executable, "-c", script]
    return subprocess.run(words, env=variables, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_telemetry_is_off_even_after_mlflow_s_import_unless_the_user_chose():
    said = printed_by(_TELEMETRY, "MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK")
    assert said == "[False, True, False]\n"


@pytest.mark.slow
def test_one_thread_holds_for_a_library_that_is_imported_later():
    assert printed_by(_THREADS, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS") == "{1}\nTrue\n"


def test_a_dask_worker_with_other_source_is_refused_also_if_it_joins_later(monkeypatch):
    local = {"processes": False, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, protocol="tcp://", **local) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        tasks = [partial(abs, -2)]
        assert list(cluster.run_on_cluster(client, tasks)) == [(0, 2)]
        for step in (cluster._check_workers, lambda one: list(cluster.run_on_cluster(one, tasks))):
            # The worker shares this process, so the two sides get their digests in turn.
            monkeypatch.setattr(cluster, "source_digest", partial(next, iter("abcdefgh")))
            with pytest.raises(InputError, match="needs the same fairops"):
                step(client)


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIROPS_CACHE", str(tmp_path / "cache"))
    return code_cache.folder.__wrapped__("")


def test_the_cache_is_private_and_a_link_to_another_folder_is_not_used(compiled):
    compiled.parent.chmod(0o777)
    assert code_cache.folder.__wrapped__("") == compiled
    assert {stat.S_IMODE(one.stat().st_mode) for one in (compiled, compiled.parent)} == {0o700}
    compiled.symlink_to(compiled.rename("elsewhere").absolute())
    assert code_cache.folder.__wrapped__("") is None


@pytest.mark.parametrize("harm", ["cut off", "changed", "another's"])
def test_harmed_code_is_never_used(compiled, harm):
    if harm == "another's" and os.geteuid():
        pytest.skip("only root can give a file away")
    for name in ("sound", "harmed"):
        code_cache.keep(compiled / f"{name}.loop", b"program")
        (compiled / f"{name}.pb").write_bytes(b"machine code")
    code_cache.seal_machine_code(compiled)
    for path in (compiled / "harmed.loop", compiled / "harmed.pb"):
        if harm == "another's":
            os.chown(path, 12345, -1)
        else:
            path.write_bytes(path.read_bytes()[:-1] + b"!" * (harm == "changed"))
    code_cache.drop_damaged_machine_code(compiled)
    assert [path.name for path in compiled.glob("*.pb")] == ["sound.pb"]
    kept = [code_cache.load(compiled / f"{name}.loop") for name in ("sound", "harmed")]
    assert kept == [b"program", None]
