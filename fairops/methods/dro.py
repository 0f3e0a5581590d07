import math

from pydantic import Field, field_validator

from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Step
from fairops.methods import losses
from fairops.methods.mlp import Mlp
from fairops.methods.network import Weight


class Dro(Mlp):
    """Distributionally robust optimisation (Hashimoto et al., 2018): only high losses count."""

    name = "dro"
    unaware = True
    varying = ("learning_rate", "eta")

    eta: Weight = Field(0.5, description="The loss that a row may have for free; under ln 2.")

    @field_validator("eta")
    @classmethod
    def _below_a_coin_toss(cls, eta: float) -> float:
        if eta >= math.log(2):
            raise ValueError("it must be under ln 2 = 0.693, or answering 0.5 would cost nothing.")
        return eta

    def loss(self, step: Step) -> Tensor:
        excess = tf.nn.relu(self.row_losses(step) - step.values["eta"])
        return step.report("robust", losses.mean(tf.square(excess), step.mask))
