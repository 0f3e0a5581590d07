"""How scores become decisions."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Policy:
    threshold: float = 0.5
    select: float | None = None
    """The share of the rows to select. `fit` then sets the threshold."""

    def fit(self, quantiles: np.ndarray) -> "Policy":
        """From evenly spaced quantiles of the training rows' scores, such as all of them sorted."""
        if self.select is None:
            return self
        cut = np.interp(1 - self.select, np.linspace(0, 1, len(quantiles)), quantiles)
        return replace(self, threshold=float(cut))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return (scores > self.threshold).astype(np.int8)

    def __str__(self) -> str:
        return f"top {100 * self.select:g}%" if self.select else f"threshold {self.threshold:g}"


DEFAULT_POLICY = Policy()
