"""The model that alternatives are set against: one that fairops fits, or a column of scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fairops.config import fingerprint, shipped
from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.errors import InputError, unknown
from fairops.io.table import Table
from fairops.methods.base import Method
from fairops.methods.registry import make_method
from fairops.metrics import Predictions, auc
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.running.suites import default_suite, suite_for
from fairops.values import match_key
from fairops.yaml_files import read_yaml

DEFAULT = "Boosting"
_TELLS_ALL = 0.995


@dataclass(frozen=True)
class Learner:
    name: str
    method: Method

    @classmethod
    def of(cls, given: Any, dataset: Dataset, suite: str | Path | None) -> "Learner":
        """From a suite's name for it, a YAML file or mapping of settings, or a classifier."""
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

    @property
    def digest(self) -> str:
        return fingerprint(self.name, self.method.identity(), self.method.training_marks())


@dataclass(frozen=True, eq=False)
class Scores:
    name: str
    values: np.ndarray
    sign: int = 1
    """−1 if a high score means the negative class, as a credit score's does."""
    cut: Policy = DEFAULT_POLICY
    """Of the scores times `sign`."""

    @classmethod
    def split_from(cls, dataset: Dataset, given: str) -> tuple["Scores", Dataset]:
        """The scores, and the dataset in which they are no input."""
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
        rest = tuple(column for column in dataset.inputs if column.name != name)
        return cls(name, values), replace(dataset, inputs=rest)

    def take(self, rows: np.ndarray) -> "Scores":
        return replace(self, values=self.values[rows])

    def fitted(self, searched: np.ndarray, training: Problem, has_policy: bool) -> "Scores":
        """With the direction and the cut that the searched rows give."""
        if not has_policy and not 0 <= self.values.min() <= self.values.max() <= 1:
            raise InputError(
                f"The scores in '{self.name}' are not probabilities. Say how they decide: with a "
                "--threshold on their scale, --select or --cost."
            )
        own, labels, weights = self.values[searched], training.labels, training.weights
        sign = -1 if auc(labels, own, weights) < 0.5 else 1
        policy = replace(training.policy, threshold=sign * training.policy.threshold)
        return replace(self, sign=sign, cut=policy.fit(sign * own, labels, weights))

    def doubts(self, training: Problem) -> list[str]:
        """Of the scores that were taken for these rows."""
        found, values = [], np.unique(self.values)
        for end, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
            if len(rest) > 1 and abs(rest - end).min() > np.ptp(rest):
                found.append(
                    f"The score {end:g} lies far from all the others. If it is a code for no "
                    "score, it distorts the incumbent's figures: remove those rows."
                )
        decisions, blind = self.on(training).decisions, training.unaware
        for name, cells in blind.encoder.named(blind.table, blind.encoded.codes).items():
            numbers = cells.cat.codes if cells.dtype == "category" else cells.fillna(cells.median())
            if abs(auc(decisions, numbers.to_numpy(dtype=float)) - 0.5) > _TELLS_ALL - 0.5:
                found.append(
                    f"The input '{name}' all but repeats the incumbent's decisions. If it comes "
                    "from that model, the alternatives would depend on it: --drop it."
                )
        return found

    def on(self, rows: Problem) -> Predictions:
        """The rows that these scores were taken for."""
        scores = self.sign * self.values
        return rows.predicted(scores, self.cut.decide(scores))

    @property
    def digest(self) -> str:
        return fingerprint(self.name, self.values.tolist())


Incumbent = Learner | Scores
