"""What `alternatives` returns."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.errors import InputError
from fairops.render.answer import Answer, KeyFigure
from fairops.render.result import PageResult, RunResult, short_table


@dataclass(frozen=True)
class Compared:
    """The incumbent, or the model that was certified against it."""

    name: str
    metrics: dict[str, float | None] = field(repr=False)
    """Its figures on the reserved rows; None where one is undefined."""
    model_uri: str | None = None
    trial: int = 0
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    without: list[str] = field(default_factory=list, repr=False)
    """The inputs that it leaves out."""


@dataclass(frozen=True)
class AlternativesResult(RunResult, PageResult):
    """What a search for a less discriminatory model found, with its evidence."""

    study: str
    storage: str
    remaining: int
    answer: list[str]
    looks: int
    """How many different searches have read reserved rows of this table, until now."""
    incumbent: Compared
    chosen: Compared | None = None
    certified: bool = False
    outcome: str = "unfinished"
    """One of `certified`, `none found`, `too few rows` and `unfinished`."""
    report: Path | None = None
    reserved_rows: int | None = None
    rows_needed: int | None = None
    terms: dict[str, Any] = field(default_factory=dict)
    tests: list[dict[str, Any]] = field(default_factory=list)
    decision: str = ""
    front: dict[str, Any] = field(default_factory=dict)
    """How far the fairest candidate reached in validation, and at what price."""
    constraints: dict[str, Any] = field(default_factory=dict)
    other_traits: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """The candidates that failed or were left out, each with the reason."""
    warnings: list[str] = field(default_factory=list)
    document: str = ""
    """The page, as HTML."""
    certificate: dict[str, Any] = field(default_factory=dict)
    """The content of certificate.json."""

    @classmethod
    def of(cls, known: dict[str, Any]) -> "AlternativesResult":
        """Make a result from a stored certificate and the facts of this call."""
        own = {one.name: known[one.name] for one in fields(cls) if one.name in known}
        own |= {key: Compared(**own[key]) for key in ("incumbent", "chosen") if own.get(key)}
        return cls(**own)

    @property
    def reason(self) -> str:
        return self.answer[0]

    @property
    def glance(self) -> Answer:
        """The answer with its figures, or in its sentences where the run has stored none."""
        if not (stored := self.certificate.get("glance")):
            return Answer(self.reason, sureness=" ".join(self.answer[1:]))
        return Answer(**stored | {"figures": [KeyFigure(*one) for one in stored["figures"]]})

    @property
    def context(self) -> list[str]:
        """What to read after the answer: the front's reach, the constraints and the decision."""
        reach = self.front.get("summary", "")
        kept = self.certificate.get("constraints_kept", [])
        return [*[reach] * (reach not in " ".join(self.answer)), *kept, self.decision]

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
        """Return the search as JSON data.

        `certified` and `outcome` say how it ended. `answer` has three sentences, of which `reason`
        is the first; `decision` words the policy. `incumbent` and `chosen` (or null) have `name`,
        `model_uri`, `trial`, `settings`, `without` and `metrics`. `terms` is what was demanded, and
        `tests` has each tested model's claims, which hold where the `bound` of their `margin` is
        above 0. `front` has the fairest candidate's `name`, `impact_ratio`, `utility_change` and
        `errors_added_per_1000`, in validation. `constraints` are those that every candidate keeps,
        `other_traits` the impact ratios by inputs that look protected, and `failed` the reason for
        each candidate that could not be tried.

        Also `warnings`, `reserved_rows`, `rows_needed` (null unless too few), `looks`,
        `run_id`, `study`, `storage`, `trained`, `remaining`, `report` and `next_command`.
        """
        own = asdict(self) | {"reason": self.reason, "next_command": self.next_command}
        del own["ui_hint"], own["document"], own["certificate"]
        return self._as_json(own | {"report": self.report and str(self.report)})

    def _page(self) -> str:
        if self.remaining:
            raise InputError(f"There is no document yet. {self.reason}")
        return self.document

    def __repr__(self) -> str:
        chosen = f": {self.chosen.name}" if self.chosen else ""
        return f"<AlternativesResult {self.study}: {self.outcome}{chosen}>"

    def _repr_html_(self) -> str:
        report = [f"The document is {self.report}."] * bool(self.report)
        notes = [*self.answer[1:], *self.context, *self.warnings, *report]
        return short_table(self.reason, self.side_by_side, notes)
