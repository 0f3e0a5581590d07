"""Running tasks on a Dask cluster. A task carries its data, so workers need no disk or store."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import Any

from fairops.engine.code_cache import source_digest
from fairops.errors import InputError, RunError, warn
from fairops.methods.base import results_version
from fairops.methods.registry import METHODS, method_class
from fairops.passwords import without_password
from fairops.running import notices

_CONNECT_SECONDS = 5


def _installed_version() -> tuple[object, ...]:
    """Identify the code that trains: this source, and any methods from other packages."""
    return source_digest(), *(results_version([method_class(name)]) for name in METHODS)


def _another_version(worker: str) -> InputError:
    return InputError(
        f"The Dask worker {worker} needs the same fairops as this machine. Install this very "
        "copy there, and start the worker again."
    )


def _check_workers(client: Any) -> int:
    """Refuse a worker that would not train as this process does, and count the others."""
    versions = client.run(_installed_version, on_error="return")
    for worker, version in versions.items():
        if isinstance(version, OSError):  # It has just died, and the others will do its work.
            continue
        if not isinstance(version, Sequence) or tuple(version) != _installed_version():
            raise _another_version(f"at {worker}")
    return len(versions)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Connect to a scheduler, and check that its present workers train as this process would."""
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Install this project with its `dask` extra.")
    from distributed import Client

    shown = without_password(address)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {shown}. Start one with `dask scheduler`, or leave "
            "--scheduler out to train on this machine."
        ) from None
    with closing(client):
        if not _check_workers(client):
            warn(notices.no_workers_yet(shown))
        yield client


def _call(task: Callable[[], Any], version: Sequence[object]) -> Any:
    if tuple(version) != _installed_version():
        raise _another_version("that joined later")
    return task()


def run_on_cluster(
    client: Any, tasks: Sequence[Callable[[], Any]]
) -> Generator[tuple[int, Any], None, None]:
    """Yield the tasks' results. The scheduler gives a dead worker's tasks to the others."""
    from distributed import KilledWorker, as_completed

    version = _installed_version()
    try:
        with warnings.catch_warnings(action="ignore"):  # that tasks with their data are large
            positions = {
                client.submit(_call, task, version, pure=False, priority=-position): position
                for position, task in enumerate(tasks)
            }
        for future in as_completed(positions, loop=client.loop):
            yield positions.pop(future), future.result()
            future.release()
    except (KilledWorker, CancelledError, OSError) as error:
        raise RunError(
            f"The Dask cluster failed: {error}\nFinished work is kept; the same command continues."
        ) from error
    except Exception:
        _check_workers(client)  # With another version, a new one may fail before it can compare.
        raise
