"""Training a plan's unfinished models, and storing each as soon as its last fold is in."""

import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from typing import Any

from fairops.engine.clock import uncounted
from fairops.errors import counted
from fairops.render.text import markdown_text
from fairops.running import records
from fairops.running.plan import Plan
from fairops.running.progress import note, progress_bar
from fairops.running.runner import Runner
from fairops.tracking.benchmarks import Child, log_child
from fairops.tracking.connection import cause_of
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.parents import Parent

_SAVE_ATTEMPTS = 3


def train_models(plan: Plan, parent: Parent, runner: Runner) -> dict[str, Any]:
    tasks, total = plan.tasks(parent.done), len(plan.entries)
    kept = f" ({len(parent.done)} finished earlier)" if parent.done else ""
    note(
        f"Training {counted(total - len(parent.done), 'model')} on {len(plan.splits)} folds{kept}."
    )
    outcomes: dict[str, dict[int, Any]] = defaultdict(dict)
    runs = {}
    with (
        progress_bar(
            sum(task.seconds for task in tasks), f"{len(parent.done)}/{total} models"
        ) as advance,
        closing(runner(tasks)) as results,
    ):
        for position, by_fold in results:
            for index, entry in enumerate(tasks[position].entries):
                key = plan.key_of(entry)
                if key in parent.done:
                    continue
                outcomes[key] |= {fold: members[index] for fold, members in by_fold.items()}
                if len(outcomes[key]) == len(plan.splits):
                    folds = [outcome for _, outcome in sorted(outcomes.pop(key).items())]
                    with uncounted():  # or it would be charged to the models still in training
                        runs[key] = _save(parent, records.model_record(plan, entry, folds))
            advance(tasks[position].seconds, f"{len(parent.done | runs)}/{total} models")
    return runs


def _save(parent: Parent, child: Child) -> Any:
    """A model whose files cannot be written fails alone, and the next call trains it again."""
    for attempt in range(_SAVE_ATTEMPTS):
        time.sleep(attempt / 2)
        try:
            return log_child(parent, child)
        except STORE_FAULTS as error:
            reason = f"Its results could not be stored: {cause_of(error)}"
            parent.store.get_run(parent.run_id)  # Raises if it is the whole store that is down.
    return log_child(parent, replace(child, failure=reason, description=markdown_text(reason)))
