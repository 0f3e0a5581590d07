import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor
from fairops.engine.game import Step
from fairops.methods import losses
from fairops.methods.mlp import Mlp
from fairops.metrics import Groups


class Ipw(Mlp):
    """Inverse probability weighting: a row weighs 1 / P(its group)."""

    name = "ipw"
    needs_groups = compares_separately = True

    by_label: bool = Field(False, description="Weigh by 1 / P(group, label) instead.")

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        def inverse_share(groups: Groups, weights: np.ndarray) -> np.ndarray:
            labels = problem.labels * self.by_label
            return weights.sum() / groups.totals(weights, by=labels)[groups.codes, labels]

        return super().facts(problem) | {
            "weight": problem.raked(inverse_share) / problem.unit_weights
        }

    def loss(self, step: Step) -> Tensor:
        weighted = step.facts["weight"] * self.row_losses(step)
        return step.report("weighted", losses.mean(weighted, step.mask))
