"""The parent run of a benchmark or a search, and how it carries on after an interruption."""

import getpass
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from mlflow.entities import DatasetInput, Run

from fairops.errors import warn
from fairops.tracking import kept, logged_models, markdown, notices, schema
from fairops.tracking.artifacts import Artifact, check_artifacts, is_elsewhere, log_results
from fairops.tracking.faults import STORE_FAULTS, ArtifactStoreError, DamagedArtifact
from fairops.tracking.store import Store, check_schema, now


@dataclass
class Parent:
    store: Store
    run: Run
    done: dict[str, Run]
    """The finished children, by key."""
    repeat: Run | None = None
    """If the work was complete already, the run that `mlflow run` made, which points to it."""
    was_complete: bool = False
    inputs: Sequence[DatasetInput] = ()
    """The dataset of the parent run, once that is logged."""

    @property
    def run_id(self) -> str:
        return str(self.run.info.run_id)

    def log(self, artifacts: Mapping[str, Artifact], run: Run | None = None, **values: Any) -> None:
        """Log files and values to the parent run, or to its child `run`."""
        work = self.run.data.tags[schema.KEY]
        log_results(self.store, run or self.run, artifacts, self.inputs, work, **values)

    def logged_keys(self) -> set[str | None]:
        """Return the keys of the parent's children, failed ones included."""
        children = self.store.children(self.run)
        return {run.data.tags.get(schema.KEY) for run in children if run.info.status != "KILLED"}


def _latest(children: list[Run], status: str = "FINISHED") -> dict[str, Run]:
    """Return the newest child with this status for each key. `children` come newest first."""
    return {
        child.data.tags[schema.KEY]: child
        for child in reversed(children)
        if child.info.status == status and schema.KEY in child.data.tags
    }


def sweep(store: Store, parent: Run, keep_failed: bool = False) -> dict[str, Run]:
    """Leave at most one child for each key, none unfinished, and return the finished ones."""
    children = store.children(parent)
    done = _latest(children)
    staying = (_latest(children, "FAILED") if keep_failed else {}) | done
    for child in children:
        key = child.data.tags.get(schema.KEY)
        if key is not None and staying.get(key) is not child:
            logged_models.discard_all_of(store, child)
            store.discard(child)
            kept.discard(child)
    return done


def _set_aside_damage(store: Store, parent: Run) -> bool:
    """Fail the children whose files are damaged, and say whether the parent's own are whole."""
    if is_elsewhere(store, parent):
        warn(notices.files_elsewhere(parent.info.run_id, parent.info.artifact_uri))
        return True
    finished = [run for run in (*store.children(parent), parent) if run.info.status == "FINISHED"]
    logged = logged_models.of_work(store, parent)
    for run in finished:
        try:
            check_artifacts(store, run, logged)
        except DamagedArtifact as damage:
            warn(notices.damaged_run(run.info.run_id, run.info.run_name, damage.reason))
            if run is parent:
                return False
            store.log(run.info.run_id, tags={schema.FAILURE: damage.reason})
            store.finish(run.info.run_id, "FAILED")
    return True


def _hand_over(store: Store, old: Run, new: Run) -> None:
    """Move an interrupted parent's children. Each step can be cut short and repeated."""
    for child in store.children(old):
        store.log(child.info.run_id, tags={schema.PARENT: new.info.run_id})
    store.finish(old.info.run_id, "KILLED")
    store.log(old.info.run_id, tags={schema.CONTINUED_BY: new.info.run_id})


def _is_complete(run: Run) -> bool:
    return bool(run.info.status == "FINISHED" and run.data.tags.get(schema.COMPLETE) == "true")


def _abandon(store: Store, runs: list[Run]) -> None:
    """End the parents that a kill left RUNNING and that nothing will continue."""
    for run in runs:
        if run.info.status == "RUNNING":
            sweep(store, run, keep_failed=True)
            store.finish(run.info.run_id, "KILLED")


def _is_interrupted_fresh(run: Run) -> bool:
    return run.data.tags.get(schema.FRESH) == "true" and run.info.status != "FINISHED"


@contextmanager
def open_parent(
    store: Store,
    kind: str,
    name: str,
    tags: Mapping[str, Any],
    needed: int | None = None,
    fresh: bool = False,
) -> Iterator[Parent]:
    """Find or start the parent for the work named by `tags[KEY]`. Hold that work's lock.

    The caller ends with `close_parent`. Unless the work was complete, with its `needed` children
    still there, the parent is RUNNING inside the block and KILLED or FAILED if the block raises.
    """
    project = store.project_run()
    experiment = project.info.experiment_id if project else store.experiment_id()
    same = f"tags.`{schema.KIND}` = '{kind}' and tags.`{schema.KEY}` = '{tags[schema.KEY]}'"
    earlier = []
    for run in map(check_schema, store.search(same, [experiment])):
        if run.data.tags.keys().isdisjoint({schema.REPEATS, schema.CONTINUED_BY}):
            earlier.append(run)
        elif run.info.status == "RUNNING":
            store.finish(run.info.run_id, "KILLED")
    # A complete run supersedes whatever began before it.
    unfinished = list(takewhile(lambda run: not _is_complete(run), earlier))
    if fresh:
        # `--fresh` continues only what an earlier `--fresh` began.
        unfinished = list(takewhile(_is_interrupted_fresh, unfinished))
    _abandon(store, earlier[len(unfinished) :])
    for run in unfinished:
        _set_aside_damage(store, run)
    if earlier and not unfinished and not fresh:
        is_whole = _set_aside_damage(store, earlier[0])
        done = _latest(store.children(earlier[0]))
        if is_whole and (needed is None or len(done) >= needed):
            kept.share(store, [earlier[0], *done.values()])
            done = _latest(store.children(earlier[0])) if store.shares_rows else done
            pointer = {**tags, schema.REPEATS: earlier[0].info.run_id}
            repeat = store.start_top_run(kind, f"{name} (repeat)", pointer) if project else None
            yield Parent(store, earlier[0], done, repeat, was_complete=True)
            return
        unfinished = earlier[:1]

    if unfinished and not project:
        run = unfinished.pop(0)
        store.client.update_run(run.info.run_id, "RUNNING")
    else:
        fresh = fresh or any(map(_is_interrupted_fresh, unfinished))
        run = store.start_top_run(kind, name, {**tags, schema.FRESH: fresh})
    try:
        for old in unfinished:
            _hand_over(store, old, run)
        done = sweep(store, run, keep_failed=kind != "benchmark")
        logged_models.prune(store, run)
        kept.share(store, done.values())
        yield Parent(store, run, done)
    except BaseException as error:
        # A store that is down would hold this up for minutes; the next call tidies up instead.
        is_down = isinstance(error, STORE_FAULTS) and not isinstance(error, ArtifactStoreError)
        if not (is_down and store.uri.startswith("http")):
            with suppress(*STORE_FAULTS):
                sweep(store, run, keep_failed=True)
                store.abort(run.info.run_id, error)
                logged_models.prune(store, run)
        raise


def close_parent(parent: Parent, description: str, complete: bool) -> None:
    """End the parent run. `complete` says that the same command has nothing left to do."""
    store = parent.store
    # What was asked for last is "the latest". Someone who may only read can still repeat it.
    with suppress(OSError, KeyError, *STORE_FAULTS):
        user = getpass.getuser()
        store.log(parent.run_id, tags={schema.LAST_CALL: now(), schema.LAST_CALLER: user})
    if parent.repeat:
        note = f"This repeats run {parent.run_id}, which holds the results.\n\n{description}"
        store.log(parent.repeat.info.run_id, tags={schema.DESCRIPTION: markdown.description(note)})
        store.finish(parent.repeat.info.run_id)
    elif not parent.was_complete:
        sweep(store, parent.run, keep_failed=True)
        tags = {schema.DESCRIPTION: markdown.description(description), schema.COMPLETE: complete}
        store.log(parent.run_id, tags=tags)
        store.finish(parent.run_id)
