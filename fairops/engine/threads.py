"""Training several stacks at once in one process. Compiled loops run without Python's lock."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

from threadpoolctl import threadpool_limits

from fairops.engine.backend import on_gpu, tf

# Between two calls of its loop, a thread waits dozens of times for one that runs Python.
_SWITCH_SECONDS = 0.0002
_ending = threading.Event()


def check_wanted() -> None:
    """Interrupt a training on a thread whose pool is closing, which no signal would reach."""
    if _ending.is_set():
        raise KeyboardInterrupt


@contextmanager
def training_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Give a pool whose threads each train on a CPU device of their own, until the block ends.

    It is for a process of fairops's own, whose settings it changes.
    """
    devices = cycle(tf.config.list_logical_devices("CPU"))

    def take_device() -> None:
        if not on_gpu():
            tf.device(next(devices)).__enter__()

    sys.setswitchinterval(_SWITCH_SECONDS)
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(count, initializer=take_device)
        try:
            yield pool
        finally:
            _ending.set()
            pool.shutdown()
            _ending.clear()
