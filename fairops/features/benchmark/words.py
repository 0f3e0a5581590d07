"""A benchmark's models side by side, for the terminal and for the run's description."""

import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairops.errors import number
from fairops.features.benchmark.leaderboard import Leaderboard, usefulness_metric
from fairops.metrics import GAP, metric_named
from fairops.model.policy import Policy
from fairops.render.answer import Answer, KeyFigure
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.metric_layout import brief_metrics, folds_note, heading, is_shown, name_of
from fairops.render.text import (
    decision_text,
    direction_note,
    markdown_table,
    markdown_text,
    mean_text,
)
from fairops.tracking import schema
from fairops.tracking.reading import comparison_of, policy_of

_FAIRNESS = (GAP, "impact_ratio", "ks_parity", "mean_gap")


def stored_decision_text(config: dict[str, Any]) -> str:
    """Say how the models of a benchmark with this configuration decide."""
    described = config["label"], config["classes"], config["roles"]
    return decision_text(policy_of(config), *described, comparison_of(config))


def cells(board: Leaderboard, keys: Sequence[str]) -> pd.DataFrame:
    """Return the text for each model and metric, with a star on each metric's best."""

    def column(key: str) -> pd.Series:
        best = (board.table[key] == board.best_value(key)) & board.contenders
        rows = zip(board.table.to_dict("records"), best, strict=True)
        texts = [_cell(key, row) + "*" * is_best for row, is_best in rows]
        return pd.Series(texts, board.table.index, name=heading(key, board.policy), dtype=object)

    return pd.concat(map(column, keys), axis=1)


def _cell(key: str, row: dict[Any, Any]) -> str:
    if math.isnan(value := row[key]):
        return "undefined"
    if key in ("selection_rate", GAP, "mean_gap"):
        return f"{value:.1%}"
    if metric_named(key).pooled:  # It is no mean, so it has a chance level and no deviation.
        return f"{value:.3f} ({number(row.get(f'{key}_chance'), 2)})"
    return mean_text(value, row[f"{key}_std"], key).replace(" ", "")


def legend(board: Leaderboard, keys: Sequence[str], letters: bool = False) -> list[str]:
    metrics = [key for key in keys if key != GAP]
    ratio = (
        "Impact ratio: the lowest selection rate of a group over its reference group's; in "
        "brackets, what a model with no real gap would score"
    )
    return [
        f"* the best; {direction_note(metrics)}; ± is the deviation over the folds",
        *["Widest gap: between the rates of two groups of one protected column; 0 is best"]
        * (not board.policy.is_amount),
        *[ratio] * ("impact_ratio" in keys),
        folds_note(board.policy),
        *flag_legend(board.table, letters),
    ]


def recommended_text(board: Leaderboard) -> str:
    if (best := board.best()) is None:
        return "No model can be recommended: each gives nearly one answer."
    blind = board.best(unaware=True)
    other = f" It reads a protected column; the best that reads none is {blind}."
    return f"Recommended: {best}." + other * (blind not in (None, best))


def answer(board: Leaderboard, decision: str) -> Answer:
    """Give the recommendation, with how useful and how fair that model is."""
    line, keys = recommended_text(board), brief_metrics(board.policy)
    if (best := board.best()) is None:
        return Answer(line, decision, tone="bad")
    keys = [keys[0], *(key for key in keys if key in _FAIRNESS)]
    # What follows a space is a chance level, which the tables explain.
    values = (cell.rstrip("*").split(" ")[0] for cell in cells(board, keys).loc[best])
    figures = [KeyFigure(name_of(k, board.policy), v) for k, v in zip(keys, values, strict=True)]
    return Answer(line, decision, figures, "Run fairops analyze to test its lead.")


def _deciding_metrics(policy: Policy) -> list[str]:
    """List the few metrics that the recommendation rests on."""
    if policy.is_amount:
        keys = [usefulness_metric(policy), "r2", "ks_parity", "mean_gap", "fu_ks"]
    else:
        keys = [usefulness_metric(policy), "selection_rate", GAP, "impact_ratio"]
        keys += ["fu_dem_disp" if policy.cuts_at_half else "auc"]
    return [key for key in keys if is_shown(key, policy)]


def markdown(board: Leaderboard, decision: str) -> str:
    """Describe the run. MLflow cuts a long description short, so the best models come first."""
    keys, marks = _deciding_metrics(board.policy), flags_of(board.table, letters=True)
    table = cells(board, keys).loc[list(dict.fromkeys([*board.ranking(), *board.table.index]))]
    rows = [
        [
            markdown_text(name),
            *(re.sub(r"(.*)\*", r"**\1**", c) for c in row),
            ", ".join(marks[name]),
        ]
        for name, *row in table.itertuples(name=None)
    ]
    headings = ["Model", *map(markdown_text, table.columns), "Flags"]
    notes = [note.replace("* the", "Bold: the") + "." for note in legend(board, keys, letters=True)]
    rest = f"Every other metric is in {schema.LEADERBOARD}, under Artifacts."
    blocks = answer(board, decision).markdown(), rest, markdown_table(headings, rows)
    return "\n\n".join([*blocks, *notes])
