"""The gaps between groups, in who is selected and in errors."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from fairops.errors import listing
from fairops.features.audit.disparities import (
    FALSE_NEGATIVE,
    POSITIVE_DECISION,
    SELECTION,
    WRONGLY_REFUSED,
    WRONGLY_SELECTED,
    Disparity,
    by_columns,
)
from fairops.features.audit.figures import by_name, scope_of
from fairops.features.audit.ranges import is_estimated
from fairops.features.audit.words.terms import is_under, outcome, ratio_text
from fairops.metrics import FOUR_FIFTHS
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit

_CONVENTION = "the 0.8 that the four-fifths convention takes as a sign of concern"
_NO_GAP, _NO_PROOF = "these rows show no gap beyond chance.", "That is no proof that there is none."


def telling_tables(audit: "Audit") -> list[pd.DataFrame]:
    """Rank the protected columns' tables, the gravest first. That of the intersections follows
    only if it adds to what they show."""
    directed = audit.policy.has_direction

    def surely(table: pd.DataFrame) -> float:
        """Return the lowest significant ratio, or else 1 less the widest significant gap."""
        found = by_columns(audit.disparities, table.index.names)
        values = (one.ratio if directed else 1 - one.rate + one.versus_rate for one in found)
        return min(values, default=math.inf)

    def gravity(table: pd.DataFrame) -> tuple[bool, float, float]:
        lowest = table.loc[table["judged"], "lower_ratio"].min()
        return table.index.nlevels > 1, surely(table), math.inf if pd.isna(lowest) else lowest

    tables = sorted(audit.attributes, key=gravity)
    alone = [table for table in tables if table.index.nlevels == 1]
    crossed, columns = surely(tables[-1]), min(map(surely, alone))
    adds = crossed < columns - 0.05 or (directed and is_under(crossed) and not is_under(columns))
    return tables if adds else alone


def gap_findings(audit: "Audit") -> list[tuple[str, str]]:
    """Return each finding as its headline and the rest, the gravest first."""
    tables = telling_tables(audit)
    found = [decision_finding(audit, table) for table in tables]
    for table in (one for one in tables if audit.label and one.index.nlevels == 1):
        errors = by_columns(audit.disparities, table.index.names, errors=True)
        if errors or table["judged"].sum() > 1:
            found.append(_errors(audit, str(table.index.name), errors))
    return found


def sure_gaps(audit: "Audit", table: pd.DataFrame) -> list[Disparity]:
    """List a table's gaps in the decisions that are beyond chance. A few people do not lead."""
    judged = set(by_name(table[table["judged"]]).index)
    found = by_columns(audit.disparities, table.index.names)
    return sorted(found, key=lambda one: one.group not in judged)


def unsure_gap(audit: "Audit", table: pd.DataFrame) -> Disparity | None:
    """Find the widest gap of a table in which none is beyond chance, if it has any."""
    scope, table = scope_of(table), by_name(table)
    if table["judged"].sum() < 2:
        return None
    if audit.policy.has_direction:
        return one if (one := _lowest(table)) and one.versus_rate else None
    rates = _compared_rates(table, audit.comparison.reference.get(scope))
    if len(rates) < 2:
        return None
    pair = rates.index[-1], rates.index[0], rates.iloc[-1], rates.iloc[0]
    return Disparity(POSITIVE_DECISION, [], *pair, math.nan, math.nan)


def decision_finding(audit: "Audit", table: pd.DataFrame) -> tuple[str, str]:
    scope, found = scope_of(table), sure_gaps(audit, table)
    table = by_name(table)
    if not found and table["judged"].sum() < 2:
        lead, rest = "too few to judge.", f"Fewer than two groups have {audit.min_group:,} rows."
    elif not audit.policy.has_direction:
        lead, rest = _rates(audit, table, found, audit.comparison.reference.get(scope))
    else:
        lead, rest = _selection(audit, table, found) if found else _no_gap(table)
    if audit.ties and not math.isnan(counting := audit.ties.impact_ratios.get(scope, math.nan)):
        now = audit.metrics[f"impact_ratio[{scope}]"]
        rest += (
            f" {audit.ties.rows:,} of the {audit.rows:,} scores are tied at the median, and are "
            f"not selected. If they were, the impact ratio would be {ratio_text(counting, 3)}"
            f"{'' if math.isnan(now) else f' instead of {ratio_text(now, 3)}'}."
        )
    return f"By {scope}: {lead}", rest


def _compared_rates(table: pd.DataFrame, reference: str | None) -> pd.Series:
    """Sort the judged groups' rates. With a named reference, keep it and the farthest from it."""
    rates = table.loc[table["judged"], "selection_rate"].sort_values()
    if reference is None:
        return rates
    return rates[rates.index.isin([reference, (rates - rates[reference]).abs().idxmax()])]


def _rates(
    audit: "Audit", table: pd.DataFrame, found: list[Disparity], reference: str | None
) -> tuple[str, str]:
    """Describe the gaps in neutral words, since neither decision is known to be the good one."""
    rates, widest = _compared_rates(table, reference), ""
    if len(rates) > 1:
        widest = (
            f"'{rates.index[-1]}' get {outcome(audit)} in {percent(rates.iloc[-1])} of cases and "
            f"'{rates.index[0]}' in {percent(rates.iloc[0])}"
        )
    if not found:
        return _NO_GAP, _NO_PROOF + f" {widest}." * bool(widest)
    one, *others = found
    lead = (
        f"'{one.group}' get {outcome(audit)} more often than '{one.versus}', "
        f"{percent(one.rate)} against {percent(one.versus_rate)}."
    )
    text = (
        f"Chance does not explain this: the gap is very likely between {100 * one.low:.1f} and "
        f"{100 * one.high:.1f} points."
    )
    also = [
        f"'{own.group}' ({percent(own.rate)}) than '{own.versus}' ({percent(own.versus_rate)})"
        for own in others
    ]
    text += f" Also more often, beyond chance: {listing(also, 4)}." * bool(also)
    is_wider = rates.max() - rates.min() > one.rate - one.versus_rate + 1e-9
    return lead, text + f" {widest}: a wider gap, but a less sure one." * bool(is_wider)


def _selection(audit: "Audit", table: pd.DataFrame, found: list[Disparity]) -> tuple[str, str]:
    worst, *others = found
    own = table.loc[[worst.group]].iloc[0]
    size = own.get("weight", own["rows"])
    lead = (
        f"'{worst.group}' get the favorable decision less often than '{worst.versus}', "
        f"{percent(worst.rate)} against {percent(worst.versus_rate)}."
    )
    whole = "estimated " * is_estimated(table) + _amount(size, size)
    whole += ", by weight," * ("weight" in table)
    text = _adverse(audit, worst) + (
        f"At equal rates, about {_amount(size * (worst.versus_rate - worst.rate), size)} more of "
        f"their {whole} would be selected. "
        f"Chance does not explain this: the ratio of the rates is {ratio_text(worst.ratio)}, and "
        f"very likely between {ratio_text(worst.low)} and {ratio_text(worst.high)}. "
    )
    surer = next((one for one in others if one.group == worst.group), None)
    text += _against_convention(worst.ratio, worst.low, min(worst.high, (surer or worst).high))
    if surer:
        text += (
            f" '{worst.versus}' are few; against the larger '{surer.versus}' the ratio is "
            f"{ratio_text(surer.ratio)} ({ratio_text(surer.low)} to {ratio_text(surer.high)})."
        )
    also = {
        one.group: f"'{one.group}' ({ratio_text(one.ratio)} of '{one.versus}')"
        for one in others
        if one.group != worst.group
    }
    text += f" Also behind, beyond chance: {listing(also.values(), 4)}." * bool(also)
    lowest = _lowest(table)
    if lowest and lowest.ratio < 1 and not any(_is_named(lowest, one, table) for one in found):
        text += (
            f" The lowest ratio among groups of {audit.min_group:,} rows or more is that of "
            f"'{lowest.group}', {ratio_text(lowest.ratio)} of '{lowest.versus}', but chance may "
            f"explain it: it is very likely between {ratio_text(lowest.low)} and "
            f"{ratio_text(lowest.high)}."
        )
    return lead, text


def _is_named(lowest: Disparity, one: Disparity, table: pd.DataFrame) -> bool:
    """Whether both are the same gap. A named reference may be behind several groups."""
    is_reference = table.loc[[one.group], "is_reference"].iloc[0]
    return one.group == lowest.group and (one.versus == lowest.versus or not is_reference)


def _amount(value: float, size: float) -> str:
    """Format a number of people, which is a fraction where weights are small."""
    return f"{value:,.0f}" if size >= 10 or size % 1 == 0 else f"{value:.2g}"


def _lowest(table: pd.DataFrame) -> Disparity | None:
    """Find the two judged groups that make the impact ratio, though their gap may be chance."""
    others = table[table["judged"] & ~table["is_reference"] & (table["lower_ratio"] <= 1)]
    if others.empty or not table["is_reference"].any():
        return None
    own = others.iloc[others["lower_ratio"].argmin()]
    reference = table[table["is_reference"]].iloc[0]
    low, high = own["impact_ratio_low"], own["impact_ratio_high"]
    if own["lower_ratio"] != own["impact_ratio"]:  # The reference is the one that is behind.
        own, reference = reference, own
        low, high = (0, math.inf) if math.isnan(low) else (1 / high, 1 / low if low else math.inf)
    rates = own["selection_rate"], reference["selection_rate"]
    return Disparity(SELECTION, [], own.name, reference.name, *rates, low, high)


def _adverse(audit: "Audit", found: Disparity) -> str:
    """Give the rates of the adverse decision where a ratio near 1 could hide a wide gap."""
    own, other = 1 - found.rate, 1 - found.versus_rate
    if audit.policy.favorable and not own >= max(2 * other, 0.01):
        return ""
    rates = f"{percent(own)} against {percent(other)}"
    return f"So '{found.group}' get the adverse one more often, {rates}. "


def _against_convention(ratio: float, low: float, high: float) -> str:
    side, doubt = ("under", "may not be") if is_under(ratio) else ("not under", "may be")
    spans = low < FOUR_FIFTHS < high
    return f"That is {side} {_CONVENTION}" + f", though the true ratio {doubt}" * int(spans) + "."


def _no_gap(table: pd.DataFrame) -> tuple[str, str]:
    one = _lowest(table)
    if one is None and table["lower_ratio"].max() > 1:
        return "too few to judge.", "Of the groups that are large enough, only one is known."
    if not (one and one.versus_rate):
        where = " in the reference group" * bool(table.loc[table["judged"], "selected"].any())
        return "there is no impact ratio.", f"No one{where} is selected."
    return _NO_GAP, (
        f"{_NO_PROOF} '{one.group}' get the favorable decision in {percent(one.rate)} of cases and "
        f"'{one.versus}' in {percent(one.versus_rate)}: a ratio of {ratio_text(one.ratio)}, and "
        f"very likely between {ratio_text(one.low)} and {ratio_text(one.high)}. "
        + _against_convention(one.ratio, one.low, one.high)
    )


def error_words(audit: "Audit", one: Disparity) -> tuple[str, str]:
    """Say which error a group meets more often, and what was true of those who can meet it."""
    if one.kind == WRONGLY_REFUSED:
        return "Wrong adverse decisions fall harder on", "good"
    if one.kind == WRONGLY_SELECTED:
        return "Wrong favorable decisions go more often to", "bad"
    wrong, right = audit.classes if one.kind == FALSE_NEGATIVE else audit.classes[::-1]
    error = f"Wrong decisions for {audit.label} = {wrong} go more often to"
    return error, f"{audit.label} = {right}"


def _errors(audit: "Audit", column: str, found: list[Disparity]) -> tuple[str, str]:
    sentences = []
    for one in found:
        error, truth = error_words(audit, one)
        sentences.append(
            f"{error} '{one.group}': of those whose true outcome was {truth}, {percent(one.rate)} "
            f"of '{one.group}' got one, against {percent(one.versus_rate)} of '{one.versus}'."
        )
    if not sentences:
        given = audit.comparison.reference.get(column)
        versus = f" from those of '{given}'" * (given is not None)
        return f"Errors by {column}:", f"these rows do not settle whether they differ{versus}."
    sure = "Chance explains neither." if sentences[1:] else "Chance does not explain this."
    return f"Errors differ by {column}.", " ".join([*sentences, sure])
