"""The base of the methods that run on the stacked trainer."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from fairops.data.constraints import Kind
from fairops.data.problem import Problem
from fairops.engine.backend import Tensor, on_gpu
from fairops.engine.batch import steps_per_epoch
from fairops.engine.game import Phase, Player, Step
from fairops.engine.history import Member
from fairops.engine.nets import ROW, Net
from fairops.engine.programs import is_kept
from fairops.engine.shape import Shape
from fairops.engine.trainer import train
from fairops.methods.base import Failure, Fit, Method, Outcome
from fairops.methods.losses import definition_values
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Network

Count = Annotated[int, Field(gt=0)]
BatchSize = Annotated[int, Field(gt=0, le=65_536)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Sizes = tuple[Count, ...]

CHECKPOINTS = 10
# Past these sizes a stack gets no faster per member, and leaves fewer tasks to share out.
_MOST_FOLD_FLOATS = 175_000
_MOST_STACK_FLOATS = 800_000
_MOST_MEMBERS = 32
_MOST_DATA_CELLS = 50_000_000
# On a CPU, a stack that outgrows the core's own cache gets slower.
_MOST_CACHED_FLOATS = 300_000


T = TypeVar("T")


def _divisor(number: int, most: int) -> int:
    return max(size for size in range(1, max(min(most, number), 1) + 1) if number % size == 0)


def _pieces(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class NetworkMethod(Method):
    """A method of networks. A subclass gives `nets` and `loss`, or else `phases` and `export`."""

    varying: ClassVar[tuple[str, ...]] = ("learning_rate",)
    """Settings that may differ within a stack. Losses read them from `step.values` alone."""
    trains_at_cut: ClassVar[bool] = False
    """Whether a loss calls `losses.margins`."""
    takes_weights = shares_process = True

    optimizer: Literal["adam", "adagrad"] = "adam"
    learning_rate: Rate = 0.001
    batch_size: BatchSize = 64
    epochs: Count | None = 100
    steps: Count | None = Field(None, description="The length in steps instead of epochs.")

    @model_validator(mode="before")
    @classmethod
    def _one_length(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            given = [key for key in ("epochs", "steps") if data.get(key) is not None]
            if len(given) == 2 or (not given and ("epochs" in data or "steps" in data)):
                raise ValueError("give the length as either `epochs` or `steps`.")
            if given:
                return {"epochs": None, "steps": None, **data}
        return data

    def nets(self, shape: Shape) -> dict[str, Net]:
        raise NotImplementedError

    def phases(self) -> Sequence[Phase]:
        """Say who trains what. By default the network `predictor` descends `loss`."""
        return [Phase((Player(("predictor",), self.loss, self.rate),))]

    def loss(self, step: Step) -> Tensor:
        raise NotImplementedError

    def export(self, nets: Mapping[str, Network]) -> Network:
        return nets["predictor"]

    def kept_kinds(self, problem: Problem) -> tuple[Kind, ...]:
        predictor = self.nets(Shape.of(problem)).get("predictor")
        is_linear = predictor is not None and predictor.sizes == (ROW, 1)
        return (*self.keeps, "additive", "interactions") if is_linear else self.keeps

    def values(self) -> dict[str, float]:
        """The varying settings as numbers."""
        settings = {name: getattr(self, name) for name in self.varying}
        numbers = {name: value for name, value in settings.items() if not isinstance(value, str)}
        if isinstance(definition := settings.get("definition"), str):
            numbers |= definition_values(definition)
        return numbers

    def facts(self, problem: Problem) -> dict[str, np.ndarray]:
        """The per-row values that losses may read."""
        facts, policy = {"label": problem.labels, "mask": problem.unit_weights}, problem.policy
        if policy.is_amount:
            facts |= {"label": problem.sides, "amount": problem.taught}
        elif self.trains_at_cut and policy.select:
            facts["positive_share"] = np.full(len(problem), policy.positive_share)
        elif self.trains_at_cut and not policy.cuts_at_half:
            facts["cut"] = np.full(len(problem), np.log(np.divide(*policy.error_costs)))
        return facts | ({"group": problem.evened.codes} if self.needs_groups else {})

    def betas(self) -> tuple[float, float]:
        return 0.9, 0.999

    def rate(self, step: Step) -> Tensor:
        return step.values["learning_rate"]

    def with_epochs(self, epochs: int) -> Self:
        return self.model_copy(update={"epochs": epochs, "steps": None})

    def total_steps(self, rows: int) -> int:
        return self.steps or (self.epochs or 0) * steps_per_epoch(rows, self.batch_size)

    def shorter(self, rows: int) -> list[Self]:
        """Settings whose training is a first part of this one's."""
        unit, length = ("steps", self.steps) if self.steps else ("epochs", self.epochs or 0)
        lengths = {length * part // CHECKPOINTS for part in range(1, CHECKPOINTS)} - {0}
        return [self.model_copy(update={unit: length}) for length in sorted(lengths)]

    def game(self) -> Self:
        """These settings without what the compiled code does not depend on."""
        return self.model_copy(update=dict.fromkeys([*self.varying, "epochs", "steps"]))

    def stack_key(self) -> Hashable:
        return self.game(), self.epochs, self.steps

    def _floats(self, problem: Problem) -> tuple[int, int]:
        """One member's weights, and its activations for one batch."""
        shape = Shape.of(problem)
        nets = self.nets(shape).values()
        units = sum(size if size > 0 else shape.features for n in nets for size in n.sizes[1:])
        return sum(net.parameters(shape) for net in nets), units * self.batch_size

    def seconds(self, problem: Problem) -> float:
        weights, activations = self._floats(problem)
        return self.total_steps(len(problem)) * (2e-6 + 2e-9 * weights + 4e-9 * activations)

    def is_compiled(self, problem: Problem) -> bool:
        return is_kept(self.game(), Shape.of(problem.unaware if self.unaware else problem))

    def stack_size(
        self, problem: Problem, folds: int, settings: int, most_floats: int = 0
    ) -> tuple[int, int]:
        """How many of the folds and settings train at once: divisors, so that one shape serves."""
        most_floats = most_floats or (_MOST_STACK_FLOATS if on_gpu() else _MOST_CACHED_FLOATS)
        weights, activations = self._floats(problem)
        floats = 4 * weights + 2 * activations
        settings = _divisor(settings, _MOST_FOLD_FLOATS // floats)
        members = min(most_floats // floats, _MOST_MEMBERS)
        fitting = _MOST_DATA_CELLS // (len(problem) * (len(problem.inputs) + 3))
        return _divisor(folds, min(members // settings, fitting)), settings

    @classmethod
    def folds_per_task(cls, members: Sequence[Self], problem: Problem, folds: int) -> int:
        # Spreading a stack over processes pays only if it outweighs compiling it in each.
        brief = members[0].seconds(problem) * len(members) * folds < 12
        if brief:
            return folds
        # The driver cannot know its workers' device, so a task has room for a GPU's stack.
        return members[0].stack_size(problem, folds, len(members), _MOST_STACK_FLOATS)[0]

    @classmethod
    def fit_stack(
        cls, members: Sequence[Self], problems: Sequence[Problem], shorter: bool = False
    ) -> list[list[Outcome]]:
        alike: dict[int, list[Problem]] = {}
        for problem in problems:
            alike.setdefault(members[0].total_steps(len(problem)), []).append(problem)
        outcomes: dict[Problem, list[Outcome]] = {problem: [] for problem in problems}
        for folds in alike.values():
            sizes = members[0].stack_size(folds[0], len(folds), len(members))
            for stack, settings in product(_pieces(folds, sizes[0]), _pieces(members, sizes[1])):
                for problem, fits in zip(stack, cls._train(settings, stack, shorter), strict=True):
                    outcomes[problem] += fits
        return [outcomes[problem] for problem in problems]

    @classmethod
    def _train(
        cls, members: Sequence[Self], problems: Sequence[Problem], shorter: bool
    ) -> list[list[Outcome]]:
        first, rows = members[0], len(problems[0])
        earlier = [member.shorter(rows) if shorter else [] for member in members]
        checkpoints = {other.total_steps(rows) for others in earlier for other in others}
        values = [member.values() for member in members]
        trained = train(first.game(), values, problems, first.total_steps(rows), checkpoints)
        return [
            [m.outcome(r, problem, e) for m, r, e in zip(members, results, earlier, strict=True)]
            for problem, results in zip(problems, trained, strict=True)
        ]

    def networks(self, member: Member, problem: Problem) -> dict[str, Network]:
        """All the networks of a trained member, as they stood after this many steps."""
        shape, weights = Shape.of(problem), member.weights[self.total_steps(len(problem))]
        return {
            name: net.export(weights[name], shape, problem.encoder.widths)
            for name, net in self.nets(shape).items()
        }

    def outcome(self, member: Member, problem: Problem, earlier: Sequence[Self]) -> Outcome:
        if member.failure:
            return Failure(f"Training diverged: {member.failure}. Try a lower learning rate.")

        def model(settings: Self) -> FittedModel:
            network = self.export(settings.networks(member, problem))
            is_amount = problem.target.is_amount
            return FittedModel(
                problem.encoder, network.in_units(*problem.units) if is_amount else network
            )

        return Fit(model(self), member.curves, {other: model(other) for other in earlier})
