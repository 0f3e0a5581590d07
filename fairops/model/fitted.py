"""The one path from raw rows to decisions, for benchmarks, the estimator and serving."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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
class GroupThresholds:
    protected: tuple[Column, ...]
    groups: tuple[tuple[str, ...], ...]
    thresholds: tuple[float, ...]
    common: float
    """The threshold of a group that training never saw."""

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """Return the threshold of each row's group."""
        places = group_places(table, self.protected, self.groups)
        return np.array([*self.thresholds, self.common])[places]

    def unseen(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows are of a group that training never saw."""
        return group_places(table, self.protected, self.groups) < 0


@dataclass(frozen=True, eq=False)
class FittedModel:
    encoder: Encoder
    predictor: Predictor
    rule: GroupThresholds | None = None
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
        """Return scores and 0/1 decisions. Models that share an encoder can share `encoded`."""
        if not len(table):
            return np.empty(0), np.empty(0, dtype=np.int8)
        scores = self.predictor.score(self.encoder.encode(table) if encoded is None else encoded)
        if self.rule:
            return scores, (scores > self.rule.of(table)).astype(np.int8)
        return scores, self.policy.decide(scores)

    def predict(self, table: pd.DataFrame, encoded: Encoded | None = None) -> pd.DataFrame:
        scores, decisions = self.decide(table, encoded)
        columns = {"score": scores, "prediction": decisions.astype(np.int64)}
        return pd.DataFrame(columns, index=table.index)


def _classifiers(predictor: Predictor) -> Iterator[Classifier]:
    if isinstance(predictor, Classifier):
        yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _classifiers(member)
