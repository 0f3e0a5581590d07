"""What `benchmark` and `search` return."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from fairops.analysis.leaderboard import FLAGS, leaderboard, ranked
from fairops.model.policy import DEFAULT_POLICY, Policy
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
    metrics: dict[str, float]
    failure: str | None

    off_share: bool = False
    """Whether tied scores keep it from the share that was to be selected."""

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
        )


@dataclass(frozen=True)
class BenchmarkResult(_Result):
    dataset: str
    protocol: str
    suite: str
    models: list[ModelResult]
    policy: Policy = DEFAULT_POLICY
    favorable: str = ""
    """The label that a selected row gets."""
    groups: list[str] = field(default_factory=list)
    decision: str = ""
    """The policy, and what it means to be selected, in words."""

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"policy": str(self.policy)}

    @property
    def failed(self) -> list[ModelResult]:
        return [model for model in self.models if model.failure]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The finished models: each metric's mean and deviation, and the flags.

        Under `select` or `cost` the most useful comes first.
        """
        finished = [model for model in self.models if not model.failure]
        index = pd.Index([model.name for model in finished], name="model")
        flags = pd.DataFrame([vars(model) for model in finished], index, list(FLAGS), dtype=bool)
        board = leaderboard((model.metrics for model in finished), index, self.groups).join(flags)
        return board.loc[ranked(board, self.policy)]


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
