"""A benchmark's models side by side, for the terminal and for the run's description."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairops.analysis.leaderboard import best_value
from fairops.metrics import FAIRNESS, FU_SCORES, METRICS, SUBGROUP_AUCS
from fairops.reporting.text import direction_note, markdown_text

PANELS = (("accuracy", *FAIRNESS), ("auc", *FU_SCORES))
AUC_PANEL = ("auc", *SUBGROUP_AUCS)
_DETAILS = (*AUC_PANEL, "selection_ratio")
MARKS = {
    "collapsed": ("c", "collapsed: it nearly always gives one answer, so it is never the best"),
    "reads_groups": ("g", "reads a protected column to predict, which some uses forbid"),
    "optimistic": ("o", "optimistic: these test rows helped to choose its settings"),
}


def headline_metrics() -> list[str]:
    """All but those that the report folds away."""
    return [key for key in METRICS if key not in _DETAILS]


def panels(with_aucs: bool = False) -> list[tuple[str, ...]]:
    """Four metrics fit a terminal. Those that no panel above lists come last."""
    rest = [key for key in headline_metrics() if not any(key in panel for panel in PANELS)]
    more = [tuple(rest[start : start + 4]) for start in range(0, len(rest), 4)]
    return [*PANELS, *([AUC_PANEL] if with_aucs else []), *more]


def heading(key: str) -> str:
    return METRICS[key].heading or METRICS[key].name


def cells(models: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """`mean ± deviation` for each model and metric, with a star on each metric's best."""

    def column(key: str) -> list[str]:
        best = best_value(models, key)
        return [
            "undefined"
            if np.isnan(mean)
            else f"{mean:.3f}"
            + ("" if np.isnan(deviation) else f"±{deviation:.3f}")
            + ("*" if mean == best and not collapsed else "")
            for mean, deviation, collapsed in models[[key, f"{key}_std", "collapsed"]].values
        ]

    return pd.DataFrame({heading(key): column(key) for key in keys}, index=models.index)


def marks(models: pd.DataFrame) -> dict[str, str]:
    """Each model's flags, as letters."""
    return {
        name: "".join(letter for flag, (letter, _) in MARKS.items() if row[flag])
        for name, row in models.to_dict("index").items()
    }


def marked_names(models: pd.DataFrame) -> dict[str, str]:
    return {name: f"{name}[{own}]" if own else name for name, own in marks(models).items()}


def mark_legend(models: pd.DataFrame, form: str = "[{}] {}") -> list[str]:
    return [form.format(*mark) for flag, mark in MARKS.items() if models[flag].any()]


def legend(models: pd.DataFrame) -> list[str]:
    star = f"* the best mean; {direction_note()}; ± is the deviation over the folds"
    return [star, *mark_legend(models, "{} {}")]


def markdown(models: pd.DataFrame) -> str:
    table = cells(models, [key for key in METRICS if key in ("auc", *headline_metrics())])
    rows = [["Model", "Flags", *table.columns]]
    for (name, row), mark in zip(table.iterrows(), marks(models).values(), strict=True):
        starred = [f"**{cell[:-1]}**" if cell.endswith("*") else cell for cell in row]
        # MLflow draws tables with no padding, so each cell ends in a wide space.
        starred = [f"{cell}&emsp;" for cell in starred]
        rows.append([markdown_text(str(name)), mark, *starred])
    rows.insert(1, ["---"] * len(rows[0]))
    notes = [note.replace("* the", "Bold: the") + "." for note in legend(models)]
    return "\n\n".join(["\n".join(f"|{'|'.join(row)}|" for row in rows), *notes])
