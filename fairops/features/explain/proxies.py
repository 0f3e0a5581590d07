"""How well a model's inputs, or a table's columns, give a protected column away."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from fairops.data.inference import numbers_or_texts
from fairops.data.splits import k_fold
from fairops.errors import InputError
from fairops.io.table import Table
from fairops.metrics import Groups, defined_mean
from fairops.metrics.roc import auc_between
from fairops.options import CodeOptions
from fairops.threads import one_thread
from fairops.values import as_categories, match_key

_FOLDS, _BINS, _PRIOR_ROWS = 3, 32, 10
_MOST_ROWS, _MOST_GROUPS = 20_000, 10
_FEWEST_ROWS = 100


def table_inputs(table: Table, others: Collection[str], options: CodeOptions) -> pd.DataFrame:
    """Read all but the `others` of a table's columns as numbers or categoricals."""
    stated, found = set(map(table.find, options.category)), {}
    for name in (name for name in table.cells.columns if name not in others):
        missing = options.missing_in(name)
        cells = table.cells[name] if name in stated else numbers_or_texts(table, name, missing)
        is_number = cells.dtype == float and name not in stated
        found[name] = cells.to_numpy() if is_number else as_categories(cells, missing)
    if not found:
        raise InputError("The table has no column beside the groups that could be a proxy.")
    return pd.DataFrame(found)


def proxy_table(
    inputs: pd.DataFrame, groups: Groups, seed: int = 0, ids: np.ndarray | None = None
) -> pd.DataFrame:
    """Tabulate column, input and auc, the strongest first. No column is a proxy for itself."""
    found = []
    for column, own in groups.by_column.items():
        others = [name for name in inputs if match_key(name) != match_key(column)]
        aucs = proxy_aucs(inputs[others], own, seed, ids)
        ordered = sorted(others, key=lambda name: -np.nan_to_num(aucs[name]))
        found += [(column, name, aucs[name]) for name in (*ordered, None)]
    table = pd.DataFrame(found, columns=["column", "input", "auc"], dtype=object)
    return table.astype({"auc": float})


def proxy_aucs(
    inputs: pd.DataFrame, groups: Groups, seed: int = 0, ids: np.ndarray | None = None
) -> dict[str | None, float]:
    """Cross-validate how well each input alone, and under None all together, tell the groups.

    `inputs` holds numbers and categoricals. Each group is told from the rest in turn, and the
    highest AUC counts, since a proxy for one group is a proxy. Small groups would win by luck.
    """
    largest = np.argsort(-groups.sizes, kind="stable")[:_MOST_GROUPS]
    targets = largest[groups.judged[largest] & (groups.sizes[largest] >= _FOLDS)]
    targets = targets[: max((groups.sizes[targets] >= _FEWEST_ROWS).sum(), 2)]
    if len(targets) < 2 or not inputs.shape[1]:
        return dict.fromkeys([None, *inputs], np.nan)
    # A group's share does not move its AUC much, so only the large ones are thinned.
    order = np.random.default_rng(seed).permutation(len(inputs))
    turns = pd.Series(order).groupby(groups.codes[order]).cumcount().to_numpy()
    rows = order[turns < _MOST_ROWS // len(targets)]
    if groups.clarity.min() < 1:  # Thinning by the likeliest group would bias the unmixing.
        rows = order[: _MOST_ROWS * 2]
    inputs, groups = inputs.iloc[rows], groups.take(rows)
    targets = targets[: 1 if len(groups) == 2 else None]  # The other's AUC is the same.
    found: dict[str | None, list[Any]] = {name: [] for name in [None, *inputs]}
    splits = k_fold(
        np.zeros(len(rows), np.int8), groups.codes, _FOLDS, seed, None if ids is None else ids[rows]
    )
    for split in splits:
        binned = {str(name): _bins(cells, split.train) for name, cells in inputs.items()}
        for target in np.eye(len(groups))[targets]:
            # Probabilities are learned, and the unmixed shares say how well.
            member, truth = groups.weighted.per_row(target), groups.per_row(target)[split.test]
            shares = {name: _shares(bins, member, split.train) for name, bins in binned.items()}
            for name, share in shares.items():
                found[name].append(auc_between(share[split.test], truth, 1 - truth))
            for name in inputs.select_dtypes("category"):
                # A share that counted the row itself would tell the trees its group.
                for fold in (other.test for other in splits if other is not split):
                    rest = np.setdiff1d(split.train, fold, assume_unique=True)
                    shares[name][fold] = _shares(binned[name], member, rest)[fold]
            table = np.column_stack(
                [shares[str(n)] if c.dtype == "category" else c for n, c in inputs.items()]
            )
            told = _together(table, member, split.train, split.test, seed)
            found[None].append(np.nan if told is None else auc_between(told, truth, 1 - truth))
    by_group = {name: np.reshape(aucs, (_FOLDS, -1)).T for name, aucs in found.items()}
    return {name: float(np.fmax.reduce(defined_mean(aucs))) for name, aucs in by_group.items()}


def _bins(cells: pd.Series, train: np.ndarray) -> np.ndarray:
    """Give each cell a bin's code, where 0 is an empty cell or an unknown category."""
    if cells.dtype == "category":
        return cells.cat.codes.to_numpy().astype(np.int64) + 1
    numbers = cells.to_numpy()
    known = numbers[train][~np.isnan(numbers[train])]
    edges = np.unique(known)
    if len(edges) > _BINS:
        edges = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS))
    return np.where(np.isnan(numbers), 0, edges.searchsorted(numbers) + 1)


def _shares(bins: np.ndarray, member: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Give each row the group's share of the training rows in its bin, shrunk to that of all."""
    rows, members = (np.bincount(bins[train], own, bins.max() + 1) for own in (None, member[train]))
    return ((members + _PRIOR_ROWS * member[train].mean()) / (rows + _PRIOR_ROWS))[bins]


def _together(
    table: np.ndarray, member: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> np.ndarray | None:
    """Score the test rows by trees that learn the group from all the inputs."""
    if not 0 < member[train].sum() < len(train):
        return None
    table = np.where(np.isnan(table[train]).all(0), 0, table)
    is_known = np.isin(member, (0, 1)).all()
    trees = (HistGradientBoostingClassifier if is_known else HistGradientBoostingRegressor)(
        max_iter=50, max_leaf_nodes=15, max_bins=63, early_stopping=False, random_state=seed
    )
    with one_thread():
        trees.fit(table[train], member[train])
        return (trees.decision_function if is_known else trees.predict)(table[test])
