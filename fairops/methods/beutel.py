from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Phase, Player, Step
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods import losses
from fairops.methods.base import Definition
from fairops.methods.network import BatchSize, Count, NetworkMethod, Rate, Weight
from fairops.model.columns import MISSING
from fairops.model.predictors import Network


class Beutel(NetworkMethod):
    """A shared layer that a group head's reversed gradient makes fair (Beutel et al., 2017)."""

    name = "beutel"
    compares_separately = True
    weight_setting = "reversal"
    varying = ("learning_rate", "reversal")

    learning_rate: Rate = 0.0001
    batch_size: BatchSize = 32
    definition: Definition = "dp"
    reversal: Weight = Field(1.0, description="λ, the strength of the reversed gradient.")
    representation: Count = Field(128, description="The width of the shared ReLU layer.")
    adversary_share: Annotated[float, Field(gt=0, le=1)] = Field(
        1.0, description="The share of the rows with a known group that the adversary sees."
    )
    network: Literal["two_heads", "one_logit"] = Field(
        "two_heads",
        description="one_logit is Lima's (2022), for two groups. Its one output must predict both "
        "the label and the group, so it is inaccurate: use it only to replicate.",
    )

    @model_validator(mode="after")
    def _enough_heads(self) -> Self:
        if self.network == "one_logit" and self.definition == "eq_odds":
            raise ValueError("eq_odds needs a group head for each label, which one_logit lacks.")
        return self

    def obstacle(self, problem: Problem) -> str | None:
        if self.network == "one_logit" and (count := len(set(problem.groups.stand_ins()))) != 2:
            return f"the network one_logit is for two groups, and there are {count}"
        return super().obstacle(problem)

    def nets(self, shape: Shape) -> dict[str, Net]:
        if self.network == "one_logit":
            return {
                "shared": Net((ROW, self.representation, ROW), last_activation="relu"),
                "heads": Net((ROW, self.representation, 1)),
            }
        # The label head and the group heads are one layer, which saves two products a step.
        outputs = 1 + shape.groups * (2 if self.definition == "eq_odds" else 1)
        return {
            "shared": Net((ROW, self.representation), last_activation="relu"),
            "heads": Net((self.representation, outputs)),
        }

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        known = ~(problem.groups.keys == MISSING).any(axis=1).to_numpy()[problem.groups.codes]
        drawn = np.random.default_rng([problem.seed, 1]).random(len(problem))
        seen = known & (drawn < self.adversary_share)
        if self.definition == "eq_opp":
            seen &= problem.labels == 1
        facts = super().facts(problem) | {"seen": seen * problem.unit_weights}
        if self.network == "one_logit":
            facts["group"] = facts["group"] == problem.groups.stand_ins().max()
        return facts

    def phases(self) -> list[Phase]:
        heads = Player(("heads",), lambda step: sum(self.head_losses(step)), self.rate)
        return [Phase((Player(("shared",), self.shared_loss, self.rate), heads), together=True)]

    def export(self, nets: Mapping[str, Network]) -> Network:
        heads = nets["heads"]
        kernels = [*heads.kernels[:-1], heads.kernels[-1][:, :1]]
        biases = [*heads.biases[:-1], heads.biases[-1][:1]]
        return nets["shared"].then(Network(kernels, biases, heads.activations))

    def shared_loss(self, step: Step) -> Tensor:
        label, group = self.head_losses(step)
        return label - step.values["reversal"] * group

    def head_losses(self, step: Step) -> tuple[Tensor, Tensor]:
        outputs = step.run("heads", step.run("shared", step.x))
        if self.network == "one_logit":
            label, per_row = outputs, losses.label_loss(outputs, step.facts["group"])
        else:
            label, group = tf.split(outputs, [1, -1], 2)
            if self.definition == "eq_odds":
                negative, positive = tf.split(group, 2, 2)
                group = step.y * positive + (1 - step.y) * negative
            per_row = tf.add_n(losses.guess_loss(step, group))
        group_loss = losses.mean(per_row, step.facts["seen"])
        return losses.mean_label_loss(step, label), step.report("group", group_loss)
