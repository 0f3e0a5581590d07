"""Which of two values is the positive class and which is the favorable one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data.missing import refuse_empty
from fairops.errors import InputError, listing
from fairops.model.fitted import FittedModel
from fairops.options import listed
from fairops.values import as_categories, cell_at, match_key, tidy

_NEGATIVE = {"0", "-1", "false", "no", "n"}
_POSITIVE = {"1", "true", "yes", "y"}
_OR = " or "


def binary_labels(
    label: str, cells: pd.Categorical, positive: object, allow_one_class: bool
) -> tuple[np.ndarray, tuple[str, str]]:
    """Return 1 for each positive row and 0 for the others, and the (negative, positive) names."""
    cells = cells.remove_unused_categories()
    names = list(cells.categories)
    shown = listing(f"'{name}'" for name in names)
    sides = [_side(name) for name in names]
    if len(names) == 1 and not allow_one_class:
        raise InputError(
            f"The label '{label}' needs two values, but has 1: {shown}. Correct the cells, or "
            "choose another column."
        )
    if positive is not None:
        chosen = [match_key(name) == match_key(positive) for name in names]
        if not any(chosen) and _side(positive) is not None:  # such as true for yes
            chosen = [side == _side(positive) for side in sides]
        if sum(chosen) != 1 and len(names) == 2:
            raise InputError(
                f"The positive class '{positive}' is not a value of '{label}': {shown}."
            )
    elif not say_yes_or_no(names):
        raise InputError(
            f"Cannot tell which value of '{label}' is the positive class: {shown}. "
            "Name it with --positive."
        )
    else:
        chosen = [bool(side) for side in sides]
    classes = {False: "(none)", True: tidy(positive or "(none)")} | dict(
        zip(chosen, names, strict=True)
    )
    return np.array(chosen, dtype=np.int8)[cells.codes], (classes[False], classes[True])


def class_name(values: Iterable[str]) -> str:
    """Name the class that several values make, as in "A or B"."""
    return _OR.join(values)


def class_values(name: str) -> list[str]:
    """Return the values in a name that `class_name` made."""
    return [name] if name.startswith("not (") else name.split(_OR)


def favorable_class(
    favorable: object,
    classes: Sequence[str],
    label: object,
    members: Sequence[Sequence[str]] | None = None,
) -> int:
    """Return 1 if `favorable` names the positive class or is not given, and 0 for the other.

    `members` are the label's values in each class. Without them, the classes' names tell.
    """
    members = members or list(map(class_values, classes))
    sides = {_class_of(value, classes, members, label) for value in listed(favorable)}
    if len(sides) > 1:
        raise InputError(
            f"--favorable names values of both classes of '{label}', '{classes[0]}' and "
            f"'{classes[1]}'. Name those of one class."
        )
    return sides.pop() if sides else 1


def _class_of(
    value: object, classes: Sequence[str], members: Sequence[Sequence[str]], label: object
) -> int:
    whole = [[name] for name in classes]
    for names, same in ((whole, match_key), (members, match_key), (whole, _side)):
        chosen = [same(value) is not None and same(value) in map(same, own) for own in names]
        if sum(chosen) == 1:
            return chosen.index(True)
    shown = listing(f"'{name}'" for name in classes)
    raise InputError(f"The favorable class '{value}' is not a value of '{label}': {shown}.")


def favoring(model: FittedModel, favorable: object) -> FittedModel:
    """Return the model with that label as the good one for a person, and the same decisions."""
    if not listed(favorable):
        return model
    side = favorable_class(favorable, model.classes or ("0", "1"), model.policy.output)
    return replace(model, policy=replace(model.policy, favorable=side, direction="stated"))


def say_yes_or_no(names: Iterable[str]) -> bool:
    """Whether the values tell by themselves which is the positive one."""
    sides = [_side(name) for name in names]
    return None not in sides and len(set(sides)) == len(sides)


def says_yes(value: object) -> bool:
    return bool(_side(value))


def _side(value: object) -> bool | None:
    """Whether a value says yes or no by itself."""
    key = match_key(str(value).replace(",", ".").replace("−", "-")).removeprefix("+")
    return True if key in _POSITIVE else False if key in _NEGATIVE else None


def binary_decisions(values: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """Return 1 where the positive class is predicted. Decisions are spelled as the labels are."""
    cells = as_categories(values)
    refuse_empty(values, cells.isna(), "Fill in the prediction, or remove those rows.")
    keys, sides = [match_key(name) for name in classes], [_side(name) for name in classes]
    # 0/1 and yes/no are clear beside any labels, unless those give them another meaning (1/2).
    clear = sides[0] is not True and sides[1] is not False
    decisions = []
    for code, name in enumerate(cells.categories):
        side = _side(name)
        if match_key(name) in keys:
            decisions.append(keys.index(match_key(name)))
        elif side is not None and (clear or side in sides):
            decisions.append(int(side) if clear else sides.index(side))
        else:
            raise InputError(
                f"Decisions in '{values.name}' should be '{classes[0]}' or '{classes[1]}', but "
                f"{cell_at(values, int((cells.codes == code).argmax()))}. If these are scores, "
                "give them with --score (scores= in Python)."
            )
    if len(set(decisions)) < len(decisions):
        raise InputError(
            f"Decisions in '{values.name}' mix the spellings {listing(cells.categories)}. "
            f"Use '{classes[0]}' and '{classes[1]}'."
        )
    return np.array(decisions, dtype=np.int8)[cells.codes]
