"""Knowing a table again after its rows or columns were reordered, renamed or saved otherwise."""

import hashlib

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.model.columns import Column

_MOST_COLUMNS = 300  # so that the mark fits in a tag


def outcomes_digest(dataset: Dataset) -> str:
    """Hash the labels in their order, whichever columns, groups and positive class are chosen."""
    labels = dataset.target.cast(dataset.labels)
    return hashlib.sha256((labels ^ labels[0]).tobytes()).hexdigest()[:32]


def table_mark(dataset: Dataset) -> str:
    """Return the classes' sizes, and for each column a hash of how they fall on its values."""
    labels = dataset.labels.to_numpy(dtype=np.int64)
    columns = {column.name: column for column in (*dataset.inputs, *dataset.protected)}
    digests = {_digest(column, dataset.table[name], labels) for name, column in columns.items()}
    sizes = "+".join(map(str, sorted(np.bincount(labels, minlength=2))))
    return " ".join([sizes, *sorted(digests)[:_MOST_COLUMNS]])


def are_alike(mark: str, other: str) -> bool:
    """Whether two marks are of the same rows, though each search may have left out some columns."""
    (sizes, *own), (other_sizes, *others) = mark.split(), other.split()
    return sizes == other_sizes and 2 * len({*own} & {*others}) > min(len(own), len(others))


def _digest(column: Column, cells: pd.Series, labels: np.ndarray) -> str:
    if column.kind == "number":
        with np.errstate(over="ignore"):  # Formats keep different numbers of digits.
            values = column.numbers(cells).astype(np.float32)
    else:
        values = column.categories(cells).codes
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.bincount(2 * places + labels, minlength=2 * len(distinct)).reshape(-1, 2)
    either_way = [counts, counts[:, ::-1]]
    if column.kind != "number":  # Formats spell categories differently, too.
        either_way = [own[np.lexsort(own.T)] for own in either_way]
    return min(hashlib.sha256(own.astype("<i8").tobytes()).hexdigest()[:10] for own in either_way)
