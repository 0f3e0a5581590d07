"""How far the figures of estimated groups could be off, in plain sentences."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fairops.errors import listing
from fairops.features.audit.comparing import Gap
from fairops.features.audit.ranges import LINEAR, RATIO, Range
from fairops.features.audit.words.shares import between, directed, points_text
from fairops.features.audit.words.terms import is_under, ratio_text
from fairops.metrics.probable import WEIGHTED_ESTIMATE, WITHIN_PLACES
from fairops.stats.rates import Interval

if TYPE_CHECKING:
    from fairops.features.audit.judged import Judged
    from fairops.features.audit.result import Audit

HEADINGS = {LINEAR: "Figure", WEIGHTED_ESTIMATE: "Weighted", WITHIN_PLACES: "Within places"}
FIGURES = {
    RATIO: "impact ratio",
    "mean_gap": "gap in the average",
    "median_gap": "gap in the median",
    "adjusted_gap": "gap not explained",
}
_MEANINGS = {
    LINEAR: "The figure is the linear estimate, which unmixes the groups.",
    WEIGHTED_ESTIMATE: "The weighted estimate counts each person in each group by their "
    "probability, so it blurs a gap.",
    WITHIN_PLACES: "The estimate within places tells neighbours apart by their names alone, so it "
    "holds even if richer places fare better, but it is less exact.",
}


def meanings(names: Iterable[str]) -> str:
    each = " ".join(_MEANINGS[name] for name in names)
    return f"{each} The last column takes in all of them, and chance too."


def is_doubted(audit: "Judged") -> bool:
    """Whether the rows contradict what the linear estimate assumes."""
    return any(getattr(one, "code", "") == "places_bear_on" for one in audit.warnings)


def estimated(column: str) -> str:
    return f"No one's {column} is known here. It is estimated, so quote a range, not one figure."


def figure(one: Range, value: float) -> str:
    return ratio_text(value) if one.metric == RATIO else directed(value, one.side)


def span(one: Range, bounds: Interval) -> str:
    """Word two bounds, as in "0.55 and 0.73"."""
    if one.metric == RATIO:
        return " and ".join(map(ratio_text, bounds))
    return between(Gap(bounds[0], *bounds), one.side).removeprefix("very likely between ")


def among_neighbours(one: Range) -> str:
    within = one.estimates.get(WITHIN_PLACES, math.nan)
    return f"Comparing only neighbours, it is {figure(one, within)}. " * math.isfinite(within)


def is_bounded(one: Range) -> bool:
    return not (math.isnan(sum(one.outer)) or (one.metric != RATIO and math.isinf(sum(one.outer))))


def upshot(one: Range) -> str:
    if one.metric == RATIO and is_under(one.outer[1]):
        return "All of it is under 0.8, the usual sign of concern."
    return "There is a gap in any case." if one.is_sure else "There may be no gap."


def with_chance(one: Range) -> str:
    """Say where the truth lies if both chance and the assumption are allowed for."""
    if not is_bounded(one):
        return "With chance too, it is too uncertain for a range."
    return f"With chance too, it is very likely between {span(one, one.outer)}. {upshot(one)}"


def range_findings(ranges: Iterable[Range], metrics: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the range of each estimated column's gravest gap, for each of the metrics."""
    alone = [one for one in ranges if len(one.columns) == 1]
    for key in dict.fromkeys(one[:3] for one in alone if one.metric in metrics):
        one, *others = sorted((o for o in alone if o[:3] == key), key=lambda o: o.gravity)[::-1]
        unsure = [f"'{own.group}'" for own in others if own.gravity[0] and not own.is_sure]
        yield (
            f"Since {one.columns[0]} is estimated, the {FIGURES[one.metric]} for '{one.group}' "
            f"against '{one.reference}' lies between {span(one, one.ends)}.",
            f"It is {figure(one, one.estimates[LINEAR])} by the linear estimate, and "
            f"{figure(one, one.estimates.get(WEIGHTED_ESTIMATE, math.nan))} by the weighted one. "
            + among_neighbours(one)
            + with_chance(one)
            + f" The gap for {listing(unsure, 4)} depends on what is assumed." * bool(unsure),
        )


def decision_findings(audit: "Audit") -> Iterator[tuple[str, str]]:
    yield from range_findings(audit.ranges, [RATIO])
    for column in audit.probable if not audit.policy.has_direction else ():
        key = f"dem_disp[{column}]"
        linear, weighted = (points_text(1 - own[key]) for own in (audit.metrics, audit.weighted))
        yield (
            f"Since {column} is estimated, its widest gap is a range.",
            f"It is {linear} by the linear estimate, and {weighted} by the weighted one.",
        )


def left_out(audit: "Audit") -> Iterator[str]:
    for column in audit.probable if len(audit.calibration) else ():
        yield (
            f"Whether a score means the same risk in each {column} is not tested, since that needs "
            "each row's true group."
        )
