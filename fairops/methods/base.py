"""What every method is: checked settings that know how to fit themselves."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, ClassVar, Literal, Self

from fairops.config import Config
from fairops.data.constraints import UNCONSTRAINED, Constraints, Kind
from fairops.data.problem import Problem
from fairops.engine.history import Curve
from fairops.errors import InputError
from fairops.metrics import Groups, TargetKind
from fairops.model.fitted import FittedModel

RESULTS_VERSION = 1
"""The version of what all methods share, such as the encoder. See `Method.results_version`."""

EVERY_TARGET: tuple[TargetKind, ...] = ("classes", "amounts")
Definition = Literal["dp", "eq_odds", "eq_opp"]
FU_OF: dict[str, str] = {"dp": "fu_dem_disp", "eq_odds": "fu_eq_odds", "eq_opp": "fu_eq_opp"}
EVENED: dict[str, list[tuple[int, ...]]] = {
    "dp": [(0, 1)],
    "eq_opp": [(1,)],
    "eq_odds": [(1,), (0,)],
}
"""For each definition, the labels of the rows among which the groups' rates should be equal."""
CANNOT_KEEP: dict[Kind, str] = {
    "monotone": "cannot be held monotone",
    "additive": "cannot be held additive",
    "interactions": "cannot limit which inputs act together",
}


@dataclass(frozen=True)
class Fit:
    model: FittedModel
    curves: dict[str, Curve] = field(default_factory=dict)
    shorter: dict["Method", FittedModel] = field(default_factory=dict)
    """On request, the models that the same settings give with less training."""
    choice: dict[str, Any] | None = None
    """What inner validation chose."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Measures of the training itself, logged beside those of the test rows."""
    is_cut: bool = False
    """Whether training has placed the model's cut already."""


@dataclass(frozen=True)
class Failure:
    reason: str


Outcome = Fit | Failure


class Method(Config):
    """A method with its settings. A subclass gives `fit_one`, or `fit_stack` to fit many."""

    name: ClassVar[str]
    key_noun: ClassVar[str] = "setting"
    targets: ClassVar[tuple[TargetKind, ...]] = ("classes",)
    """The kinds of label that it can learn. On any other it is left out by name. A subclass does
    not inherit them, since what it adds may be for classes alone."""
    needs_groups: ClassVar[bool] = True
    """Whether training reads the groups."""
    unaware: ClassVar[bool] = False
    """Whether protected columns stay out of its inputs even where the dataset allows them."""
    takes_weights: ClassVar[bool] = False
    """Whether training honours `problem.unit_weights`."""
    compares_separately: ClassVar[bool] = False
    """Whether it can equalise each of `problem.groups.compared`, and not just intersections."""
    takes_probabilities: ClassVar[bool] = False
    """Whether it reads groups only through `totals` and `per_row`, so that probable ones do."""
    keeps: ClassVar[tuple[Kind, ...]] = ()
    """The kinds of `problem.constraints` that its models keep. Another package's class does not
    inherit this from ours, since it may train in any way."""
    overfits: ClassVar[bool] = False
    """Whether its training rows score unlike new ones, so that a cut needs out-of-fold scores."""
    sets_policy: ClassVar[bool] = False
    """Whether its models come with their own cuts. Otherwise `fit_all` places them."""
    shares_process: ClassVar[bool] = False
    """Whether its fits can run side by side on threads, because Python has little part in them."""
    piles_at_cut: ClassVar[bool] = False
    """Whether its scores gather beside its own cut, so that an inner fold's cut would miss."""
    results_version: ClassVar[int] = 1
    """Part of its runs' keys, and of those of the methods that extend or contain it. Raise it with
    any change to what its training gives, rounding apart."""
    weight_setting: ClassVar[str | None] = None
    """The setting that trades utility for fairness, if there is one."""
    grid: ClassVar[dict[str, Any] | None] = None
    """What searches try by default, for a method that has no file in conf/grids/."""

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        cls.targets = vars(cls).get("targets", Method.targets)

    @property
    def listed_name(self) -> str:
        """Its name, or for another package's method its entry point or import path."""
        from fairops.methods.registry import name_of

        return name_of(type(self))

    @property
    def short_name(self) -> str:
        return re.split("[.:]", self.listed_name)[-1]

    @property
    def title(self) -> str:
        """How messages refer to the method."""
        return f"the method '{self.listed_name}'"

    def predicts(self, kind: TargetKind) -> bool:
        """Whether it takes this kind of label with these settings. Parity alone suits amounts."""
        definition = getattr(self, "definition", "dp")
        suits = definition == "dp" or (definition == "ks_parity") == (kind == "amounts")
        return kind in self.targets and suits

    def honours_weights(self) -> bool:
        return self.takes_weights

    def learns_from_groups(self) -> bool:
        return self.needs_groups

    def needs_direction(self) -> bool:
        """Whether what it aims at is undefined until someone says which class is favorable."""
        return False

    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def setting(self, name: str) -> Any:
        return self.settings().get(name)

    def spec(self) -> dict[str, Any]:
        """Return its name and all its settings, as a suite file writes them."""
        return {"method": self.listed_name, **self.settings()}

    def identity(self) -> dict[str, Any]:
        """The settings that differ from the defaults, so that a new setting changes no key."""
        return {"method": self.listed_name, **self.model_dump(mode="json", exclude_defaults=True)}

    def inner(self) -> list["Method"]:
        """The methods among its settings."""
        values = [v for _, given in self for v in (given if isinstance(given, tuple) else [given])]
        return [value for value in values if isinstance(value, Method)]

    def code_marks(self) -> list[str]:
        """Return digests of what a user's code sets up, which run keys need and settings hide."""
        return [mark for method in self.inner() for mark in method.code_marks()]

    def marks_on(self, problem: Problem) -> list[str]:
        """List the traits of this table that bear on its training, as parts of a run's key."""
        numbers = {column.name for column in problem.inputs if not column.is_categorical}
        compared = [problem.groups, *problem.groups.by_column.values()]
        marks = ["gaps"] * bool(numbers & problem.capacity.keys())
        marks += ["small groups"] * any(not groups.gap_makers.all() for groups in compared)
        marks += [mark for method in self.inner() for mark in method.marks_on(problem)]
        if self.needs_direction():
            marks += ratio_marks(problem.groups)
        return list(dict.fromkeys(marks))

    def training_marks(self) -> list[int | str]:
        """Identify its training code, so that `promote` can tell if it would train otherwise."""
        return [results_version(self.kinds()), *self.code_marks()]

    def kinds(self) -> set[type["Method"]]:
        """The methods whose code its training runs."""
        return {type(self)}.union(*(method.kinds() for method in self.inner()))

    def with_epochs(self, epochs: int) -> Self:
        """The same settings, with every network in them trained for this many epochs."""
        return self

    def target_metric(self) -> str:
        """What tuning maximises for two classes, unless told otherwise."""
        return FU_OF.get(getattr(self, "definition", ""), "auc")

    def tuning_metric(self, kind: TargetKind) -> str:
        of_amounts = "fu_ks" if self.learns_from_groups() else "rmse"
        return of_amounts if kind == "amounts" else self.target_metric()

    def stack_key(self) -> Hashable:
        """Return a key that is equal for settings that `fit_stack` can take together."""
        return self

    def obstacle(self, problem: Problem) -> str | None:
        """Say why it cannot take this target or honour these options, or return None."""
        if not self.predicts(kind := problem.target.kind):
            unsuited = kind in self.targets and self.setting("definition")
            return f"{self.title} does not predict {kind}" + f" for {unsuited}" * bool(unsuited)
        if self.needs_direction() and not problem.policy.has_direction:
            return (
                f"{self.title} aims at a metric that needs to know which outcome is the good one; "
                f"add {problem.favorable_choices}"
            )
        if problem.weights is not None and not self.honours_weights():
            return f"{self.title} takes no row weights"
        if problem.groups.probable and self.learns_from_groups() and not self.takes_probabilities:
            return f"{self.title} needs each row's true {problem.groups.probable[0]}"
        if (
            problem.groups.are_separate
            and self.learns_from_groups()
            and not self.compares_separately
        ):
            return f"{self.title} equalises intersections, not each column separately"
        return self.constraint_obstacle(problem) if problem.constraints else None

    def kept_kinds(self, problem: Problem) -> tuple[Kind, ...]:
        """Return `keeps`, for a method in which that depends on the settings."""
        return self.keeps

    def constraint_obstacle(self, problem: Problem) -> str | None:
        """Say why its models may not keep `problem.constraints`, or return None."""
        theirs = [
            kind
            for kind in type(self).__mro__
            if issubclass(kind, Method) and not kind.__module__.startswith("fairops.")
        ]
        is_vouched_for = not theirs or any({"keeps", "kept_kinds"} & {*vars(k)} for k in theirs)
        kept = self.kept_kinds(problem) if is_vouched_for else ()
        lacking = (kind for kind in problem.constraints.kinds if kind not in kept)
        return next((f"{self.title} {CANNOT_KEEP[kind]}" for kind in lacking), None)

    def own_constraints(self, problem: Problem) -> Constraints:
        """Return what its settings impose by themselves, or raise `InputError` if that cannot be
        said of the inputs."""
        return reduce(or_, (one.own_constraints(problem) for one in self.inner()), UNCONSTRAINED)

    def check(self, problem: Problem) -> None:
        """Raise `InputError` if these settings cannot work on this data."""
        if obstacle := self.obstacle(problem):
            example = ", such as boosting or fair_boosting" * bool(problem.constraints)
            change = "Change the constraints, or choose" if problem.constraints else "Choose"
            raise InputError(f"Cannot train: {obstacle}. {change} another method{example}.")
        if not (problem.unaware if self.unaware else problem).inputs:
            raise InputError(f"The method '{self.listed_name}' has no input column to learn from.")

    def seconds(self, problem: Problem) -> float:
        """A rough cost of one fit, which orders the work and weighs the progress bar."""
        return len(problem) * 3e-5

    def is_compiled(self, problem: Problem) -> bool:
        """Whether a fit has nothing to compile or import first, so that `seconds` is all of it."""
        return False

    @classmethod
    def folds_per_task(cls, members: Sequence[Self], problem: Problem, folds: int) -> int:
        return 1

    def fit_one(self, problem: Problem) -> Outcome:
        raise NotImplementedError

    @classmethod
    def fit_stack(
        cls, members: Sequence[Self], problems: Sequence[Problem], shorter: bool = False
    ) -> list[list[Outcome]]:
        """Fit each member on each problem; the result is indexed [problem][member]."""
        return [[member.fit_one(problem) for member in members] for problem in problems]


def ratio_marks(groups: Groups) -> list[str]:
    """Mark a run's key where an impact ratio's reference is given, or skips an unknown group."""
    return ["reference"] * any(
        own.reference is not None or (own.may_lead != own.judged).any()
        for own in groups.by_column.values()
    )


def results_version(kinds: Iterable[type[Method]]) -> int:
    """Combine the `results_version` of these classes: 1 while all are, and rising with each."""
    classes = {ancestor for kind in kinds for ancestor in kind.__mro__}
    return RESULTS_VERSION + sum(vars(one).get("results_version", 1) - 1 for one in classes)
