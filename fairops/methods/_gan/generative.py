"""What the FairGAN family shares: a conditional generator of binned rows, and its critics."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from fairops.data.binning import binned
from fairops.data.problem import Problem
from fairops.engine import categories, noise
from fairops.engine.backend import Tensor, materialize, tf
from fairops.engine.game import Phase, Player, Step
from fairops.engine.history import Member
from fairops.engine.nets import ROW, Net
from fairops.engine.shape import Shape
from fairops.methods import losses
from fairops.methods._gan.critics import (
    balancing,
    batch_mean,
    group_guess_loss,
    join_units,
    realism_loss,
    squared_mean,
)
from fairops.methods._gan.sampler import GeneratorFit, Sampler, coded_rows
from fairops.methods.base import Outcome
from fairops.methods.losses import opposed
from fairops.methods.network import BatchSize, Count, NetworkMethod, Rate, Sizes, Weight
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Network
from fairops.stats import synthetic

_WARM_UP = 0.1


class Generative(NetworkMethod):
    """A plain GAN. A subclass adds its own critics, and what they ask of the generator."""

    unaware = True
    takes_weights = shares_process = False
    varying: ClassVar[tuple[str, ...]] = (
        "learning_rate",
        "critic_rate",
        "gradient_penalty",
        "base_rate_weight",
        "share_weight",
        "pretraining_rate",
    )
    label_net: ClassVar[str] = "labeller"
    """What reads a label off x. A `labeller` makes the generated y; otherwise y is an input."""
    critics: ClassVar[tuple[str, ...]] = ("critic",)

    learning_rate: Rate = Field(0.001, description="The generator's. All rates fall to 0.")
    batch_size: BatchSize = 128
    epochs: Count | None = None
    steps: Count | None = Field(6000, description="The length in steps instead of epochs.")
    critic_rate: Rate = 0.005
    gradient_penalty: Weight = Field(0.5, description="The weight of D1's squared slope.")
    base_rate_weight: Weight = Field(
        10.0, description="Holds a labeller to the real share of positives, which D1 lets drift."
    )
    share_weight: Weight = Field(1.0, description="Holds each category to its real share.")
    noise: Count = Field(16, description="The size of the generator's random input.")
    hidden: Sizes = Field((64, 64), description="The layers of the generator and of D1.")
    label_hidden: Sizes = Field((16,), description="The layers of the network from x to y.")
    bins: Annotated[int, Field(ge=2, le=200)] = Field(
        10, description="The most bins into which a number is cut."
    )
    pretraining: Annotated[float, Field(ge=0, lt=1)] = Field(
        0.3, description="The share of the steps that train the generator as a decoder."
    )
    pretraining_rate: Rate = 0.01

    @property
    def makes_labels(self) -> bool:
        return self.label_net == "labeller"

    def nets(self, shape: Shape) -> dict[str, Net]:
        groups = shape.groups if self.needs_groups else 0
        given = groups if self.makes_labels else groups + 1
        nets = {
            "generator": Net((self.noise + given, *self.hidden, ROW), "leaky_relu"),
            self.label_net: Net((ROW, *self.label_hidden, 1), "leaky_relu"),
            "critic": Net((ROW, *self.hidden, 2), "leaky_relu", side=groups),
        }
        if self.pretraining:
            nets["encoder"] = Net((ROW, *self.hidden[:1], 2 * self.noise), "leaky_relu", side=given)
        return nets

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        # Even the smallest group gets rows generated, so each keeps its own code.
        own = {"group": problem.groups.codes} if self.needs_groups else {}
        return super().facts(problem) | own

    def marks_on(self, problem: Problem) -> list[str]:
        # A gap has a bin of its own, so it needs no indicator.
        return [mark for mark in super().marks_on(problem) if mark != "gaps"]

    def betas(self) -> tuple[float, float]:
        return 0.5, 0.99

    def phases(self) -> list[Phase]:
        makers = ("generator", self.label_net)
        critics = Player(
            self.critics,
            self.contest_loss,
            lambda step: step.values["critic_rate"] * (1 - step.progress),
        )
        players = (critics, Player(makers, self.contest_loss, self.rate))
        contest = Phase(players, 1 - self.pretraining, together=True)
        if not self.pretraining:
            return [contest]
        autoencoder = Player(
            ("encoder", *makers),
            self.pretraining_loss,
            lambda step: step.values["pretraining_rate"] * (1 - step.progress),
        )
        return [Phase((autoencoder,), self.pretraining), contest]

    def rate(self, step: Step) -> Tensor:
        """Let the generator's rate rise at first, since untrained critics have nothing to teach."""
        rising = tf.minimum((step.progress + 0.01) / _WARM_UP, 1.0)
        return step.values["learning_rate"] * rising * (1 - step.progress)

    def _groups(self, step: Step) -> list[Tensor]:
        return [step.groups] if self.needs_groups else []

    def _given(self, step: Step) -> list[Tensor]:
        """What the generator reads besides noise."""
        return self._groups(step) + ([] if self.makes_labels else [step.y])

    def pretraining_loss(self, step: Step) -> Tensor:
        """A variational autoencoder's loss (Kingma and Welling, 2014), and the label's."""
        real, given = materialize(step.x.dense()), self._given(step)
        encoded = step.run("encoder", real, join_units(*given) if given else None)
        mean, log_spread = tf.split(encoded, 2, 2)
        spread = tf.exp(log_spread)
        z = mean + spread * noise.normal(step, "z", self.noise)
        per_row = (
            categories.cross_entropy(step, step.run("generator", join_units(z, *given)), real)
            + tf.reduce_sum((mean**2 + spread**2 - 1) / 2 - log_spread, 2, keepdims=True)
            + losses.label_loss(step.run(self.label_net, real), step.y)
        )
        return step.report("autoencoder", batch_mean(step, per_row))

    def contest_loss(self, step: Step) -> Tensor:
        """The critics' loss. The others ascend it, because their outputs enter it `opposed`."""
        inputs = join_units(noise.normal(step, "z", self.noise), *self._given(step))
        x = categories.draw(step, "x", step.run("generator", inputs))
        y = tf.sigmoid(step.run("labeller", x)) if self.makes_labels else step.y
        real = materialize(step.x.dense())
        realism = realism_loss(step, real, x, y, self._groups(step))
        drift = tf.reduce_sum(squared_mean(step, x - real), 2, keepdims=True)
        realism += step.values["share_weight"] * drift
        if self.makes_labels:
            realism += step.values["base_rate_weight"] * squared_mean(step, y - step.y)
        return realism + self.fairness_loss(step, real, x, y)

    def fairness_loss(self, step: Step, real: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """What a subclass adds, given the real x, the generated x and the chance that y is 1."""
        return 0.0

    def shorter(self, rows: int) -> list[Self]:
        """Offer no checkpoints: the rates depend on the length, so no training starts another."""
        return []

    def _floats(self, problem: Problem) -> tuple[int, int]:
        return super()._floats(binned(problem.unaware, self.bins))

    def seconds(self, problem: Problem) -> float:
        return 3 * super().seconds(problem)  # for the generated rows, and D1's slope

    @classmethod
    def fit_stack(
        cls, members: Sequence[Self], problems: Sequence[Problem], shorter: bool = False
    ) -> list[list[Outcome]]:
        return super().fit_stack(members, [binned(p, members[0].bins) for p in problems])

    def outcome(self, member: Member, problem: Problem, earlier: Sequence[Self]) -> Outcome:
        if member.failure:
            return super().outcome(member, problem, earlier)
        nets = self.networks(member, problem)
        sampler = Sampler(problem, nets["generator"], nets.get("labeller"), self.needs_groups)
        # Generated rows are cheap, and a classifier learns more from many.
        rows = sampler.sample(min(synthetic.MOST_FITTED_ROWS, 20 * len(problem)), problem.seed)
        real = coded_rows(problem)
        metrics = {
            "data_risk_difference": synthetic.risk_difference(rows),
            "data_balanced_error": synthetic.balanced_error_rate(rows),
            "data_distance": synthetic.distance(real.columns(), rows.columns()),
        }
        model = FittedModel(problem.encoder, self.classifier(nets, rows, problem))
        return GeneratorFit(model, member.curves, metrics=metrics, sampler=sampler)

    def classifier(
        self, nets: Mapping[str, Network], rows: synthetic.CodedRows, problem: Problem
    ) -> Network:
        """A logistic regression that sees generated rows only."""
        weights, bias = synthetic.logistic_regression(rows, np.array(problem.encoder.widths))
        return Network([weights[:, None]], [np.array([bias])], ["linear"])


class GroupHiding(Generative):
    """A generator that also plays D2, and a network from x to y that plays D3."""

    weight_setting = "decision_weight"
    varying = (*Generative.varying, "group_weight", "decision_weight", "sharpness")
    critics: ClassVar[tuple[str, ...]] = ("critic", "group_critic", "decision_critic")

    group_weight: Weight = Field(1.0, description="λ, on D2, which reads the group off x and y.")
    group_hidden: Sizes = Field((32,), description="The layers of D2.")
    decision_weight: Weight = Field(
        10.0, description="μ, on D3, which reads the group off decisions on real rows."
    )
    sharpness: Rate = Field(4.0, description="D3 takes σ(sharpness × logit) as the decision.")

    def nets(self, shape: Shape) -> dict[str, Net]:
        return super().nets(shape) | {
            "group_critic": Net((ROW, *self.group_hidden, 2 * shape.groups), "leaky_relu"),
            "decision_critic": Net((1, 2 * shape.groups)),
        }

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        return super().facts(problem) | {"balance": balancing(problem.evened)}

    def hiding_loss(self, step: Step, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        x, y = (opposed(part, step.values["group_weight"]) for part in (x, y))
        guesses = step.run("group_critic", x)
        return step.report("group", group_guess_loss(step, guesses, y, weights))
