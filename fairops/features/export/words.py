"""A scorecard's ranges and its instructions, in words."""

import math
from collections.abc import Collection

_NOISE = 1e-13


def number_range(low: float, high: float, largest: float) -> str:
    """Word low < x <= high with short ends, given the size of the input's largest end.

    Scaling leaves an end such as 2.9999999999964 where the data had 3, and that is "under 3".
    """
    parts = []
    if math.isfinite(low):
        short = _short(low, _NOISE * largest)
        parts.append(f"{'over' if short <= low else 'at least'} {short:,.15g}")
    if math.isfinite(high):
        short = _short(high, _NOISE * largest)
        parts.append(f"{'at most' if short <= high else 'under'} {short:,.15g}")
    return " and ".join(parts) or "any number"


def _short(end: float, noise: float) -> float:
    rounded = (float(f"{end:.{digits}g}") for digits in range(1, 18))
    return next(short for short in (0.0, *rounded) if abs(short - end) <= noise)


_FURTHER = {
    "codes": "A number among its input's codes counts as (missing). A range of sizes holds for "
    "either sign, and a square bracket includes its end.",
    "points_per_unit": "Where a row has points_per_unit, also add that times the number.",
    "rounding": "Where it has a rounding, first round the number so: down to a whole number, or to "
    "the seven or so digits of a float32.",
    "group": "The rows that have a group and no points say which group a person is in. Use that "
    "group's cutoff, or else the last one.",
}


def instructions(columns: Collection[str], is_log_odds: bool, has_cutoff: bool) -> list[str]:
    deciding = [
        "Compare the total with the cutoff, whose row says what follows. For a total very near it, "
        "use all the digits of the points.",
        f"The model's score is {'1 / (1 + exp(−total))' if is_log_odds else 'the total'}.",
    ]
    return [
        "Start with the base points. For each input, add the points of the one row that fits.",
        "A number fits if it is over 'from', and at most 'to'. An empty end is no limit. These "
        "cells have more digits than they show, so by hand go by the words under 'when'.",
        "A category fits whatever its case and spacing. An empty cell is (missing), and a category "
        "that is not listed is (other).",
        *(text for column, text in _FURTHER.items() if column in columns),
        *(deciding if has_cutoff else ["The total is the amount, unless it is under a floor."]),
    ]
