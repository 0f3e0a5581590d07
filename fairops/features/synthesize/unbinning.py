"""From generated categories back to cells as the user's file has them."""

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.stats.synthetic import CodedRows


def _donors(real: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw, for each wanted code, one of the real rows that have it."""
    counts = np.bincount(real)
    starts = np.cumsum(counts) - counts
    return np.argsort(real, kind="stable")[starts[wanted] + rng.integers(counts[wanted])]


def _whole_if_all_are(cells: pd.Series) -> pd.Series:
    """The reader makes every number a float, and a file should say 40, not 40.0."""
    if not pd.api.types.is_float_dtype(cells):
        return cells
    known = cells.dropna()
    if not ((known % 1 == 0) & (known.abs() < 2**53)).all():
        return cells
    return cells.astype("Int64" if cells.hasnans else "int64")


def real_table(dataset: Dataset) -> pd.DataFrame:
    """Return the dataset's columns and its label, in the file's order."""
    table = pd.DataFrame({name: _whole_if_all_are(cells) for name, cells in dataset.table.items()})
    labels = pd.Categorical.from_codes(dataset.labels, dataset.classes)
    table.insert(dataset.label_position, dataset.labels.name, labels)
    return table


def generated_table(dataset: Dataset, problem: Problem, rows: CodedRows, seed: int) -> pd.DataFrame:
    """Turn generated codes into cells. `problem` is the whole dataset, binned.

    Each cell is a real value from its bin, drawn apart from the row's other cells. That keeps
    ranges, whole numbers, empty cells and the names of pooled or renamed categories.
    """
    real, rng = real_table(dataset), np.random.default_rng([seed, 4])
    codes = {
        column.name: (problem.encoded.codes[:, position], rows.codes[:, position])
        for position, column in enumerate(problem.encoder.columns)
    }
    codes |= {column.name: (problem.groups.codes, rows.groups) for column in problem.protected}
    codes[dataset.labels.name] = problem.labels, rows.labels
    return pd.DataFrame(
        {name: cells.array.take(_donors(*codes[name], rng)) for name, cells in real.items()}
    )
