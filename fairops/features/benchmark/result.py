"""What `benchmark` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairops.errors import counted, listing
from fairops.features.benchmark.leaderboard import Leaderboard, method_and_flags
from fairops.features.benchmark.words import recommended_text
from fairops.model.policy import Policy
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.metric_layout import brief_metrics
from fairops.render.result import Result, RunResult, short_table
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel


@dataclass(frozen=True)
class ModelResult:
    """One model of a benchmark, with its flags and its metrics over the folds."""

    name: str
    run_id: str
    model_uri: str | None
    metrics: dict[str, float] = field(repr=False)
    failure: str | None
    method: str
    collapsed: bool
    optimistic: bool
    reads_groups: bool
    off_share: bool

    @classmethod
    def of(cls, model: StoredModel) -> "ModelResult":
        failure, uri = model.tags.get(schema.FAILURE), model.tags.get(schema.MODEL_URI)
        metrics = {} if failure else model.metrics
        return cls(model.name, model.run_id, uri, metrics, failure, **method_and_flags(model))


@dataclass(frozen=True)
class BenchmarkResult(RunResult):
    """The models of one benchmark, and the one that is recommended."""

    dataset: str
    protocol: str
    suite: str
    models: list[ModelResult]
    policy: Policy
    favorable: str | None
    """The label that is good for a person, if that is known."""
    groups: list[str]
    decision: str
    """The policy, and what it means to be selected, in words."""

    def to_dict(self) -> dict[str, Any]:
        """Return `run_id`, `trained`, `dataset`, `protocol`, `suite`, `policy`, `favorable` (null
        unless known), `groups`, `decision` (a sentence), `recommended` and `models`.

        A model has `name`, `run_id`, `model_uri`, `method`, `failure`, `metrics` and the flags
        `collapsed`, `optimistic`, `reads_groups` and `off_share`.
        """
        return super().to_dict() | {"policy": str(self.policy), "recommended": self.recommended}

    @property
    def recommended(self) -> str | None:
        """The model that `analyze` recommends and `promote` registers; None if all collapsed."""
        return self.board.best()

    @property
    def failed(self) -> list[ModelResult]:
        return [model for model in self.models if model.failure]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The finished models: each metric's mean and deviation, the flags and the method.

        Under any policy but a cut at 0.5, the recommended model comes first.
        """
        return self.board.table

    @property
    def board(self) -> Leaderboard:
        finished = {one.name: one.metrics | vars(one) for one in self.models if not one.failure}
        return Leaderboard.of(finished, self.policy, self.groups).in_order()

    def __repr__(self) -> str:
        failed = f", {len(self.failed)} failed" * bool(self.failed)
        return (
            f"<BenchmarkResult {self.run_id}: {counted(len(self.models), 'model')} "
            f"on {self.dataset}{failed}>"
        )

    def _repr_html_(self) -> str:
        board = self.leaderboard
        table = board[brief_metrics(self.policy)].assign(flags=pd.Series(flags_of(board)))
        notes = [recommended_text(self.board), self.decision, "; ".join(flag_legend(board))]
        notes += [f"{model.name} failed. {model.failure}" for model in self.failed]
        notes += [".leaderboard has every metric; analyze() tests them."]
        heading = f"{self.dataset}, suite {self.suite}, protocol {self.protocol}"
        return short_table(heading, table, notes)


@dataclass(frozen=True)
class BenchmarkResults(Result):
    """One benchmark for each of several datasets."""

    benchmarks: list[BenchmarkResult]

    @property
    def run_ids(self) -> list[str]:
        return [result.run_id for result in self]

    @property
    def trained(self) -> int:
        return sum(result.trained for result in self)

    @property
    def next_command(self) -> str:
        return " ".join(["fairops analyze", *self.run_ids])

    def to_dict(self) -> dict[str, Any]:
        """For several datasets it has `benchmarks`, each as above, `trained` and `next_command`."""
        each = [result.to_dict() for result in self]
        own = {"benchmarks": each, "trained": self.trained, "next_command": self.next_command}
        return own | super().to_dict()

    def __iter__(self) -> Iterator[BenchmarkResult]:
        return iter(self.benchmarks)

    def __repr__(self) -> str:
        return f"<BenchmarkResults: {listing((result.dataset for result in self), 5)}>"

    def _repr_html_(self) -> str:
        rows = [(r.dataset, len(r.models), r.trained, len(r.failed), r.run_id) for r in self]
        table = pd.DataFrame(rows, columns=["dataset", "models", "trained", "failed", "run_id"])
        note = "analyze(results.run_ids) compares them."
        return short_table(counted(len(rows), "benchmark"), table.set_index("dataset"), [note])
