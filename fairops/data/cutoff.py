"""A rule such as '>=660', which says which scores get the favorable decision."""

import math
import operator
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fairops.errors import InputError

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_PHRASES = {">=": "of {} or more", "<=": "of {} or less", ">": "above {}", "<": "below {}"}


@dataclass(frozen=True)
class Cutoff:
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str) -> "Cutoff":
        form = re.fullmatch(r"\s*([<>]=?)(.+)", text.replace("≥", ">=").replace("≤", "<="))
        with suppress(ValueError):
            if form and math.isfinite(value := float(form[2])):
                return cls(form[1], value)
        raise InputError(
            "--cutoff says which scores get the favorable decision, as in '>=660' or '<0.2', "
            f"not '{text}'. In a shell it needs the quotation marks."
        )

    @property
    def favors_high(self) -> bool:
        return self.comparison.startswith(">")

    @property
    def words(self) -> str:
        """What follows "a score", such as "of 660 or more"."""
        return _PHRASES[self.comparison].format(f"{self.value:.12g}")

    def selects(self, scores: np.ndarray) -> np.ndarray:
        return _COMPARISONS[self.comparison](scores, self.value)

    def decide(self, scores: np.ndarray, favorable: int) -> np.ndarray:
        """Return 1 where the positive class is decided, given which class is favorable."""
        return (self.selects(scores) == bool(favorable)).astype(np.int8)

    def runs_backward(self, favorable: int) -> bool:
        """Whether the scores are low for the positive class, where metrics read them as high."""
        return self.favors_high != bool(favorable)

    def oriented(self, scores: np.ndarray, favorable: int) -> np.ndarray:
        """Return the scores so that they are high for the positive class. Chances stay chances."""
        if not self.runs_backward(favorable):
            return scores
        return 1 - scores if ((scores >= 0) & (scores <= 1)).all() else -scores

    def __str__(self) -> str:
        return f"{self.comparison}{self.value:.12g}"
