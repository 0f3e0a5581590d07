"""Controls that only repeat the outcome. Beside one, any gap would look explained."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data.inference import numbers_or_texts
from fairops.data.rows import Rows
from fairops.errors import InputError
from fairops.features.audit import notices
from fairops.features.audit.alike.controls import Controls
from fairops.metrics.outcomes import Outcomes
from fairops.options import AuditOptions
from fairops.stats.design import Term
from fairops.values import as_floats

_FEWEST, _MOST_ROWS = 10, 20_000
# Neighbours in a copy have amounts this close: in logarithms, and as a share of two strangers'.
_CLOSE, _CLOSER = 0.06, 0.14
_MOST_STEPS, _MOST_MULTIPLES, _ROWS_A_STEP = 100, 12, 1.25
_LEAST_GAP, _SURELY = 0.01, 4
_EXCEPTIONS, _ROWS_A_CATEGORY = 0.05, 10


def refuse_copies(rows: Outcomes, controls: Controls, source: Rows, options: AuditOptions) -> None:
    """Refuse a control that all but determines an amount or a decision, unless it is a scale.

    In a sum such as basic + bonus, a copy of the main term would hide as much.
    """
    if not (rows.is_rate or options.percent) and (rows.values == 0).mean() > _EXCEPTIONS:
        return  # Who gets any is still open, even if the rest get a fixed share of a control.
    _refuse(rows, controls)
    names = rows.name.split(" + ")
    if rows.is_rate or len(names) < 2 or not set(names) <= set(source.table.cells):
        return
    for name in names:
        cells = numbers_or_texts(source.table, name, options.missing_in(name))
        if cells.dtype.kind == "f":
            values = np.nan_to_num(as_floats(cells)[rows.places])
            if 2 * abs(values).sum() > abs(rows.values).sum():
                _refuse(replace(rows, name=name, values=values), controls)


def _refuse(rows: Outcomes, controls: Controls) -> None:
    usable = controls.complete[rows.places] & (rows.is_rate | (rows.values != 0))
    usable = np.flatnonzero(usable)
    # Shuffled, so that ties in a control are not left in the order of pay or of the groups.
    picked = np.random.default_rng(0).choice(usable, min(len(usable), _MOST_ROWS), replace=False)
    # A probable group's likeliest rows serve here, since this guard gives no figure.
    values, groups = rows.values[picked], rows.groups.codes[picked]
    if len(values) < _FEWEST or not np.ptp(values):
        return
    for whole in (one for one in controls.terms if one.name not in rows.groups.columns):
        one = whole.take(rows.places[picked])
        if rows.is_rate and _decides(one, values):
            raise InputError(notices.copy_of_decision(one.name))
        if not rows.is_rate and one.is_number and _repeats(one.values, values, groups):
            raise InputError(notices.copy_of_amount(one.name, rows.name))


def _decides(control: Term, decisions: np.ndarray) -> bool:
    """Whether one cut of a number, or each category's usual decision, has hardly an exception."""
    steps = np.unique(control.values, return_inverse=True)[1]
    yes, no = np.bincount(steps, decisions), np.bincount(steps, 1 - decisions)
    if control.is_number:
        wrong = np.cumsum(yes) + no.sum() - np.cumsum(no)
        exceptions = min(wrong.min(), len(decisions) - wrong.max())
    elif len(yes) * _ROWS_A_CATEGORY <= len(decisions):
        exceptions = np.minimum(yes, no).sum()
    else:
        return False
    rarer = min(yes.sum(), no.sum())
    return bool(rarer >= _FEWEST and exceptions <= _EXCEPTIONS * rarer)


def _repeats(control: np.ndarray, amounts: np.ndarray, groups: np.ndarray) -> bool:
    """Whether people who are next to each other in a number get the same, whatever their group."""
    ranks = pd.DataFrame({"control": control, "amount": amounts}).rank()
    if not (agreement := abs(ranks.corr().to_numpy()[0, 1])) > 0.8:
        return False
    order, logs = np.argsort(control, kind="stable"), np.log(abs(amounts))
    steps = np.diff(logs[order])
    near, far = np.quantile(abs(steps), 0.8), np.quantile(abs(np.diff(logs)), 0.8)
    if agreement < 0.999 and near > min(_CLOSE, _CLOSER * far):
        return False
    return not (_is_scale(control, amounts, groups) or _shows_gap(steps, groups[order]))


def _is_scale(control: np.ndarray, amounts: np.ndarray, groups: np.ndarray) -> bool:
    """A scale has few steps, which are numbered or which the groups share. If the amount is a mere
    multiple of them, they must be very few, as contracted hours are."""
    steps = np.unique(control, return_inverse=True)[1]
    is_shared = (pd.Series(groups).groupby(steps).transform("nunique") > 1).mean() >= 0.5
    low, high = np.quantile(control / amounts, [0.1, 0.9])
    if high - low <= _CLOSE * abs(high):
        return bool(steps.max() < _MOST_MULTIPLES and is_shared)
    is_numbered = not (control % 1).any() and len(control) >= _ROWS_A_STEP * (steps.max() + 1)
    return bool(steps.max() < _MOST_STEPS and (is_shared or is_numbered))


def _shows_gap(steps: np.ndarray, groups: np.ndarray) -> bool:
    """Whether some group clearly gets less or more than its neighbours, which no copy can show."""
    for group in np.unique(groups):
        way = np.diff((groups == group).astype(int))
        gaps = (steps * way)[way != 0]
        if len(gaps) > 2 and abs(gaps.mean()) > max(
            _LEAST_GAP, _SURELY * gaps.std(ddof=1) / len(gaps) ** 0.5
        ):
            return True
    return False
