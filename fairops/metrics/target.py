"""What a model predicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fairops.errors import InputError, favorable_choices, needs_favorable
from fairops.model.policy import Direction, Policy, TargetKind


@dataclass(frozen=True)
class Target:
    """The label column and the meaning of its values: two classes, coded as 0 and 1."""

    label: str = "label"
    classes: tuple[str, str] = ("0", "1")
    """The negative and the positive class, as the table spells them."""
    favorable: int = 1
    """The position in `classes` of the one that is good for a person."""
    direction: Direction = "unknown"
    """Whether anyone said which that is. If not, `favorable` is 1 and means nothing."""

    kind: ClassVar[TargetKind] = "classes"

    @staticmethod
    def from_config(config: Mapping[str, Any], policy: Policy) -> "Target":
        """Read the target of a stored benchmark, whose policy holds the favorable class."""
        kind = Amount if policy.is_amount else Target
        return kind(config["label"], tuple(config["classes"]), policy.favorable, policy.direction)

    def to_config(self) -> dict[str, Any]:
        """Return the entries of a benchmark's stored configuration that `from_config` reads."""
        return {"label": self.label, "classes": list(self.classes)}

    def options(self) -> dict[str, Any]:
        """Return the data options with which its column is read as this target again."""
        return {"regression": True} if self.is_amount else {"positive": self.positive}

    def cast(self, values: ArrayLike) -> np.ndarray:
        """Give labels or predictions the type in which they are trained on, hashed and stored."""
        return np.asarray(values, dtype=np.int8)

    def sides(self, labels: ArrayLike) -> np.ndarray:
        """Give each label its place in `classes`, by which splits are balanced and leaks found."""
        return np.asarray(labels)

    @property
    def is_amount(self) -> bool:
        return self.kind == "amounts"

    @property
    def positive(self) -> str | None:
        return None if self.is_amount else self.classes[1]

    def need_classes(self, what: str) -> None:
        if self.is_amount:
            raise InputError(
                f"{what} is for decisions, and '{self.label}' is predicted as an amount. To make "
                f"two classes of it, give --edges '{self.label}=NUMBER' and no --regression."
            )

    @property
    def favorable_choices(self) -> str:
        """The options with which a user could say which class is favorable, for a refusal."""
        return favorable_choices(self.label, self.classes)

    def need_direction(self, what: str) -> None:
        """Refuse `what`, an option or a metric, if no one has said which class is favorable."""
        if self.direction == "unknown":
            raise needs_favorable(what, self.label, self.classes)

    def directed(self, policy: Policy) -> Policy:
        """Return the policy with this target's kind and favorable class."""
        if policy.select:
            self.need_direction("--select")
        return replace(policy, favorable=self.favorable, direction=self.direction, kind=self.kind)


@dataclass(frozen=True)
class Amount(Target):
    """A label that is a number. In place of classes it has two ends, and either may be good."""

    classes: tuple[str, str] = ("low", "high")

    kind: ClassVar[TargetKind] = "amounts"

    def cast(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(values, dtype=np.float64)

    def sides(self, labels: ArrayLike) -> np.ndarray:
        """Cut at the median. The labels that tie with it join the smaller side."""
        labels = self.cast(labels)
        above, below = labels > (median := np.median(labels)), labels < median
        return (~below if above.sum() < below.sum() else above).astype(np.int8)


TWO_CLASSES = Target()
"""The target of labels that come as plain 0 and 1."""
