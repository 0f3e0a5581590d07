from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from fairops.engine.backend import Tensor, materialize, tf
from fairops.engine.game import Phase, Player, Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.engine.sums import unit_sum
from fairops.methods import losses
from fairops.methods.base import Definition
from fairops.methods.network import Count, NetworkMethod, Rate, Sizes, Weight
from fairops.model.predictors import Network


class Laftr(NetworkMethod):
    """A representation that hides the group from an adversary (Madras et al., 2018)."""

    name = "laftr"
    compares_separately = True
    weight_setting = "gamma"
    varying = ("learning_rate", "adversary_rate", "definition", "alpha", "gamma")

    definition: Definition = "dp"
    alpha: Weight = Field(1.0, description="The weight of the classifier's loss.")
    beta: Weight = Field(0.0, description="The weight of reconstruction; at 0 there is no decoder.")
    gamma: Weight = Field(
        1.0, description="The weight of the adversary's loss: twice the paper's γ, for two groups."
    )
    adversary_rate: Rate = 0.001
    adversary_loss: Literal["cross_entropy", "absolute"] = "cross_entropy"
    representation: Count = 8
    hidden: Sizes = Field((8,), description="The leaky ReLU layers of each network.")

    def nets(self, shape: Shape) -> dict[str, Net]:
        def net(inputs: int, outputs: int, side: int = 0) -> Net:
            return Net((inputs, *self.hidden, outputs), "leaky_relu", side=side)

        nets = {
            "encoder": net(ROW, self.representation),
            "classifier": net(self.representation, 1),
            "adversary": net(self.representation, shape.groups, side=1),
        }
        if self.beta:
            nets["decoder"] = net(self.representation, ROW, side=shape.groups)
        return nets

    def phases(self) -> list[Phase]:
        adversary = Player(
            ("adversary",),
            lambda step: self.group_loss(step, step.run("encoder", step.x)),
            lambda step: step.values["adversary_rate"],
        )
        own = ("encoder", "classifier", "decoder") if self.beta else ("encoder", "classifier")
        # The adversary moves first, so both moves share one pass through the encoder.
        return [Phase((adversary, Player(own, self.loss, self.rate)))]

    def export(self, nets: Mapping[str, Network]) -> Network:
        return nets["encoder"].then(nets["classifier"])

    def loss(self, step: Step) -> Tensor:
        z = step.run("encoder", step.x)
        loss = step.values["alpha"] * losses.mean_label_loss(step, step.run("classifier", z))
        if self.beta:
            errors = tf.square(step.run("decoder", z, step.groups) - step.x.dense())
            per_row = tf.reduce_sum(errors, 2, keepdims=True)
            loss += self.beta * step.report("reconstruction", losses.mean(per_row, step.mask))
        return loss - step.values["gamma"] * self.group_loss(step, z)

    def group_loss(self, step: Step, z: Tensor) -> Tensor:
        logits = step.run("adversary", z, step.y * step.values["eq_odds"])
        if self.adversary_loss == "absolute":
            per_row = [1 - chance for chance in losses.guess_chances(step, logits)]
        else:
            per_row = losses.guess_loss(step, logits)

        # All three at once, where settings would lie, which leaves fewer pieces to compile.
        rows = materialize(tf.concat(losses.definition_rows(step), 1))

        def balanced(groups: Tensor) -> Tensor:
            """Row weights under which each group present among `rows` counts alike."""
            sizes = losses.total(groups * rows)
            present = unit_sum(tf.sign(sizes))
            return materialize(rows * unit_sum(groups / tf.where(sizes > 0, sizes * present, 1)))

        totals = [
            losses.total(own * losses.by_definition(step, tf.split(balanced(groups), 3, 1)))
            for own, groups in zip(per_row, step.compared, strict=True)
        ]
        return step.report("group", tf.add_n(totals))
