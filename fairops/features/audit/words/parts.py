"""An audit's periods or sites in plain sentences."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fairops.errors import counted, listing
from fairops.features.audit import notices
from fairops.features.audit.disparities import Disparity, by_columns
from fairops.features.audit.periods import Period, Reversal
from fairops.features.audit.words.terms import is_under, outcome, ratio_text
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit


def part_findings(audit: "Audit") -> Iterator[str]:
    """Yield a sentence for each protected column. It rests on the intervals that the chart has."""
    for column in audit.protected if audit.by else ():
        large = [period for period in audit.periods if period.judged[column]]
        text = (_ratios if audit.policy.has_direction else _gaps)(large, column)
        text = text or f"no part has enough rows to compare by {column}."
        if sure := [one.name for one in audit.periods if by_columns(one.disparities, [column])]:
            under = [one.name for one in audit.periods if _is_surely_under(audit, one, column)]
            surely = f", and the ratio very likely under 0.8 in {listing(under, 4)}" * bool(under)
            text += f" The gap is beyond chance in {listing(sure, 4)}{surely}."
        elif large:
            text += f" Among {counted(len(audit.periods), 'part')}, chance can explain each gap."
        if small := large and len(audit.periods) - len(large):
            text += f" Too small to measure: {counted(small, 'part')}."
        yield f"Split by {audit.by}, {text}"


def _ratios(periods: list[Period], column: str) -> str | None:
    ratios = {period.name: period.metrics[f"impact_ratio[{column}]"] for period in periods}
    if not (ratios := {name: ratio for name, ratio in ratios.items() if not math.isnan(ratio)}):
        return None
    low, high = min(ratios, key=ratios.__getitem__), max(ratios, key=ratios.__getitem__)
    return (
        f"the ratio by {column} runs from {ratio_text(ratios[low])} ({low}) to "
        f"{ratio_text(ratios[high])} ({high}), and is under 0.8 in "
        f"{sum(map(is_under, ratios.values()))} of {counted(len(ratios), 'part')}."
    )


def _gaps(periods: list[Period], column: str) -> str | None:
    if not (gaps := {period.name: 1 - period.metrics[f"dem_disp[{column}]"] for period in periods}):
        return None
    low, high = min(gaps, key=gaps.__getitem__), max(gaps, key=gaps.__getitem__)
    return (
        f"the widest gap by {column} runs from {100 * gaps[low]:.1f} points ({low}) to "
        f"{100 * gaps[high]:.1f} ({high})."
    )


def _is_surely_under(audit: "Audit", period: Period, column: str) -> bool:
    highs = [one.high for one in by_columns(period.disparities, [column])]
    highs.append(period.intervals[f"impact_ratio[{column}]"][1])
    return audit.policy.has_direction and any(map(is_under, highs))


def disagreements(audit: "Audit", reversals: Iterable[Reversal]) -> Iterator[str]:
    """Yield a notice wherever the parts tell another story than the whole."""
    directed, by = audit.policy.has_direction, str(audit.by)
    get = "are selected" if directed else f"get {outcome(audit)},"
    for group, versus, whole, within in reversals:
        ratios = ratio_text(whole), ratio_text(within)
        yield notices.parts_reverse_gap(by, group, versus, get, *ratios)

    def gap(one: Disparity) -> str:
        if directed:
            return f"'{one.group}' at {ratio_text(one.ratio)} of '{one.versus}'"
        return f"'{one.group}' at {percent(one.rate)}, '{one.versus}' at {percent(one.versus_rate)}"

    for column in audit.protected:
        named = {one.group for one in by_columns(audit.disparities, [column])}
        overall = audit.metrics[f"impact_ratio[{column}]"]
        looks_fine = directed and not is_under(overall)
        hidden = [
            f"{period.name} ({gap(one)})"
            for period in audit.periods
            for one in by_columns(period.disparities, [column])
            if one.group not in named or (looks_fine and is_under(one.ratio) and one.high < overall)
        ]
        if hidden:
            yield notices.whole_hides_gap(by, column, hidden)
