"""Promotions, analyses and audits: runs that nothing resumes, so a killed one must be ended."""

import socket
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow.entities import Run

from fairops.config import fingerprint
from fairops.tracking import links, logged_models, schema
from fairops.tracking.connection import is_locked, lock, sqlite_path
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.store import Store, now

_DAY = 24 * 3600 * 1000


@contextmanager
def living_run(
    store: Store, kind: str, name: str, tags: Mapping[str, Any], seconds: float = 0
) -> Iterator[Run]:
    """Start a run that holds a lock while the block lasts, and end the dead ones of its kind."""
    own = f"{_reach_of_locks(store)} {uuid.uuid4().hex}"
    with lock(store.uri, own, once=True):
        running = f"tags.`{schema.KIND}` = '{kind}' and attributes.status = 'RUNNING'"
        for run in store.search(running):
            if _is_dead(store, run):
                _end(store, run)
        yield store.start_top_run(kind, name, {**tags, schema.LOCK: own}, seconds)


@contextmanager
def short_run(
    store: Store, kind: str, name: str, tags: Mapping[str, Any], seconds: float = 0
) -> Iterator[Run]:
    """Start a `living_run`, and end it with the block. If that fails, its models are removed."""
    with living_run(store, kind, name, tags, seconds) as run:
        try:
            yield run
            store.finish(run.info.run_id)
        except BaseException as error:
            with suppress(*STORE_FAULTS):
                store.abort(run.info.run_id, error)
                logged_models.discard_all_of(store, run)
            raise


@contextmanager
def logged_run(
    store: Store, kind: str, name: str, tags: Mapping[str, Any], folder: Path, seconds: float = 0
) -> Iterator[Run]:
    """Start a `short_run` with the folder's files, and report a store that fails.

    The run is linked with the model version that it is about, or those of its benchmarks.
    """
    version = [tags[key] for key in (schema.MODEL_NAME, schema.MODEL_VERSION) if key in tags]
    if version:
        tags = {**tags, schema.DESCRIPTION: links.with_version(tags[schema.DESCRIPTION], *version)}
    with store.writing(), short_run(store, kind, name[:200], tags, seconds) as run:
        store.upload(run.info.run_id, folder)
        yield run
    if version:
        links.refresh_version(store, *version)
    for benchmark in filter(None, tags.get(schema.BENCHMARKS, "").split(",")):
        links.refresh_versions_of(store, benchmark)


def _reach_of_locks(store: Store) -> str:
    """Return a name that is the same for all the processes that see one another's locks."""
    if sqlite_path(store.uri) or store.uri.startswith("postgresql"):
        return "store"
    return fingerprint(socket.gethostname(), str(Path.home()))[:12]


def _is_dead(store: Store, run: Run) -> bool:
    """Where its lock is out of sight, a run that writes for seconds is dead after a day."""
    held = run.data.tags.get(schema.LOCK, "")
    if held.startswith(f"{_reach_of_locks(store)} "):
        return not is_locked(store.uri, held)
    return bool(sqlite_path(store.uri) and not held) or now() - run.info.start_time > _DAY


def _end(store: Store, run: Run) -> None:
    with suppress(*STORE_FAULTS):  # It may be a colleague's, which this user may not change.
        # It may have finished, and let go of its lock, since the search.
        if store.client.get_run(run.info.run_id).info.status == "RUNNING":
            logged_models.discard_all_of(store, run)
            store.finish(run.info.run_id, "KILLED")
