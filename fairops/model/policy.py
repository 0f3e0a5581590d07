"""How scores become decisions, and which decision is the good one for a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

_HALF = 0.5

Direction: TypeAlias = Literal["stated", "unknown", "assumed"]
"""Whether anyone said which class is favorable. Only what earlier releases stored assumes one."""
TargetKind: TypeAlias = Literal["classes", "amounts"]
"""What a label holds. Every metric and every method lists the kinds that it takes."""


@dataclass(frozen=True)
class Policy:
    threshold: float = _HALF
    """A score above it is positive. Under `select` or `cost`, `fit` sets it."""
    select: float | None = None
    """The share of the rows that are to get the favorable decision."""
    cost: tuple[float, float] | None = None
    """The costs of a false positive and of a false negative."""
    favorable: int = 1
    """1 if the positive class is the good one for a person, and 0 if the other is."""
    reached: float | None = None
    """The share that the fitted threshold selects. Tied scores can keep it from `select`."""
    direction: Direction = field(default="assumed", compare=False)
    """If it is unknown, `favorable` is 1, and says only which decision the rates count."""
    kind: TargetKind = "classes"
    """An amount is predicted as it is, with no cut. Its `favorable` is 1 if high is good."""
    floor: float | None = None
    """The least amount that is predicted: 0, where no training label was negative."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Policy":
        cost: Any = data.get("cost") and tuple(data["cost"])
        return cls(**{**data, "cost": cost})

    @property
    def is_amount(self) -> bool:
        return self.kind == "amounts"

    @property
    def output(self) -> str:
        """The column of `predict` that a person's outcome is read from."""
        return "prediction" if self.is_amount else "predicted_label"

    @property
    def has_direction(self) -> bool:
        """Whether there is a favorable class to measure impact by."""
        return self.direction != "unknown"

    @property
    def is_assumed(self) -> bool:
        """Whether a release took the positive class for the favorable one without being told."""
        return self.direction == "assumed" and self.favorable == 1

    @property
    def is_stated(self) -> bool:
        return self.has_direction and not self.is_assumed

    @property
    def needs_fit(self) -> bool:
        return bool(self.select or self.cost)

    @property
    def cuts_at_half(self) -> bool:
        """Whether the policy is the fixed threshold of 0.5 that the papers use."""
        return self.threshold == _HALF and not (self.needs_fit or self.is_amount)

    @property
    def positive_share(self) -> float | None:
        return self.select and (self.select if self.favorable else 1 - self.select)

    @property
    def error_costs(self) -> tuple[float, float]:
        """The given costs, or else those for which a probability is best cut at the threshold."""
        if self.cost or self.select or not 0 < self.threshold < 1:
            return self.cost or (1.0, 1.0)
        return 2 * self.threshold, 2 * (1 - self.threshold)

    def misses(self, share: float | None) -> bool:
        """Whether a selected share is too far from the one asked for to compare with it."""
        if self.select is None or share is None:
            return False
        return abs(share - self.select) > min(0.02, self.select / 4, (1 - self.select) / 4) + 1e-9

    @property
    def is_off_share(self) -> bool:
        return self.misses(self.reached)

    def fit(
        self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> "Policy":
        """Return the policy with the cut nearest the share `select`, or else of least cost."""
        if not self.needs_fit:
            return self
        values, places = np.unique(scores, return_inverse=True)
        by_value = np.bincount(2 * places + labels, weights, 2 * len(values)).reshape(-1, 2)
        # Cut k decides against the positive class for the k lowest values.
        below = np.vstack([[0, 0], by_value.cumsum(0)]) / by_value.sum()
        shares = 1 - below.sum(1) if self.favorable else below.sum(1)
        costs = np.column_stack([below[-1, 0] - below[:, 0], below[:, 1]]) @ self.error_costs
        distances = abs(shares - self.select).round(12) if self.select else np.zeros(len(shares))
        best = np.where(distances == distances.min(), costs, np.inf).argmin()
        low, high = np.concatenate([[values[0] - 2], values, [values[-1] + 2]])[best : best + 2]
        middle = (low + high) / 2  # Between neighbouring floats it may round up.
        threshold = middle if middle < high else low
        return replace(self, threshold=float(threshold), reached=float(shares[best]))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        if self.is_amount:
            return scores if self.floor is None else np.maximum(scores, self.floor)
        return (scores > self.threshold).astype(np.int8)

    def selected(self, decisions: np.ndarray, weights: np.ndarray | None = None) -> float:
        """The share of these decisions that are favorable."""
        return float(np.average(decisions == self.favorable, weights=weights))

    def meaning(self, label: str, classes: Sequence[str]) -> str:
        if self.is_amount:
            return f"a {classes[self.favorable]} {label} is good for a person"
        counted = f"{label} = {classes[self.favorable]}"
        if not self.has_direction:
            return f"the rates count {counted}, which is not said to be good or bad"
        return f"selected means {counted}"

    def __str__(self) -> str:
        if self.is_amount:
            return "regression"
        if self.cost:
            return "cost {:g}:{:g}".format(*self.cost)
        return f"select {100 * self.select:g}%" if self.select else f"threshold {self.threshold:g}"


DEFAULT_POLICY = Policy()
