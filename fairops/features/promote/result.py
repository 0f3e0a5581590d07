"""What `promote` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from fairops.model.policy import Policy
from fairops.render.descriptions import FLAGS
from fairops.render.metric_layout import brief_metrics
from fairops.render.result import Result, short_table
from fairops.tracking import registry, schema
from fairops.tracking.store import Store


@dataclass(frozen=True, kw_only=True)
class Promotion(Result):
    """A version of a registered model, with its figures and its model card."""

    model: str
    """The model's name in its benchmark or search."""
    model_uri: str
    name: str
    version: int
    run_id: str
    benchmark_id: str
    reason: str
    best_of: int | None
    """How many models the metrics chose among; None for a choice by name."""
    optimistic: bool
    reads_groups: bool
    metrics: dict[str, float]
    """The metrics as the benchmark cross-validated them."""
    refit_metrics: dict[str, float]
    """The metrics on the rows that the registered model was fitted to."""
    card: str
    policy: Policy
    """How the model decides, with the threshold that the refit gave it."""
    favorable: str | None
    """The label that is good for a person, if that is known."""
    groups: list[str]
    decision: str
    """The policy, and what it means to be selected, in words."""
    certified: bool
    """Whether a search for alternatives made the model. If so, `benchmark_id` is that search,
    `metrics` are of its reserved rows, and there was no refit."""
    ui_hint: str = field(compare=False)

    @classmethod
    def register(cls, store: Store, release: registry.Release, **figures: Any) -> "Promotion":
        """Register the release. `figures` are the fields that a release does not have."""
        run_id, version, ui_hint = registry.register(store, release)
        return cls(
            model=release.tags[schema.MODEL],
            model_uri=registry.registered_uri(release.name, version),
            name=release.name,
            version=version,
            run_id=run_id,
            benchmark_id=release.origin.info.run_id,
            best_of=release.tags.get(schema.BEST_OF),
            optimistic=release.tags[schema.OPTIMISTIC],
            reads_groups=release.tags[schema.READS_GROUPS],
            card=release.card,
            policy=release.model.policy,
            certified=schema.CERTIFIED in release.tags,
            ui_hint=ui_hint,
            **figures,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return `model`, `model_uri`, `name`, `version`, `run_id`, `benchmark_id`, `reason`,
        `best_of`, `optimistic`, `reads_groups`, `metrics`, `refit_metrics`, `card`, `policy`,
        `favorable`, `groups`, `decision` and `certified`."""
        fields = {key: value for key, value in asdict(self).items() if key != "ui_hint"}
        return self._as_json(fields | {"policy": str(self.policy)})

    def _repr_markdown_(self) -> str:
        return self.card

    def __repr__(self) -> str:
        return f"<Promotion: {self.model} as {self.model_uri}>"

    def _repr_html_(self) -> str:
        figures = {
            "cross-validated": self.metrics,
            "refit, on its training rows": self.refit_metrics,
        }
        figures = {"reserved rows": self.metrics} if self.certified else figures
        table = pd.DataFrame(figures).reindex(brief_metrics(self.policy))
        flags = [flag for key, flag in FLAGS.items() if getattr(self, key, False)]
        notes = [self.reason, self.decision, *(f"{flag.word}: {flag.meaning}." for flag in flags)]
        heading = f"{self.model} is registered as {self.model_uri}"
        return short_table(heading, table, [*notes, ".card has the model card."])
