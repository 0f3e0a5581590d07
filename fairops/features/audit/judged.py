"""What the audits of decisions and of amounts have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.features.audit.alike.figures import Adjusted, Alike
from fairops.features.audit.answers.joining import Answered
from fairops.features.audit.comparing import Compared
from fairops.features.audit.gates import Verdict
from fairops.features.audit.ranges import Range
from fairops.features.audit.scan.figures import Scan, Segment
from fairops.features.audit.words.verdicts import verdict_text
from fairops.io.writing import write_sheets, write_table
from fairops.metrics import Comparison
from fairops.metrics.requirements import Requirement
from fairops.options import AuditOptions
from fairops.render.result import short_table
from fairops.stats.rates import Interval


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Judged(ABC):
    subject: str
    """What the page's title calls the rows, such as their file's name."""
    rows: int
    columns: dict[str, str]
    """The names of the label, prediction, score, weight, count and id, as far as there are any."""
    comparison: Comparison
    options: AuditOptions
    unknown: dict[str, int]
    """For each protected column, how many rows have no group."""
    metrics: dict[str, float]
    """Each metric's value, or NaN where it is undefined."""
    intervals: dict[str, Interval]
    warnings: tuple[str, ...]
    by: str | None = None
    """The column whose sites or dates split the rows into parts."""
    alike: Alike | None = None
    """With `control`, the gaps among people who are alike; `adjusted` lists them."""
    scan: Scan | None = None
    """With `scan`, the pockets that were confirmed; `segments` lists them."""
    probable: tuple[str, ...] = ()
    """The protected columns that are known only as probabilities."""
    other_gaps: dict[str, list[Compared]] = field(default_factory=dict)
    """Their gaps in amounts and among the alike, by each estimate but the linear one."""
    requirements: tuple[Verdict, ...] = ()
    run_id: str | None = None
    """The id of the MLflow run, if the audit was logged."""
    asked: dict[str, Any] = field(default_factory=dict)
    """The options that repeat it, if its rows came from a file."""

    @property
    def confidence(self) -> float:
        return self.options.confidence

    @property
    def min_group(self) -> int:
        """The fewest rows that a group needs to be judged."""
        return self.comparison.least_rows(self.rows)

    @property
    def adjusted(self) -> tuple[Adjusted, ...]:
        return self.alike.gaps if self.alike else ()

    @property
    def segments(self) -> tuple[Segment, ...]:
        return self.scan.segments if self.scan else ()

    @property
    def unmet(self) -> list[Requirement]:
        return list(dict.fromkeys(one.need for one in self.requirements if not one.met))

    @property
    def passed(self) -> bool:
        """Whether every condition of `require` is met."""
        return not self.unmet

    def verdicts(self) -> list[str]:
        """Return a line for each requirement, which says whether it is met and why."""
        return list(map(verdict_text, self.requirements))

    def to_spreadsheet(self, path: str | Path, force: bool = False) -> Path:
        """Write the gaps as xlsx or CSV, with a row for each figure.

        With `force`, replace a file that fairops did not write.
        """
        sheet = self._sheet()
        if str(path).lower().endswith(".xlsx"):
            return write_sheets(self._front_sheets(sheet) | {"All figures": sheet}, path, force)
        return write_table(sheet, path, force=force, added=list(sheet.columns))

    @property
    @abstractmethod
    def ranges(self) -> list[Range]:
        """With `probabilities`, each judged group's ratio or gaps under each assumption."""

    @property
    @abstractmethod
    def protected(self) -> list[str]: ...

    @property
    @abstractmethod
    def amount_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def answered(self) -> Answered:
        """The answer at a glance, with what its picture shows."""

    @property
    @abstractmethod
    def decision(self) -> str: ...

    @abstractmethod
    def findings(self) -> list[str]: ...

    @abstractmethod
    def _sheet(self) -> pd.DataFrame: ...

    def _in_notebook(self, table: pd.DataFrame) -> str:
        line = self.answered.answer.line
        notes = [line, self.decision, *self.findings(), *self.verdicts(), *self.warnings]
        return short_table(f"Audit of {self.rows:,} rows", table, notes)

    def _front_sheets(self, figures: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the sheets that a workbook has before that of all the `figures`."""
        return {}

    def _shared(self) -> dict[str, Any]:
        """Return the keys of the JSON that every audit has."""
        plain = "rows", "columns", "metrics", "intervals", "confidence", "unknown", "passed"
        return {
            **{key: getattr(self, key) for key in (*plain, "warnings")},
            "requirements": [
                {"requirement": str(one.need), "met": one.met, "text": verdict_text(one)}
                | ({"unmet_in": list(one.unmet_in)} if self.by or self.scan else {})
                for one in self.requirements
            ],
            **(self.alike.to_dict() if self.alike else {}),
            **(self.scan.to_dict() if self.scan else {}),
            **({"ranges": [one.to_dict() for one in self.ranges]} if self.probable else {}),
            **({"by": self.by} if self.by else {}),
            **({"run_id": self.run_id} if self.run_id else {}),
            "report": None,
        }

    def _within(self, part: str) -> dict[str, Any]:
        return (
            {"adjusted": [one.to_dict() for one in self.alike.within(part)]} if self.alike else {}
        )
