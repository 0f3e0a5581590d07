"""What a stack's training leaves behind, split by member."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from fairops.engine.nets import Arrays

CURVE_POINTS = 40

Curve = list[tuple[int, float]]


@dataclass
class Member:
    weights: dict[int, dict[str, Arrays]] = field(default_factory=dict)
    """The weights at each checkpoint and at the end, by the number of steps taken."""
    curves: dict[str, Curve] = field(default_factory=dict)
    """Each reported loss, averaged since the point before."""
    failure: str | None = None


class History:
    def __init__(self, folds: int, settings: int, steps: int, marks: Collection[int]) -> None:
        """Curves get a point at each of the `marks`, besides evenly spaced ones."""
        even = {round(steps * (point + 1) / CURVE_POINTS) for point in range(CURVE_POINTS)}
        self._points = np.array(sorted({0, *even, *marks}))
        self._open: dict[str, np.ndarray] = {}
        self.members = [[Member() for _ in range(settings)] for _ in range(folds)]

    @property
    def all_failed(self) -> bool:
        return all(member.failure for row in self.members for member in row)

    def _healthy(self) -> list[tuple[int, int, Member]]:
        return [
            (fold, setting, member)
            for fold, row in enumerate(self.members)
            for setting, member in enumerate(row)
            if not member.failure
        ]

    def add_losses(self, start: int, losses: Mapping[str, np.ndarray]) -> None:
        """Record losses, each as [step, fold, setting], of the steps that follow `start`."""
        for name, values in losses.items():
            reached = (self._points > start) & (self._points <= start + len(values))
            *closed, rest = np.split(values, self._points[reached] - start)
            with np.errstate(invalid="ignore"):
                for point, part in zip(np.flatnonzero(reached), closed, strict=True):
                    total = self._open.pop(name, 0) + part.sum(0, dtype=float)
                    before, step = self._points[point - 1 : point + 1]
                    self._add_point(name, int(step), total / (step - before))
                self._open[name] = self._open.get(name, 0) + rest.sum(0, dtype=float)

    def _add_point(self, name: str, step: int, means: np.ndarray) -> None:
        for fold, setting, member in self._healthy():
            if np.isfinite(mean := float(means[fold, setting])):
                member.curves.setdefault(name, []).append((step, mean))
            else:
                member.failure = f"the {name} loss was not finite by step {step}"

    def add_weights(self, step: int, weights: Mapping[str, Arrays]) -> None:
        """Record a checkpoint, with each array as [fold, input, setting × output]."""
        settings = len(self.members[0])
        for fold, setting, member in self._healthy():
            own = member.weights[step] = {
                net: {
                    name: np.hsplit(w[fold], settings)[setting].copy() for name, w in arrays.items()
                }
                for net, arrays in weights.items()
            }
            if not all(np.isfinite(w).all() for arrays in own.values() for w in arrays.values()):
                member.failure = f"the weights were not finite by step {step}"
