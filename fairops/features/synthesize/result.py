"""What `synthesize` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.features.synthesize import notices
from fairops.features.synthesize.comparison import Comparison
from fairops.features.synthesize.glance import glance, rates_plot
from fairops.methods.base import Method
from fairops.render import frame
from fairops.render.answer import Answer
from fairops.render.result import PageResult

_FAIR_RISK_DIFFERENCE, _FAIR_DEM_DISP, _SURPLUS_OF_COPIES = 0.05, 0.9, 0.1


@dataclass(frozen=True, eq=False)
class Synthesis(PageResult):
    """A generated `table`, and its `comparison` with the real one."""

    dataset: str
    protected: list[str]
    label: str
    positive: str
    method: Method
    seed: int
    table: pd.DataFrame = field(repr=False)
    comparison: Comparison = field(repr=False)
    out: Path | None
    report: Path | None
    command: str = field(repr=False)
    """The command that repeats it."""

    @property
    def metrics(self) -> dict[str, float]:
        return self.comparison.generated

    @property
    def warnings(self) -> list[str]:
        own, real = self.metrics, self.comparison.real
        found: list[str] = []
        if own["risk_difference"] > _FAIR_RISK_DIFFERENCE:
            found.append(notices.synthetic_labels_unequal(own["risk_difference"]))
        if own["classifier_dem_disp"] < _FAIR_DEM_DISP:
            found.append(notices.synthetic_classifier_unfair(own["classifier_dem_disp"]))
        if own["classifier_collapsed"]:
            found.append(notices.synthetic_classifier_collapsed())
        if own["near_copy_share"] > real["near_copy_share"] + _SURPLUS_OF_COPIES:
            found.append(notices.generator_memorised_rows(own["near_copy_share"]))
        return found

    @property
    def answer(self) -> Answer:
        """What the page and the terminal open with."""
        return glance(self)

    def to_dict(self) -> dict[str, Any]:
        """Return `out`, `report`, `rows`, `settings`, `groups`, `warnings` and the measures.

        These are of the generated table (`metrics`), the `real` one, and the real one with each
        column `shuffled`. The report says what each measure means.
        """
        fields = {
            "out": self.out and str(self.out),
            "report": self.report and str(self.report),
            "rows": len(self.table),
            "settings": self.method.spec(),
            "metrics": self.metrics,
            "real": self.comparison.real,
            "shuffled": self.comparison.shuffled,
            "groups": self.comparison.groups.reset_index().to_dict("records"),
            "warnings": self.warnings,
        }
        return self._as_json(fields)

    def _page(self) -> str:
        title, plot = f"Synthetic rows for {self.dataset}", rates_plot(self)
        return frame.page(
            "synthesize/page.html.j2", title, self.answer, plot, [self.command], result=self
        )
