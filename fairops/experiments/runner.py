"""Running tasks on this machine's cores or on a Dask cluster. Workers only return results."""

import atexit
import gc
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fairops.engine.backend import skip_keras
from fairops.errors import InputError, RunError, warn
from fairops.experiments.cluster import connect, run_on_cluster
from fairops.experiments.devices import claim_gpu, gpus

T = TypeVar("T")
Results = Generator[tuple[int, Any], None, None]
Runner = Callable[[Sequence[Callable[[], Any]]], Results]
"""Yields each task's position and result, in the order in which they finish."""

_MOST_DEATHS_IN_A_ROW = 3


def _start_worker(driver: int, devices: Sequence[str] = (), claims: str = "") -> None:
    # The driver answers Ctrl-C for all; a worker only has to go when the driver has gone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    skip_keras()
    atexit.register(gc.freeze)  # so that the driver does not wait for a last collection

    def watch() -> None:
        try:
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if devices:
        claim_gpu(devices, claims)


def _numbered(position: int, task: Callable[[], T]) -> tuple[int, T]:
    return position, task()


def _run_locally(
    jobs: int, placement: tuple[Any, ...], tasks: Sequence[Callable[[], Any]]
) -> Results:
    waiting, deaths = dict(enumerate(tasks)), 0
    while waiting:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(
                jobs,
                return_as="generator_unordered",
                batch_size=1,
                max_nbytes=None,
                initializer=_start_worker,
                initargs=(os.getpid(), *placement),
            )
        results = parallel(joblib.delayed(_numbered)(*item) for item in list(waiting.items()))
        try:
            for position, result in results:
                del waiting[position]
                deaths = 0
                yield position, result
        except TerminatedWorkerError:
            deaths += 1
            if deaths == _MOST_DEATHS_IN_A_ROW:
                raise RunError(
                    "Worker processes keep dying, most likely for lack of memory. Finished work "
                    "is kept; repeat the command with fewer --jobs."
                ) from None
            warn("A worker process died. Its work is being repeated.")
        finally:
            with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
                results.close()


@contextmanager
def open_runner(jobs: int | None, scheduler: str | None) -> Iterator[Runner]:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    if scheduler:
        with connect(scheduler) as client:
            yield partial(run_on_cluster, client)
    elif devices := gpus()[:jobs]:
        with tempfile.TemporaryDirectory() as claims:
            yield partial(_run_locally, len(devices), (devices, claims))
    else:
        yield partial(_run_locally, jobs or joblib.cpu_count(), ())
