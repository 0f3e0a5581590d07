"""N×N significance tables, as the cells of a heat map."""

import math
from typing import NamedTuple

import pandas as pd

from fairops.features.analyze.significance import ALPHA
from fairops.metrics.definitions import Metric, metric_named


class Cell(NamedTuple):
    text: str = ""
    shade: str = "self"
    """A CSS class: `up` or `down` with a strength of 1 to 3, `mixed`, or none."""
    difference: float = math.nan


def heat_map(pairs: pd.DataFrame, names: list[str]) -> list[list[Cell]]:
    """Lay out one test's rows of comparisons: adjusted p above the diagonal, raw p below."""
    position = {name: index for index, name in enumerate(names)}
    cells = [[Cell()] * len(names) for _ in names]
    columns = ("a", "b", "metric", "difference", "p_value", "p_adjusted", "conflict")
    for a, b, key, lead, raw, adjusted, conflict in zip(
        *(pairs[c].tolist() for c in columns), strict=True
    ):
        cells[position[a]][position[b]] = _cell(adjusted, lead, conflict, metric_named(key))
        cells[position[b]][position[a]] = _cell(raw, -lead, conflict, metric_named(key))
    return cells


def _cell(p: float, lead: float, conflict: bool, metric: Metric) -> Cell:
    if math.isnan(p):
        return Cell("–", "", lead)
    text = "<.001" if p < 0.001 else "1" if p > 0.9995 else f"{p:.3f}"[1:]
    strength = sum(p < level for level in (ALPHA, 0.01, 0.001))
    if not strength:
        return Cell(text, "", lead)
    if conflict or lead == 0:
        return Cell(f"{text}?", "mixed", lead)
    return Cell(text, f"{'up' if metric.merit(lead) > 0 else 'down'}{strength}", lead)
