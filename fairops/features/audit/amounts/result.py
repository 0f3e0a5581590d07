"""What an audit of amounts found."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from fairops.features.audit.alike.figures import Adjusted
from fairops.features.audit.amounts.figures import AmountTable, GroupAmounts
from fairops.features.audit.amounts.filing import Filing
from fairops.features.audit.answers.amounts import answer
from fairops.features.audit.answers.joining import Answered
from fairops.features.audit.comparing import Compared, Gap
from fairops.features.audit.gap_gates import worst_gaps
from fairops.features.audit.judged import Judged
from fairops.features.audit.ranges import Range, gap_ranges
from fairops.features.audit.spreadsheet import amount_sheet
from fairops.features.audit.words import amounts as words
from fairops.render.result import PageResult
from fairops.stats.rates import UNDEFINED


@dataclass(frozen=True, eq=False, repr=False)
class AmountAudit(Judged, PageResult):
    """How each group fares in pay, prices or limits, and how sure that is.

    It holds every figure. Its page, spreadsheet, findings and log are made from `shown`, which
    lacks those that would reveal the amounts of fewer than `min_shown` people.
    """

    tables: tuple[AmountTable, ...]
    """Each amount by each protected column and their intersections, and then in each part."""
    parts: dict[str, int]
    """With `by`, each part's number of rows."""
    parts_are_ordered: bool = False

    @property
    def protected(self) -> list[str]:
        return [one.scope for one in self.whole(self.amount_names[0]) if len(one.columns) == 1]

    @property
    def amount_names(self) -> list[str]:
        return list(dict.fromkeys(one.amount for one in self.tables))

    @property
    def favorable(self) -> str:
        return "high" if self.tables[0].side > 0 else "low"

    @property
    def decision(self) -> str:
        """What was audited and how, in words."""
        return words.description(self)

    @property
    def groups(self) -> pd.DataFrame:
        """The whole's means, medians and gaps, indexed (amount, columns, group)."""
        rows = {
            (table.amount, table.scope, one.name): {"rows": one.rows} | one.everyone.record()
            for table in self.whole()
            for one in table.groups
        }
        table = pd.DataFrame.from_dict(rows, orient="index")
        return table.rename_axis(["amount", "columns", "group"])

    def whole(self, amount: str | None = None) -> list[AmountTable]:
        """Return the tables of all the rows, for one amount or for each."""
        return [one for one in self.tables if one.part is None and amount in (None, one.amount)]

    def in_parts(self, whole: AmountTable) -> list[AmountTable]:
        """Return each part's table of the same amount and protected column."""
        key = whole.amount, whole.columns
        return [one for one in self.tables if one.part and (one.amount, one.columns) == key]

    def gaps_in_parts(self, whole: AmountTable, group: str) -> dict[str, Gap]:
        """Return a group's gap in the mean, in each part that has the same reference."""
        return {
            str(table.part): one.everyone.mean_gap
            for table in self.in_parts(whole)
            for one in table.others
            if (one.name, table.reference_name) == (group, whole.reference_name)
            and one.everyone.mean_gap.is_defined
        }

    def adjusted_for(self, table: AmountTable, group: GroupAmounts) -> list[Adjusted]:
        """Return a group's adjusted gap in one table, if there is one."""
        key = table.amount, table.columns, table.part, group.name
        return [
            one for one in self.adjusted if (one.outcome, one.columns, one.part, one.group) == key
        ]

    @cached_property
    def gaps(self) -> list[Compared]:
        """Every gap that a metric or a gate reads."""
        raw = [gap for table in self.tables for gap in table.gaps()]
        pockets = self.scan.gaps() if self.scan else ()
        return [*raw, *(one.compared for one in self.adjusted), *pockets]

    @property
    def ranges(self) -> list[Range]:
        return list(gap_ranges(self.gaps, self.other_gaps))

    @cached_property
    def shown(self) -> "AmountAudit":
        """The same audit, without the figures that would reveal a few people's amounts."""
        metrics = worst_gaps(self.metrics, self.gaps, shown=True)
        known = {key: self.intervals[key] for key in metrics if not math.isnan(metrics[key])}
        shown = replace(
            self,
            tables=tuple(table.shown() for table in self.tables),
            alike=self.alike and self.alike.shown(),
            metrics=metrics,
            intervals=dict.fromkeys(metrics, UNDEFINED) | known,
        )
        vars(shown).update(shown=shown, notices=self.notices)
        return shown

    @cached_property
    def answered(self) -> Answered:
        return answer(self.shown)

    def findings(self) -> list[str]:
        """Return what was found in plain sentences, an amount at a time."""
        return [" ".join(parts).strip() for parts in words.findings(self.shown)]

    def part_metrics(self) -> dict[str, dict[str, float]]:
        """Return each part's metrics and number of rows, by its name."""
        within: dict[str | None, list[Compared]] = {}
        for one in self.gaps:
            within.setdefault(one.part, []).append(one)
        return {
            part: worst_gaps(self.metrics, within.get(part, []), part) | {"rows": rows}
            for part, rows in self.parts.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops audit --amount COL --json` prints.

        With --amount it has `rows`, `columns`, `favorable`, `metrics`, `intervals`, `confidence`,
        `unknown`, `findings`, `requirements`, `passed`, `warnings` and `report`; the keys above of
        --control, --scan, --probabilities, --out and --log; and these lists. Gaps are fractions,
        and above 0 they are against the group.

        - `amounts`: amount, columns, reference, and groups with rows, mean, median, mean_gap and
          median_gap (each with _low and _high), quarters (the group's share of each, from the
          lowest), receiving (the share who get any), receiving_gap (_low, _high), the same
          averages and gaps for those recipients, judged, and withheld (whether a page or a log
          leaves some of these out).
        - `periods`, with `by`: period, rows, metrics, amounts and any adjusted.
        """
        periods = [
            {"period": part, "rows": metrics.pop("rows"), "metrics": metrics}
            | {"amounts": [one.to_dict() for one in self.tables if one.part == part]}
            | self._within(part)
            for part, metrics in self.part_metrics().items()
        ]
        fields = {
            **self._shared(),
            "favorable": self.favorable,
            "amounts": [one.to_dict() for one in self.whole()],
            "findings": self.findings(),
            **({"periods": periods} if self.by else {}),
        }
        return self._as_json(fields)

    def stored(self) -> dict[str, Any]:
        """Return the JSON that a log keeps."""
        return self.shown.to_dict()

    def _sheet(self) -> pd.DataFrame:
        return Filing.of(self).marked(amount_sheet(self.shown))

    def _front_sheets(self, figures: pd.DataFrame) -> dict[str, pd.DataFrame]:
        sheet = Filing.of(self).sheet(figures)
        return {} if sheet is None else {"To file": sheet}

    def _page(self) -> str:
        from fairops.features.audit.pages import amount_page

        return amount_page(self.shown)

    def __repr__(self) -> str:
        values = (f"{key}={value:.3f}" for key, value in self.metrics.items() if "[" not in key)
        return f"AmountAudit(rows={self.rows}, amounts={self.amount_names}, {', '.join(values)})"

    def _repr_html_(self) -> str:
        table = self.shown.groups[["rows", "mean", "median", "mean_gap", "median_gap"]]
        return self._in_notebook(table)
