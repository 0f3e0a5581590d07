"""What is stored about a benchmark and about each of its models."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

import fairops
from fairops.config import fingerprint
from fairops.data.dataset import Dataset
from fairops.data.protocols import protocol_named
from fairops.data.summarizing import for_storing
from fairops.methods.base import Failure
from fairops.metrics import mostly_collapsed
from fairops.metrics.probable import unmixings_to_json
from fairops.model.fitted import FittedModel
from fairops.render.descriptions import FLAGS, method_text, model_markdown
from fairops.render.text import markdown_text
from fairops.running.plan import Plan
from fairops.running.scoring import QUANTILE_LEVELS, FoldResult
from fairops.running.suites import Entry
from fairops.stats.chance import pooled_summary
from fairops.stats.counted import counts_from_json, counts_to_json, subgroup_figures
from fairops.tracking import models, schema
from fairops.tracking.artifacts import Artifact
from fairops.tracking.benchmarks import Child
from fairops.tracking.logged_models import ModelArtifact

_PACKAGES = "tensorflow mlflow optuna numpy pandas scikit-learn scipy fairlearn"


def versions() -> dict[str, str]:
    own = {"fairops": fairops.__version__, "python": platform.python_version()}
    return own | {package: metadata.version(package) for package in _PACKAGES.split()}


def benchmark_tags(plan: Plan) -> dict[str, Any]:
    return {
        schema.KEY: plan.key,
        schema.DATASET: plan.dataset.name,
        schema.DATA_DIGEST: plan.dataset.digest,
        schema.SPLITS_DIGEST: plan.splits_digest,
        schema.PROTOCOL: plan.protocol,
        schema.SUITE: plan.suite,
        schema.POLICY: str(plan.everything.policy),
        schema.OPTIMISTIC: any(entry.optimistic for entry in plan.entries),
        **{key: value for entry in plan.entries for key, value in entry.tags.items()},
    }


def benchmark_config(plan: Plan, command: str) -> dict[str, Any]:
    return {
        "dataset": plan.dataset.name,
        "source": plan.dataset.source,
        "rows": len(plan.dataset.labels),
        **plan.dataset.target.to_config(),
        "groups": plan.dataset.intersections.columns,
        **unmixings_to_json(plan.dataset.intersections),
        **({"probabilities": own} if (own := plan.dataset.probability_columns) else {}),
        "warnings": list(plan.dataset.warnings),
        "roles": plan.dataset.roles,
        "policy": asdict(plan.everything.policy),
        "comparison": asdict(plan.dataset.comparison),
        "constraints": plan.dataset.constraints.to_json(),
        "protocol": plan.protocol,
        "seed": plan.seed,
        "suite": plan.suite,
        "folds": [{"train": len(split.train), "test": len(split.test)} for split in plan.splits],
        "models": [
            {
                "name": e.name,
                "method": e.method.listed_name,
                "settings": e.method.settings(),
                "training": e.method.training_marks(),
                "marks": e.method.marks_on(plan.everything),
                **(asdict(e.swept) if e.swept else {}),
            }
            for e in plan.entries
        ],
        "versions": versions(),
        "command": command,
    }


def reads_groups(model: FittedModel, protected: Sequence[str]) -> bool:
    return any(column.name in protected for column in model.columns)


def group_columns(keys: pd.DataFrame, taken: Sequence[str]) -> pd.DataFrame:
    """A protected column named like one of ours gets the prefix `group_`, as often as it takes."""

    def free(name: str) -> str:
        return free(f"group_{name}") if name in taken or name in keys.columns else name

    return keys.rename(columns=lambda name: free(name) if name in taken else name)


def group_table(dataset: Dataset, rows: np.ndarray, taken: Sequence[str]) -> pd.DataFrame:
    """Tabulate these rows' groups, and then their probabilities under names such as race=black."""
    chances = [own.add_prefix(f"{name}=") for name, own in dataset.probabilities.items()]
    known = [group_columns(dataset.groups, taken)] * bool(dataset.protected)
    return pd.concat([*known, *chances], axis=1).iloc[rows].reset_index(drop=True)


def _predictions(plan: Plan, folds: Sequence[FoldResult]) -> pd.DataFrame:
    rows = np.concatenate([split.test for split in plan.splits])
    sizes, cast = [len(split.test) for split in plan.splits], plan.dataset.target.cast
    own = {
        "fold": np.repeat(np.arange(len(folds), dtype=np.int16), sizes),
        "row": rows,
        "label": cast(plan.everything.labels[rows]),
        "score": np.concatenate([fold.tested.scores for fold in folds]),
        "prediction": cast(np.concatenate([fold.tested.decisions for fold in folds])),
    }
    return pd.concat([pd.DataFrame(own), group_table(plan.dataset, rows, list(own))], axis=1)


def _artifacts(plan: Plan, folds: Sequence[FoldResult]) -> dict[str, Artifact]:
    by_subgroup = pd.DataFrame(subgroup_figures([fold.tested for fold in folds]))
    rates = by_subgroup.tail(len(plan.everything.groups)).reset_index(drop=True)
    groups = group_columns(plan.everything.groups.keys, list(rates.columns))
    quantiles = {
        "fold": np.repeat(np.arange(len(folds)), len(QUANTILE_LEVELS)),
        "level": np.tile(QUANTILE_LEVELS, len(folds)),
        "score": np.concatenate([fold.train_quantiles for fold in folds]),
    }
    artifacts: dict[str, Artifact] = {
        schema.PREDICTIONS: _predictions(plan, folds),
        schema.GROUP_RATES: pd.concat([groups, rates], axis=1),
        schema.TRAIN_QUANTILES: pd.DataFrame(quantiles),
    }
    tested = np.concatenate([split.test for split in plan.splits])
    facts = {"weight": plan.dataset.weights, "id": plan.dataset.ids}
    if given := {name: values[tested] for name, values in facts.items() if values is not None}:
        artifacts[schema.ROWS] = pd.DataFrame(given)
    if any(fold.choice for fold in folds):
        artifacts[schema.CHOICES] = [{"fold": i, **(f.choice or {})} for i, f in enumerate(folds)]
    return artifacts


def _mean_curves(folds: Sequence[FoldResult]) -> dict[str, list[tuple[int, float]]]:
    """Average each loss point by point over the folds, at the first fold's steps."""
    curves = {}
    for name, curve in folds[0].curves.items():
        alike = [f.curves[name] for f in folds if len(f.curves.get(name, ())) == len(curve)]
        means = np.mean(alike, axis=0)[:, 1]
        curves[name] = [(step, float(mean)) for (step, _), mean in zip(curve, means, strict=True)]
    return curves


def _descriptions(
    plan: Plan, entry: Entry, model: FittedModel, flags: Mapping[str, Any]
) -> tuple[str, str]:
    """Describe, in Markdown, the model's run and the one fold's model that is stored."""
    method, first, is_amount = entry.method, plan.splits[0], plan.dataset.target.is_amount
    what = (
        f"{entry.name} is {method_text(method.listed_name, method.settings(), is_amount)} "
        f"(method {method.listed_name}), on {plan.dataset.name}."
    )
    notes = [f"Note: {f.meaning}." for key, f in FLAGS.items() if flags.get(f"fairops.{key}")]
    has_one_test_set = protocol_named(plan.protocol).has_one_test_set
    folds = (
        f"{len(plan.splits)} {'training seeds on one test set' if has_one_test_set else 'folds'}"
    )
    of_run = (
        f"Its metrics are over {folds} (protocol {plan.protocol}); those under fold/ have a step "
        "for each. The stored model is that of fold 0 alone, and its own are under fold_0/. "
        + schema.column_key(plan.dataset.intersections.columns)
    )
    of_model = (
        f"This is the model of fold 0 alone, trained on {len(first.train):,} rows, and its metrics "
        f"are of that fold's {len(first.test):,} test rows. Compare methods by their runs, which "
        f"cover all {folds}."
    )
    to_use = "For a model to use, fairops promote refits it on all rows."
    run = "\n\n".join(map(markdown_text, [what, f"{of_run} {to_use}", *notes]))
    return run, model_markdown(model, what, f"{of_model} {to_use}", *notes)


def model_record(plan: Plan, entry: Entry, outcomes: Sequence[FoldResult | Failure]) -> Child:
    method, key = entry.method, plan.key_of(entry)
    tags: dict[str, Any] = {
        schema.MODEL: entry.name,
        schema.METHOD: method.listed_name,
        schema.BASELINE: entry.baseline,
        schema.OPTIMISTIC: entry.optimistic,
        **entry.tags,
    }
    if swept := entry.swept:
        tags |= {
            schema.SWEEP: swept.sweep,
            schema.SWEEP_SETTING: swept.setting,
            schema.SWEEP_VALUE: swept.value_text,
        }
    if method.weight_setting:
        others = method.spec()
        tags[schema.FAIRNESS_WEIGHT] = others.pop(method.weight_setting)
        tags[schema.FAMILY] = fingerprint(others)
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Failure):
            failure = f"Fold {index}: {outcome.reason}"
            failed = Child("model", entry.name, key, method.spec(), tags, failure=failure)
            return replace(failed, description=markdown_text(failure))
    folds = [outcome for outcome in outcomes if isinstance(outcome, FoldResult)]
    protected = [column.name for column in plan.dataset.protected]
    tags[schema.READS_GROUPS] = any(reads_groups(fold.model, protected) for fold in folds)
    if plan.policy.select:
        missed = [fold.model.policy.is_off_share for fold in folds]
        tags[schema.OFF_SHARE] = method.listed_name != "constant" and bool(np.mean(missed) >= 0.5)
    tags[schema.COLLAPSED] = mostly_collapsed([fold.metrics["collapsed"] for fold in folds])
    model = for_storing(folds[0].model, plan.everything, plan.dataset.classes, plan.splits[0].train)
    of_run, of_model = _descriptions(plan, entry, model, tags)
    stored = ModelArtifact(
        model, entry.name, "fold 0", of_model, (schema.FIRST_FOLD,), method.spec()
    )
    counts = counts_to_json([fold.tested for fold in folds], [fold.metrics for fold in folds])
    counted = counts_from_json(counts, plan.everything.policy, plan.dataset.comparison)
    return Child(
        "model",
        entry.name,
        key,
        method.spec(),
        tags,
        [fold.metrics for fold in folds],
        _mean_curves(folds),
        _artifacts(plan, folds) | {schema.FOLD_COUNTS: counts, models.FOLDER: stored},
        pooled=pooled_summary(counted, protocol_named(plan.protocol).design),
        columns=plan.dataset.intersections.columns,
        description=of_run,
        seconds=max(f.effort.ended for f in folds) - min(f.effort.began for f in folds),
        cpu_seconds=sum(fold.effort.cpu_seconds for fold in folds),
    )
