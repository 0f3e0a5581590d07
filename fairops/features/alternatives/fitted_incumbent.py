"""An incumbent that is a fitted model: its scores, on rows that it has not learned from."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import fingerprint
from fairops.data.constraints import UNCONSTRAINED
from fairops.data.cutoff import Cutoff
from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.data.splits import Split, k_fold
from fairops.errors import InputError, RunError
from fairops.features.alternatives.incumbent import InUse, Scores
from fairops.features.predict import Screen, model_inputs, open_any_model
from fairops.io.table import Table
from fairops.methods.base import Fit
from fairops.methods.boosting import Boosting
from fairops.metrics import auc
from fairops.model.fitted import FittedModel
from fairops.options import CodeOptions
from fairops.outside.given import is_fitted
from fairops.outside.model import OutsideModel
from fairops.outside.refitting import refitted, stated_constraints
from fairops.running.progress import note
from fairops.stats.effective import variance_of_sum
from fairops.threads import one_thread
from fairops.tracking.any_model import model_name
from fairops.values import match_key

_FOLDS = 5
_HARMLESS = 0.003  # of AUC
_SURE = 3.5  # standard errors
_FAR_AHEAD = 0.02


def is_model(given: Any) -> bool:
    """Whether --incumbent is a model that scores as it is, and no name or settings of a learner."""
    if isinstance(given, str | Path):
        return ":/" in str(given)[2:] or Path(given, "MLmodel").expanduser().is_file()
    return is_fitted(given)


def scores_of(
    given: Any,
    dataset: Dataset,
    searched: np.ndarray,
    training: Problem,
    cutoff: Cutoff | None,
    has_policy: bool,
    force: bool,
    trust: bool,
) -> Scores:
    """Score all the rows with a model. Only the `searched` rows' labels are read."""
    name, (model, inputs) = model_name(given), _opened(given, dataset, has_policy, force, trust)
    if model.classes and [*map(match_key, model.classes)] == [
        *map(match_key, dataset.classes[::-1])
    ]:
        raise InputError(
            f"{name} scores the chance of '{model.classes[1]}'. Make that the positive class, "
            f"with --positive '{model.classes[1]}'."
        )
    constraints = UNCONSTRAINED
    if isinstance(model, OutsideModel):
        constraints = stated_constraints(model, inputs[:100])
    with one_thread():
        values, decisions = model.decide(inputs)
        digest = fingerprint(values.round(9).tolist(), decisions.tolist())
        splits = k_fold(training.labels, training.groups.codes, _FOLDS, training.seed, training.ids)
        rows, own = inputs.iloc[searched], values[searched]
        unseen = _out_of_fold(model, rows, training, splits)
        is_seen = _has_seen(own, unseen[0], training) if unseen else None
        if is_seen is None and not force:
            _check_is_plausible(name, own, training, splits[0])
        if unseen and is_seen:
            note(f"{name} has learned from these rows, so it is fitted again without those tested.")
            if not (refit := refitted(model, rows, training.labels, training.seed)):
                raise RunError(f"The incumbent, {name}, could not be fitted again.")
            model, (values, decisions) = refit, refit.decide(inputs)
            values[searched], decisions[searched] = unseen
    in_use = InUse(model, digest, constraints, bool(is_seen), is_seen is not None)
    scores = cutoff.oriented(values, dataset.favorable) if cutoff else values
    found = Scores(name, values, scores, cutoff, in_use=in_use, inputs=inputs)
    return found if has_policy else replace(found, decisions=decisions)


def _opened(
    given: Any, dataset: Dataset, has_policy: bool, force: bool, trust: bool
) -> tuple[FittedModel, pd.DataFrame]:
    table = Table(dataset.table.set_axis(dataset.table.index + 1))
    missing = [
        f"{c.name}={code}" for c in (*dataset.inputs, *dataset.protected) for code in c.missing
    ]
    options, groups = CodeOptions.of({"missing": missing}), {c.name for c in dataset.protected}
    try:
        model = open_any_model(given, table, options, None, trust, None, [(), groups], has_policy)
        screen = Screen(model, dataset.name, force)
        inputs = screen.encode(model_inputs(table, model, options))[0]
    except InputError as error:
        left_out = {*dataset.columns} - {*dataset.table.columns}
        if any(f"'{column}'" in str(error) for column in left_out):
            raise InputError(
                f"{error} The incumbent gets no column that is dropped or has another role. If it "
                "must, add its scores with `fairops predict`, and give --incumbent-score score."
            ) from None
        raise
    screen.judge()
    return model, inputs


def _out_of_fold(
    model: FittedModel, rows: pd.DataFrame, training: Problem, splits: list[Split]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Score and decide each row by a fit of the model's learner to others, if it can be fitted."""
    scores, decisions = np.empty(len(rows)), np.empty(len(rows), np.int8)
    for train, test in ((split.train, split.test) for split in splits):
        if not (fold := refitted(model, rows.iloc[train], training.labels[train], training.seed)):
            return None
        scores[test], decisions[test] = fold.decide(rows.iloc[test])
    return scores, decisions


def _has_seen(scores: np.ndarray, unseen: np.ndarray, training: Problem) -> bool | None:
    """Whether the model that gave these scores has learned from the rows; None if it is unclear.

    Beating its learner's `unseen` scores proves nothing, as it may have had more rows. But then
    those would still add a little to its own. If it has seen the labels, the way in which it
    departs from them points to each label, so in a regression on both they get a negative weight.
    """
    labels, weights = training.labels, training.unit_weights
    if auc(labels, scores, weights) < auc(labels, unseen, weights) + _HARMLESS:
        return False
    label, other = (
        values - np.polyval(np.polyfit(scores, values, 1, w=weights**0.5), scores)
        for values in (labels, unseen)
    )
    terms = weights * label * other
    return (
        bool(terms.sum() < -_SURE * variance_of_sum(terms - terms.mean(), training.ids) ** 0.5)
        or None
    )


def _check_is_plausible(name: str, scores: np.ndarray, training: Problem, split: Split) -> None:
    """Refuse scores that are far better than these columns allow on new rows."""
    if not isinstance(fit := Boosting().fit_one(training.take(split.train, training.seed)), Fit):
        return
    tested = training.take(split.test, training.seed)
    both = fit.model.decide(tested.table)[0], scores[split.test]
    usual, own = (float(auc(tested.labels, one, tested.weights)) for one in both)
    if own > usual + _FAR_AHEAD + len(split.test) ** -0.5:
        raise InputError(
            f"{name} has an AUC of {own:.3f} on these rows, where boosting reaches {usual:.3f} on "
            "rows that it has not seen. So it has probably learned from them, and no alternative "
            "could keep up. Give rows that it never saw, or its learner's settings as --incumbent. "
            "If it never saw these, add --force."
        )
