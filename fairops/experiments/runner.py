"""Running tasks on this machine's cores or on a Dask cluster. Workers only return results."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError

import fairops
from fairops.engine.backend import skip_keras
from fairops.errors import InputError, RunError, warn

T = TypeVar("T")
Results = Generator[tuple[int, Any], None, None]
Runner = Callable[[Sequence[Callable[[], Any]]], Results]
"""Yields each task's position and result, in the order in which they finish."""

_ATTEMPTS = 3
_CONNECT_SECONDS = 5


def _start_worker(driver: int) -> None:
    # The driver answers Ctrl-C for all; a worker only has to go when the driver has gone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    skip_keras()

    def watch() -> None:
        try:
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _numbered(position: int, task: Callable[[], T]) -> tuple[int, T]:
    return position, task()


def _run_locally(jobs: int, tasks: Sequence[Callable[[], Any]]) -> Results:
    waiting = dict(enumerate(tasks))
    for _ in range(_ATTEMPTS):
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(
                jobs,
                return_as="generator_unordered",
                batch_size=1,
                max_nbytes=None,
                initializer=_start_worker,
                initargs=(os.getpid(),),
            )
        results = parallel(joblib.delayed(_numbered)(*item) for item in list(waiting.items()))
        try:
            for position, result in results:
                del waiting[position]
                yield position, result
            return
        except TerminatedWorkerError:
            warn("A worker process died. Its work is being repeated.")
        finally:
            with warnings.catch_warnings(action="ignore"):
                results.close()
    raise RunError(
        "Worker processes keep dying, most likely for lack of memory. Finished work is kept; "
        "repeat the command with fewer --jobs."
    )


def _run_on_dask(client: Any, tasks: Sequence[Callable[[], Any]]) -> Results:
    from distributed import KilledWorker, as_completed

    with warnings.catch_warnings(action="ignore"):  # of large tasks: they carry their data
        futures = {
            client.submit(_numbered, position, task, pure=False, priority=-position)
            for position, task in enumerate(tasks)
        }
    try:
        for future in as_completed(futures):
            yield future.result()
            future.release()
    except (KilledWorker, OSError) as error:
        raise RunError(
            f"The Dask cluster failed: {error}\nFinished work is kept; the same command continues."
        ) from error


def _installed_version() -> str:
    return fairops.__version__


@contextmanager
def _dask_runner(address: str) -> Iterator[Runner]:
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Install this project with its `dask` extra.")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or leave "
            "--scheduler out to train on this machine."
        ) from None
    with closing(client):
        try:
            versions = set(client.run(_installed_version).values())
        except ImportError:
            versions = {"none"}
        if versions - {fairops.__version__}:
            raise InputError(f"Every Dask worker needs fairops {fairops.__version__} installed.")
        if not versions:
            warn(f"The Dask scheduler at {address} has no workers yet. Waiting for one.")
        yield partial(_run_on_dask, client)


def _gpu_present() -> bool:
    """Whether the `gpu` extra has a device to use, without the seconds of importing TensorFlow."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not os.path.exists("/dev/nvidiactl") or not find_spec("nvidia"):
        return False
    return find_spec("nvidia.cudnn") is not None


@contextmanager
def open_runner(jobs: int | None, scheduler: str | None) -> Iterator[Runner]:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    if scheduler:
        with _dask_runner(scheduler) as runner:
            yield runner
    else:
        yield partial(_run_locally, jobs or (1 if _gpu_present() else joblib.cpu_count()))
