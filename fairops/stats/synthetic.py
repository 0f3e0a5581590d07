"""How fair a generated table is, and how close to the real one (Xu et al., 2018)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from fairops.metrics import divide
from fairops.metrics.counts import gap

MOST_FITTED_ROWS = 50_000
MOST_PAIRS = 500


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A table in which every cell is a category's position, real or generated."""

    codes: np.ndarray
    """The inputs x, indexed [row, column]."""
    labels: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "CodedRows":
        return CodedRows(self.codes[rows], self.labels[rows], self.groups[rows])

    def columns(self) -> np.ndarray:
        """Put the inputs, the label and the group side by side."""
        return np.column_stack([self.codes, self.labels, self.groups])


def positive_rates(rows: CodedRows, groups: int = 0) -> np.ndarray:
    """P(y = 1) in each group; NaN in an empty one."""
    sizes = np.bincount(rows.groups, minlength=groups)
    return divide(np.bincount(rows.groups, rows.labels, groups), sizes)


def risk_difference(rows: CodedRows) -> float:
    """The highest minus the lowest share of positive labels among the groups."""
    return float(gap(positive_rates(rows)))


def indicators(codes: np.ndarray, widths: np.ndarray) -> sparse.csr_array:
    columns = (codes + np.cumsum(widths) - widths).ravel().astype(np.int32)
    starts = np.arange(0, codes.size + 1, codes.shape[1], dtype=np.int32)
    return sparse.csr_array((np.ones(codes.size), columns, starts), (len(codes), sum(widths)))


def logistic_regression(rows: CodedRows, widths: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit the label on the inputs. Returns a weight for each category, and the bias."""
    from sklearn.linear_model import LogisticRegression

    rows = _shuffled_part(rows)
    if not np.ptp(rows.labels):
        return np.zeros(sum(widths)), np.log(len(rows) + 1) * (2 * int(rows.labels[0]) - 1)
    fitted = LogisticRegression(max_iter=1000).fit(indicators(rows.codes, widths), rows.labels)
    return fitted.coef_[0], float(fitted.intercept_[0])


def _shuffled_part(rows: CodedRows) -> CodedRows:
    return rows.take(np.random.default_rng(0).permutation(len(rows))[:MOST_FITTED_ROWS])


def balanced_error_rate(rows: CodedRows) -> float:
    """The mean, over the groups, of the error of a logistic regression that guesses them from x.

    It learns from half of each group and is scored on the other half. With k groups, 1 − 1/k
    means that it learned nothing. A group of one row is left out.
    """
    from sklearn.linear_model import LogisticRegression

    rows = _shuffled_part(rows)
    rows = rows.take(np.argsort(rows.groups, kind="stable"))
    rows = rows.take(np.bincount(rows.groups)[rows.groups] > 1)
    if len(present := np.unique(rows.groups)) < 2:
        return np.nan
    x = indicators(rows.codes, rows.codes.max(0) + 1)
    guesser = LogisticRegression(class_weight="balanced", max_iter=1000)
    truth = rows.groups[1::2]
    wrong = guesser.fit(x[::2], rows.groups[::2]).predict(x[1::2]) != truth
    return float(np.mean([wrong[truth == group].mean() for group in present]))


def _cells(real: np.ndarray, generated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the rows of both tables, numbers that are equal where the rows are."""
    cells = np.zeros(len(real) + len(generated), np.int64)
    for column in np.concatenate([real, generated]).T.astype(np.int64):
        cells = cells * (column.max() + 1) + column
        if cells.max() > len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
    return cells[: len(real)], cells[len(real) :]


def distance(real: np.ndarray, generated: np.ndarray) -> float:
    """The Euclidean distance between two tables' shares of each distinct row of codes."""
    if not len(real) or not len(generated):
        return np.nan
    both = _cells(real, generated)
    count = max(cells.max() for cells in both) + 1
    left, right = (np.bincount(cells, minlength=count) / len(cells) for cells in both)
    return float(np.linalg.norm(left - right))


def distances(real: CodedRows, generated: CodedRows) -> dict[str, float]:
    """Measure the `distance` of the joint distributions, and its mean over columns and pairs."""
    left, right = real.columns(), generated.columns()
    count = left.shape[1]
    pairs = np.array(list(combinations(range(count), 2)))
    pairs = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]
    return {
        "distance_xy": distance(left[:, :-1], right[:, :-1]),
        "distance_xya": distance(left, right),
        "distance_columns": float(
            np.mean([distance(left[:, [c]], right[:, [c]]) for c in range(count)])
        ),
        "distance_pairs": float(np.mean([distance(left[:, p], right[:, p]) for p in pairs])),
    }


def distance_within(group: int, real: CodedRows, generated: CodedRows) -> float:
    """Measure the `distance` between the two tables' rows of one group."""
    return distance(*(rows.take(rows.groups == group).columns() for rows in (real, generated)))


def copied_share(real: np.ndarray, generated: np.ndarray) -> float:
    """The share of the generated rows of codes that occur among the real ones."""
    originals, copies = _cells(real, generated)
    return float(np.isin(copies, originals).mean())


def repeated_share(rows: np.ndarray) -> float:
    """The share of the rows of codes that have a duplicate in their own table."""
    cells, _ = _cells(rows, rows[:0])
    return float(np.mean(np.bincount(cells)[cells] > 1))
