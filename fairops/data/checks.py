"""What in a user's table would make a benchmark misleading."""

import re
import shlex

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.inference import missing_code_doubt
from fairops.data.people import ID_NAME
from fairops.data.problem import Problem
from fairops.data.protected import doubtful_groups
from fairops.data.tally import ENOUGH_ROWS, Tally
from fairops.errors import counted, shortened
from fairops.model.columns import Column
from fairops.model.encoder import outlier_limits
from fairops.values import row_at

_GIVEAWAY_AUC = 0.99
_RARE_LABEL = 0.08
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|zip|zipcode|postcode|fips)$)|[a-z]Code$")
_AMOUNT = r"[^\w\s]{0,2} ?\d[\d.,' ]*[^\d]{0,12}"  # such as ~1,200 or 72.5 kg


def data_warnings(dataset: Dataset, tallies: dict[str, Tally], rows: pd.Index) -> list[str]:
    """`rows` says where each row stands in its file."""
    found = doubtful_groups(dataset.intersections)
    for column in dataset.inputs:
        tally, values = tallies[column.name], dataset.table[column.name]
        if fault := _fault(column, tally, dataset):
            found.append(f"Column '{column.name}' {fault}")
        else:
            found += outliers(column, values.set_axis(rows)) or _codes(column, tally, dataset)
    return found


def _codes(column: Column, tally: Tally, dataset: Dataset) -> list[str]:
    """A protected column has had its warning."""
    if column.kind != "number" or column in dataset.protected:
        return []
    doubt = missing_code_doubt(column.name, tally.values.to_numpy(float), tally.rows[:-1])
    return [doubt] if doubt else []


def has_rare_label(problem: Problem) -> bool:
    favored = problem.policy.selected(problem.labels, problem.weights)
    return min(favored, 1 - favored) < _RARE_LABEL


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
        "clip such a cell. If it is a mistake, correct it; if it means that the value is unknown, "
        f"give --missing {shlex.quote(f'{column.name}={numbers[first]:.15g}')}."
    ]


def _fault(column: Column, tally: Tally, dataset: Dataset) -> str | None:
    """What is wrong with an input, and what to do about it."""
    name, distinct, is_number = column.name, len(tally.values), column.kind == "number"
    drop = f"Leave it out with --drop '{name}'."
    if not distinct:
        return f"is empty. {drop}"
    if tally.rows.sum() < ENOUGH_ROWS:
        return None
    if tally.holds_dates:
        time = f" To test on later rows than are trained on, give --time '{name}'."
        return f"holds dates, which a model reads as unrelated categories. {drop}" + time * (
            dataset.times is None
        )
    if distinct >= ENOUGH_ROWS and _is_identifier(name, tally, is_number):
        people = f" If its repeats are the same people, give --id '{name}' instead."
        return (
            "looks like an identifier, from which a model learns nothing that carries over. If it "
            f"is one, leave it out with --drop '{name}'."
        ) + people * (dataset.ids is None and tally.share_distinct < 1)
    if distinct >= ENOUGH_ROWS and (doubt := _wrong_kind(name, tally, is_number)):
        return doubt
    if tally.separation(is_number) >= _GIVEAWAY_AUC:
        weights = f" If it holds sampling weights, give --weight '{name}' instead."
        return (
            f"gives the label away: it predicts it almost perfectly by itself. {drop}"
        ) + weights * bool(is_number and dataset.weights is None and tally.values[0] > 0)
    return None


def _is_identifier(name: str, tally: Tally, is_number: bool) -> bool:
    """Amounts are distinct too, and may be sorted. Only row numbers leave hardly a gap."""
    named, share = bool(ID_NAME.search(name)), tally.share_distinct
    if not is_number:  # People come back, so a third of distinct texts is enough.
        return share >= 0.3 and (named or not _wrong_kind(name, tally, is_number))
    if named and share >= 0.9:
        return not (tally.values.to_numpy(float) % 1).any()
    return share == 1 and tally.counts_up


def _wrong_kind(name: str, tally: Tally, is_number: bool) -> str | None:
    if is_number:
        named = ID_NAME.search(name) or _CODE_NAME.search(name)
        if not named or (tally.values.to_numpy(float) % 1).any():
            return None
        return (
            "is named like an identifier or a code, but is read as an amount. If its numbers are "
            f"codes, give --category '{name}'."
        )
    texts = tally.values.astype("str")
    if tally.share_distinct < 0.3:
        return None
    if texts.str.fullmatch(_AMOUNT).mean() > 0.5 or _CODE_NAME.search(name):
        return (
            f"is read as {len(texts):,} categories, such as '{shortened(texts[0], 40)}', most of "
            "them too rare to learn from. If they are amounts, write them as plain numbers; if "
            "they are codes, merge them into fewer."
        )
    return None
