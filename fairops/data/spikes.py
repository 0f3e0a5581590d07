"""Numbers that stand apart from a column's range, as codes for "unknown" do."""

import re
from itertools import pairwise

import numpy as np

from fairops.values import tidy

_MOST_CODES = 5
_LEAST_ROWS = 3
_NEIGHBOURS = 10
_USUAL_CODE = re.compile(r"-?(9+[5-9]|77+|88+|[89])")


def spikes(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Mark the rising, distinct numbers that look like codes, given the rows that each has."""
    is_code = np.zeros(len(numbers), dtype=bool)
    is_code[: _negative_codes(numbers, rows)] = True
    for sign in (1, -1):
        places = np.flatnonzero(~is_code)[::sign]
        count = _last_codes(sign * numbers[places], rows[places])
        is_code[places[len(places) - count :]] = True
    return is_code


def _negative_codes(numbers: np.ndarray, rows: np.ndarray) -> int:
    """Count the numbers that look like codes for being a column's few negative ones."""
    count = int(np.searchsorted(numbers, 0))
    negative, others = numbers[:count], numbers[count : count + _NEIGHBOURS]
    if not 0 < count <= _MOST_CODES or not len(others) or (negative % 1).any():
        return 0
    if count == 1 and re.fullmatch("-9+", tidy(negative[0])):
        return 1
    if len(numbers) - count <= max(count, 2) or rows[:count].mean() < _LEAST_ROWS:
        return 0
    is_apart = others[0] - negative[-1] > 3 * np.median(np.diff(others))
    is_spike = rows[:count].max() > 3 * rows[count : count + _NEIGHBOURS].max()
    return count if is_apart or is_spike else 0


def _last_codes(numbers: np.ndarray, rows: np.ndarray) -> int:
    """Count the highest numbers that are frequent and lie beyond a gap."""
    steps = [b - a for a, b in pairwise(numbers[-_MOST_CODES - _NEIGHBOURS :].tolist())]
    if not steps or max(steps[-_MOST_CODES:]) <= 2 * min(steps):  # as in most columns
        return 0
    for count in range(min(_MOST_CODES, len(numbers) // 2, len(numbers) - 3), 0, -1):
        codes, others = numbers[-count:], numbers[:-count]
        frequent = rows[-count:].mean()
        if frequent < _LEAST_ROWS or (codes % 1).any() or not codes.all():
            continue
        gap, span = codes[0] - others[-1], others[-1] - others[0]
        if all(_USUAL_CODE.fullmatch(tidy(code)) for code in codes):
            step = np.median(np.diff(others[-_NEIGHBOURS:]))
            least = max(rows.sum() / 100, rows[-count - 1] * (gap < span / 2))
            is_spike = rows[-count:].max() > least
            if gap > span or (gap >= max(3 * step, span / 20) and is_spike):
                return count
        elif gap > 2 * span and len(others) >= _NEIGHBOURS and frequent >= rows.sum() / 200:
            return count
    return 0
