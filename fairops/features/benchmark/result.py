"""What `benchmark` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairops.errors import counted, listing
from fairops.features.benchmark.choice import best_model
from fairops.features.benchmark.tables import FLAGS, leaderboard, ranked
from fairops.features.benchmark.words import brief_metrics, recommended_text
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.notebook import short_table
from fairops.render.result import RunResult
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel


@dataclass(frozen=True)
class ModelResult:
    name: str
    run_id: str
    model_uri: str | None
    collapsed: bool
    optimistic: bool
    reads_groups: bool
    metrics: dict[str, float] = field(repr=False)
    failure: str | None

    off_share: bool = False
    """Whether tied scores keep it from the share that was to be selected."""
    method: str = ""

    @classmethod
    def of(cls, model: StoredModel) -> "ModelResult":
        failure = model.tags.get(schema.FAILURE)
        return cls(
            name=model.name,
            run_id=model.run_id,
            model_uri=model.tags.get(schema.MODEL_URI),
            collapsed=model.flag(schema.COLLAPSED),
            optimistic=model.flag(schema.OPTIMISTIC),
            reads_groups=model.flag(schema.READS_GROUPS),
            metrics={} if failure else model.metrics,
            failure=failure,
            off_share=model.flag(schema.OFF_SHARE),
            method=model.tags[schema.METHOD],
        )


@dataclass(frozen=True)
class BenchmarkResult(RunResult):
    dataset: str
    protocol: str
    suite: str
    models: list[ModelResult]
    policy: Policy = DEFAULT_POLICY
    favorable: str | None = None
    """The label that is good for a person, if that is known."""
    groups: list[str] = field(default_factory=list)
    decision: str = ""
    """The policy, and what it means to be selected, in words."""

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"policy": str(self.policy), "recommended": self.recommended}

    @property
    def recommended(self) -> str | None:
        """The model that `analyze` recommends and `promote` registers; None if all collapsed."""
        return best_model(self.leaderboard, self.policy)

    @property
    def failed(self) -> list[ModelResult]:
        return [model for model in self.models if model.failure]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The finished models: each metric's mean and deviation, the flags and the method.

        Under any policy but a cut at 0.5, the recommended model comes first.
        """
        finished = [model for model in self.models if not model.failure]
        index = pd.Index([model.name for model in finished], name="model")
        flags = pd.DataFrame([vars(model) for model in finished], index, list(FLAGS), dtype=bool)
        board = leaderboard((model.metrics for model in finished), index, self.groups).join(flags)
        board["method"] = [model.method for model in finished]
        return board.loc[ranked(board, self.policy)]

    def __repr__(self) -> str:
        failed = f", {len(self.failed)} failed" * bool(self.failed)
        return (
            f"<BenchmarkResult {self.run_id}: {counted(len(self.models), 'model')} "
            f"on {self.dataset}{failed}>"
        )

    def _repr_html_(self) -> str:
        board = self.leaderboard
        table = board[brief_metrics(self.policy)].assign(flags=pd.Series(flags_of(board)))
        notes = [recommended_text(board, self.policy), self.decision, "; ".join(flag_legend(board))]
        notes += [f"{model.name} failed. {model.failure}" for model in self.failed]
        notes += [".leaderboard has every metric; analyze() tests them."]
        heading = f"{self.dataset}, suite {self.suite}, protocol {self.protocol}"
        return short_table(heading, table, notes)


@dataclass(frozen=True)
class BenchmarkResults:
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
        each = [result.to_dict() for result in self]
        return {"benchmarks": each, "trained": self.trained, "next_command": self.next_command}

    def __iter__(self) -> Iterator[BenchmarkResult]:
        return iter(self.benchmarks)

    def __repr__(self) -> str:
        return f"<BenchmarkResults: {listing((result.dataset for result in self), 5)}>"

    def _repr_html_(self) -> str:
        rows = [(r.dataset, len(r.models), r.trained, len(r.failed), r.run_id) for r in self]
        table = pd.DataFrame(rows, columns=["dataset", "models", "trained", "failed", "run_id"])
        note = "analyze(results.run_ids) compares them."
        return short_table(counted(len(rows), "benchmark"), table.set_index("dataset"), [note])
