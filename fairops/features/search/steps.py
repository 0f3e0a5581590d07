"""Search for a method's best settings, resuming whatever an earlier call finished."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.config import fingerprint
from fairops.data.checks import policy_doubts
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import default_protocol, protocol_named
from fairops.data.splits import training_part
from fairops.errors import InputError, counted, warn
from fairops.features.search.result import Best, SearchResult
from fairops.features.search.trials import TrialLoop
from fairops.methods.base import FU_OF, ratio_marks, results_version
from fairops.methods.registry import method_class
from fairops.metrics import FU_SCORES, checked_key, is_pooled, metric_named, objective, split_key
from fairops.options import DataOptions, Execution, PolicyOptions, takes
from fairops.passwords import without_password
from fairops.render.datasets import describe
from fairops.render.text import decision_text, markdown_text
from fairops.running import records
from fairops.running.plan import data_marks, decision_digest
from fairops.running.progress import note
from fairops.running.runner import open_runner
from fairops.running.suites import with_epochs
from fairops.signals import stopping_cleanly
from fairops.tracking import schema
from fairops.tracking.benchmarks import log_inputs
from fairops.tracking.connection import lock
from fairops.tracking.parents import close_parent, open_parent
from fairops.tracking.store import Store
from fairops.tuning.grids import Grid, load_grid
from fairops.tuning.studies import DECISION, Study, Trial, best_of, storage_url
from fairops.tuning.validation import FOLDS


def _grid_for(method: str, grid: str | Path | None, metric: str, epochs: int | None) -> Grid:
    kind = method_class(method)
    base: dict[str, Any] = {"method": method}
    # A method that can aim at a definition aims at the one that the metric measures.
    for definition, fu_score in FU_OF.items():
        if "definition" in kind.model_fields and split_key(metric)[0] in (
            fu_score,
            FU_SCORES[fu_score],
        ):
            base["definition"] = definition
    if "goal" in kind.model_fields and split_key(metric)[0] == "impact_ratio":
        base["definition"] = "impact_ratio"
    loaded = load_grid(base, grid)
    if epochs and loaded.axes.keys() & {"epochs", "steps"}:
        raise InputError(f"{loaded.where} varies the length itself. Leave --epochs out.")
    return (
        replace(loaded, base=with_epochs([loaded.method({})], epochs)[0].spec())
        if epochs
        else loaded
    )


@stopping_cleanly()
@takes(DataOptions, PolicyOptions, Execution)
def search(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    method: str = "arl",
    grid: str | Path | None = None,
    metric: str = "auc",
    study: str | None = None,
    trials: int | None = None,
    **options: Any,
) -> SearchResult:
    """`fairops search`, with the same options."""
    execution = Execution.of(options)
    epochs, seed, storage = execution.epochs, execution.seed, execution.storage
    deciding = PolicyOptions.of(options)
    policy = deciding.policy()
    objective(metric)
    if trials is not None and trials < 1:
        raise InputError(f"--trials must be at least 1, not {trials}.")
    cells = _grid_for(method, grid, metric, epochs)
    loaded = as_dataset(dataset, data, options)
    metric = checked_key(metric, loaded.intersections.columns, policy)
    loaded.need_direction_for(metric)
    inner_split = protocol_named(default_protocol(loaded)).inner_split
    training = Problem.of(loaded, seed, inner_split, policy).take(training_part(loaded), seed)
    if np.bincount(training.labels, minlength=2).min() < FOLDS:
        raise InputError(f"A search needs at least {FOLDS} training rows of each class.")
    parts = [part.labels for part, _ in training.inner_folds(FOLDS)]
    if not parts or not all(map(np.ptp, parts)):
        units = "ids" if loaded.times is None else "times"
        raise InputError(f"The training part has too few {units} with each class to validate on.")
    corners = [cells.method(cell) for cell in cells.corners()]
    for corner in corners:
        corner.check(training)
    subject = {
        "data": loaded.digest,
        "method": method,
        "grid": fingerprint(cells.to_json(), list(cells.axes)),
    }
    version = results_version(kind for corner in corners for kind in corner.kinds())
    subject |= {"metric": metric, "seed": str(seed), "results version": str(version)}
    subject |= {"classifier": marks[0]} if (marks := corners[0].code_marks()) else {}
    subject |= dict.fromkeys(data_marks(loaded), "clipped")
    changed = corners[0].marks_on(training)
    changed += ratio_marks(training.groups) * metric_named(metric).needs_direction
    subject |= {"training": ", ".join(changed)} if changed else {}
    # Earlier releases pooled the folds' counts, and their trials cannot stand beside new ones.
    subject |= {"estimate": "new rows"} if is_pooled(metric) else {}
    subject |= {DECISION: digest} if (digest := decision_digest(training)) else {}
    for doubt in policy_doubts(training, loaded, bool(deciding.stated())):
        warn(doubt)
    name, url = study or f"{loaded.name}-{method}-{fingerprint(subject)[:8]}", storage_url(storage)
    notes = {"dataset": loaded.name, "grid": cells.to_json()}

    with open_runner(execution) as runner:
        store = Store.open(share_rows=execution.share_rows)
        if not loaded.is_bundled:
            note(describe(loaded))
        waiting = f"Another process is working on the study '{name}'. Waiting for it to end."
        with store.writing(), lock(url, f"study {name}", waiting):
            opened = Study.start(url, name, subject, notes)
            tags = {
                schema.KEY: opened.about["id"],
                schema.DATASET: loaded.name,
                schema.DATA_DIGEST: loaded.digest,
                schema.METHOD: method,
                schema.POLICY: str(policy),
                schema.STUDY: name,
                schema.STORAGE: without_password(url),
            }
            with open_parent(store, "search", name, tags) as parent:
                work = TrialLoop(
                    opened, parent, cells, training, loaded.classes, metric, runner, opened.trials()
                )
                if not parent.was_complete:
                    params = {"dataset": loaded.name, "method": method, "metric": metric}
                    log_inputs(parent, loaded, params | {"seed": seed, "study": name})
                    opened.note(run_id=parent.run_id)
                    work.run(trials)
                best, remaining = best_of(work.trials, metric), cells.trials - len(work.trials)
                close_parent(parent, _description(best, metric, remaining), not remaining)
    typed = {"study": name, "storage": storage and without_password(url)}
    return SearchResult(
        run_id=parent.run_id,
        study=name,
        storage=without_password(url),
        metric=metric,
        trained=work.trained,
        remaining=remaining,
        best=Best(best.params, best.value) if best else None,
        model_uri=store.get_run(parent.run_id).data.tags.get(schema.MODEL_URI),
        next_command=records.command_line("benchmark", loaded.source | deciding.stated() | typed),
        decision=decision_text(
            training.policy,
            str(loaded.labels.name),
            loaded.classes,
            loaded.roles,
            loaded.comparison,
        ),
        ui_hint=store.ui_hint(parent.run),
    )


def _description(best: Trial | None, metric: str, remaining: int) -> str:
    left = f"\n\n{counted(remaining, 'trial')} left." if remaining else ""
    if best is None:
        return f"No trial can win: each collapsed or failed.{left}"
    settings = "".join(f"\n- {markdown_text(f'{k}: {v}')}" for k, v in best.params.items())
    value = f"{markdown_text(metric)}: {best.value:.4f}"
    return f"Best cross-validated {value}, in {best.name}\n{settings}{left}"
