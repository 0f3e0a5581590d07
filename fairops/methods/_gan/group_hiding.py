"""What FairGAN and FairGAN+ add to a plain generator."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor
from fairops.engine.game import Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods._gan.critics import balancing, group_guess_loss
from fairops.methods._gan.generative import Generative
from fairops.methods.losses import opposed
from fairops.methods.network import Rate, Sizes, Weight


class GroupHiding(Generative):
    """A generator that also plays D2, and a network from x to y that plays D3."""

    weight_setting = "decision_weight"
    varying = (*Generative.varying, "group_weight", "decision_weight", "sharpness")
    critics: ClassVar[tuple[str, ...]] = ("critic", "group_critic", "decision_critic")

    group_weight: Weight = Field(1.0, description="λ, on D2, which reads the group off x and y.")
    group_hidden: Sizes = Field((32,), description="The layers of D2.")
    decision_weight: Weight = Field(
        10.0, description="μ, on D3, which reads the group off decisions on real rows."
    )
    sharpness: Rate = Field(4.0, description="D3 takes σ(sharpness × logit) as the decision.")

    def nets(self, shape: Shape) -> dict[str, Net]:
        return super().nets(shape) | {
            "group_critic": Net((ROW, *self.group_hidden, 2 * shape.groups), "leaky_relu"),
            "decision_critic": Net((1, 2 * shape.groups)),
        }

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        return super().facts(problem) | {"balance": balancing(problem.evened)}

    def hiding_loss(self, step: Step, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        x, y = (opposed(part, step.values["group_weight"]) for part in (x, y))
        guesses = step.run("group_critic", x)
        return step.report("group", group_guess_loss(step, guesses, y, weights))
