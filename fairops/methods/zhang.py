from collections.abc import Callable
from typing import Literal

from pydantic import Field

from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Loss, Phase, Player, Step, Weights, inner_product, per_member
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods import losses
from fairops.methods.base import EVERY_TARGET, Definition
from fairops.methods.network import NetworkMethod, Rate, Sizes, Weight

_ALPHA_POWERS = {"constant": 0.0, "inverse": -1.0, "sqrt": 0.5}


class Zhang(NetworkMethod):
    """Adversarial debiasing (Zhang et al., 2018): an adversary reads the group off the score."""

    name = "zhang"
    targets = EVERY_TARGET
    trains_at_cut = compares_separately = True
    weight_setting = "alpha"
    varying = ("learning_rate", "adversary_rate", "definition", "alpha", "alpha_schedule")

    definition: Definition = "dp"
    alpha: Weight = Field(1.0, description="How hard the predictor works against the adversary.")
    alpha_schedule: Literal["constant", "inverse", "sqrt"] = Field(
        "constant", description="α, α/t or α√t, with t the epoch number."
    )
    adversary_rate: Rate = 0.001
    hidden: Sizes = Field((), description="The predictor's ReLU layers.")

    def values(self) -> dict[str, float]:
        return super().values() | {"alpha_power": _ALPHA_POWERS[self.alpha_schedule]}

    def nets(self, shape: Shape) -> dict[str, Net]:
        return {
            "predictor": Net((ROW, *self.hidden, 1)),
            "sharpness": Net((1, 1)),  # only its kernel is used: the paper's c
            "adversary": Net((3, shape.groups)),
        }

    def phases(self) -> list[Phase]:
        adversary = Player(
            ("sharpness", "adversary"), self.group_loss, lambda step: step.values["adversary_rate"]
        )
        return [Phase((adversary, Player(("predictor",), self.loss, self.rate, self.project)))]

    def loss(self, step: Step) -> Tensor:
        return losses.mean_label_loss(step, step.run("predictor", step.x))

    def group_loss(self, step: Step) -> Tensor:
        sharpness = 1 + tf.abs(per_member(step.weights["sharpness"]["kernel0"]))
        score = step.run("predictor", step.x)
        if "amount" not in step.facts:
            score = tf.sigmoid(sharpness * losses.margins(step, score))
        split = score * step.values["eq_odds"]
        logits = step.run("adversary", tf.concat([score, split * step.y, split * (1 - step.y)], 2))
        rows = losses.adversary_rows(step)
        return step.report("group", losses.mean(tf.add_n(losses.guess_loss(step, logits)), rows))

    def project(self, step: Step, own: Weights, gradient_of: Callable[[Loss], Weights]) -> Weights:
        """∇L_P − proj(∇L_P onto ∇L_A) − α∇L_A, with all of a member's weights as one vector."""
        theirs = gradient_of(self.group_loss)
        along = inner_product(own, theirs) / (inner_product(theirs, theirs) + 1e-30)
        alpha = per_member(step.values["alpha"] * step.epoch ** step.values["alpha_power"])
        return tf.nest.map_structure(lambda p, a: p - (along + alpha) * a, own, theirs)
