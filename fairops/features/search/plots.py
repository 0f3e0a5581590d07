"""Heat maps of a search: the best value reached at each pair of settings."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from fairops.metrics import metric_named

_MOST_TICKS = 8
_MOST_PANELS = 6


def _ticks(values: pd.Series) -> pd.Categorical:
    """Put a setting's values in order, binned where a range gave too many to list."""
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        if values.nunique() > _MOST_TICKS:
            bins = pd.qcut(values, 5, labels=False, duplicates="drop")
            return pd.Categorical(values.groupby(bins).transform("max")).rename_categories(
                lambda top: f"≤ {top:.4g}"
            )
        return pd.Categorical(values).rename_categories(lambda value: f"{value:.6g}")
    texts = values.map(str)
    return pd.Categorical(texts, categories=texts.unique())


def _draw(axes: Axes, table: pd.DataFrame, low: float, high: float, metric: str) -> None:
    axes.imshow(table.to_numpy(dtype=float), vmin=low, vmax=high, cmap="viridis", aspect="auto")
    for (row, column), value in np.ndenumerate(table.to_numpy(dtype=float)):
        dark = np.isnan(value) or value > (low + high) / 2
        text = "–" if np.isnan(value) else f"{metric_named(metric).merit(value):.4f}"
        style = {"color": "black" if dark else "white", "weight": "bold" if value == high else None}
        axes.text(column, row, text, style, ha="center", va="center", size=9)
    axes.set_xticks(range(table.shape[1]), [str(t)[:24] for t in table.columns], parse_math=False)
    axes.set_yticks(range(table.shape[0]), [str(t)[:24] for t in table.index], parse_math=False)
    axes.set(xlabel=table.columns.name, ylabel=table.index.name)


def heat_maps_png(cells: pd.DataFrame, values: np.ndarray, metric: str) -> bytes:
    """Draw the maps. `cells` has a column for each setting; a trial that cannot win has NaN."""
    ticks = pd.DataFrame({name: _ticks(column) for name, column in cells.items()})
    while ticks.shape[1] < 2:
        ticks.insert(0, " " * (ticks.shape[1] + 1), pd.Categorical([""] * len(values)))
    pairs = list(combinations(ticks.columns, 2))[:_MOST_PANELS]
    columns = min(len(pairs), 3)
    rows = -(-len(pairs) // columns)
    figure = Figure(figsize=(max(4.6 * columns, 7) + 0.8, 3.8 * rows), layout="constrained")
    # The colours span the better half, where the choice is made.
    values = metric_named(metric).merit(values)
    high = np.nanmax(values)
    low = min(np.nanmedian(values), high - 1e-4)
    for place, pair in enumerate(pairs, 1):
        best = pd.Series(values).groupby([ticks[name] for name in pair], observed=False).max()
        _draw(figure.add_subplot(rows, columns, place), best.unstack(), low, high, metric)
    is_higher = metric_named(metric).merit(1) > 0
    ends = (low, high) if is_higher else (-high, -low)
    colours = ScalarMappable(Normalize(*ends), "viridis" if is_higher else "viridis_r")
    bar = figure.colorbar(colours, ax=figure.axes, extend="min" if is_higher else "max")
    bar.set_label(metric, parse_math=False)
    bar.ax.ticklabel_format(useOffset=False)
    figure.suptitle(f"Best cross-validated {metric} (–: collapsed, failed or not tried)")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
