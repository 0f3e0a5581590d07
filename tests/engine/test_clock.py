"""The clock is given a made-up CPU time, so that nothing here is timed."""

import threading
from types import SimpleNamespace

import pytest

from fairops.engine import clock
from fairops.engine.clock import cpu_clock, uncounted


@pytest.fixture
def process(monkeypatch):
    spent = SimpleNamespace(seconds=50.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(process_time=lambda: spent.seconds))
    return spent


def test_compiling_is_left_out(process):
    with cpu_clock() as task:
        process.seconds += 1
        with uncounted():
            process.seconds += 10
        process.seconds += 2
    process.seconds += 100
    assert task.seconds == 3


def test_tasks_that_overlap_split_the_time_that_they_share(process):
    clocks = []

    def other():
        with cpu_clock() as own:
            process.seconds += 6
        clocks.append(own)

    with cpu_clock() as task:
        process.seconds += 1
        thread = threading.Thread(target=other)
        thread.start()
        thread.join()
    assert (task.seconds, clocks[0].seconds) == (4, 3)
