"""How an audit writes an amount, a gap, and how sure a gap is."""

import math

from fairops.features.audit.comparing import Gap

_WAYS = {1: ("lower", "higher"), -1: ("higher", "lower"), 0: ("lower", "higher")}


def amount_text(value: float) -> str:
    if math.isnan(value):
        return "–"
    size = abs(value)
    return f"{value:z,.0f}" if size >= 1000 else f"{value:z.2f}" if size >= 1 else f"{value:z.3g}"


def gap_text(value: float, side: int = 1) -> str:
    """Write a gap as a percentage, or in points if it is one in chances, whose `side` is 0."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "any"
    return f"{100 * value:z,.1f}".replace("-", "−") + ("%" if side else " points")


def points_text(value: float) -> str:
    return gap_text(value, 0)


def range_text(gap: Gap, side: int = 1) -> str:
    if not math.isfinite(gap.low) and not math.isfinite(gap.high):
        return "too few for a range" if gap.is_defined else ""
    return f"{gap_text(gap.low).rstrip('%')} to {gap_text(gap.high, side)}"


def directed(value: float, side: int) -> str:
    """Say which way a gap runs, as in "4.1% lower"."""
    return f"{gap_text(abs(value), side)} {_WAYS[side][value < 0]}"


def between(gap: Gap, side: int) -> str:
    """Say where the true gap very likely lies, in the words of `directed`."""
    if not (math.isfinite(gap.low) and math.isfinite(gap.high)):
        return "of a size that so few people leave open"
    near, far = sorted([gap.low, gap.high], key=abs)
    start = directed(near, side) if near * far < 0 else gap_text(abs(near), side)
    return f"very likely between {start.removesuffix(' points')} and {directed(far, side)}"


def sureness(gap: Gap) -> str:
    """Say in a few words whether chance explains a gap."""
    if gap.is_sure:
        return "More than chance"
    return "Borderline" if gap.is_borderline else "Could be chance"


def how_sure(gap: Gap, side: int) -> str:
    span = f"it is {between(gap, side)}"
    if gap.is_sure:
        return f"Chance does not explain this: {span}."
    if gap.is_borderline:
        return f"This is borderline: {span}, but among so many figures one such can be chance."
    return f"Chance could explain this: {span}. That is no proof that there is no gap."
