"""A benchmark's models side by side, for the terminal and for the run's description."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairops.errors import number, shortened
from fairops.features.benchmark.choice import best_model, contenders
from fairops.features.benchmark.tables import best_value
from fairops.metrics import (
    FAIRNESS,
    FU_SCORES,
    GAP,
    METRICS,
    SUBGROUP_AUCS,
    metric_named,
    split_key,
    utility_of,
)
from fairops.model.policy import DEFAULT_POLICY, Policy
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.text import decision_text, direction_note, markdown_text
from fairops.tracking.reading import comparison_of, policy_of

EXPECTED, OF_PAPERS = "What to expect on new rows", "The papers’ metrics, fold by fold"
PAPERS_NOTE = (
    "The papers' metrics take each fold by itself, so chance widens their gaps; the gap to expect "
    "is the one further up"
)
AUC_PANEL = ("auc", *SUBGROUP_AUCS)
# Shown only where the policy calls for them. A metric that is not listed here is always shown.
_SOMETIMES = {"accuracy", "selection_rate", "impact_ratio", "selection_ratio", "cost", "brier"}
_SOMETIMES |= {"balanced_accuracy", "precision", "recall", "average_precision", "smd"}
_SOMETIMES |= {"predictive_parity", "calibration_gap", *AUC_PANEL, *FAIRNESS, *FU_SCORES}


def stored_decision_text(config: dict[str, Any]) -> str:
    """From a benchmark's configuration."""
    described = config["label"], config["classes"], config.get("roles", {})
    return decision_text(policy_of(config), *described, comparison_of(config))


class Panel(NamedTuple):
    """A table that fits a terminal. Panels of one title stand under one heading."""

    title: str
    keys: tuple[str, ...]


def _in_fours(title: str, keys: Sequence[str]) -> list[Panel]:
    return [Panel(title, tuple(keys[start : start + 4])) for start in range(0, len(keys), 4)]


def is_shown(key: str, policy: Policy) -> bool:
    """Whether the policy defines the metric."""
    if key == "cost":
        return bool(policy.cost)
    return key == GAP or policy.has_direction or not metric_named(key).needs_direction


def is_of_papers(key: str) -> bool:
    """Whether it compares groups in each fold by itself, which overstates a small gap."""
    return key != GAP and metric_named(key).compares_groups and not metric_named(key).pooled


def panels(
    policy: Policy = DEFAULT_POLICY, columns: Sequence[str] = (), with_aucs: bool = False
) -> list[Panel]:
    """What matters under the policy."""
    alone = [f"impact_ratio[{column}]" for column in columns] if len(columns) > 1 else []
    if policy.cuts_at_half:
        expected = ["accuracy", "selection_rate", GAP, "impact_ratio", *alone]
        papers = [("accuracy", *FAIRNESS), ("auc", *FU_SCORES)]
    else:
        expected = ["selection_rate", "balanced_accuracy", GAP, "impact_ratio"]
        expected += ["cost" if policy.cost else "average_precision", "precision", "recall", "auc"]
        expected += alone
        papers = [("accuracy", *FAIRNESS)]
    added = [key for key in METRICS if key not in _SOMETIMES]
    expected += [key for key in added if not is_of_papers(key)]
    return [
        *_in_fours(EXPECTED, [key for key in expected if is_shown(key, policy)]),
        *(Panel(OF_PAPERS, keys) for keys in [*papers, *[AUC_PANEL] * with_aucs]),
        *_in_fours(OF_PAPERS, list(filter(is_of_papers, added))),
    ]


def headline_metrics(policy: Policy = DEFAULT_POLICY, columns: Sequence[str] = ()) -> list[str]:
    keys = (key for panel in panels(policy, columns) for key in panel.keys)
    return list(dict.fromkeys(key for key in keys if key != GAP))


def by_title(keys: Sequence[str], with_gap: bool = True) -> dict[str, list[str]]:
    """The metrics under their two headings, with the widest gap among the estimates."""
    expected = [key for key in keys if not is_of_papers(key) and key != GAP]
    place = expected.index("selection_rate") + 1 if "selection_rate" in expected else 0
    return {
        EXPECTED: [*expected[:place], *[GAP] * with_gap, *expected[place:]],
        OF_PAPERS: list(filter(is_of_papers, keys)),
    }


def brief_metrics(policy: Policy) -> list[str]:
    """For one narrow table: how useful, how many are selected, and how fair."""
    keys = [utility_of(policy), "selection_rate", GAP, "impact_ratio", "precision", "recall"]
    return [key for key in keys if is_shown(key, policy)]


def name_of(key: str, policy: Policy) -> str:
    if key == "selection_rate" and not policy.has_direction:
        return "Positive decisions"
    return "Widest gap" if key == GAP else metric_named(key).name


def heading(key: str, policy: Policy = DEFAULT_POLICY) -> str:
    """Short enough for a terminal."""
    if key == GAP or (key == "selection_rate" and not policy.has_direction):
        return "Widest gap" if key == GAP else "Positive"
    metric, column = metric_named(key), split_key(key)[1]
    return f"by {shortened(column, 11)}" if column else metric.heading or metric.name


def best_of(models: pd.DataFrame, key: str) -> float:
    """The best value among the contenders."""
    return models.loc[contenders(models), GAP].min() if key == GAP else best_value(models, key)


def cells(
    models: pd.DataFrame, keys: Sequence[str], policy: Policy = DEFAULT_POLICY
) -> pd.DataFrame:
    """`mean ± deviation` for each model and metric, with a star on each metric's best.

    The widest gap and the impact ratio are no means: the ratio has its chance level instead.
    """

    def figure(key: str, row: dict[str, Any]) -> str:
        if key in ("selection_rate", GAP):
            return f"{row[key]:.1%}"
        if metric_named(key).pooled:
            return f"{row[key]:.3f} ({number(row.get(f'{key}_chance'), 2)})"
        return f"{row[key]:.3f}" + (
            "" if np.isnan(row[f"{key}_std"]) else f"±{row[f'{key}_std']:.3f}"
        )

    def column(key: str) -> pd.Series:
        best = (models[key] == best_of(models, key)) & contenders(models)
        texts = [
            "undefined" if np.isnan(row[key]) else figure(key, row) + "*" * is_best
            for row, is_best in zip(models.to_dict("records"), best, strict=True)
        ]
        return pd.Series(texts, models.index, name=heading(key, policy), dtype=object)

    return pd.concat(map(column, keys), axis=1)


def legend(models: pd.DataFrame, keys: Sequence[str], letters: bool = False) -> list[str]:
    metrics = [key for key in keys if key != GAP]
    ratio = (
        "Impact ratio: the lowest selection rate of a group over its reference group's; in "
        "brackets, what a model with no real gap would score"
    )
    return [
        f"* the best; {direction_note(metrics)}; ± is the deviation over the folds",
        "Widest gap: between the rates of two groups of one protected column; 0 is best",
        *[ratio] * ("impact_ratio" in keys),
        PAPERS_NOTE,
        *flag_legend(models, letters),
    ]


def recommended_text(models: pd.DataFrame, policy: Policy) -> str:
    if (best := best_model(models, policy)) is None:
        return "No model can be recommended: each gives nearly one answer."
    blind = best_model(models, policy, unaware=True)
    other = f" It reads a protected column; the best that reads none is {blind}."
    return f"Recommended: {best}." + other * (blind not in (None, best))


def markdown(models: pd.DataFrame, policy: Policy, columns: Sequence[str], decision: str) -> str:
    """MLflow cuts a long description short, so the recommendation comes first."""
    keys, marks = headline_metrics(policy, columns), flags_of(models)
    blocks = [markdown_text(recommended_text(models, policy)), markdown_text(decision)]
    for title, own in by_title(keys).items():
        table = cells(models, own, policy)
        rows = [["Model", "Flags", *map(markdown_text, table.columns)]]
        for name, row in table.iterrows():
            starred = [f"**{cell[:-1]}**" if cell.endswith("*") else cell for cell in row]
            rows.append([markdown_text(str(name)), marks[name], *starred])
        rows.insert(1, ["---"] * len(rows[0]))
        blocks += [f"**{title}**", "\n".join(f"|{'|'.join(row)}|" for row in rows)]
    notes = [note.replace("* the", "Bold: the") + "." for note in legend(models, keys)]
    return "\n\n".join([*blocks, *notes])
