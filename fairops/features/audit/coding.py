"""Whether an audit's decisions, scores and labels agree on which class is which."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from fairops.data.classes import binary_decisions, favorable_class, say_yes_or_no
from fairops.data.cutoff import Cutoff
from fairops.data.rows import Rows
from fairops.errors import InputError
from fairops.features.audit import notices
from fairops.io.table import Table
from fairops.metrics import auc
from fairops.values import as_categories, match_key, widened

_FAR_UNDER_HALF = 0.4


def is_backward(sides: np.ndarray, values: np.ndarray, ids: np.ndarray | None = None) -> bool:
    """Whether the values are lower where `sides` is 1, by three standard errors of their ranks,
    or by two if the AUC is far under a half."""
    if not (area := auc(sides, values)) < 0.5:
        return False
    people = len(sides) if ids is None else ids.max() + 1
    errors = -np.corrcoef(sides, pd.Series(values).rank())[0, 1] * people**0.5
    return bool(errors > (2 if area < _FAR_UNDER_HALF else 3))


def favored_label(labels: np.ndarray, merits: np.ndarray) -> int | None:
    """Return the label that goes with high merits, if that is beyond chance."""
    return 0 if is_backward(labels, merits) else 1 if is_backward(labels, -merits) else None


def check_ways(
    rows: Rows,
    columns: Mapping[str, str],
    decisions: np.ndarray | None,
    scores: np.ndarray | None,
    cutoff: Cutoff | None,
) -> list[str]:
    """Refuse given decisions or scores that run backward; return a notice if they only may."""
    labels, ids = rows.labels if rows.roles.label else None, rows.ids
    negative, positive = rows.target.classes
    other = f"--positive {shlex.quote(negative)}"
    area = np.nan if labels is None or scores is None else auc(labels, scores)
    if labels is not None and area < 0.5 and is_backward(labels, np.asarray(scores), ids):
        if cutoff:
            raise InputError(
                f"The scores that --cutoff '{cutoff}' favors go with the outcome that "
                "--favorable calls bad. The cutoff names the scores that are good for a "
                "person: turn it round, or correct --favorable."
            )
        by_cutoff = "Say which scores get the favorable decision, as in --cutoff '>=660', or"
        raise InputError(
            f"The scores in '{columns['score']}' are high for {columns['label']} = {negative}, "
            f"so they would be read backward (AUC {area:.3f}). "
            f"{by_cutoff + ' give' if decisions is None else 'Give'} {other} to make that the "
            "positive class."
        )
    if labels is not None and decisions is not None and is_backward(labels, decisions, ids):
        # Words such as good and bad cannot be coded the other way.
        if say_yes_or_no(as_categories(rows.table.cells[columns["prediction"]]).categories):
            raise InputError(
                f"The decisions in '{columns['prediction']}' run against the labels: "
                f"'{positive}' is decided less often for the rows that have that label than "
                "for the others, so they seem to be coded the other way. Spell both with the "
                "same words, such as good and bad, or leave --label out."
            )
    elif decisions is not None and scores is not None and is_backward(decisions, scores, ids):
        way_out = f"Give {other}, or leave" if labels is None else "Leave"
        raise InputError(
            f"The scores in '{columns['score']}' are high where {columns['prediction']} = "
            f"{negative}, so they would be read backward. {way_out} --score out."
        )
    return [notices.low_auc(columns["score"], float(area))] if area < _FAR_UNDER_HALF else []


def _beside(table: Table, name: str, wanted: str) -> pd.Series | None:
    """Return a column that `predict` adds with this one. An earlier call's start with input_."""
    with suppress(InputError):
        return table.cells[table.find("input_" * match_key(name).count("input_") + wanted)]
    return None


def _decisions(cells: pd.Series | None, classes: Sequence[str]) -> np.ndarray | None:
    with suppress(InputError):
        return None if cells is None else binary_decisions(widened(cells), classes)
    return None


def is_added(name: str, wanted: str) -> bool:
    """Whether a column has the name of that one of `predict`, from this call or an earlier one."""
    return match_key(name).replace("input_", "") == wanted


def check_coding(
    table: Table,
    labels: np.ndarray,
    classes: Sequence[str],
    prediction: str | None,
    score: str | None,
) -> None:
    """Refuse a column that the file's own `predicted_label` shows to be coded the other way."""
    for name in filter(None, (prediction, score)):
        spelled = _beside(table, name, "predicted_label")
        right = _decisions(spelled, classes)
        if spelled is None or right is None:
            continue
        flags = _decisions(_beside(table, name, "prediction"), ("0", "1"))
        if is_backward(labels, right):  # The labels were recoded since training.
            if name == prediction == spelled.name and flags is not None and (flags != right).all():
                raise InputError(
                    f"'{name}' runs against the labels, which seem to have been recoded since the "
                    "model was trained. Recode it in the same way, or give --prediction prediction "
                    f"if the model's positive class is the one now called '{classes[1]}'."
                )
            continue
        added = is_added(name, "score") or is_added(name, "prediction")
        inverted = added and flags is not None and (flags != right).all()
        if name == score and inverted:
            raise InputError(
                f"The scores in '{name}' are high for '{classes[0]}', as '{spelled.name}' shows, "
                f"but the positive class here is '{classes[1]}'. Give --positive "
                f"{shlex.quote(classes[0])}, or --prediction {spelled.name} with no --score."
            )
        if name == prediction:
            read = _decisions(table.cells[name], classes)
            if added if read is None else (read != right).all():
                raise InputError(
                    f"'{name}' is not coded as the labels are: it has 1 for the model's positive "
                    f"class, whatever that label is. Give --prediction {spelled.name}."
                )


def flag_of(table: Table, name: str, favorable: object) -> int | None:
    """Return the `prediction` that goes with a `predicted_label`, beside this column of predict."""
    spelled = _beside(table, name, "predicted_label")
    if spelled is None or not (is_added(name, "score") or is_added(name, "prediction")):
        return None
    flags = _decisions(_beside(table, name, "prediction"), ("0", "1"))
    if flags is None:
        return None
    values = as_categories(widened(spelled))
    classes = [list(values[flags == side].remove_unused_categories().categories) for side in (0, 1)]
    with suppress(InputError):
        if sum(map(len, classes)) == len(values.categories) <= 2:
            return favorable_class(favorable, [own[0] if own else "(none)" for own in classes], "")
    return None


def check_flags(table: Table, prediction: str, favorable: object, side: int) -> None:
    """Refuse a --favorable that means one class as a label, and the other as a `prediction`."""
    spelled = _beside(table, prediction, "predicted_label")
    if spelled is not None and flag_of(table, prediction, favorable) == 1 - side:
        raise InputError(
            f"'{prediction}' is not coded as the labels are: it has 1 for the model's positive "
            f"class, whatever that label is. Give --prediction {spelled.name}."
        )


def own_decisions(
    table: Table, scores: pd.Series, classes: Sequence[str] | None, at_half: np.ndarray
) -> tuple[str, np.ndarray] | None:
    """Return the column of decisions that `predict` wrote beside these scores, and its values.

    Its model may have any cut, or one for each group. `classes` are the labels', if there are any.
    """
    score = str(scores.name)
    flags, spelled = (_beside(table, score, name) for name in ("prediction", "predicted_label"))
    is_ours, doubted = is_added(score, "score"), spelled
    if spelled is None and not is_ours:
        return None
    for cells, names in ((flags, ("0", "1")), (flags, classes), (spelled, classes)):
        if cells is None or names is None or (found := _decisions(cells, names)) is None:
            continue
        if (found == at_half).all() or (is_ours and not is_backward(found, scores.to_numpy())):
            return str(cells.name), found
        doubted = cells if doubted is None else doubted
    if doubted is None:
        return None
    raise InputError(
        f"The decisions in '{doubted.name}' may not be those of a cut of '{score}' at 0.5. To "
        f"audit them, add --prediction {doubted.name}; for a cut, give --threshold or --cutoff."
    )
