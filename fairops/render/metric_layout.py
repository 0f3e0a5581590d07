"""Which metrics a table of models shows under a policy, under which titles and names."""

from collections.abc import Sequence

from fairops.errors import shortened
from fairops.metrics import (
    FAIRNESS,
    FU_SCORES,
    GAP,
    HARM_RATIOS,
    SUBGROUP_AUCS,
    metric_keys,
    metric_named,
    metrics_of,
    pooled_keys,
    split_key,
    utility_of,
)
from fairops.model.policy import DEFAULT_POLICY, Policy

EXPECTED, OF_PAPERS = "What to expect on new rows", "The papers’ metrics, fold by fold"
PAPERS_NOTE = (
    "The papers' metrics take each fold by itself, so chance widens their gaps; the gap to expect "
    "is the one further up"
)
OF_GROUPS = "Fairness, fold by fold"
GROUPS_NOTE = (
    "KS parity is 1 less the widest gap, at any amount, between two groups' shares of predictions "
    "above it. Each fold is taken by itself, so chance widens the gaps"
)
GROUP_AMOUNTS = {"mean_prediction": "Mean prediction", "mean_label": "True mean", "rmse": "RMSE"}
_AUCS = ("auc", *SUBGROUP_AUCS)
# Shown only where the policy calls for them. A metric that is not listed here is always shown.
_SOMETIMES = {"accuracy", "selection_rate", "impact_ratio", "selection_ratio", "cost", "brier"}
_SOMETIMES |= {"balanced_accuracy", "precision", "recall", "average_precision", "smd"}
_SOMETIMES |= {"predictive_parity", "calibration_gap", *_AUCS, *FAIRNESS, *FU_SCORES, *HARM_RATIOS}


def shown_keys(columns: Sequence[str], policy: Policy = DEFAULT_POLICY) -> list[str]:
    """List a leaderboard's metrics. Those of a lone protected column would repeat the others."""
    if len(columns) > 1:
        return metric_keys(columns, policy)
    return list(dict.fromkeys([*metrics_of(policy), *pooled_keys(columns, policy)]))


def is_shown(key: str, policy: Policy) -> bool:
    """Tell whether the policy defines the metric."""
    if key == "cost":
        return bool(policy.cost)
    if key == GAP:
        return not policy.is_amount
    metric = metric_named(key)
    return policy.kind in metric.targets and (policy.has_direction or not metric.needs_direction)


def _is_of_papers(key: str) -> bool:
    """Tell whether it compares groups in each fold by itself, which overstates a small gap."""
    return key != GAP and metric_named(key).compares_groups and not metric_named(key).pooled


def _in_fours(keys: Sequence[str]) -> list[tuple[str, ...]]:
    return [tuple(keys[start : start + 4]) for start in range(0, len(keys), 4)]


def panels(
    policy: Policy = DEFAULT_POLICY, columns: Sequence[str] = (), with_aucs: bool = False
) -> dict[str, list[tuple[str, ...]]]:
    """Return the metrics that matter under the policy: by title, in tables that fit a terminal."""
    if policy.is_amount:
        keys = [key for key in metrics_of(policy) if is_shown(key, policy)]
        keys += [f"ks_parity[{column}]" for column in columns] * (len(columns) > 1)
        return {title: _in_fours(own) for title, own in by_title(keys, policy).items()}
    papers: list[tuple[str, ...]] = [("accuracy", *FAIRNESS)]
    if policy.cuts_at_half:
        expected = ["accuracy", "selection_rate", GAP, "impact_ratio"]
        papers.append(("auc", *FU_SCORES))
    else:
        expected = ["selection_rate", "balanced_accuracy", GAP, "impact_ratio"]
        expected += ["cost" if policy.cost else "average_precision", "precision", "recall", "auc"]
    expected += [f"impact_ratio[{column}]" for column in columns] if len(columns) > 1 else []
    added = [key for key in metrics_of(policy) if key not in _SOMETIMES]
    expected += [key for key in added if not _is_of_papers(key)]
    return {
        EXPECTED: _in_fours([key for key in expected if is_shown(key, policy)]),
        OF_PAPERS: [*papers, *[_AUCS] * with_aucs, *_in_fours(list(filter(_is_of_papers, added)))],
    }


def headline_metrics(policy: Policy, columns: Sequence[str]) -> list[str]:
    """List the metrics of the `panels` once each, without the widest gap."""
    keys = (key for tables in panels(policy, columns).values() for table in tables for key in table)
    return list(dict.fromkeys(key for key in keys if key != GAP))


def by_title(
    keys: Sequence[str], policy: Policy = DEFAULT_POLICY, *, with_gap: bool = True
) -> dict[str, list[str]]:
    """Sort metrics under the two titles, with the widest gap among the estimates."""
    expected = [key for key in keys if not _is_of_papers(key) and key != GAP]
    if policy.is_amount:
        return {EXPECTED: expected, OF_GROUPS: list(filter(_is_of_papers, keys))}
    place = expected.index("selection_rate") + 1 if "selection_rate" in expected else 0
    return {
        EXPECTED: [*expected[:place], *[GAP] * with_gap, *expected[place:]],
        OF_PAPERS: list(filter(_is_of_papers, keys)),
    }


def brief_metrics(policy: Policy) -> list[str]:
    """List the metrics of one narrow table: how useful, how many are selected, and how fair."""
    keys = [utility_of(policy), "selection_rate", GAP, "impact_ratio", "precision", "recall"]
    keys += ["r2", "concordance", "ks_parity", "mean_gap", "fu_ks"]
    return [key for key in keys if is_shown(key, policy)]


def folds_note(policy: Policy) -> str:
    return GROUPS_NOTE if policy.is_amount else PAPERS_NOTE


def name_of(key: str, policy: Policy) -> str:
    if key == "selection_rate" and not policy.has_direction:
        return "Positive decisions"
    return "Widest gap" if key == GAP else metric_named(key).name


def heading(key: str, policy: Policy = DEFAULT_POLICY) -> str:
    """Name a metric briefly enough for a column in a terminal."""
    if key == GAP or (key == "selection_rate" and not policy.has_direction):
        return "Widest gap" if key == GAP else "Positive"
    metric, column = metric_named(key), split_key(key)[1]
    return f"by {shortened(column, 11)}" if column else metric.heading or metric.name
