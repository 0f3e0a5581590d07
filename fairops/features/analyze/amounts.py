"""What the report says and draws of a label that is an amount, in that label's units."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from markupsafe import Markup

from fairops.features.analyze.figures import Gallery
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.key_figures import Scale, per_thousand
from fairops.features.analyze.recommendation import KS_DISTANCE
from fairops.features.analyze.summary import Summary
from fairops.render.plot_style import COLOURS, legend_below, panel, shorten
from fairops.render.text import amount_text

_MOST_GROUPS, _LEVELS = 6, np.arange(2, 99)


class AmountSummary(Summary):
    @property
    def _meaning(self) -> list[str]:
        return [f"Each predicts {self.results.target.label}."]

    @cached_property
    def scales(self) -> dict[str, Scale]:
        def text(value: float) -> str:
            return amount_text(value, min(self.advice.values["rmse"].min(), 10 * abs(value)))

        unit, groups = f"in {self.results.target.label}", self.results.folds[0].groups
        apart, alone, line = ("narrower", "wider"), "", "wherever the line for “high” is drawn"
        if len(groups.columns) > 1:
            alone = f"by {self._read} alone"
            line += "; in combined groups" * (not groups.are_separate)
        return {
            "mean_difference": Scale(
                "Gap between the groups’ averages", text, unit, *apart, note=alone
            ),
            "rmse": Scale("Typical error (RMSE)", text, unit, "less", "more"),
            KS_DISTANCE: Scale(
                "Gap in who gets a high amount", per_thousand, "per 1,000", *apart, note=line
            ),
        }

    def _briefly(self, model: str) -> str:
        gap, error = (self.value(model, key) for key in ("mean_difference", "rmse"))
        return f"averages {gap} apart, typical error {error}"

    def _reason(self, best: str) -> str:
        if self.findings.board.at[best, "r2"] <= 0:
            return "But no model has smaller errors than predicting the average for everyone."
        return super()._reason(best)

    def _disparities(self, best: str) -> Iterator[str]:
        return iter(())  # Four fifths is a convention for decisions.


def summary_of(findings: Findings) -> Summary:
    return (AmountSummary if findings.results.policy.is_amount else Summary)(findings)


def spreads(findings: Findings, gallery: Gallery) -> Iterator[Markup]:
    """Draw each group's predictions by percentile, for the baseline and the chosen models."""
    results, shown = findings.results, findings.recommendation.compared
    if not (results.policy.is_amount and results.has_rows and shown):
        return
    rows, places = results.rows[0].joined(results.rows), list(map(results.names.index, shown))
    for column, groups in rows.groups.weighted.by_column.items():
        largest = [g for g in np.argsort(-groups.sizes)[:_MOST_GROUPS] if groups.judged[g]]
        weights = [groups.share_in(group) * rows.row_weights for group in largest]
        curves = [
            [np.percentile(own, _LEVELS, weights=w, method="inverted_cdf") for w in weights]
            for own in rows.decisions[places]
        ]
        below = 0.55 + 0.2 * ((len(largest) + 1) // 2)
        for name, own in zip(shown, curves, strict=True) if largest else ():
            title = shorten(f"{name}, by {column}", 40)
            with panel(title, left=0.23, width=0.73, below=below, body=2.3) as (figure, axes):
                for place, (group, curve) in enumerate(zip(largest, own, strict=True)):
                    label, dashes = shorten(groups.names[group], 18), "--" if place % 2 else "-"
                    axes.plot(_LEVELS, curve, dashes, color=COLOURS[place], label=label)
                axes.update_datalim([(0, np.min(curves)), (100, np.max(curves))])
                axes.yaxis.set_major_formatter("{x:,.10g}")
                axes.set_xlabel("percentile within the group")
                axes.set_ylabel(shorten(f"predicted {results.target.label}", 34))
                legend_below(figure, *axes.get_legend_handles_labels())
            yield gallery.add(figure, f"{results.dataset} predictions {title}", title)
