"""What a model predicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fairops.errors import favorable_choices, needs_favorable
from fairops.model.policy import Direction, Policy

TargetKind = Literal["classes", "amounts"]
"""Every metric and every method lists the kinds that it takes, as its `targets`."""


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

    @classmethod
    def from_config(cls, config: Mapping[str, Any], policy: Policy) -> Self:
        """Read the target of a stored benchmark, whose policy holds the favorable class."""
        return cls(config["label"], tuple(config["classes"]), policy.favorable, policy.direction)

    def to_config(self) -> dict[str, Any]:
        """Return the entries of a benchmark's stored configuration that `from_config` reads."""
        return {"label": self.label, "classes": list(self.classes)}

    def cast(self, values: ArrayLike) -> np.ndarray:
        """Give labels or predictions the type in which they are trained on, hashed and stored."""
        return np.asarray(values, dtype=np.int8)

    @property
    def favorable_choices(self) -> str:
        """The options with which a user could say which class is favorable, for a refusal."""
        return favorable_choices(self.label, self.classes)

    def need_direction(self, what: str) -> None:
        """Refuse `what`, an option or a metric, if no one has said which class is favorable."""
        if self.direction == "unknown":
            raise needs_favorable(what, self.label, self.classes)

    def directed(self, policy: Policy) -> Policy:
        """Return the policy with this target's favorable class."""
        if policy.select:
            self.need_direction("--select")
        return replace(policy, favorable=self.favorable, direction=self.direction)


TWO_CLASSES = Target()
"""The target of labels that come as plain 0 and 1."""
