"""Without --jobs, the command trains networks on threads of its own process."""

import signal

import joblib
import psutil
import pytest

from fairops.engine.backend import MOST_THREADS
from tests.commands.work import TABLE, benchmark, numbers, runs, write_yaml

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not 1 < joblib.cpu_count() <= MOST_THREADS, reason="It uses no threads."),
]
WORDS = ["fairops", "benchmark", *TABLE, "--suite", "stacks.yaml", "--protocol=holdout", "--json"]


def write_stacks(**length):
    models = {name: {"method": name, "epochs": 3} for name in ("logistic", "zhang")}
    models["longer"] = {"method": "logistic", **length}
    return write_yaml("stacks.yaml", models=models)


def test_threads_give_what_one_job_gives(empty_store, gate, start):
    suite = write_stacks(epochs=5)
    found = start(*WORDS).json()
    assert numbers(found) == numbers(benchmark(suite=suite, fresh=True))


def test_ctrl_c_stops_a_thread_in_mid_training(empty_store, gate, start):
    write_stacks(steps=200_000_000)
    command = start(*WORDS)
    command.until(lambda: len(runs("model", "FINISHED")) == 3)
    assert not psutil.Process(command.pid).children()
    command.signal_all(signal.SIGINT)
    assert (command.status, command.stdout) == (130, "")
    assert "Traceback" not in command.stderr
    assert len(runs("benchmark", "KILLED")) == 1
