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
        return "–"
    return f"{100 * value:z,.1f}".replace("-", "−") + ("%" if side else " points")


def points_text(value: float) -> str:
    return gap_text(value, 0)


def range_text(gap: Gap, side: int = 1) -> str:
    if math.isfinite(gap.low) and math.isfinite(gap.high):
        return f"{gap_text(gap.low).rstrip('%')} to {gap_text(gap.high, side)}"
    if math.isfinite(gap.low) or math.isfinite(gap.high):
        word, bound = ("at least", gap.low) if math.isfinite(gap.low) else ("at most", gap.high)
        return f"{word} {gap_text(bound, side)}"
    return "very uncertain" if gap.is_defined else ""


def directed(value: float, side: int) -> str:
    """Say which way a gap runs, as in "4.1% lower"."""
    return f"{gap_text(abs(value), side)} {_WAYS[side][value < 0]}"


def between(gap: Gap, side: int) -> str:
    """Say where the true gap very likely lies, in the words of `directed`."""
    if gap.is_sure and math.isinf(gap.high - gap.low):
        return f"very likely at least {directed(min(gap.low, gap.high, key=abs), side)}"
    if not math.isfinite(gap.high - gap.low):
        return "too uncertain for a range, with so few people or such extreme amounts"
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
        return (
            f"This is borderline: {span}. Alone that would be more than chance, but this audit "
            "tests several figures, and one of several can stand out by chance."
        )
    return f"Chance could explain this: {span}. That is no proof that there is no gap."
