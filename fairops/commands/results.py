"""What `benchmark` and `search` return."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairops.analysis.leaderboard import FLAGS, leaderboard
from fairops.tracking import schema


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

    @classmethod
    def of(cls, name: str, run: Any) -> "ModelResult":
        tags, logged = run.data.tags, run.data.metrics
        metrics = {key: logged[key] for key in sorted(logged) if "/" not in key}
        return cls(
            name=name,
            run_id=run.info.run_id,
            model_uri=tags.get(schema.MODEL_URI),
            collapsed=tags.get(schema.COLLAPSED) == "true",
            optimistic=tags.get(schema.OPTIMISTIC) == "true",
            reads_groups=tags.get(schema.READS_GROUPS) == "true",
            metrics={key: np.nan if value is None else value for key, value in metrics.items()},
            failure=tags.get(schema.FAILURE),
        )


@dataclass(frozen=True)
class BenchmarkResult(_Result):
    dataset: str
    protocol: str
    suite: str
    models: list[ModelResult]

    @property
    def failed(self) -> list[ModelResult]:
        return [model for model in self.models if model.failure]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The finished models: each metric's mean and deviation, and the flags."""
        finished = [model for model in self.models if not model.failure]
        index = pd.Index([model.name for model in finished], name="model")
        flags = pd.DataFrame([vars(model) for model in finished], index, list(FLAGS), dtype=bool)
        return leaderboard((model.metrics for model in finished), index).join(flags)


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
