"""What in a user's table would make a benchmark misleading."""

import re

import numpy as np
import pandas as pd

from fairops.data import notices
from fairops.data.dataset import Dataset
from fairops.data.inference import missing_code_doubt
from fairops.data.people import ID_NAME
from fairops.data.problem import Problem
from fairops.data.protected import doubtful_groups
from fairops.data.tally import ENOUGH_ROWS, Tally
from fairops.model.columns import Column
from fairops.model.encoder import outlier_limits
from fairops.values import row_at

_GIVEAWAY_AUC = 0.99
_RARE_LABEL = 0.08
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|zip|zipcode|postcode|fips)$)|[a-z]Code$")
_AMOUNT = r"[^\w\s]{0,2} ?\d[\d.,' ]*[^\d]{0,12}"  # such as ~1,200 or 72.5 kg


def data_warnings(dataset: Dataset, tallies: dict[str, Tally], rows: pd.Index) -> list[str]:
    """Return notices of doubtful groups and inputs. `rows` has each row's number in its file."""
    found = doubtful_groups(dataset.intersections)
    for column in dataset.inputs:
        tally, values = tallies[column.name], dataset.table[column.name]
        if fault := _fault(column, tally, dataset):
            found.append(fault)
        else:
            found += outliers(column, values.set_axis(rows)) or _codes(column, tally, dataset)
    return found


def _codes(column: Column, tally: Tally, dataset: Dataset) -> list[str]:
    if column.kind != "number" or column in dataset.protected:  # which has had its notice
        return []
    doubt = missing_code_doubt(column.name, tally.values.to_numpy(float), tally.rows[:-1])
    return [doubt] if doubt else []


def has_rare_label(problem: Problem) -> bool:
    favored = problem.policy.selected(problem.labels, problem.weights)
    return not problem.target.is_amount and min(favored, 1 - favored) < _RARE_LABEL


def policy_doubts(problem: Problem, dataset: Dataset, stated: bool) -> list[str]:
    """Return a notice if, given a rare label, the policy will do what its user hardly means."""
    if not has_rare_label(problem):
        return []
    policy, label = problem.policy, dataset.target.label
    favored = policy.selected(problem.labels, problem.weights)
    good, other = dataset.classes[policy.favorable], dataset.classes[1 - policy.favorable]
    if not stated:
        shares = {good: favored, other: 1 - favored}
        return [notices.rare_label(label, shares, policy.threshold, policy.has_direction)]
    if policy.select and favored > 0.5 > policy.select:
        return [notices.select_inverted(policy.select, label, good, other, favored)]
    return []


def outliers(column: Column, values: pd.Series) -> list[str]:
    if column.is_categorical or not (limits := outlier_limits(numbers := column.numbers(values))):
        return []
    far = (numbers < limits[0]) | (numbers > limits[1])
    first, more = int(far.argmax()), int(far.sum()) - 1
    low, high = np.nanmin(numbers[~far]), np.nanmax(numbers[~far])
    return [notices.outlier(column.name, row_at(values, first), numbers[first], more, low, high)]


def _fault(column: Column, tally: Tally, dataset: Dataset) -> str | None:
    """Return a notice of what is wrong with an input, if anything is."""
    name, distinct, is_number = column.name, len(tally.values), column.kind == "number"
    if not distinct:
        return notices.empty_input(name)
    if tally.rows.sum() < ENOUGH_ROWS:
        return None
    if tally.holds_dates:
        return notices.date_input(name, may_be_time=dataset.times is None)
    if distinct >= ENOUGH_ROWS and _is_identifier(name, tally, is_number):
        return notices.identifier_input(name, dataset.ids is None and tally.share_distinct < 1)
    if distinct >= ENOUGH_ROWS and (doubt := _wrong_kind(name, tally, is_number)):
        return doubt
    if tally.separation(is_number) >= _GIVEAWAY_AUC:
        may_be_weight = is_number and dataset.weights is None and tally.values[0] > 0
        return notices.label_giveaway(name, bool(may_be_weight))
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
        return notices.code_as_amount(name)
    texts = tally.values.astype("str")
    if tally.share_distinct < 0.3:
        return None
    if texts.str.fullmatch(_AMOUNT).mean() > 0.5 or _CODE_NAME.search(name):
        return notices.rare_categories(name, len(texts), texts[0])
    return None
