"""Figures that are made from several models' metrics, in a form that every test can take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fairops.features.analyze.fold_results import FoldResults

Reader = Callable[[str], np.ndarray]
"""Gives a metric for each model, along the folds, the draws or the repetitions."""


@dataclass(frozen=True, kw_only=True)
class Derived(FoldResults):
    """Results whose models are rows of `combine`, a linear function of the source's metrics."""

    source: FoldResults
    key: str
    """The metric to test it as, which says whether it holds an estimate for new rows."""
    combine: Callable[[Reader], np.ndarray]

    @classmethod
    def of(
        cls,
        source: FoldResults,
        names: Sequence[str],
        key: str,
        combine: Callable[[Reader], np.ndarray],
    ) -> Self:
        shared = {field.name: getattr(source, field.name) for field in fields(FoldResults)}
        shared["models"] = pd.DataFrame(index=list(names))
        return cls(**shared, source=source, key=key, combine=combine)

    @cached_property
    def paired(self) -> dict[str, np.ndarray]:
        return {self.key: self.combine(self.source.paired.__getitem__)}

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        return {self.key: self.combine(self.source.draws)}

    def by_repeat(self, key: str) -> np.ndarray:
        return self.combine(self.source.by_repeat)
