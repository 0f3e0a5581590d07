"""What in a user's table would make a benchmark misleading."""

import re
import shlex

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.data.protected import doubtful_groups
from fairops.errors import counted
from fairops.metrics import auc
from fairops.model.columns import Column
from fairops.model.encoder import outlier_limits
from fairops.values import row_at

_ENOUGH_ROWS = 20  # In fewer, any column may be unique or match the label by chance.
_GIVEAWAY_AUC = 0.99
_RARE_LABEL = 0.08
_MANY_COPIES = 0.05
_RARELY = 0.25  # Of how often random rows disagree. Titanic's look-alikes reach 0.35, COMPAS's 0.8.
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index)$)|[a-z](Id|ID)$")
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./-]\d\d?[./-]\d{4}.*"


def data_warnings(dataset: Dataset, rows: pd.Index) -> list[str]:
    """`rows` says where each row stands in its file."""
    labels = dataset.labels.to_numpy()
    found, table = doubtful_groups(dataset.intersections), dataset.table
    names = [c.name for c in dataset.inputs if not _is_identifier(c, table[c.name].dropna())]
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
        if fault := _fault(column, values, labels):
            found.append(
                f"Column '{column.name}' {fault} Leave it out with --drop '{column.name}'."
                + _other_use(column, values, fault, dataset)
            )
        else:
            found += outliers(column, values.set_axis(rows))
    return found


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


def policy_doubts(problem: Problem, dataset: Dataset, stated: bool) -> list[str]:
    """Where a label is rare, what the policy will do that its user is unlikely to mean."""
    if not has_rare_label(problem):
        return []
    policy = problem.policy
    favored = policy.selected(problem.labels, problem.weights)
    good, other = dataset.classes[policy.favorable], dataset.classes[1 - policy.favorable]
    rarer, label = min(favored, 1 - favored), dataset.labels.name
    digits = 1 - int(np.floor(np.log10(rarer) + 0.5))
    assumed = favored < 0.5 and policy.favorable and "favorable" not in dataset.source

    def if_it_is_bad(share: float | None, form: str) -> str:
        select = f" --select {1 - share:{form}}" if share else ""
        return (
            f"That takes {label} = {good} to be good for a person. If it is bad, as fraud is, give "
            f"--favorable {shlex.quote(other)}{select} instead, or the groups will be misjudged."
        )

    if not stated:
        return [
            f"Only {rarer:.1%} of the rows have the rarer label, so a cut at {policy.threshold:g} "
            f"will select almost {'no one' if favored < 0.5 else 'everyone'}, and most models will "
            f"be called collapsed. Say how you decide: add --select {favored:.{digits}f} for the "
            "share that gets the favorable decision, or --cost FP:FN."
            + f" {if_it_is_bad(favored, f'.{digits}f')}"
            * bool(assumed)
        ]
    if policy.select and favored > 0.5 > policy.select:
        return [
            f"--select {policy.select:g} decides {label} = {good} for {policy.select:.1%} of the "
            f"rows, though {favored:.1%} have that label. To decide {label} = {other} for that "
            f"share, give --select {1 - policy.select:g}."
        ]
    return [f"No --favorable is given. {if_it_is_bad(policy.select, 'g')}"] * bool(assumed)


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
    random = np.random.default_rng(0)
    hashes, shuffled = np.zeros((2, len(labels)), np.uint64)
    for _, values in table.items():
        cells = pd.util.hash_pandas_object(values, index=False).to_numpy()
        hashes = pd.util.hash_array(hashes) ^ cells
        if len(pd.unique(hashes)) > (1 - _MANY_COPIES) * len(labels):
            return None
        shuffled = pd.util.hash_array(shuffled) ^ random.permutation(cells)
    alike = pd.factorize(hashes)[0]
    if len(pd.unique(shuffled)) - len(pd.unique(alike)) < _MANY_COPIES * len(labels):
        return None
    exact = 2 * alike + labels
    size, agreeing = np.bincount(alike)[alike], np.bincount(exact)[exact]
    disagreement = np.mean((size - agreeing)[size > 1] / (size - 1)[size > 1])
    if disagreement >= _RARELY * 2 * labels.var():
        return None
    copies = len(labels) - len(pd.unique(exact))
    share = f"{copies / len(labels):.1%} of the rows ({copies:,} of {len(labels):,})"
    return f"{share} are copies of another row."


def _fault(column: Column, values: pd.Series, labels: np.ndarray) -> str | None:
    if values.isna().all():
        return "is empty."
    if len(values) < _ENOUGH_ROWS:
        return None
    if column.kind == "category" and values.cat.categories.str.fullmatch(_DATE).all():
        return "holds dates, which a model reads as unrelated categories."
    if _is_identifier(column, values.dropna()):
        return "looks like an identifier, from which a model learns nothing that carries over."
    if _separation(column, values, labels) >= _GIVEAWAY_AUC:
        return "gives the label away: it predicts it almost perfectly by itself."
    return None


def _is_identifier(column: Column, values: pd.Series) -> bool:
    distinct = values.nunique()
    share = 0.3 if column.kind == "category" else 0.9  # People come back, but amounts repeat too.
    if distinct < max(_ENOUGH_ROWS, share * len(values)):
        return distinct >= _ENOUGH_ROWS and bool(_ID_NAME.search(column.name))
    if column.kind == "category":
        return True
    counts_up = values.max() - values.min() < 1.5 * distinct or values.is_monotonic_increasing
    return bool((values % 1 == 0).all() and (counts_up or _ID_NAME.search(column.name)))


def _separation(column: Column, values: pd.Series, labels: np.ndarray) -> float:
    """The AUC of the column alone."""
    if column.kind == "number":
        numbers = values.fillna(values.min() - 1).to_numpy()
        if values.nunique() > _ENOUGH_ROWS:
            return float(0.5 + abs(auc(labels, numbers) - 0.5))
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    # Each row is scored by the other rows of its category, or rare ones would predict themselves.
    others, positives = np.bincount(codes)[codes] - 1, np.bincount(codes, labels)[codes] - labels
    return float(auc(labels, (positives + labels.mean()) / (others + 1)))
