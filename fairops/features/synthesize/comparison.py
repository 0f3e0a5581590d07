"""A generated table beside the real one: its fairness, its likeness and its copies."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.methods._gan.sampler import coded_rows
from fairops.metrics import Predictions
from fairops.stats import synthetic
from fairops.stats.synthetic import CodedRows

MOST_BARS = 12


@dataclass(frozen=True, eq=False)
class Comparison:
    generated: dict[str, float]
    real: dict[str, float]
    """The same measures for the real table. Its distances are between two random halves of it,
    and its copies are rows with a duplicate."""
    shuffled: dict[str, float]
    """The distances of the real table with each column shuffled on its own."""
    groups: pd.DataFrame
    """For each group: rows and share of positives in both tables, and the distance within it."""
    columns: dict[str, pd.DataFrame]
    """For each column, the `real` and `generated` share of each category or bin."""

    @classmethod
    def of(
        cls, problem: Problem, rows: CodedRows, real_cells: pd.DataFrame, cells: pd.DataFrame
    ) -> "Comparison":
        """Compare the real rows, binned in `problem`, with generated `cells`, coded as `rows`."""
        real, rng = coded_rows(problem), np.random.default_rng(0)
        originals, copies = _exact_codes(real_cells, cells)
        halves = (real.take(half) for half in np.array_split(rng.permutation(len(real)), 2))
        mixed = CodedRows(
            *(rng.permuted(p, axis=0) for p in (real.codes, real.labels, real.groups))
        )
        copied = {
            "copied_share": synthetic.copied_share(originals, copies),
            "near_copy_share": synthetic.copied_share(real.columns(), rows.columns()),
        }
        duplicates = {
            "copied_share": synthetic.repeated_share(originals),
            "near_copy_share": synthetic.repeated_share(real.columns()),
        }
        return cls(
            _fairness(rows, problem) | synthetic.distances(real, rows) | copied,
            _fairness(real, problem) | synthetic.distances(*halves) | duplicates,
            synthetic.distances(real, mixed),
            _groups(problem, rows),
            _columns(problem, rows, real_cells, cells),
        )


def _exact_codes(real: pd.DataFrame, generated: pd.DataFrame) -> list[np.ndarray]:
    both = pd.concat([real, generated], ignore_index=True)
    codes = [pd.factorize(cells, use_na_sentinel=False)[0] for _, cells in both.items()]
    return np.split(np.column_stack(codes), [len(real)])


def _fairness(rows: CodedRows, problem: Problem) -> dict[str, float]:
    """Measure a table, and a classifier that learns from it and decides on the real rows."""
    weights, bias = synthetic.logistic_regression(rows, np.array(problem.encoder.widths))
    decisions = (problem.encoded.times(weights) + bias > 0).astype(np.int8)
    scored = Predictions(problem.labels, decisions, problem.groups).measure()
    return {
        "risk_difference": synthetic.risk_difference(rows),
        "balanced_error_rate": synthetic.balanced_error_rate(rows),
        **{f"classifier_{key}": scored[key] for key in ("accuracy", "dem_disp", "collapsed")},
    }


def _groups(problem: Problem, rows: CodedRows) -> pd.DataFrame:
    real, count = coded_rows(problem), len(problem.groups)
    columns = {
        "real_rows": problem.groups.totals(),
        "generated_rows": np.bincount(rows.groups, minlength=count),
        "real_positive_rate": synthetic.positive_rates(real, count),
        "generated_positive_rate": synthetic.positive_rates(rows, count),
        "distance": [synthetic.distance_within(group, real, rows) for group in range(count)],
    }
    return pd.DataFrame(columns, pd.Index(problem.groups.names, name="group"))


def _shares(names: list[str], real: np.ndarray, generated: np.ndarray) -> pd.DataFrame:
    both = {"real": real, "generated": generated}
    shares = {key: np.bincount(c, minlength=len(names)) / len(c) for key, c in both.items()}
    return pd.DataFrame(shares, names)


def _commonest(shares: pd.DataFrame) -> pd.DataFrame:
    shares = shares.sort_values("real", ascending=False, kind="stable")
    if len(shares) <= MOST_BARS:
        return shares
    kept, rest = shares.iloc[: MOST_BARS - 1], shares.iloc[MOST_BARS - 1 :]
    return pd.concat([kept, rest.sum().to_frame(f"({len(rest):,} others)").T])


def _short_edges(name: str) -> str:
    return re.sub(r"\d+\.\d{5,}(e-?\d+)?", lambda edge: f"{float(edge[0]):.6g}", name)


def _columns(
    problem: Problem, rows: CodedRows, real_cells: pd.DataFrame, cells: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    found = {}
    for position, coding in enumerate(problem.encoder.categories):
        names = [*coding.levels, *["(rare values)"] * coding.pooled]
        shares = _shares(names, problem.encoded.codes[:, position], rows.codes[:, position])
        is_binned = coding.column.edges
        found[coding.column.name] = shares.rename(_short_edges) if is_binned else _commonest(shares)
    for name, keys in problem.groups.keys.items():
        codes, names = pd.factorize(keys)
        found[name] = _shares(list(names), codes[problem.groups.codes], codes[rows.groups])
    (label,) = set(cells.columns) - set(found)
    found[label] = _shares(list(real_cells[label].cat.categories), problem.labels, rows.labels)
    return {name: found[name] for name in cells.columns}
