"""What `benchmark` and `search` return."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from fairops.analysis.choice import best_model
from fairops.analysis.leaderboard import FLAGS, leaderboard, ranked
from fairops.errors import counted, listing, number
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.reporting.descriptions import flag_legend, flags_of
from fairops.reporting.leaderboard import brief_metrics, recommended_text
from fairops.reporting.notebook import short_table
from fairops.tracking import schema
from fairops.tracking.reading import StoredModel


@dataclass(frozen=True)
class _Result:
    run_id: str
    trained: int
    """How many models or trials this call trained."""
    ui_hint: str

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "ui_hint"}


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
class BenchmarkResult(_Result):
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

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"policy": str(self.policy), "recommended": self.recommended}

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

    def to_json(self) -> dict[str, Any]:
        each = [result.to_json() for result in self]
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


@dataclass(frozen=True)
class Best:
    params: dict[str, Any]
    value: float | None


@dataclass(frozen=True)
class SearchResult(_Result):
    study: str
    storage: str
    metric: str
    remaining: int
    best: Best | None
    model_uri: str | None
    """The winner refitted on the training part, once the search is complete."""
    next_command: str
    decision: str = ""
    """The policy, and what it means to be selected, in words."""

    def __repr__(self) -> str:
        return f"<SearchResult {self.study}: {self._outcome}>"

    def _repr_html_(self) -> str:
        params = self.best.params if self.best else {}
        table = pd.DataFrame({"best value": list(map(str, params.values()))}, list(params))
        notes = [self.decision, "No trial can win yet: none has finished without collapsing."]
        if self.best:
            notes[1:] = ["The score is from validation rows, and flatters the winner."]
            notes += [f"Next: {self.next_command}"]
        return short_table(f"Search {self.study}: {self._outcome}", table, notes)

    @property
    def _outcome(self) -> str:
        found = f"best {self.metric} {number(self.best.value)}" if self.best else "no winner"
        return found + f", {counted(self.remaining, 'trial')} to go" * bool(self.remaining)
