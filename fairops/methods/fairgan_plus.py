from collections.abc import Mapping

import numpy as np
from pydantic import Field

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Step
from fairops.methods import losses
from fairops.methods._gan.critics import balancing, batch_mean, decision_loss, join_rows
from fairops.methods._gan.generative import GroupHiding
from fairops.methods.base import Definition
from fairops.methods.losses import opposed
from fairops.methods.network import Weight
from fairops.model.predictors import Network
from fairops.stats.synthetic import CodedRows


class FairGanPlus(GroupHiding):
    """A generator of fair rows and a fair classifier, trained together (Xu et al., 2019)."""

    name = "fairgan_plus"
    trains_at_cut = True
    label_net = "classifier"
    varying = (*GroupHiding.varying, "definition", "auxiliary_weight")

    definition: Definition = "dp"
    auxiliary_weight: Weight = Field(
        0.0, description="How hard the generator works to lower the classifier's loss."
    )

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        labels, in_label = problem.labels, np.zeros(len(problem))
        for label in np.unique(labels):
            in_label[labels == label] = balancing(problem.evened.take(labels == label))
        share = np.bincount(labels)[labels] / len(labels)
        return super().facts(problem) | {"balance_in_label": in_label, "label_share": share}

    def fairness_loss(self, step: Step, real: Tensor, x: Tensor, y: Tensor) -> Tensor:
        balance, in_label = step.facts["balance"], step.facts["balance_in_label"]
        helping = opposed(x, -step.values["auxiliary_weight"])
        of_real, of_generated = tf.split(step.run("classifier", join_rows(real, helping)), 2, 3)
        # A batch has the real pairs of y and group. Weighted by P(y) / P(y | group), its generated
        # rows count as if the two had been drawn independently, as they are for a table.
        independent = tf.math.divide_no_nan(in_label, balance)
        errors = losses.label_loss(of_real, y) + independent * losses.label_loss(of_generated, y)

        odds, opportunity = step.values["eq_odds"], step.values["eq_opp"]
        weights = (1 - odds - opportunity) * balance
        weights += (odds + opportunity * y) * tf.math.divide_no_nan(
            in_label, step.facts["label_share"]
        )
        return (
            step.report("label", batch_mean(step, errors))
            + self.hiding_loss(step, x, y, in_label)
            + decision_loss(step, of_real, odds * y, weights)
        )

    def classifier(self, nets: Mapping[str, Network], rows: CodedRows, problem: Problem) -> Network:
        return nets["classifier"]
