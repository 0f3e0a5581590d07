from typing import Annotated, Self

from pydantic import Field

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Phase, Player, Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.errors import warn
from fairops.methods import losses, notices
from fairops.methods.mlp import Mlp
from fairops.methods.network import Rate, Sizes


class Arl(Mlp):
    """Adversarially reweighted learning (Lahoti et al., 2020), which never reads the groups."""

    name = "arl"
    unaware = True
    varying = ("learning_rate", "adversary_rate", "pretrain_steps")

    adversary_rate: Rate = 0.01
    adversary_hidden: Sizes = Field((32,), description="The adversary's linear layers.")
    adversary_sees_label: bool = True
    pretrain_steps: Annotated[int, Field(ge=0)] = Field(
        250, description="Steps in which every row weighs 1 and the adversary rests."
    )

    def nets(self, shape: Shape) -> dict[str, Net]:
        sizes = (ROW, *self.adversary_hidden, 1)
        adversary = Net(sizes, "linear", side=int(self.adversary_sees_label))
        return super().nets(shape) | {"adversary": adversary}

    def phases(self) -> list[Phase]:
        adversary = Player(("adversary",), self.loss, lambda step: step.values["adversary_rate"])
        return [Phase((Player(("predictor",), self.loss, self.rate), adversary), together=True)]

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.total_steps(len(problem)) <= self.pretrain_steps:
            warn(notices.only_pretraining(self.pretrain_steps))

    def shorter(self, rows: int) -> list[Self]:
        return [s for s in super().shorter(rows) if s.total_steps(rows) > self.pretrain_steps]

    def row_weights(self, step: Step) -> Tensor:
        side = step.y if self.adversary_sees_label else None
        # The floor keeps the quotient defined once the adversary has saturated on every row.
        attention = tf.sigmoid(step.run("adversary", step.x, side)) + 1e-12
        # A switch instead of a phase: it zeroes the adversary's gradient, and saves a compile.
        started = tf.cast(
            tf.cast(step.index, tf.float32) >= step.values["pretrain_steps"], tf.float32
        )
        return 1 + started * attention / losses.mean(attention, step.mask)

    def loss(self, step: Step) -> Tensor:
        """Return the weighted loss, which the adversary ascends: its weights enter `opposed`."""
        row_losses, weights = self.row_losses(step), losses.opposed(self.row_weights(step))
        step.report("label", losses.mean(row_losses, step.mask))
        return step.report("weighted", losses.mean(weights * row_losses, step.mask))
