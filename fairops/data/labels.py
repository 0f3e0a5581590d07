"""From a column of outcomes to two classes, or to amounts."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.classes import (
    binary_decisions,
    binary_labels,
    class_name,
    class_values,
    say_yes_or_no,
    says_yes,
)
from fairops.data.inference import missing_code_doubt, packed
from fairops.data.missing import refuse_empty
from fairops.errors import InputError, listing
from fairops.io.table import Table
from fairops.metrics.probable import grouped
from fairops.metrics.target import Amount
from fairops.model.columns import Column
from fairops.model.numbers import NOT_A_NUMBER
from fairops.options import ClassOptions, listed
from fairops.values import as_categories, cell_at, match_key, places_among, widened

_FEW_VALUES = 5


class Labels(NamedTuple):
    keep: np.ndarray
    """Which rows have a class."""
    values: np.ndarray
    """For those rows, 1 for the positive class and 0 for the other."""
    classes: tuple[str, str]
    members: tuple[tuple[str, ...], ...]
    """The label's values in the negative class, and those in the positive one."""
    notices: list[str]


def read_labels(
    table: Table,
    column: Column,
    options: ClassOptions,
    groups: pd.DataFrame,
    allow_one_class: bool = False,
) -> Labels:
    """Read a column as two classes. `groups` has the protected columns of the same rows."""
    values = widened(table.cells[column.name])
    positive, negative = listed(options.positive), listed(options.negative)
    favorable = listed(getattr(options, "favorable", None))
    warnings: list[str] = []
    if len(column.edges) > 1:
        raise InputError(f"--edges makes two classes of the label '{column.name}'. Give one edge.")
    if column.edges:
        numbers = table.numbers.read(column.name, column.missing)
        cells, keep = column.categories(numbers), numbers.notna().to_numpy()
        warnings += filter(None, [missing_code_doubt(column.name, numbers.to_numpy())])
        if not positive and negative in ((), ("rest",)):
            positive = (column.bucket_names[1],)
    else:
        values = packed(values)
        cells, keep = column.categories(values), ~as_categories(values, column.missing).isna()
    warnings += _unlabelled(values, keep, options, groups)

    names = list(cells[keep].remove_unused_categories().categories)
    if not negative and len(names) <= 2 and len(positive) < 2:
        one = positive[0] if positive else None
        found, classes = binary_labels(column.name, cells[keep], one, allow_one_class)
        return Labels(keep, found, classes, tuple((name,) for name in classes), warnings)

    if negative and (renaming := _renaming(names, column.name, (*positive, *negative))):
        raise InputError(f"The label '{column.name}' spells a class in two ways. {renaming}")
    sides = _classes(names, column.name, positive, negative, favorable)
    if sides is None:
        raise _too_many(table, column, values[keep], cells[keep], options)
    negatives, positives = sides
    if others := [name for name in names if name not in (*positives, *negatives)]:
        chosen = cells.isin([*positives, *negatives])
        lost = losses(chosen[keep], groups[keep] if groups.shape[1] else groups)
        warnings.append(notices.dropped_other_labels(column.name, others, lost))
        keep = keep & chosen
    good, bad = class_name(positives), class_name(negatives)
    if len(negatives) > 1 and _is_rest(negative, names):
        bad = f"not ({good})" if len(positives) > 1 else f"not {good}"
        if blank := _blank(negatives):
            warnings.append(notices.unknown_is_negative(negatives, blank))
    cells = pd.Categorical.from_codes(cells.isin(positives).astype(int), [bad, good])
    found, classes = binary_labels(column.name, cells[keep], good, allow_one_class)
    return Labels(keep, found, classes, (tuple(negatives), tuple(positives)), warnings)


def read_amounts(
    table: Table, column: Column, options: ClassOptions, groups: pd.DataFrame
) -> Labels:
    """Read a column as the numbers that a regression predicts."""
    name, stated = column.name, {"positive": options.positive, "negative": options.negative}
    for option in (key for key, given in (stated | {"edges": column.edges}).items() if given):
        raise InputError(
            f"--{option} makes two classes of '{name}', and --regression predicts it as an amount. "
            "Give one of them."
        )
    numbers = widened(table.numbers.read(name, column.missing)).to_numpy(dtype=float)
    warnings = _unlabelled(table.cells[name], keep := ~np.isnan(numbers), options, groups)
    if not np.ptp(numbers := numbers[keep]):
        raise InputError(f"The label '{name}' is {numbers[0]:g} in every row. Choose another.")
    warnings += filter(None, [missing_code_doubt(name, numbers)])
    return Labels(keep, numbers, Amount.classes, (), warnings)


def _unlabelled(
    cells: pd.Series, keep: np.ndarray, options: ClassOptions, groups: pd.DataFrame
) -> list[str]:
    if options.missing_labels == "refuse":
        refuse_empty(cells, ~keep, "Fill it in, or leave such rows out with --missing-labels drop.")
    elif not keep.any():
        raise InputError(f"Every cell of the label '{cells.name}' is missing.")
    return [] if keep.all() else [notices.dropped_unlabelled(str(cells.name), losses(keep, groups))]


def read_decisions(
    cells: pd.Series, classes: Sequence[str], members: Sequence[Sequence[str]]
) -> np.ndarray:
    """Return 1 where the positive class is decided. Any of a class's `members` stands for it."""
    if any(len(own) > 1 for own in members):
        values, cells = as_categories(cells), cells.astype(object)
        for side, (name, own) in enumerate(zip(classes, members, strict=True)):
            keys = set(map(match_key, own))
            spelled = [value for value in values.categories if match_key(value) in keys]
            if say_yes_or_no(values.categories) and any(says_yes(v) != side for v in spelled):
                raise InputError(
                    f"The decisions in '{cells.name}' ({listing(values.categories)}) may say no "
                    f"and yes, or be labels of the class '{name}'. Spell them as "
                    f"'{classes[0]}' and '{classes[1]}'."
                )
            cells = cells.mask(values.isin(spelled), name)
    return binary_decisions(cells, classes)


def _blank(names: list[str]) -> list[str]:
    return [text for text in names if match_key(text) in map(match_key, NOT_A_NUMBER)]


def _renaming(names: list[str], label: str, stated: Sequence[str] = ()) -> str | None:
    """Return advice for labels as in UCI's Adult, whose test file ends each with a full stop."""
    known, named = set(names), set(map(match_key, stated))
    stopped = [name for name in names if name.endswith(".") and name[:-1] in known]
    # Two spellings that are both named, or both left to the rest, are one class already.
    apart = [s for s in stopped if (match_key(s) in named) != (match_key(s[:-1]) in named)]
    if not (apart if stated else stopped):
        return None
    renames = ", ".join(f"'{name}': '{name[:-1]}'" for name in stopped[:5])
    rule = f"columns: {{'{label}': {{rename: {{{renames}}}}}}}"
    return f"Correct the cells, or in a dataset YAML give {rule}."


def _is_rest(negative: Sequence[str], names: list[str]) -> bool:
    return list(map(match_key, negative)) == ["rest"] and "rest" not in map(match_key, names)


def _spelled(names: list[str], label: str, side: str, values: Sequence[str]) -> list[str]:
    """Spell and order the values as the column does. A class's name stands for its values."""
    places: list[int] = []
    for value in values:
        if -1 in (own := places_among(names, [value])):
            own = places_among(names, class_values(value))
        if -1 in own:
            shown = listing(f"'{name}'" for name in names)
            raise InputError(f"The {side} class '{value}' is not a value of '{label}': {shown}.")
        places += own
    return [names[place] for place in sorted(set(places))]


def _classes(
    names: list[str],
    label: str,
    positive: Sequence[str],
    negative: Sequence[str],
    favorable: Sequence[str],
) -> tuple[list[str], list[str]] | None:
    """Return the negative and the positive values, or None if the options leave one in doubt."""
    is_rest = _is_rest(negative, names)
    positives = _spelled(names, label, "positive", positive)
    negatives = [] if is_rest else _spelled(names, label, "negative", negative)
    if both := [name for name in positives if name in negatives]:
        raise InputError(f"'{both[0]}' cannot be both the positive and the negative class.")
    if len(favorable) > 1:  # They make one class, which is the positive one if none is named.
        good = _spelled(names, label, "favorable", favorable)
        if not positives and set(good).isdisjoint(negatives):
            positives = good
        elif not negative and set(good).isdisjoint(positives):
            negatives = good
    others = [name for name in names if name not in (*positives, *negatives)]
    if not negative:
        if not positives or len(others) > (0 if negatives else 1):
            return None
    elif not positives:
        positives = others if negatives and len(others) == 1 else list(filter(says_yes, others))
        # In 0, 1, 2 or in 1 to 5, the 1 says nothing.
        if len(positives) != 1 or (len(others) > 1 + is_rest and positives[0].isdigit()):
            shown = listing(f"'{name}'" for name in names)
            raise InputError(f"Which value of '{label}' is positive: {shown}? Give --positive.")
    return negatives or [name for name in names if name not in positives], positives


def losses(
    keep: np.ndarray, groups: pd.DataFrame, chances: Mapping[str, pd.DataFrame] | None = None
) -> notices.Losses:
    """Count the dropped rows of each group, and list first the groups that lose most."""
    if not (groups.shape[1] or chances):
        groups = pd.DataFrame({"all": ["all rows"] * len(keep)})
    each = grouped(groups, chances or {})
    lost = each.take(~keep).head_counts()
    order = np.argsort(-lost / np.maximum(each.sizes, 1), kind="stable")
    return [(each.names[place], int(lost[place]), int(each.sizes[place])) for place in order]


def _too_many(
    table: Table, column: Column, values: pd.Series, cells: pd.Categorical, options: ClassOptions
) -> InputError:
    positive = listed(options.positive)
    cells, name = cells.remove_unused_categories(), column.name
    names, rarest = list(cells.categories), cells.codes == np.bincount(cells.codes).argmin()
    flags = " ".join(f"--positive {shlex.quote(value)}" for value in positive or ["VALUE"])
    way_out = (
        f"Correct the cells, or give {flags} with --negative rest, or with --negative VALUE to "
        "drop the other rows. Repeat either option for a class of several values."
    )
    numbers, unread = table.numbers.attempt(name, column.missing)
    if renaming := _renaming(names, name):
        way_out = renaming
    elif len(names) == len(_blank(names)) + 2:
        flags = notices.missing_flags(_blank(names))
        way_out = f"If the outcome is unknown there, give {flags} --missing-labels drop."
    elif not unread.any() and np.isfinite(numbers).any():
        distinct = np.unique(numbers[np.isfinite(numbers)])
        edge = min(np.nanquantile(numbers, 0.5, method="lower"), distinct[-2:][0])
        cut = f"--edges {shlex.quote(f'{name}={edge:g}')}, above which is positive."
        cut += " Or predict the number itself, with --regression." * hasattr(options, "regression")
        cut += " To audit an amount, name it as --amount alone." * hasattr(options, "amount")
        few = len(names) <= _FEW_VALUES
        way_out = f"{way_out} Or cut it with {cut}" if few else f"Cut it, for example with {cut}"
    shown = listing(f"'{text}'" for text in names)
    return InputError(
        f"The label '{name}' needs two values, but has {len(names):,}: {shown}. The rarest: "
        f"{cell_at(values, int(rarest.argmax()))}. {way_out}"
    )
