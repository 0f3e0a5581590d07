"""The answer of an audit of decisions."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from fairops.errors import listing
from fairops.features.audit.answers import closer, costs
from fairops.features.audit.answers.joining import (
    SURE,
    UNSURE,
    Answered,
    Look,
    gap_figure,
    in_how_many,
    joined,
    tone,
)
from fairops.features.audit.comparing import Gap
from fairops.features.audit.disparities import Disparity, by_columns
from fairops.features.audit.figures import by_name, scope_of
from fairops.features.audit.periods import Period
from fairops.features.audit.ranges import RATIO, Range, is_estimated
from fairops.features.audit.words import findings, gaps, ranges, terms
from fairops.features.audit.words.terms import is_under, ratio_text
from fairops.render.answer import KeyFigure
from fairops.render.text import percent

if TYPE_CHECKING:
    from fairops.features.audit.result import Audit


class Rates(NamedTuple):
    """The groups of the table at a `place` in `attributes`, and the two that the answer names."""

    place: int
    pair: Disparity


class RatiosInParts(NamedTuple):
    place: int


def answer(audit: "Audit") -> Answered:
    tables = gaps.telling_tables(audit)
    # Intersections lead only if no column alone shows a gap.
    table = next((one for one in tables if clear_gaps(audit, one)), tables[0])
    place = next(at for at, one in enumerate(audit.attributes) if one is table)
    whole = _whole(audit, place)
    looks = [
        closer.among_alike(audit, audit.adjusted, whole),
        closer.in_pocket(audit, whole, terms.outcome(audit)),
        _in_parts(audit, place),
    ]
    caveats = [*whole.caveats, *_caveats(audit, tables, whole.pair[0])]
    return joined(audit, whole._replace(caveats=caveats), looks, _detail(audit))


def clear_gaps(audit: "Audit", table: pd.DataFrame) -> list[Disparity]:
    """List a table's gaps that are beyond chance, and for estimated groups under any assumption."""
    unsure = {own[2:4] for own in audit.ranges if own.metric == RATIO and not own.is_sure}
    found = gaps.sure_gaps(audit, table)
    return [one for one in found if (tuple(one.columns), one.group) not in unsure]


def _detail(audit: "Audit") -> str:
    meant = f" Favorable means {terms.favorable(audit)}." * audit.policy.has_direction
    return f"{terms.compared(audit)}{meant}"


def _whole(audit: "Audit", place: int) -> Look:
    table = audit.attributes[place]
    scope, found = scope_of(table), clear_gaps(audit, table)
    one = next(iter(found or gaps.sure_gaps(audit, table)), None) or gaps.unsure_gap(audit, table)
    if one is None:
        lead, rest = gaps.decision_finding(audit, table)
        return Look(lead, sureness=rest)
    spread = [own for own in audit.ranges if own.metric == RATIO and own.columns == (scope,)]
    outer = next((own for own in spread if (own.group, own.reference) == one[2:4]), None)
    is_sure = bool(found)
    start = f"By {'estimated ' * is_estimated(table)}{scope},"
    rates = f": {_rates(one)}" * (not ranges.is_doubted(audit))
    what = f"{terms.outcome(audit)} more"
    what = "the favorable decision less" if audit.policy.has_direction else what
    sentence = f"{start} '{one.group}' get {what} often than '{one.versus}'{rates}."
    if not is_sure:
        sentence = f"{start} there is no clear gap between '{one.group}' and '{one.versus}'{rates}."
    named = by_name(table)
    own, other = (list(named.index).index(name) for name in one[2:4])
    bounds = audit.rate_gaps[place][:, other, own]
    gap = _in_points(one, *outer.outer) if outer else _gap(one, bounds)
    gap = gap if is_sure else gap._replace(strict_low=-1, strict_high=1)
    figures, cost = [gap_figure(f"'{one.group}' against '{one.versus}'", gap, 0)], None
    if audit.policy.has_direction:
        whom = f"'{one.group}'" + ", by weight" * ("weight" in table)
        cost = costs.people(whom, _size(named, own), gap, one.versus, is_rough=bool(outer))
        figures = [_ratio("", one, is_sure, outer), *figures * (not outer)]
    sureness = SURE if is_sure else UNSURE
    return Look(sentence, Rates(place, one), is_sure, sureness, figures, cost, pair=one[2:4])


def _gap(one: Disparity, bounds: np.ndarray) -> Gap:
    return Gap.of(one.versus_rate - one.rate, [bounds, bounds])


def _in_points(one: Disparity, low: float, high: float) -> Gap:
    """Turn the bounds of a ratio into rough ones of the difference."""
    return _gap(one, one.versus_rate * (1 - np.array([low, high])))


def _size(table: pd.DataFrame, place: int) -> float:
    return float(table["weight" if "weight" in table else "rows"].iloc[place])


def _rates(one: Disparity) -> str:
    return f"{percent(one.rate)} against {percent(one.versus_rate)}"


def _ratio(where: str, one: Disparity, is_sure: bool, outer: Range | None = None) -> KeyFigure:
    """Show an impact ratio. Of estimated groups, the figure to quote is the widest range."""
    low, high = outer.outer if outer else (one.low, one.high)
    value, ends = ratio_text(one.ratio), (ratio_text(low), ratio_text(high))
    span = "" if math.isnan(low + high) else "very likely between {} and {}".format(*ends)
    if outer and math.isfinite(high - low):
        value, span = "–".join(ends), f"very likely in this range; the best guess is {value}"
    side = "under" if is_under(one.ratio) else "not under"
    note = f"this impact ratio is {side} the usual warning line of 0.8"
    note += ", but not surely" * (is_under(low) and not is_under(high))
    label, unit = f"The chance for '{one.group}'{where}", f"times that of '{one.versus}'"
    return KeyFigure(label, value, unit, span, note, tone(is_sure))


def _in_parts(audit: "Audit", place: int) -> Look | None:
    """Look at the part with the lowest ratio beyond chance, by that column or else by another."""
    if not audit.by or not audit.policy.has_direction:
        return None
    columns = sorted(enumerate(audit.protected), key=lambda own: own[0] != place)
    for at, column in columns:
        each = ((part, by_columns(part.disparities, [column])) for part in audit.periods)
        if sure := [(part, own[0]) for part, own in each if own]:
            return _worst_part(audit, at, sure)
    at, column = columns[0]
    if not any(part.judged[column] for part in audit.periods):
        return None
    return Look(f"Split by {audit.by}, no part shows a clear gap.", RatiosInParts(at))


def _worst_part(audit: "Audit", place: int, sure: list[tuple[Period, Disparity]]) -> Look:
    part, one = min(sure, key=lambda own: own[1].ratio)
    table = by_name(part.attributes[place])
    size = _size(table, list(table.index).index(one.group))
    whom, gap = f"'{one.group}' in {part.name}", _in_points(one, one.low, one.high)
    return Look(
        f"Split by {audit.by}, the widest clear gap is in {part.name}.",
        RatiosInParts(place),
        True,
        in_how_many(len(sure), len(audit.periods)),
        [_ratio(f" in {part.name}", one, True)],
        costs.people(whom, size, gap, one.versus, is_rough=True),
        where=f"in {listing((own.name for own, _ in sure), 3)}",
    )


def _caveats(audit: "Audit", tables: list[pd.DataFrame], named: str) -> Iterator[str]:
    if not audit.policy.has_direction:
        yield findings.which_is_good(audit)
    others: dict[str, Disparity] = {}
    for table in tables:
        found = clear_gaps(audit, table)
        if table.index.nlevels == 1:
            others |= {
                f"'{one.group}' by {one.columns[0]}": one
                for one in found[::-1]
                if one.group != named
            }
        elif found and (one := found[0]).group != named:
            under = ", a ratio under 0.8" * (audit.policy.has_direction and is_under(one.ratio))
            both = f"'{one.group}' and '{one.versus}'"
            yield f"The gap is wider between {both}: {_rates(one)}{under}."
    if others:
        each = (f"{name} ({_rates(one)})" for name, one in reversed(others.items()))
        yield f"There is also a clear gap for {listing(each, 2)}."
    if tiers := [
        own.tier_text for own in audit.boundaries if own.disparities and own.tier != audit.tier
    ]:
        yield f"There is also a clear gap in who gets {listing(tiers, 3)}."
    if errors := [one for one in audit.disparities if one.is_error]:
        one = errors[0]
        rates = f"{_rates(one)} of '{one.versus}'"
        yield f"{gaps.error_words(audit, one)[0]} '{one.group}': {rates}."
    if meant := dict.fromkeys(one.column for one in audit.meanings):
        yield f"One score means different risks by {listing(meant)}."
    if audit.ties:
        yield f"{audit.ties.rows:,} scores are tied at the median, and are not selected."
    for column in audit.probable:
        yield ranges.estimated(column)
    alone = (table for table in audit.attributes if table.index.nlevels == 1)
    yield from terms.unjudged(
        audit, (name for table in alone for name in table.index[~table["judged"]])
    )
