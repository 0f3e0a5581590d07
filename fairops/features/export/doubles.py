"""Finding, to the last bit, where a function of a double changes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

LARGEST = float(np.finfo(float).max)


def _turned(bits: np.ndarray) -> np.ndarray:
    """Map the bits of doubles to integers in the doubles' order, or those integers back."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def last_where(
    holds: Callable[[np.ndarray], np.ndarray], count: int = 1, reach: float = LARGEST
) -> np.ndarray:
    """Find, for each of `count` conditions that hold up to some double, that double.

    It is infinite for a condition that is the same all the way from −`reach` to `reach`.
    """
    ends = np.full(count, -reach), np.full(count, reach)
    low, high = (_turned(end.view(np.int64)) for end in ends)
    with np.errstate(over="ignore"):
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            held = holds(_turned(middle).view(float))
            low, high = np.where(held, middle, low), np.where(held, high, middle)
        found = np.where(holds(ends[0]), _turned(low).view(float), -np.inf)
        return np.where(holds(ends[1]), np.inf, found)


class Steps(NamedTuple):
    """A function that gives `values[k]` up to and including `uppers[k]`, and the last beyond."""

    uppers: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, function: Callable[[np.ndarray], np.ndarray], near: Iterable[float]) -> "Steps":
        """Describe a function that changes only just before or just after the points `near`."""
        points = np.array([point for point in near if abs(point) < LARGEST], dtype=float)
        uppers = np.unique([*points, *np.nextafter(points, -np.inf)])
        values = np.asarray(function(np.append(uppers, LARGEST)))
        changes = values[1:] != values[:-1]
        return cls(uppers[changes], values[np.append(changes, True)])

    def ranges(self) -> list[tuple[float, float, float]]:
        """List each range as its open lower end, its closed upper end and its value."""
        ends = [-np.inf, *self.uppers.tolist(), np.inf]
        return list(zip(ends, ends[1:], self.values.tolist(), strict=False))


def after(number: float) -> float:
    return float(np.nextafter(number, np.inf))


def next_is_shorter(number: float) -> bool:
    """Whether "under the next double" takes fewer digits than "up to this one": 25, not 24.99…"""
    return len(repr(after(number))) < len(repr(number))
