"""What `alternatives` returns."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.render.notebook import short_table


@dataclass(frozen=True)
class Compared:
    name: str
    metrics: dict[str, float | None] = field(repr=False)
    """On the reserved rows; None where undefined."""
    model_uri: str | None = None
    trial: int = 0
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    without: list[str] = field(default_factory=list, repr=False)
    """The inputs that it leaves out."""


@dataclass(frozen=True)
class AlternativesResult:
    run_id: str
    study: str
    storage: str
    trained: int
    """How many trials this call added. The incumbent is one."""
    remaining: int
    ui_hint: str
    answer: list[str]
    looks: int
    """How many different searches have read reserved rows of this table, until now."""
    incumbent: Compared
    chosen: Compared | None = None
    certified: bool = False
    outcome: str = "unfinished"
    """Or `certified`, `none found` or `too few rows`."""
    report: Path | None = None
    reserved_rows: int | None = None
    rows_needed: int | None = None
    terms: dict[str, Any] = field(default_factory=dict)
    tests: list[dict[str, Any]] = field(default_factory=list)
    decision: str = ""
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, known: dict[str, Any]) -> "AlternativesResult":
        """From a stored certificate, with the facts of this call."""
        own = {one.name: known[one.name] for one in fields(cls) if one.name in known}
        own |= {key: Compared(**own[key]) for key in ("incumbent", "chosen") if own.get(key)}
        return cls(**own)

    @property
    def reason(self) -> str:
        return self.answer[0]

    @property
    def next_command(self) -> str | None:
        return f"fairops promote {self.run_id} --name NAME" if self.certified else None

    @property
    def side_by_side(self) -> pd.DataFrame:
        """The main metrics of the incumbent and of any chosen model."""
        models = {"incumbent": self.incumbent, "alternative": self.chosen}
        table = pd.DataFrame({k: one.metrics for k, one in models.items() if one}, dtype=float)
        ratios = [key for key in table.index if key.startswith("impact_ratio")]
        keys = [*ratios[: 1 if len(ratios) == 2 else None], self.terms.get("metric")]
        return table.reindex([*keys, "selection_rate"] if ratios else [])

    def to_dict(self) -> dict[str, Any]:
        own = {key: value for key, value in asdict(self).items() if key != "ui_hint"}
        report = self.report and str(self.report)
        return own | {"report": report, "reason": self.reason, "next_command": self.next_command}

    def __repr__(self) -> str:
        chosen = f": {self.chosen.name}" if self.chosen else ""
        return f"<AlternativesResult {self.study}: {self.outcome}{chosen}>"

    def _repr_html_(self) -> str:
        report = [f"The document is {self.report}."] * bool(self.report)
        notes = [*self.answer[1:], self.decision, *self.warnings, *report]
        return short_table(self.reason, self.side_by_side, notes)
