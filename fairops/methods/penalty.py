from pydantic import Field

from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods import losses
from fairops.methods.base import Definition
from fairops.methods.network import BatchSize, Count, NetworkMethod, Rate, Sizes, Weight

# Keeps the square root smooth where the groups agree.
_SOFTNESS = 1e-4


class Penalty(NetworkMethod):
    """A network that pays for a smoothed gap in training, and needs no group to predict."""

    name = "penalty"
    unaware = True
    trains_at_cut = compares_separately = True
    weight_setting = "strength"
    varying = ("learning_rate", "definition", "strength", "temperature")

    learning_rate: Rate = Field(0.01, description="It falls as 1 / √(1 + step / 100).")
    batch_size: BatchSize = 256
    epochs: Count | None = None
    steps: Count | None = 500
    definition: Definition = "dp"
    strength: Weight = Field(0.6, description="The weight of the gap beside the cross-entropy.")
    temperature: Rate = Field(0.5, description="Decisions are smoothed to σ(logit / this).")
    hidden: Sizes = (8,)

    def nets(self, shape: Shape) -> dict[str, Net]:
        return {"predictor": Net((ROW, *self.hidden, 1), "leaky_relu")}

    def rate(self, step: Step) -> Tensor:
        return step.values["learning_rate"] * tf.math.rsqrt(
            1 + tf.cast(step.index, tf.float32) / 100
        )

    def loss(self, step: Step) -> Tensor:
        logits = step.run("predictor", step.x)
        decisions = tf.sigmoid(losses.margins(step, logits) / step.values["temperature"])

        def gap(groups: Tensor, rows: Tensor) -> Tensor:
            """Twice the deviation of the groups' rates, by size: the gap, for two equal groups."""
            members = groups * rows
            shares = losses.total(members) / tf.maximum(losses.total(rows), 1)
            offsets = losses.mean(decisions, members) - losses.mean(decisions, rows)
            return 2 * tf.sqrt(tf.reduce_sum(shares * offsets**2, 2, keepdims=True) + _SOFTNESS)

        parts = [[gap(own, rows) for rows in losses.definition_rows(step)] for own in step.compared]
        summed = tf.add_n([losses.by_definition(step, gaps) for gaps in parts])
        gaps = step.report("gap", summed / (1 + step.values["eq_odds"]))
        return losses.mean_label_loss(step, logits) + step.values["strength"] * gaps
