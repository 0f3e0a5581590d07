"""Scoring rows with nothing but a scorecard's table, as its instructions say."""

import re

import numpy as np
import pandas as pd
from scipy.special import expit

from fairops.features.export.scorecard import BASE, BY, CUTOFF, EMPTY, FLOOR
from fairops.model.columns import MISSING
from fairops.values import as_categories, places_among

_INTERVAL = re.compile(r"size ([(\[])(.+), (.+)([)\]])")


def add_up(
    card: pd.DataFrame, cells: pd.DataFrame, is_log_odds: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and the predictions."""
    absent = {"points_per_unit": np.nan, "rounding": "", "group": "", "codes": ""}
    card = card.assign(**{name: value for name, value in absent.items() if name not in card})
    total = np.full(len(cells), card.loc[card["input"] == BASE, "points"].item())
    groups = []
    inputs = card[~card["input"].isin([BASE, CUTOFF, FLOOR])]
    for (name, is_group), rows in inputs.groupby(["input", inputs["group"] != ""], sort=False):
        places = _fitting(rows, cells[name])
        if is_group:
            groups.append(pd.Series(rows["group"].to_numpy()[places]))
        else:
            total += rows["points"].to_numpy()[places] + _per_unit(rows, places, cells[name])
    cutoffs = card[card["input"] == CUTOFF].set_index("group")["points"]
    if cutoffs.empty:  # The total is an amount.
        return total, np.fmax(total, card.loc[card["input"] == FLOOR, "points"].max())
    cut = cutoffs[""]
    if groups:
        named = groups[0].str.cat(groups[1:], sep=BY) if groups[1:] else groups[0]
        cut = named.map(cutoffs).fillna(cut).to_numpy()
    return expit(total) if is_log_odds else total.clip(0, 1), (total > cut).astype(int)


def _fitting(rows: pd.DataFrame, cells: pd.Series) -> np.ndarray:
    """Return the place of the row that fits each cell."""
    categories = rows["category"].tolist()
    gap = categories.index(MISSING)
    if "" not in categories:
        given = as_categories(cells)
        listed = categories[: gap + (rows["when"].iloc[gap] != EMPTY)]
        found = places_among(listed, given.categories.tolist())
        return np.array([*found, gap])[given.codes] % len(rows)
    numbers, places = cells.to_numpy(dtype=float), np.full(len(cells), gap)
    ends = zip(rows["from"].fillna(-np.inf)[:gap], rows["to"].fillna(np.inf), strict=False)
    for place, (low, high) in enumerate(ends):
        places[(low < numbers) & (numbers <= high)] = place
    for code in filter(None, rows["codes"].iloc[gap].split("; ")):
        places[_is_code(code, numbers)] = gap
    return places


def _is_code(code: str, numbers: np.ndarray) -> np.ndarray:
    if not (interval := _INTERVAL.fullmatch(code)):
        return numbers == float(code)
    sizes, low, high = abs(numbers), float(interval[2]), float(interval[3])
    past_low = sizes >= low if interval[1] == "[" else sizes > low
    return past_low & (sizes <= high if interval[4] == "]" else sizes < high)


def _per_unit(rows: pd.DataFrame, places: np.ndarray, cells: pd.Series) -> np.ndarray | float:
    if rows["points_per_unit"].isna().all():
        return 0.0
    per_unit = rows["points_per_unit"].to_numpy()[places]
    numbers = np.where(np.isnan(per_unit), 0, cells.to_numpy(dtype=float))
    if "down" in set(rows["rounding"]):
        numbers = np.floor(numbers)
    if "float32" in set(rows["rounding"]):
        numbers = numbers.astype(np.float32).astype(float)
    return np.nan_to_num(per_unit) * numbers
