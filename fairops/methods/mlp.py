from typing import Annotated, Literal

from pydantic import Field

from fairops.engine.backend import Tensor
from fairops.engine.game import Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods import losses
from fairops.methods.base import EVERY_TARGET
from fairops.methods.network import BatchSize, Count, NetworkMethod, Rate, Sizes


class Mlp(NetworkMethod):
    """A ReLU network with no mitigation: the learner of Lahoti et al. (2020) on its own."""

    name = "mlp"
    targets = EVERY_TARGET
    needs_groups = False

    optimizer: Literal["adam", "adagrad"] = "adagrad"
    learning_rate: Rate = 0.01
    batch_size: BatchSize = 128
    epochs: Count | None = None
    steps: Count | None = 1000
    hidden: Sizes = (64, 32)
    embedding: Annotated[int, Field(ge=0)] = Field(
        32, description="The width of each categorical column's embedding; 0 means one-hot."
    )

    def nets(self, shape: Shape) -> dict[str, Net]:
        return {"predictor": Net((ROW, *self.hidden, 1), embedding=self.embedding)}

    def row_losses(self, step: Step) -> Tensor:
        return losses.row_losses(step, step.run("predictor", step.x))

    def loss(self, step: Step) -> Tensor:
        return step.report("label", losses.mean(self.row_losses(step), step.mask))
