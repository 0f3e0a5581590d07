from pydantic import Field

from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Step
from fairops.engine.nets import Net
from fairops.engine.shape import Shape
from fairops.methods._gan.critics import decision_loss, group_guess_loss
from fairops.methods._gan.generative import GroupHiding
from fairops.methods.losses import opposed
from fairops.methods.network import Weight


class FairGan(GroupHiding):
    """A classifier trained on generated rows that hide the group (Xu et al., 2018)."""

    name = "fairgan"
    trains_at_cut = True
    varying = (*GroupHiding.varying, "label_weight")
    critics = (*GroupHiding.critics, "label_critic")

    decision_weight: Weight = Field(
        3.0, description="On D3, which reads the group off the labeller's decisions on real rows."
    )
    label_weight: Weight = Field(30.0, description="On a critic that reads the group off y alone.")

    def target_metric(self) -> str:
        return "fu_dem_disp"

    def nets(self, shape: Shape) -> dict[str, Net]:
        return super().nets(shape) | {"label_critic": Net((1, 2 * shape.groups))}

    def fairness_loss(self, step: Step, real: Tensor, x: Tensor, y: Tensor) -> Tensor:
        balance, nothing = step.facts["balance"], tf.zeros_like(step.y)
        guesses, labels = step.run("label_critic", nothing), opposed(y, step.values["label_weight"])
        return (
            self.hiding_loss(step, x, y, balance)
            + step.report("parity", group_guess_loss(step, guesses, labels, balance))
            # Hiding the group in x leaves P(y | x) as it was, and so a classifier as unfair.
            + decision_loss(step, step.run("labeller", real), nothing, balance)
        )
