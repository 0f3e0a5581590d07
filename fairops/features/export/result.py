"""What `export` returns."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from fairops.errors import counted
from fairops.features.export.checking import Check
from fairops.render.result import Result, short_table


@dataclass(frozen=True)
class Export(Result):
    """A model that was written as ONNX, SQL or a scorecard."""

    out: str | None
    """The file, or None if it failed its check and so was not written."""
    format: str
    sha256: str | None
    """The file's digest."""
    inputs: list[str]
    """The columns that it reads."""
    outputs: list[str]
    """The names of its score and its prediction."""
    dialect: str | None
    table: str | None
    check: Check | None
    run_id: str | None = None
    """The MLflow run that holds a copy, if the model came from the store."""

    @property
    def passed(self) -> bool:
        """Whether no decision differed. It is true too if nothing was checked."""
        return not (self.check and self.check.differing_decisions)

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops export --json` prints.

        It has `out`, `format`, `sha256`, `inputs`, `outputs`, `dialect`, `table` and `run_id`. A
        check adds `engine`, `rows`, `differing_decisions`, `largest_score_difference` and
        `first_difference`, which describes a row. If a decision differs, `out` is null.
        """
        fields = asdict(self)
        checked = fields.pop("check") or {}
        return self._as_json(fields | checked)

    def lines(self) -> list[str]:
        """Say what was written, checked and logged."""
        lines = []
        if self.out:
            reads = f" of the table {self.table}, for {self.dialect}" * bool(self.table)
            lines += [
                f"Wrote {self.out}, which reads {counted(len(self.inputs), 'column')}{reads}."
            ]
            lines += [f"SHA-256: {self.sha256}"]
        if check := self.check:
            differing = f"{check.differing_decisions:,}" if check.differing_decisions else "none"
            lines.append(
                f"Checked on {counted(check.rows, 'row')} by {check.engine}: {differing} predicted "
                f"otherwise, and scores differ by at most {check.largest_score_difference:.1e}."
            )
        else:
            lines.append("Prove it on your own rows with --check TABLE.")
        return lines + [f"Logged beside the model as the MLflow run {self.run_id}."] * bool(
            self.run_id
        )

    def _repr_html_(self) -> str:
        return short_table(f"Export as {self.format}", pd.DataFrame(), self.lines())
