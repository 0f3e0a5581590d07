"""A benchmark's models side by side, for the terminal and for the run's description."""

import numpy as np
import pandas as pd

from fairops.metrics import FAIRNESS, FU_SCORES, SUBGROUP_AUCS
from fairops.reporting.text import markdown_text

HEADINGS = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "dem_disp": "Dem. parity",
    "disp_eq_odds": "Eq. odds",
    "disp_eq_opp": "Eq. opp.",
    "fu_dem_disp": "FU parity",
    "fu_eq_odds": "FU odds",
    "fu_eq_opp": "FU opp.",
    "auc_macro": "AUC macro",
    "auc_min": "AUC min",
    "auc_minority": "AUC minority",
}
PANELS = (("accuracy", *FAIRNESS), ("auc", *FU_SCORES))
AUC_PANEL = ("auc", *SUBGROUP_AUCS)
FLAGS = {
    "collapsed": ("c", "collapsed: it nearly always gives one answer, so it is never the best"),
    "reads_groups": ("g", "reads a protected column to predict, which some uses forbid"),
    "optimistic": ("o", "optimistic: these test rows helped to choose its settings"),
}


def cells(models: pd.DataFrame, keys: tuple[str, ...]) -> pd.DataFrame:
    """`mean ± deviation` for each model and metric, with a star on each metric's best."""

    def column(key: str) -> list[str]:
        best = models.loc[~models["collapsed"], key].max()
        return [
            "undefined"
            if np.isnan(mean)
            else f"{mean:.3f}"
            + ("" if np.isnan(deviation) else f"±{deviation:.3f}")
            + ("*" if mean == best and not collapsed else "")
            for mean, deviation, collapsed in models[[key, f"{key}_std", "collapsed"]].values
        ]

    return pd.DataFrame({HEADINGS[key]: column(key) for key in keys}, index=models.index)


def marks(models: pd.DataFrame) -> list[str]:
    """Each model's flags, as letters."""
    return [
        "".join(letter for flag, (letter, _) in FLAGS.items() if row[flag])
        for _, row in models.iterrows()
    ]


def legend(models: pd.DataFrame) -> list[str]:
    flagged = [f"{letter} {text}" for flag, (letter, text) in FLAGS.items() if models[flag].any()]
    return ["* the highest mean; 1 is best everywhere; ± is the deviation over the folds", *flagged]


def markdown(models: pd.DataFrame) -> str:
    table = cells(models, ("accuracy", "auc", *FAIRNESS, *FU_SCORES))
    rows = [["Model", "Flags", *table.columns]]
    for (name, row), mark in zip(table.iterrows(), marks(models), strict=True):
        starred = [f"**{cell[:-1]}**" if cell.endswith("*") else cell for cell in row]
        # MLflow draws tables with no padding, so each cell ends in a wide space.
        starred = [f"{cell}&emsp;" for cell in starred]
        rows.append([markdown_text(str(name)), mark, *starred])
    rows.insert(1, ["---"] * len(rows[0]))
    notes = [note.replace("* the", "Bold: the") + "." for note in legend(models)]
    return "\n\n".join(["\n".join(f"|{'|'.join(row)}|" for row in rows), *notes])
