"""Whether an audit's decisions, scores and labels agree on which class is which."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from fairops.data.arrays import binary_decisions
from fairops.errors import InputError, counted
from fairops.io.table import Table
from fairops.metrics import auc
from fairops.model.policy import DEFAULT_POLICY
from fairops.values import match_key, widened


def _is_significantly_backward(sides: np.ndarray, values: np.ndarray) -> bool:
    varies = np.ptp(sides) and np.ptp(values)
    return bool(
        varies and np.corrcoef(sides, pd.Series(values).rank())[0, 1] < -3 / len(sides) ** 0.5
    )


def _is_backward(sides: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values are clearly lower, or significantly lower, where `sides` is 1."""
    area = auc(sides, values)
    return bool(area < 0.4 or (area < 0.5 and _is_significantly_backward(sides, values)))


def backward(
    labels: np.ndarray | None,
    decisions: np.ndarray | None,
    scores: np.ndarray | None,
    positive: str,
) -> list[str]:
    """A sentence for each pair that runs the wrong way. `decisions` are those that were given."""
    found = []
    if labels is not None and scores is not None and _is_backward(labels, scores):
        found.append(
            f"The AUC is {auc(labels, scores):.3f}. Check that high scores mean the positive "
            f"class, '{positive}'."
        )
    if labels is not None and decisions is not None and _is_backward(labels, decisions):
        found.append(
            f"The decisions run against the labels: '{positive}' is decided less often for the "
            "rows that have that label than for the others. They may be coded the other way, "
            "which would invert this audit. Spell them as the labels are. Predict's "
            "`predicted_label` is spelled as the labels were in training."
        )
    if decisions is not None and scores is not None and _is_backward(decisions, scores):
        found.append(
            f"The decisions run against the scores: rows decided as '{positive}' score lower than "
            "the others. One of the two is coded the other way, which would invert this audit."
        )
    return found


def _beside(table: Table, name: str, wanted: str) -> pd.Series | None:
    """The column that `predict` adds with this one. Those of an earlier call start with input_."""
    with suppress(InputError):
        return table.cells[table.find("input_" * match_key(name).count("input_") + wanted)]
    return None


def _decisions(cells: pd.Series | None, classes: Sequence[str]) -> np.ndarray | None:
    with suppress(InputError):
        return None if cells is None else binary_decisions(widened(cells), classes)
    return None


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
        if _is_significantly_backward(labels, right):  # The labels were recoded since training.
            if name == prediction == spelled.name and flags is not None and (flags != right).all():
                raise InputError(
                    f"'{name}' runs against the labels, which seem to have been recoded since the "
                    "model was trained. Recode it in the same way, or give --prediction prediction "
                    f"if the model's positive class is the one now called '{classes[1]}'."
                )
            continue
        is_added = match_key(name).replace("input_", "") in ("score", "prediction")
        inverted = is_added and flags is not None and (flags != right).all()
        if name == score and inverted:
            raise InputError(
                f"The scores in '{name}' are high for '{classes[0]}', as '{spelled.name}' shows, "
                f"but the positive class here is '{classes[1]}'. Give --positive "
                f"{shlex.quote(classes[0])}, or --prediction {spelled.name} with no --score."
            )
        if name == prediction:
            read = _decisions(table.cells[name], classes)
            if is_added if read is None else (read != right).all():
                raise InputError(
                    f"'{name}' is not coded as the labels are: it has 1 for the model's positive "
                    f"class, whatever that label is. Give --prediction {spelled.name}."
                )


def other_decisions(
    table: Table,
    labels: np.ndarray | None,
    classes: Sequence[str],
    score: str,
    decisions: np.ndarray,
) -> list[str]:
    """A model with a threshold for each group does not decide by one cut of its scores."""
    spelled = _beside(table, score, "predicted_label")
    if labels is None:  # There are no classes to read it by, but `prediction` is 0 or 1.
        own = _decisions(_beside(table, score, "prediction"), classes)
    else:
        own = _decisions(spelled, classes)
    if spelled is None or own is None or (own == decisions).all():
        return []
    if labels is not None and _is_significantly_backward(labels, own):
        return []  # Recoded labels, as in `check_coding`.
    return [
        f"In {counted(int((own != decisions).sum()), 'row')}, cutting '{score}' at "
        f"{DEFAULT_POLICY.threshold:g} gives another decision than '{spelled.name}'. To audit the "
        f"model's own decisions, add --prediction {spelled.name}."
    ]
