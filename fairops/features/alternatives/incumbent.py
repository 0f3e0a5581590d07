"""The model that alternatives are set against: one that fairops fits, or its given scores."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import fingerprint, shipped
from fairops.data.constraints import UNCONSTRAINED, Constraints
from fairops.data.cutoff import Cutoff
from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.errors import InputError, unknown
from fairops.features.alternatives import notices
from fairops.features.audit import is_backward
from fairops.io.table import Table
from fairops.methods.base import Method
from fairops.methods.registry import make_method
from fairops.metrics import Predictions, auc
from fairops.model.fitted import FittedModel
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.running.suites import default_suite, suite_for
from fairops.values import match_key
from fairops.yaml_files import read_yaml

DEFAULT = "Boosting"
_TELLS_ALL, _NOTABLE_LOSS = 0.995, 0.002


@dataclass(frozen=True)
class Learner:
    """An incumbent that is fitted here, to the same rows as the candidates."""

    name: str
    method: Method

    @classmethod
    def of(cls, given: Any, dataset: Dataset, suite: str | Path | None) -> "Learner":
        """Read a model's name in a suite, a YAML file or mapping of settings, or a classifier."""
        if isinstance(given, str | Path) and Path(given).suffix.lower() not in (".yaml", ".yml"):
            return cls._named(str(given), dataset, suite)
        if suite:
            raise InputError("--suite holds the model that --incumbent names. Leave it out.")
        if isinstance(given, str | Path):
            path = Path(given).expanduser()
            return cls(path.stem, make_method(read_yaml(path), path.name))
        spec = given if isinstance(given, Mapping) else {"method": "sklearn", "classifier": given}
        method = make_method(dict(spec), "incumbent")
        return cls(method.short_name, method)

    @classmethod
    def _named(cls, name: str, dataset: Dataset, suite: str | Path | None) -> "Learner":
        names = []
        for own in [suite] if suite else [default_suite(dataset), *shipped("suites")]:
            for entry in suite_for(own, dataset).entries:
                if entry.name == name:
                    return cls(name, entry.method)
                names.append(entry.name)
        if match_key(name) in map(match_key, dataset.table.columns):
            raise InputError(f"'{name}' is a column. Give scores as --incumbent-score.")
        raise unknown("model", name, names)

    def take(self, rows: np.ndarray) -> "Learner":
        return self

    @property
    def digest(self) -> str:
        return fingerprint(self.name, self.method.identity(), self.method.training_marks())


@dataclass(frozen=True, eq=False)
class InUse:
    """The fitted model that gave an incumbent's scores."""

    model: FittedModel
    digest: str
    constraints: Constraints
    is_refitted: bool
    """Whether it had learned from the rows, so that `model` is its learner on the searched ones."""
    is_checked: bool
    """Whether the scores are known not to be flattered by rows that it learned from."""


@dataclass(frozen=True, eq=False)
class Scores:
    """An incumbent that is not fitted here: a column of its scores, or those of a fitted model."""

    name: str
    values: np.ndarray
    """The scores as the table has them."""
    scores: np.ndarray
    """The values, turned round if a cutoff says that they are low for the positive class."""
    cutoff: Cutoff | None = None
    cut: Policy = DEFAULT_POLICY
    """The policy that decides where there is no cutoff."""
    in_use: InUse | None = None
    inputs: pd.DataFrame | None = None
    """The rows as the model in use takes them."""
    decisions: np.ndarray | None = None
    """That model's own decisions, where no other way to decide was given."""

    @classmethod
    def split_from(
        cls, dataset: Dataset, given: str, cutoff: Cutoff | None = None
    ) -> tuple["Scores", Dataset]:
        """Return a column's scores, and the dataset without that column among its inputs."""
        inputs = {c.name: c for c in dataset.inputs if c not in dataset.protected}
        try:
            name = Table(dataset.table[list(inputs)]).find(given)
        except InputError as error:
            raise InputError(
                f"--incumbent-score: {error} It must not be dropped or have another role; no "
                "candidate will read it."
            ) from None
        if inputs[name].is_categorical:
            raise InputError(f"--incumbent-score needs numbers, and '{name}' holds categories.")
        values = inputs[name].numbers(dataset.table[name])
        if lacking := int(np.isnan(values).sum()):
            raise InputError(f"'{name}' is empty in {lacking:,} rows. Score or remove those rows.")
        if cutoff and not (narrow := float(np.float32(cutoff.value))).is_integer():
            # As a float32, 0.3 lies just past the cutoff 0.3.
            values = np.where(values == narrow, cutoff.value, values)
        scores = cutoff.oriented(values, dataset.favorable) if cutoff else values
        rest = tuple(column for column in dataset.inputs if column.name != name)
        return cls(name, values, scores, cutoff), replace(dataset, inputs=rest)

    def take(self, rows: np.ndarray) -> "Scores":
        inputs = None if self.inputs is None else self.inputs.iloc[rows]
        own = replace(self, inputs=inputs, values=self.values[rows], scores=self.scores[rows])
        return own if self.decisions is None else replace(own, decisions=self.decisions[rows])

    def fitted(
        self, searched: np.ndarray, training: Problem, dataset: Dataset, has_policy: bool
    ) -> "Scores":
        """Add the cut that the searched rows give, and refuse scores that would mislead."""
        own = self.take(searched)
        own._check_direction(training, dataset)
        are_chances = 0 <= self.values.min() <= self.values.max() <= 1
        if not (has_policy or are_chances or self.in_use):
            raise InputError(
                f"The scores in '{self.name}' are not probabilities. Say how they decide: with a "
                "--cutoff on their scale, such as '>=660', or with --select or --cost."
            )
        if not self.in_use:
            own._check_codes(training)
        return replace(self, cut=training.policy.fit(own.scores, training.labels, training.weights))

    def _check_direction(self, training: Problem, dataset: Dataset) -> None:
        if not is_backward(training.labels, self.scores, training.ids):
            return
        label, (negative, positive) = dataset.labels.name, dataset.classes
        if self.cutoff:
            raise InputError(
                f"--cutoff '{self.cutoff}' selects those who less often have the good outcome, "
                f"{label} = {dataset.classes[dataset.favorable]}. Turn its sign round, or correct "
                "--favorable."
            )
        example = f"{'<' if dataset.favorable else '>='}{np.median(self.values):.4g}"
        raise InputError(
            f"The scores in '{self.name}' read backward: they are high for {label} = {negative}, "
            f"and the positive class is {label} = {positive}. Say which scores get the favorable "
            f"decision, as in --cutoff '{example}', or give --positive {shlex.quote(negative)}."
        )

    def _far_ends(self) -> list[float]:
        """Find a lowest or highest score that is further from the others than they are apart."""
        values = np.unique(self.values)
        ends = (values[0], values[1:]), (values[-1], values[:-1])
        return [end for end, rest in ends if len(rest) > 1 and abs(rest - end).min() > np.ptp(rest)]

    def _check_codes(self, training: Problem) -> None:
        """A code for no score makes the incumbent look less useful, and so too easy to beat."""
        labels, weights = training.labels, training.weights
        for end in self._far_ends():
            rest = self.values != end
            without = auc(
                labels[rest], self.scores[rest], None if weights is None else weights[rest]
            )
            if (~rest).sum() > 2 and without > auc(labels, self.scores, weights) + _NOTABLE_LOSS:
                raise InputError(
                    f"The score {end:g} in '{self.name}' lies far from all the others, and its "
                    "rows' outcomes do not fit it, as with a code for no score. Remove those rows, "
                    "or give them the score by which they were decided."
                )

    def doubts(self, training: Problem) -> list[str]:
        """List likely slips in the scores, which must be those of the `training` rows."""
        if self.in_use:
            return []
        found: list[str] = list(map(notices.score_far_from_others, self._far_ends()))
        decisions, blind = self.on(training).decisions, training.unaware
        for name, cells in blind.encoder.named(blind.table, blind.encoded.codes).items():
            numbers = cells.cat.codes if cells.dtype == "category" else cells.fillna(cells.median())
            if abs(auc(decisions, numbers.to_numpy(dtype=float)) - 0.5) > _TELLS_ALL - 0.5:
                found.append(notices.input_repeats_incumbent(name))
        return found

    def on(self, rows: Problem) -> Predictions:
        """Return the incumbent's predictions for the rows that the scores were taken for."""
        if self.decisions is not None:
            return rows.predicted(self.scores, self.decisions)
        if self.cutoff:
            return rows.predicted(self.scores, self.cutoff.decide(self.values, self.cut.favorable))
        return rows.predicted(self.scores, self.cut.decide(self.scores))

    @property
    def digest(self) -> str:
        own = (self.in_use.digest,) if self.in_use else (self.name, self.values.tolist())
        return fingerprint(*own, *[str(self.cutoff)] * bool(self.cutoff))


Incumbent = Learner | Scores


def kept_constraints(incumbent: Incumbent, training: Problem) -> Constraints:
    """Return what every candidate must keep: the stated constraints, and the incumbent's own."""
    if isinstance(incumbent, Scores):
        own = incumbent.in_use.constraints if incumbent.in_use else UNCONSTRAINED
        return training.constraints | own
    return training.constraints | incumbent.method.own_constraints(training)
