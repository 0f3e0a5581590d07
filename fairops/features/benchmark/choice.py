"""The one rule for a benchmark's best model. Leaderboards, reports and `promote` all follow it.

It reads a leaderboard and no person's row, so it chooses alike on any machine.
"""

import pandas as pd

from fairops.metrics import CEILING, FOUR_FIFTHS, GAP, RATIO, metric_named
from fairops.model.policy import Policy

NEARLY, USEFUL = 0.95, 0.5
CHOSEN_BY = ("fu_dem_disp", "accuracy", "balanced_accuracy", "cost", GAP, RATIO)


def contenders(models: pd.DataFrame) -> pd.Series:
    """Which models may be called best: none that collapsed, or that selects another share than
    was asked for while others keep to it, since approving more can look fairer."""
    standing = ~models["collapsed"]
    on_share = standing & ~models["off_share"]
    return on_share if on_share.any() else standing


def ranking(
    board: pd.DataFrame, policy: Policy, by: str | None = None, unaware: bool = False
) -> list[str]:
    """The contenders, best first, by the rule for the policy or else `by` one metric.

    `unaware` rules out those that read a protected column. A tie goes to the earlier row.
    """
    among = board[~board["reads_groups"]] if unaware else board
    among = among[contenders(among)]
    if by:
        among = among[among[by].notna()]
        merits = {by: metric_named(by).merit(among[by])}
        if policy.select:  # Models with the same scores differ in their cuts.
            merits["at its cut"] = among["balanced_accuracy"]
    elif policy.cuts_at_half:
        merits = {key: among[key] for key in ("fu_dem_disp", "accuracy")}
    else:
        merits = _fair_and_useful(among, _gain(board, policy)[among.index], policy)
    # Rounded, so that the order in which folds were added up breaks no tie.
    table = pd.DataFrame(merits, dtype=float).round(12)
    return list(table.sort_values(list(merits), ascending=False, kind="stable").index)


def best_model(board: pd.DataFrame, policy: Policy, unaware: bool = False) -> str | None:
    """None if every model has collapsed."""
    return next(iter(ranking(board, policy, unaware=unaware)), None)


def usefulness_metric(policy: Policy) -> str:
    """The metric that judges the decisions as they are made. Average precision ignores the cut."""
    return "cost" if policy.cost else "accuracy" if policy.cuts_at_half else "balanced_accuracy"


def _fair_and_useful(among: pd.DataFrame, gain: pd.Series, policy: Policy) -> dict[str, pd.Series]:
    """Each step keeps the best of the one before, so one model is always left."""
    # Four fifths is a convention for ratios, which need a favorable class.
    fairness, enough = (among[RATIO], FOUR_FIFTHS) if policy.has_direction else (1 - among[GAP], 1)
    fairness = fairness.fillna(0)
    useful = gain >= min(USEFUL * gain.max(), gain.max())
    fair = useful & (fairness >= min(enough, NEARLY * fairness[useful].max()))
    # As in a gate, a small group or an intersection counts where it is surely under four fifths.
    if (unchallenged := fair & ~(among[CEILING] < FOUR_FIFTHS)).any():
        fair = unchallenged
    near = fair & (gain >= min(NEARLY * gain[fair].max(), gain[fair].max()))
    steps = {"near": near, "fair": fair, "useful": useful, "fairness": fairness}
    # Where no group can be judged, reading the groups has nothing to show for itself.
    return steps | {"blind": ~among["reads_groups"], "gain": gain}


def _gain(board: pd.DataFrame, policy: Policy) -> pd.Series:
    """Over deciding with no model. A lottery has a perfect impact ratio, and gains nothing."""
    if not policy.cost:
        return board["balanced_accuracy"] - 0.5
    constant = board.loc[board["method"] == "constant", "cost"]
    return (constant.min() if len(constant) else board["cost"].max()) - board["cost"]
