"""The one path from raw rows to decisions, for benchmarks, the estimator and serving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .columns import Column, group_places
from .encoder import Encoded, Encoder
from .pickled import Classifier, Pickled
from .policy import DEFAULT_POLICY, Policy
from .predictors import Predictor
from .reason_codes import ReasonCode
from .summary import Summary


@dataclass(frozen=True)
class _ByGroup:
    protected: tuple[Column, ...]
    groups: tuple[tuple[str, ...], ...]

    def unseen(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows are of a group that training never saw."""
        return group_places(table, self.protected, self.groups) < 0


@dataclass(frozen=True)
class GroupThresholds(_ByGroup):
    thresholds: tuple[float, ...]
    common: float
    """The threshold of a group that training never saw."""

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """Return the threshold of each row's group."""
        places = group_places(table, self.protected, self.groups)
        return np.array([*self.thresholds, self.common])[places]


@dataclass(frozen=True)
class GroupShifts(_ByGroup):
    """What is added to each group's scores: straight between its knots, and level beyond them."""

    knots: Sequence[Sequence[float]]
    shifts: Sequence[Sequence[float]]
    """Both have a row for each group, and a last one for a group that training never saw."""

    def at(self, scores: np.ndarray, table: pd.DataFrame) -> np.ndarray:
        places = group_places(table, self.protected, self.groups)
        return shifts_at(scores, places, self.knots, self.shifts)


def shifts_at(scores: np.ndarray, places: np.ndarray, knots: Any, shifts: Any) -> np.ndarray:
    """Read each score's shift off the row of `knots` and `shifts` that `places` gives it."""
    found = np.empty(len(scores))
    for place in np.unique(places):
        own = places == place
        found[own] = np.interp(scores[own], knots[place], shifts[place])
    return found


@dataclass(frozen=True, eq=False)
class FittedModel:
    encoder: Encoder
    predictor: Predictor
    rule: GroupThresholds | GroupShifts | None = None
    classes: tuple[str, str] | None = None
    """The labels that the decisions 0 and 1 stand for. Not every stored model has them."""
    policy: Policy = DEFAULT_POLICY
    """The policy turns scores into decisions, unless there is a `rule`."""
    summary: Summary | None = None
    """What a stored model knows of its training rows. Formats 1 and 2 have none."""
    reason_codes: tuple[ReasonCode, ...] = ()

    @property
    def classifiers(self) -> list[Classifier]:
        return list(_classifiers(self.predictor))

    @property
    def pickles(self) -> list[Pickled]:
        """The user's own classifiers that the model holds."""
        return [one for one in self.classifiers if isinstance(one, Pickled)]

    @property
    def thresholds(self) -> GroupThresholds | None:
        return self.rule if isinstance(self.rule, GroupThresholds) else None

    @property
    def protected(self) -> tuple[Column, ...]:
        """The protected columns that the model needs beside its inputs."""
        own = getattr(self.predictor, "protected", None) or ()
        return self.rule.protected if self.rule else tuple(own)

    @property
    def groups(self) -> Sequence[Sequence[str]]:
        """The groups of training, each as its values in the `protected` columns."""
        return self.rule.groups if self.rule else (getattr(self.predictor, "groups", ()) or ())[1:]

    @property
    def columns(self) -> list[Column]:
        """The raw columns that a prediction needs."""
        needed = [*self.encoder.columns, *self.protected]
        return list({column.name: column for column in needed}.values())

    def decide(
        self, table: pd.DataFrame, encoded: Encoded | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, and 0/1 decisions or the predicted amounts.

        Models that share an encoder can share `encoded`.
        """
        if not len(table):
            return np.empty(0), self.policy.decide(np.empty(0))
        scores = self.predictor.score(self.encoder.encode(table) if encoded is None else encoded)
        if isinstance(rule := self.rule, GroupThresholds):
            return scores, (scores > rule.of(table)).astype(np.int8)
        return scores, self.policy.decide(scores + rule.at(scores, table) if rule else scores)

    def predict(self, table: pd.DataFrame, encoded: Encoded | None = None) -> pd.DataFrame:
        scores, decisions = self.decide(table, encoded)
        wide = np.promote_types(decisions.dtype, np.int64)
        columns = {"score": scores, "prediction": decisions.astype(wide)}
        return pd.DataFrame(columns, index=table.index)


def _classifiers(predictor: Predictor) -> Iterator[Classifier]:
    if isinstance(predictor, Classifier):
        yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _classifiers(member)
