"""What in a user's table would make a benchmark misleading."""

import re
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.inference import missing_code_doubt
from fairops.data.problem import Problem
from fairops.data.protected import doubtful_groups
from fairops.errors import counted, shortened
from fairops.metrics import auc
from fairops.model.columns import Column
from fairops.model.encoder import outlier_limits
from fairops.values import factorized, row_at

_ENOUGH_ROWS = 20  # In fewer, any column may be unique or match the label by chance.
_GIVEAWAY_AUC = 0.99
_RARE_LABEL = 0.08
_MANY_COPIES = 0.05
_RARELY = 0.25  # Of how often random rows disagree. Titanic's look-alikes reach 0.35, COMPAS's 0.8.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key)$|^(row[\W_]?)?index$)|[a-z](Id|ID)$")
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|zip|zipcode|postcode|fips)$)|[a-z]Code$")
_AMOUNT = r"[^\w\s]{0,2} ?\d[\d.,' ]*[^\d]{0,12}"  # such as ~1,200 or 72.5 kg
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./-]\d\d?[./-]\d{4}.*"


class _Tally(NamedTuple):
    """A column's distinct values, with the rows and the positive rows of each, and last of gaps."""

    values: pd.Index
    rows: np.ndarray
    positives: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series, labels: np.ndarray) -> "_Tally":
        if cells.dtype == float:  # Sorting is quicker than hashing. NaN sorts last.
            numbers = np.append(cells, np.nan)
            values, rows = np.unique(numbers, return_counts=True)
            rows[-1] -= 1
            up_to = np.searchsorted(np.sort(numbers[:-1][labels == 1]), values, "right")
            return cls(pd.Index(values[:-1]), rows, np.diff(up_to, prepend=0))
        codes, values = factorized(cells)
        counts = np.bincount(2 * (codes + 1) + labels, minlength=2 * len(values) + 2)
        counts = np.roll(counts.reshape(-1, 2), -1, axis=0)
        return cls(values, counts.sum(1), counts[:, 1])

    @property
    def share_distinct(self) -> float:
        return len(self.values) / max(self.rows[:-1].sum(), 1)


def data_warnings(dataset: Dataset, rows: pd.Index) -> list[str]:
    """`rows` says where each row stands in its file."""
    labels = dataset.labels.to_numpy()
    found, table = doubtful_groups(dataset.intersections), dataset.table
    tallies = {column.name: _Tally.of(table[column.name], labels) for column in dataset.inputs}
    names = [
        c.name for c in dataset.inputs if not _may_number_rows(c, table[c.name], tallies[c.name])
    ]
    described = table[list(dict.fromkeys([*names, *dataset.groups]))]
    if dataset.ids is None and (copies := copied_rows(described, labels)):
        found.insert(
            0,
            f"{copies} A model is then tested on rows that it has learned, so its scores are too "
            "high and the models' order may be wrong. Unless they are different people, remove "
            "them, or name the column that says who is who with --id.",
        )
    for column in dataset.inputs:
        values = dataset.table[column.name]
        if fault := _fault(column, tallies[column.name]):
            found.append(
                f"Column '{column.name}' {fault}" + _other_use(column, values, fault, dataset)
            )
        else:
            found += outliers(column, values.set_axis(rows)) or _codes(column, tallies, dataset)
    return found


def _codes(column: Column, tallies: dict[str, _Tally], dataset: Dataset) -> list[str]:
    """A protected column has had its warning."""
    if column.kind != "number" or column in dataset.protected:
        return []
    doubt = missing_code_doubt(column.name, tallies[column.name].values.to_numpy(float))
    return [doubt] if doubt else []


def _other_use(column: Column, values: pd.Series, fault: str, dataset: Dataset) -> str:
    if "dates" in fault and dataset.times is None:
        return f" To test on later rows than are trained on, give --time '{column.name}'."
    if "identifier" in fault and dataset.ids is None and not values.dropna().is_unique:
        return f" If its repeats are the same people, give --id '{column.name}' instead."
    if "away" in fault and column.kind == "number" and dataset.weights is None and values.min() > 0:
        return f" If it holds sampling weights, give --weight '{column.name}' instead."
    return ""


def has_rare_label(problem: Problem) -> bool:
    favored = problem.policy.selected(problem.labels, problem.weights)
    return min(favored, 1 - favored) < _RARE_LABEL


def favorable_doubts(dataset: Dataset) -> list[str]:
    return []


def policy_doubts(problem: Problem, dataset: Dataset, stated: bool) -> list[str]:
    """What the policy will do, given a rare label, that its user is unlikely to mean."""
    if not has_rare_label(problem):
        return []
    policy, label = problem.policy, dataset.labels.name
    favored = policy.selected(problem.labels, problem.weights)
    good, other = dataset.classes[policy.favorable], dataset.classes[1 - policy.favorable]
    rarer = min(favored, 1 - favored)
    digits = 1 - int(np.floor(np.log10(rarer) + 0.5))
    if not stated:
        if policy.has_direction:
            way = f"--select {favored:.{digits}f} for the share that gets the favorable decision"
        else:
            way = ", or ".join(
                f"--favorable {shlex.quote(name)} --select {share:.{digits}f} if {label} = {name} "
                "is good for a person"
                for name, share in ((good, favored), (other, 1 - favored))
            )
        return [
            f"Only {rarer:.1%} of the rows have the rarer label, so a cut at {policy.threshold:g} "
            f"will decide {label} = {good if favored < 0.5 else other} for almost no one, and most "
            f"models will be called collapsed. Say how you decide: add {way}, or --cost FP:FN."
        ]
    if policy.select and favored > 0.5 > policy.select:
        return [
            f"--select {policy.select:g} decides {label} = {good} for {policy.select:.1%} of the "
            f"rows, though {favored:.1%} have that label. To decide {label} = {other} for that "
            f"share, give --select {1 - policy.select:g}."
        ]
    return []


def outliers(column: Column, values: pd.Series) -> list[str]:
    if column.is_categorical or not (limits := outlier_limits(numbers := column.numbers(values))):
        return []
    far = (numbers < limits[0]) | (numbers > limits[1])
    first, others = int(far.argmax()), numbers[~far]
    more = f", like {counted(int(far.sum()) - 1, 'more cell')}" * bool(far.sum() > 1)
    return [
        f"In column '{column.name}', {row_at(values, first)} is {numbers[first]:.15g}, which is "
        f"far outside the others ({np.nanmin(others):g} to {np.nanmax(others):g}){more}. Models "
        "clip such a cell. If it is a mistake or a code for a missing value, correct or empty it."
    ]


def copied_rows(table: pd.DataFrame, labels: np.ndarray) -> str | None:
    """A sentence, if many rows are copies of others.

    In a table of few or coarse columns, different people share all their cells too. Copies are
    more frequent than in shuffled columns, and unlike those people they agree in their label.
    """
    if len(labels) < _ENOUGH_ROWS:
        return None
    columns = [v.to_numpy() if v.dtype == float else factorized(v)[0] for _, v in table.items()]
    alike, distinct = pd.factorize(_row_hashes(columns))
    if len(distinct) > (1 - _MANY_COPIES) * len(labels):
        return None
    exact = 2 * alike + labels
    size, agreeing = np.bincount(alike)[alike], np.bincount(exact)[exact]
    disagreement = np.mean((size - agreeing)[size > 1] / (size - 1)[size > 1])
    if disagreement >= _RARELY * 2 * labels.var():
        return None
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled = _row_hashes(cells[np.roll(order, shift)] for shift, cells in enumerate(columns))
    if len(pd.unique(shuffled)) - len(distinct) < _MANY_COPIES * len(labels):
        return None
    copies = len(labels) - np.count_nonzero(np.bincount(exact))
    share = f"{copies / len(labels):.1%} of the rows ({copies:,} of {len(labels):,})"
    return f"{share} are copies of another row."


def _row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """In place, which is several times as quick as pandas's own hashing."""
    hashes: Any = 0
    for cells in columns:
        # Adding zero makes −0.0 the same cell as 0.0.
        hashes ^= (cells + 0.0).view(np.uint64) if cells.dtype == float else cells.astype(np.uint64)
        hashes ^= hashes >> 32
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    return hashes


def _fault(column: Column, tally: _Tally) -> str | None:
    """What is wrong with an input, and what to do about it."""
    name, distinct = column.name, len(tally.values)
    drop = f"Leave it out with --drop '{name}'."
    if not distinct:
        return f"is empty. {drop}"
    if tally.rows.sum() < _ENOUGH_ROWS:
        return None
    texts = tally.values.astype("str") if column.kind == "category" else None
    if texts is not None and texts.str.fullmatch(_DATE).all():
        return f"holds dates, which a model reads as unrelated categories. {drop}"
    many = distinct >= _ENOUGH_ROWS
    if many and (doubt := (_text_doubt if texts is not None else _number_doubt)(name, tally)):
        return doubt
    if _separation(column, tally) >= _GIVEAWAY_AUC:
        return f"gives the label away: it predicts it almost perfectly by itself. {drop}"
    return None


def _identifier(name: str) -> str:
    return (
        "looks like an identifier, from which a model learns nothing that carries over. If it is "
        f"one, leave it out with --drop '{name}'."
    )


def _number_doubt(name: str, tally: _Tally) -> str | None:
    """Amounts are distinct too, and may be sorted. Only row numbers leave hardly a gap."""
    numbers, named = tally.values.to_numpy(float), _ID_NAME.search(name)
    if (numbers % 1).any():
        return None
    counts_up = np.ptp(numbers) < 1.1 * len(numbers)
    if tally.share_distinct >= 0.9 and (named or (counts_up and tally.share_distinct == 1)):
        return _identifier(name)
    if named or _CODE_NAME.search(name):
        return (
            "is named like an identifier or a code, but is read as an amount. If its numbers are "
            f"codes, give --category '{name}'."
        )
    return None


def _text_doubt(name: str, tally: _Tally) -> str | None:
    if tally.share_distinct < 0.3:  # People come back.
        return None
    texts = tally.values.astype("str")
    if _ID_NAME.search(name):
        return _identifier(name)
    if texts.str.fullmatch(_AMOUNT).mean() > 0.5 or _CODE_NAME.search(name):
        return (
            f"is read as {len(texts):,} categories, such as '{shortened(texts[0], 40)}', most of "
            "them too rare to learn from. If they are amounts, write them as plain numbers; if "
            "they are codes, merge them into fewer."
        )
    return _identifier(name)


def _may_number_rows(column: Column, cells: pd.Series, tally: _Tally) -> bool:
    """Whether copies of a row would differ in this column."""
    values, named = tally.values, bool(_ID_NAME.search(column.name))
    if len(values) < _ENOUGH_ROWS:
        return False
    if column.kind == "category":
        return named or tally.share_distinct >= 0.3
    if tally.share_distinct < 0.9:
        return named
    counts_up = np.ptp(values) < 1.5 * len(values) or cells.dropna().is_monotonic_increasing
    return bool((values % 1 == 0).all() and (counts_up or named))


def _separation(column: Column, tally: _Tally) -> float:
    """The AUC of the column alone."""
    rows, positives = tally.rows, tally.positives
    sides, counts = np.repeat([1, 0], len(rows)), np.append(positives, rows - positives)
    if column.kind == "number" and len(tally.values) > _ENOUGH_ROWS:
        numbers = np.tile(np.append(tally.values, -np.inf), 2)
        own = counts > 0
        return float(0.5 + abs(auc(sides[own], numbers[own], counts[own]) - 0.5))
    # Each row is scored by the other rows of its category, or rare ones would predict themselves.
    others = np.append(positives - 1, positives) + positives.sum() / rows.sum()
    return float(auc(sides, others / np.tile(np.maximum(rows, 1), 2), counts))
