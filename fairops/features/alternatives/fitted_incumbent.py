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
from fairops.errors import InputError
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
from fairops.threads import one_thread
from fairops.tracking.any_model import model_name
from fairops.values import match_key

_FOLDS = 5
_HARMLESS = 0.003  # of AUC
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
    consent: dict[str, bool],
) -> Scores:
    """Score all the rows with a model. Only the `searched` rows' labels are read."""
    name, (model, inputs) = model_name(given), _opened(given, dataset, has_policy, consent)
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
        rows = inputs.iloc[searched]
        refit, is_checked = _refit_if_seen(model, rows, values[searched], training, splits[0])
        if not (is_checked or consent["force"]):
            _check_is_plausible(name, values[searched], training, splits[0])
        if refit:
            note(f"{name} has learned from these rows, so it is fitted again without those tested.")
            model, (values, decisions) = refit, refit.decide(inputs)
            for split in splits:
                labels, tested = training.labels[split.train], searched[split.test]
                fold = refitted(refit, rows.iloc[split.train], labels, training.seed) or refit
                values[tested], decisions[tested] = fold.decide(rows.iloc[split.test])
    in_use = InUse(model, digest, constraints, bool(refit), is_checked)
    scores = cutoff.oriented(values, dataset.favorable) if cutoff else values
    found = Scores(name, values, scores, cutoff, in_use=in_use, inputs=inputs)
    return found if has_policy else replace(found, decisions=decisions)


def _opened(
    given: Any, dataset: Dataset, has_policy: bool, consent: dict[str, bool]
) -> tuple[FittedModel, pd.DataFrame]:
    table = Table(dataset.table.set_axis(dataset.table.index + 1))
    missing = [
        f"{c.name}={code}" for c in (*dataset.inputs, *dataset.protected) for code in c.missing
    ]
    options, groups = CodeOptions.of({"missing": missing}), {c.name for c in dataset.protected}
    try:
        model = open_any_model(
            given, table, options, None, consent["trust_model"], None, [(), groups], has_policy
        )
        screen = Screen(model, dataset.name, consent["force"])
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


def _auc(training: Problem, split: Split, scores: np.ndarray) -> float:
    weights = None if training.weights is None else training.weights[split.test]
    return float(auc(training.labels[split.test], scores, weights))


def _refit_if_seen(
    model: FittedModel, rows: pd.DataFrame, scores: np.ndarray, training: Problem, split: Split
) -> tuple[OutsideModel | None, bool]:
    """Test whether a model has learned from the rows, by fitting its learner with and without
    some. Return its refit on the searched rows if it has, and whether the test could tell."""
    if not isinstance(model, OutsideModel):
        return None, False
    labels, seed, tested = training.labels, training.seed, rows.iloc[split.test]
    seen = refitted(model, rows, labels, seed)
    unseen = seen and refitted(model, rows.iloc[split.train], labels[split.train], seed)
    if not (seen and unseen):
        return None, False
    high, low = (_auc(training, split, one.decide(tested)[0]) for one in (seen, unseen))
    gain, optimism = _auc(training, split, scores[split.test]) - low, high - low
    if gain < _HARMLESS:
        return None, True
    # More rows of training raise the AUC too, but by under half of what having seen the rows does.
    is_seen = min(0.6 * optimism, 0.015 + 0.3 * optimism) < gain < 1.5 * optimism
    return seen if is_seen else None, is_seen


def _check_is_plausible(name: str, scores: np.ndarray, training: Problem, split: Split) -> None:
    """Refuse scores that are far better than these columns allow on new rows."""
    if not isinstance(fit := Boosting().fit_one(training.take(split.train, training.seed)), Fit):
        return
    usual = _auc(training, split, fit.model.decide(training.table.iloc[split.test])[0])
    own = _auc(training, split, scores[split.test])
    if own > usual + _FAR_AHEAD + len(split.test) ** -0.5:
        raise InputError(
            f"{name} has an AUC of {own:.3f} on these rows, where boosting reaches {usual:.3f} on "
            "rows that it has not seen. So it has probably learned from them, and no alternative "
            "could keep up. Give rows that it never saw, or its learner's settings as --incumbent. "
            "If it never saw these, add --force."
        )
