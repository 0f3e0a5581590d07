"""Numbers as categories, so that a generator can learn spikes, long tails and empty cells."""

from dataclasses import replace

import numpy as np

from fairops.data.problem import Problem

_LEAST_ROWS = 10


def bin_edges(numbers: np.ndarray, bins: int, least_rows: int = _LEAST_ROWS) -> tuple[float, ...]:
    """Return right-inclusive edges for at most `bins` bins of about `least_rows` rows or more.

    A value that would fill two bins, such as a gain of 0, gets one to itself; quantiles of the
    other values give the remaining edges.
    """
    numbers = numbers[~np.isnan(numbers)]
    values, counts = np.unique(numbers, return_counts=True)
    bins = min(bins, max(2, len(numbers) // least_rows))
    if len(values) <= bins:
        return tuple(values[:-1].tolist() or values.tolist() or [0.0])
    spikes = counts * bins > 2 * len(numbers)
    edges = values[:-1][spikes[:-1] | spikes[1:]]
    others = np.repeat(values[~spikes], counts[~spikes])
    parts = min(bins - len(edges), len(others) // least_rows if len(edges) else bins)
    if parts > 1:
        quantiles = np.quantile(others, np.arange(1, parts) / parts, method="lower")
        edges = np.union1d(edges, np.minimum(quantiles, values[-2]))
    return tuple(edges.tolist())


def binned(problem: Problem, bins: int) -> Problem:
    """Cut each numeric input into bins, at edges that come from these rows alone."""
    if ("binned", bins) not in problem.memo:
        # Twice the pooling limit, so that uneven bins are seldom pooled as rare categories.
        least = max(_LEAST_ROWS, 2 * problem.min_category_rows)
        cut = [
            replace(
                column, edges=bin_edges(column.numbers(problem.table[column.name]), bins, least)
            )
            for column in problem.inputs
            if not column.is_categorical
        ]
        inputs = (*cut, *(column for column in problem.inputs if column.is_categorical))
        capacity = problem.capacity | {column.name: bins + 1 for column in cut}  # one for empty
        problem.memo["binned", bins] = replace(problem, inputs=inputs, capacity=capacity)
    return problem.memo["binned", bins]
