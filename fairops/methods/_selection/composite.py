"""Methods made of other methods, which they judge on out-of-fold scores of the training rows."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from fairops.data.problem import Problem
from fairops.methods.base import Method, Outcome
from fairops.methods.fitting import fit_all
from fairops.methods.network import Weight
from fairops.methods.registry import make_method


def _as_method(value: Any) -> Method:
    if isinstance(value, Method):
        return value
    return make_method(value if isinstance(value, Mapping) else {"method": value})


Inner = Annotated[Method, PlainValidator(_as_method), PlainSerializer(lambda m: m.identity())]
"""A method inside another: its name, or `{method: name, setting: value, …}`."""


class Composite(Method):
    sets_policy = takes_weights = compares_separately = True

    folds: Annotated[int, Field(ge=2)] = Field(5, description="Folds of the inner validation.")
    margin: Weight = Field(
        0.01, description="The accuracy above a constant's that a choice must show, if any can."
    )

    def pool(self, problem: Problem) -> list[Method]:
        raise NotImplementedError

    def obstacle(self, problem: Problem) -> str | None:
        if not problem.inner_splits(self.folds):
            return (
                f"the method '{self.name}' validates on later rows, and the first training rows "
                "hold too few times for that"
            )
        found = [super().obstacle(problem), *(one.obstacle(problem) for one in self.pool(problem))]
        return next(filter(None, found), None)

    def check(self, problem: Problem) -> None:
        for part in self.pool(problem):
            part.check(problem)
        super().check(problem)

    def stack_key(self) -> Hashable:
        # One task a fold for all of them, so that they share their inner fits.
        return Composite


def refit(method: Method, problem: Problem) -> Outcome:
    if ("fit", method) not in problem.memo:
        problem.memo["fit", method] = fit_all([method], [problem])[0][0]
    return problem.memo["fit", method]
