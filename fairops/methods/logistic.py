from pydantic import Field

from fairops.engine.backend import Tensor
from fairops.engine.game import Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods.losses import mean_label_loss
from fairops.methods.network import NetworkMethod


class Logistic(NetworkMethod):
    """Logistic regression with no mitigation."""

    name = "logistic"
    needs_groups = False
    varying = ("learning_rate", "decay")

    decay: bool = Field(False, description="Divide the rate by the epoch number.")

    def nets(self, shape: Shape) -> dict[str, Net]:
        return {"predictor": Net((ROW, 1))}

    def rate(self, step: Step) -> Tensor:
        return step.values["learning_rate"] / step.epoch ** step.values["decay"]

    def loss(self, step: Step) -> Tensor:
        return mean_label_loss(step, step.run("predictor", step.x))
