"""From a column of outcomes to two classes."""

import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data.arrays import binary_labels, refuse_empty, says_yes
from fairops.data.inference import missing_code_doubt, packed
from fairops.errors import InputError, listing
from fairops.io.table import Table
from fairops.metrics import Groups
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import ClassOptions
from fairops.values import as_categories, cell_at, match_key, places_among, tidy, widened

_FEW_VALUES = 5


class Labels(NamedTuple):
    keep: np.ndarray
    """Which rows have a class."""
    values: np.ndarray
    """For those rows, 1 for the positive class and 0 for the other."""
    classes: tuple[str, str]
    merged: tuple[str, ...]
    """The values that `--negative rest` made one class."""
    warnings: list[str]


def read_labels(
    table: Table,
    column: Column,
    options: ClassOptions,
    groups: pd.DataFrame,
    allow_one_class: bool = False,
) -> Labels:
    """`groups` has the protected columns of the same rows."""
    values, positive = widened(table.cells[column.name]), options.positive
    warnings: list[str] = []
    if len(column.edges) > 1:
        raise InputError(f"--edges makes two classes of the label '{column.name}'. Give one edge.")
    if column.edges:
        numbers = table.numbers.read(column.name, column.missing)
        cells, keep = column.categories(numbers), numbers.notna().to_numpy()
        warnings += filter(None, [missing_code_doubt(column.name, numbers.to_numpy())])
        if positive is None and options.negative in (None, "rest"):
            positive = f">{tidy(column.edges[0])}"
    else:
        values = packed(values)
        cells, keep = column.categories(values), ~as_categories(values, column.missing).isna()
    if options.missing_labels == "refuse":
        refuse_empty(
            values, ~keep, "Fill it in, or leave such rows out with --missing-labels drop."
        )
    elif not keep.any():
        raise InputError(f"Every cell of the label '{column.name}' is missing.")
    elif not keep.all():
        warnings.append(_dropped(keep, groups, f"in which '{column.name}' is missing"))

    names, merged = list(cells[keep].remove_unused_categories().categories), tuple[str, ...]()
    if options.negative is None and len(names) > 2:
        raise _too_many(table, column, values[keep], cells[keep], positive)
    if options.negative is not None:
        if renaming := _renaming(names, column.name):
            raise InputError(f"The label '{column.name}' spells a class in two ways. {renaming}")
        positive, negatives = _classes(names, positive, options.negative, column.name)
        if others := [f"'{name}'" for name in names if name not in (positive, *negatives)]:
            chosen = cells.isin([positive, *negatives])
            reason = f"in which '{column.name}' is {listing(others, 8)}"
            warnings.append(_dropped(chosen[keep], groups[keep], reason))
            keep = keep & chosen
        if len(negatives) > 1:
            if flags := _missing_flags(negatives):
                warnings.append(
                    f"--negative rest counts {listing(map(repr, negatives), 8)} as negative. "
                    f"Where the outcome is unknown, give {flags} --missing-labels drop."
                )
            is_positive, merged = (cells == positive).astype(int), tuple(negatives)
            cells = pd.Categorical.from_codes(is_positive, [f"not {positive}", positive])
    found, classes = binary_labels(values[keep], cells[keep], positive, allow_one_class)
    return Labels(keep, found, classes, merged, warnings)


def _blank(names: list[str]) -> list[str]:
    return [text for text in names if match_key(text) in map(match_key, NOT_A_NUMBER)]


def _missing_flags(names: list[str]) -> str:
    return " ".join(f"--missing {shlex.quote(text)}" for text in _blank(names))


def _renaming(names: list[str], label: str) -> str | None:
    """Advice for labels as in UCI's Adult, whose test file ends each with a full stop."""
    known = set(names)
    stopped = [name for name in names if name.endswith(".") and name[:-1] in known]
    if not stopped:
        return None
    renames = ", ".join(f"'{name}': '{name[:-1]}'" for name in stopped[:5])
    rule = f"columns: {{'{label}': {{rename: {{{renames}}}}}}}"
    return f"Correct the cells, or in a dataset YAML give {rule}."


def _classes(
    names: list[str], positive: str | None, negative: str, label: str
) -> tuple[str, list[str]]:
    """The positive value and the negative ones, as the column spells them."""
    shown = listing(f"'{name}'" for name in names)

    def spelled(side: str, value: str) -> str:
        if (place := places_among(names, [value])[0]) < 0:
            raise InputError(f"The {side} class '{value}' is not a value of '{label}': {shown}.")
        return names[place]

    is_rest = match_key(negative) == "rest" and "rest" not in map(match_key, names)
    named = None if is_rest else spelled("negative", negative)
    if positive is None:
        others = [name for name in names if name != named]
        likely = others if named and len(others) == 1 else list(filter(says_yes, others))
        # In 0, 1, 2 or in 1 to 5, the 1 says nothing.
        if len(likely) != 1 or (len(names) > 2 and likely[0].isdigit()):
            raise InputError(f"Which value of '{label}' is positive: {shown}? Give --positive.")
        positive = likely[0]
    if (positive := spelled("positive", positive)) == named:
        raise InputError(f"'{named}' cannot be both the positive and the negative class.")
    return positive, [named] if named else [name for name in names if name != positive]


def _dropped(keep: np.ndarray, groups: pd.DataFrame, reason: str) -> str:
    each = Groups.of(groups)
    lost = np.bincount(each.codes[~keep], minlength=len(each))
    counts = [
        f"{each.names[place]} {lost[place]:,} of {each.sizes[place]:,}"
        for place in np.argsort(-lost / each.sizes, kind="stable")
    ]
    return (
        f"Dropped {(~keep).sum():,} of {len(keep):,} rows, {reason}: {listing(counts)}. "
        "Every rate and gap describes only the rows that are left."
    )


def _too_many(
    table: Table, column: Column, values: pd.Series, cells: pd.Categorical, positive: str | None
) -> InputError:
    cells, name = cells.remove_unused_categories(), column.name
    names, rarest = list(cells.categories), cells.codes == np.bincount(cells.codes).argmin()
    way_out = (
        f"Correct the cells, or give --positive {shlex.quote(positive or 'VALUE')} with "
        "--negative rest, or with --negative VALUE to drop the other rows."
    )
    numbers, unread = table.numbers.attempt(name, column.missing)
    if renaming := _renaming(names, name):
        way_out = renaming
    elif len(names) == len(_blank(names)) + 2:
        flags = _missing_flags(names)
        way_out = f"If the outcome is unknown there, give {flags} --missing-labels drop."
    elif not unread.any() and np.isfinite(numbers).any():
        distinct = np.unique(numbers[np.isfinite(numbers)])
        edge = min(np.nanquantile(numbers, 0.5, method="lower"), distinct[-2:][0])
        cut = f"--edges {shlex.quote(f'{name}={edge:g}')}, above which is positive."
        few = len(names) <= _FEW_VALUES
        way_out = f"{way_out} Or cut it with {cut}" if few else f"Cut it, for example with {cut}"
    shown = listing(f"'{text}'" for text in names)
    return InputError(
        f"The label '{name}' needs two values, but has {len(names):,}: {shown}. The rarest: "
        f"{cell_at(values, int(rarest.argmax()))}. {way_out}"
    )
