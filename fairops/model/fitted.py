"""The one path from raw rows to decisions, for benchmarks, the estimator and serving."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..values import places_among
from .columns import Column, group_frame
from .encoder import Encoded, Encoder
from .policy import DEFAULT_POLICY, Policy
from .predictors import Predictor


@dataclass(frozen=True)
class GroupThresholds:
    protected: tuple[Column, ...]
    groups: tuple[tuple[str, ...], ...]
    thresholds: tuple[float, ...]
    common: float
    """The threshold of a group that training never saw."""

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """Each row's threshold."""
        codes, groups = pd.MultiIndex.from_frame(group_frame(table, self.protected)).factorize()
        spelled = []
        for place in range(len(self.protected)):
            names = sorted({group[place] for group in self.groups})
            found = places_among(names, [group[place] for group in groups])
            spelled.append([None if index < 0 else names[index] for index in found])
        known = dict(zip(self.groups, self.thresholds, strict=True))
        found_groups: Any = zip(*spelled, strict=True)
        return np.array([known.get(group, self.common) for group in found_groups])[codes]

    def unseen(self, table: pd.DataFrame) -> np.ndarray:
        """Which rows are of a group that training never saw."""
        return np.isnan(replace(self, common=np.nan).of(table))


@dataclass(frozen=True, eq=False)
class FittedModel:
    encoder: Encoder
    predictor: Predictor
    rule: GroupThresholds | None = None
    classes: tuple[str, str] | None = None
    """The labels that the decisions 0 and 1 stand for. Not every stored model has them."""
    policy: Policy = DEFAULT_POLICY
    """It decides unless there is a `rule`."""

    @property
    def columns(self) -> list[Column]:
        """The raw columns that a prediction needs."""
        needed = [*self.encoder.columns, *(self.rule.protected if self.rule else ())]
        return list({column.name: column for column in needed}.values())

    def decide(
        self, table: pd.DataFrame, encoded: Encoded | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and 0/1 decisions. Models that share an encoder can share `encoded`."""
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
