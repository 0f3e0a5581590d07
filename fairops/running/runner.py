"""Running tasks on this machine or on a Dask cluster. Workers only return results."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Generator, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import joblib
import psutil
from filelock import BaseFileLock, FileLock, Timeout
from joblib.externals.loky import get_reusable_executor, process_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from fairops.engine.backend import MOST_THREADS, owns_process, tune_process
from fairops.engine.threads import training_threads
from fairops.errors import RunError, warn
from fairops.options import Execution
from fairops.own_warnings import once_each, with_warnings
from fairops.running import notices
from fairops.running.cluster import connect, run_on_cluster
from fairops.threads import ONE_THREAD

Tasks = Sequence[Callable[[], Any]]
"""Tasks with an equal attribute `kind` share compiled code."""
Results = Generator[tuple[int, Any], None, None]
Runner = Callable[[Tasks], Results]
"""Yields each task's position and result, in the order in which they finish."""

_MOST_DEATHS_IN_A_ROW = 3
_IDLE_SECONDS = 300
_BRIEF_SECONDS = 5
_claimed_gpus: list[BaseFileLock] = []


def gpus() -> list[str]:
    """List the devices that the `gpu` extra can use, as CUDA_VISIBLE_DEVICES names them."""
    # Asking TensorFlow would take the seconds of importing it.
    present = len(list(Path("/dev").glob("nvidia[0-9]*")))
    if not (present and find_spec("nvidia") and find_spec("nvidia.cudnn")):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(present))))
    names = (name.strip() for name in visible.split(","))
    return list(takewhile(lambda name: name not in ("", "-1"), names))


def _claim_gpu(devices: Sequence[str], folder: str) -> None:
    """Keep a device to this process for its life. A dead worker's successor gets its device."""
    while True:
        for index, device in enumerate(devices):
            claim = FileLock(Path(folder) / f"{index}.lock")
            with suppress(Timeout):
                claim.acquire(timeout=0)
                _claimed_gpus.append(claim)
                os.environ["CUDA_VISIBLE_DEVICES"] = device
                return
        time.sleep(0.1)


def _start_worker(driver: int, devices: Sequence[str] = (), claims: str = "") -> None:
    # The driver answers Ctrl-C for all; a worker only has to go when the driver has gone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_process()
    # loky would take TensorFlow and its compiled code for a leak, and restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize

    def watch() -> None:
        try:
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if devices:
        _claim_gpu(devices, claims)


def next_task(
    waiting: Sequence[int], kinds: Sequence[Hashable], last: Hashable, busy: Collection[Hashable]
) -> int:
    """A worker stays with the kind that it has compiled, or else takes one that no other has."""
    return min(waiting, key=lambda task: (kinds[task] != last, kinds[task] in busy))


def _run_on_pool(submit: Any, jobs: int, tasks: Tasks, waiting: list[int]) -> Results:
    """Hand out one task for each idle worker, so that the one that just finished gets the next."""
    kinds = [getattr(task, "kind", position) for position, task in enumerate(tasks)]
    finished: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()
    running: set[int] = set()
    turn = threading.RLock()

    def start(last: Hashable = None) -> None:
        position = next_task(waiting, kinds, last, {kinds[other] for other in running})
        waiting.remove(position)
        running.add(position)
        try:
            future = submit(tasks[position])
        except RuntimeError as error:  # The pool has broken or been shut down.
            future = Future()
            future.set_exception(error)
        future.add_done_callback(partial(done, position))

    def done(position: int, future: Future[Any]) -> None:
        # In the pool's thread, so that no worker waits while the driver stores a result.
        with turn:
            running.remove(position)
            if waiting and not future.exception():
                start(kinds[position])
        finished.put((position, future))

    count = len(waiting)
    with turn:
        while waiting and len(running) < jobs:
            start()
    for _ in range(count):
        position, future = finished.get()
        yield position, future.result()


def _warning_here(results: Results) -> Results:
    """Give the warnings that came back with the workers' results."""
    warn_once = once_each(warn)
    with closing(results):
        for position, (result, texts) in results:
            for text in texts:
                warn_once(text)
            yield position, result


def _run_on_dask(client: Any, tasks: Tasks) -> Results:
    return _warning_here(run_on_cluster(client, [partial(with_warnings, one) for one in tasks]))


def _run_locally(jobs: int, placement: tuple[Any, ...], tasks: Tasks) -> Results:
    if jobs == 1:
        yield from ((position, task()) for position, task in enumerate(tasks))
        return
    unfinished, deaths = list(range(len(tasks))), 0
    while unfinished:
        pool = get_reusable_executor(
            jobs,
            timeout=_IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(os.getpid(), *placement),
            env=ONE_THREAD,
        )
        results = _run_on_pool(partial(pool.submit, with_warnings), jobs, tasks, [*unfinished])
        try:
            for position, result in _warning_here(results):
                unfinished.remove(position)
                deaths = 0
                yield position, result
        except TerminatedWorkerError:
            deaths += 1
            if deaths == _MOST_DEATHS_IN_A_ROW:
                raise RunError(
                    "Worker processes keep dying, most likely for lack of memory. Finished work "
                    "is kept; repeat the command with fewer --jobs."
                ) from None
            warn(notices.worker_died())
        finally:
            if unfinished:
                pool.shutdown(kill_workers=True)


def _run_on_threads(jobs: int, tasks: Tasks) -> Results:
    context = copy_context()  # It says who listens for warnings.
    with training_threads(jobs) as pool:
        yield from _run_on_pool(
            lambda task: pool.submit(context.copy().run, task), jobs, tasks, [*range(len(tasks))]
        )


def _run_on_all_cores(tasks: Tasks) -> Results:
    """Use every core, or this process alone if the work would end before workers had started."""
    compiled = all(getattr(task, "is_compiled", False) for task in tasks)
    brief = compiled and sum(getattr(task, "seconds", 0) for task in tasks) < _BRIEF_SECONDS
    jobs = 1 if brief else joblib.cpu_count()
    sharing = all(getattr(task, "shares_process", False) for task in tasks)
    # A user's program keeps TensorFlow to itself.
    if sharing and owns_process() and 1 < jobs <= MOST_THREADS:
        return _run_on_threads(jobs, tasks)
    return _run_locally(jobs, (), tasks)


@contextmanager
def open_runner(execution: Execution) -> Iterator[Runner]:
    jobs, scheduler = execution.jobs, execution.scheduler
    if scheduler:
        if jobs is not None:
            warn(notices.jobs_ignored())
        with connect(scheduler) as client:
            yield partial(_run_on_dask, client)
    elif devices := gpus()[:jobs]:
        with tempfile.TemporaryDirectory() as claims:
            yield partial(_run_locally, len(devices), (devices, claims))
    else:
        yield partial(_run_locally, jobs, ()) if jobs else _run_on_all_cores
