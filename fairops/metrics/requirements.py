"""Conditions on metrics, such as 'dem_disp>=0.9'."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from fairops.errors import InputError
from fairops.metrics import TWO_CLASSES, Target, checked_key, metric_named
from fairops.metrics.definitions import Metric
from fairops.model.policy import Policy

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(
    r"\s*(\w+)(\[.*\])?\s*(>=|<=|>|<)\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*"
)


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str, named: Callable[[str], Metric] = metric_named) -> "Requirement":
        form = _FORM.fullmatch(text.replace("≥", ">=").replace("≤", "<="))
        if not form:
            raise InputError(
                f"The requirement '{text}' should look like 'dem_disp>=0.9'. In a shell it needs "
                "the quotation marks."
            )
        key = form[1].lower() + (form[2] or "")
        metric, bound = named(key), float(form[4])
        low, high = metric.bounds
        if not low <= bound <= high:
            raise InputError(
                f"In '{text}', the bound should lie between {low:g} and {high:g}, as {metric.key} "
                "does."
            )
        return cls(key, form[3], bound)

    @property
    def side(self) -> int:
        """1 if the metric must be above the bound, and −1 if below."""
        return 1 if self.comparison.startswith(">") else -1

    def checked(
        self, columns: list[str], policy: Policy, target: Target = TWO_CLASSES
    ) -> "Requirement":
        """Return the requirement with its metric passed through `checked_key`."""
        return replace(self, metric=checked_key(self.metric, columns, policy, target))

    def is_met(self, metrics: Mapping[str, float | None]) -> bool:
        """An undefined or absent metric meets no requirement."""
        value = metrics.get(self.metric)
        if value is None or math.isnan(value):
            return False
        # 1 − (0.8 − 0.7) is 0.9, though floats make it a hair less.
        exact = self.bound if math.isclose(value, self.bound, abs_tol=1e-12, rel_tol=0) else value
        return bool(_COMPARISONS[self.comparison](exact, self.bound))

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:.12g}"


def parse_requirements(
    texts: str | Iterable[str] | None, named: Callable[[str], Metric] = metric_named
) -> list[Requirement]:
    """Parse each text. `named` looks up a metric, or refuses its key."""
    texts = [texts] if isinstance(texts, str) else texts or ()
    return [Requirement.parse(text, named) for text in texts]
