"""Labels, decisions and other columns, from lists, arrays, Series or DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, listing
from fairops.model.fitted import FittedModel
from fairops.options import listed
from fairops.values import as_categories, cell_at, match_key, numbered, row_at, tidy

_NEGATIVE = {"0", "-1", "false", "no", "n"}
_POSITIVE = {"1", "true", "yes", "y"}
_OR = " or "


def check_paired(**parts: Any) -> None:
    """Refuse inputs whose rows do not pair up: by length, and by index where they have one."""
    given = {name: part for name, part in parts.items() if part is not None}
    lengths = {name: _length(part, name) for name, part in given.items()}
    if len(set(lengths.values())) > 1:
        counts = listing(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The inputs differ in their number of rows: {counts}.")
    indexed = [(n, p.index) for n, p in given.items() if isinstance(p, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]} and {name} have different indexes, so their rows may not belong "
                "together. Align them with .loc or .reindex, or pair them by position with "
                ".to_numpy()."
            )


def _length(part: Any, name: str) -> int:
    if getattr(part, "shape", ()):
        return int(part.shape[0])
    if isinstance(part, str | Mapping | set) or not hasattr(part, "__len__"):
        raise InputError(f"{name} should be a list, array or Series with a value for each row.")
    return len(part)


def as_pandas(values: Any) -> Any:
    """A table or column of polars or Arrow as pandas's; anything else as it is."""
    return values.to_pandas() if hasattr(type(values), "to_pandas") else values


def as_frame(values: Any, name: str) -> pd.DataFrame:
    """One or more columns, with rows numbered from 1 for messages."""
    values = as_pandas(values)
    if isinstance(values, Mapping):
        check_paired(**{str(key): column for key, column in values.items()})
        frame = pd.DataFrame({key: as_series(column, name) for key, column in values.items()})
    elif isinstance(values, pd.Series):
        frame = values.to_frame(name if values.name is None else values.name)
    else:
        _length(values, name)
        if not isinstance(values, pd.DataFrame | pd.Categorical | list | tuple):
            values = np.asarray(values)
            if values.dtype.kind == "U":  # NumPy turns a NaN among texts into the text "nan".
                values = np.where(values == "nan", "", values)
        try:
            frame = pd.DataFrame(values)
        except (ValueError, TypeError):
            raise InputError(
                f"{name} should have one value, or one row of values, a row."
            ) from None
        if not isinstance(values, pd.DataFrame):
            several = [f"{name} {place + 1}" for place in range(frame.shape[1])]
            frame.columns = [name] if len(several) == 1 else several
    if frame.empty:
        raise InputError(f"There are no rows in {name}.")
    return numbered(frame, name)


def as_series(values: Any, name: str) -> pd.Series:
    frame = as_frame(values, name)
    if frame.shape[1] != 1:
        raise InputError(f"{name} should be one column, not {frame.shape[1]}.")
    return frame.iloc[:, 0]


def refuse_empty(values: pd.Series, empty: np.ndarray, way_out: str) -> None:
    if empty.any():
        count, first = int(empty.sum()), row_at(values, int(empty.argmax()))
        rows = f"1 row: {first}" if count == 1 else f"{count:,} rows, starting at {first}"
        raise InputError(f"Column '{values.name}' has a missing value in {rows}. {way_out}")


def as_labels(values: Any, positive: object = None) -> tuple[np.ndarray, tuple[str, str]]:
    """1 for the positive class and 0 for the other, and the (negative, positive) names."""
    series = as_series(values, "labels")
    return binary_labels(series, as_categories(series), positive)


def binary_labels(
    values: pd.Series, cells: pd.Categorical, positive: object, allow_one_class: bool = False
) -> tuple[np.ndarray, tuple[str, str]]:
    """`as_labels` for a column that has been read as the categories `cells`."""
    refuse_empty(values, cells.isna(), "Fill in the label, or remove those rows.")
    cells = cells.remove_unused_categories()
    names = list(cells.categories)
    shown = listing(f"'{name}'" for name in names)
    sides = [_side(name) for name in names]
    if len(names) > 2 or (len(names) == 1 and not allow_one_class):
        rarest = cells.codes == np.bincount(cells.codes).argmin()
        where = f" The rarest: {cell_at(values, int(rarest.argmax()))}." if len(names) > 2 else ""
        raise InputError(
            f"The label '{values.name}' needs two values, but has {len(names):,}: {shown}.{where} "
            "Correct the cells, or choose another column."
        )
    if positive is not None:
        chosen = [match_key(name) == match_key(positive) for name in names]
        if not any(chosen) and _side(positive) is not None:  # such as true for yes
            chosen = [side == _side(positive) for side in sides]
        if sum(chosen) != 1 and len(names) == 2:
            raise InputError(
                f"The positive class '{positive}' is not a value of '{values.name}': {shown}."
            )
    elif not say_yes_or_no(names):
        raise InputError(
            f"Cannot tell which value of '{values.name}' is the positive class: {shown}. "
            "Name it with --positive."
        )
    else:
        chosen = [bool(side) for side in sides]
    classes = {False: "(none)", True: tidy(positive or "(none)")} | dict(
        zip(chosen, names, strict=True)
    )
    return np.array(chosen, dtype=np.int8)[cells.codes], (classes[False], classes[True])


def class_name(values: Iterable[str]) -> str:
    """What the class that several values make is called."""
    return _OR.join(values)


def class_values(name: str) -> list[str]:
    """The inverse of `class_name`."""
    return [name] if name.startswith("not (") else name.split(_OR)


def favorable_class(
    favorable: object,
    classes: Sequence[str],
    label: object,
    members: Sequence[Sequence[str]] | None = None,
) -> int:
    """1 if the value or values name the positive class or are not given, and 0 if the other.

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
    """With that label as the good one for a person. Its decisions stay as they are."""
    if not listed(favorable):
        return model
    side = favorable_class(favorable, model.classes or ("0", "1"), "predicted_label")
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
    """1 where the positive class is predicted. Decisions are spelled as the labels are."""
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
