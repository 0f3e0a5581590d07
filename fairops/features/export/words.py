"""A scorecard's ranges and its instructions, in words."""

import math
from collections.abc import Collection

_DIGITS = 12


def number_range(low: float, high: float) -> str:
    """Word low < x <= high with short ends, as is right for each number of up to 12 digits."""
    parts = []
    if math.isfinite(low):
        short = _short(low)
        parts.append(f"{'over' if short <= low else 'at least'} {short:,.{_DIGITS}g}")
    if math.isfinite(high):
        short = _short(high)
        parts.append(f"{'at most' if short <= high else 'under'} {short:,.{_DIGITS}g}")
    return " and ".join(parts) or "any number"


def _short(end: float) -> float:
    """Scaling leaves an end such as 2e-17 where the data had 0."""
    return 0.0 if abs(end) < 10.0**-_DIGITS else float(f"{end:.{_DIGITS}g}")


_FURTHER = {
    "codes": "A number among its input's codes counts as (missing). A range of sizes holds for "
    "either sign, and a square bracket includes its end.",
    "points_per_unit": "Where a row has points_per_unit, also add that times the number.",
    "rounding": "Where it has a rounding, first round the number so: down to a whole number, or to "
    "the seven or so digits of a float32.",
    "group": "The rows that have a group and no points say which group a person is in. Use that "
    "group's cutoff, or else the last one.",
}


def instructions(columns: Collection[str], is_log_odds: bool) -> list[str]:
    return [
        "Start with the base points. For each input, add the points of the one row that fits.",
        "A number fits if it is over 'from', and at most 'to'. An empty end is no limit. These "
        "cells have more digits than they show, so by hand go by the words under 'when'.",
        "A category fits whatever its case and spacing. An empty cell is (missing), and a category "
        "that is not listed is (other).",
        *(text for column, text in _FURTHER.items() if column in columns),
        "Compare the total with the cutoff, whose row says what follows. For a total very near it, "
        "use all the digits of the points.",
        f"The model's score is {'1 / (1 + exp(−total))' if is_log_odds else 'the total'}.",
    ]
