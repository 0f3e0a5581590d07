"""What models and their flags mean, in words that need no knowledge of the field."""

from typing import NamedTuple

import pandas as pd

from fairops.analysis.results import Results

_AIMS = {
    "dp": "select all groups equally often",
    "impact_ratio": "keep the groups’ selection rates close",
    "eq_odds": "err equally often in all groups",
    "eq_opp": "miss true cases equally often in all groups",
}
METHODS = {
    "constant": "the same answer for everyone",
    "logistic": "a simple scoring formula with no fairness fix",
    "mlp": "a neural network with no fairness fix",
    "boosting": "decision trees with no fairness fix",
    "sklearn": "your own classifier",
    "zhang": "a scoring formula trained to {aim}",
    "laftr": "a two-stage neural network trained to {aim}",
    "beutel": "a wide neural network trained to {aim}",
    "penalty": "a neural network trained to {aim}",
    "fair_boosting": "decision trees trained to {aim}",
    "reductions": "a blend of models trained to {aim}",
    "thresholds": "a model with a pass mark for each group, set to {aim}",
    "auto": "the best of several methods, picked to {aim}",
    "reweighing": "a model trained on data rebalanced between the groups",
    "ipw": "a neural network that gives small groups more weight",
    "arl": "a neural network that attends to the kinds of people it gets wrong",
    "dro": "a neural network that attends to its worst errors",
    "fairgan": "a model trained on artificial data that hides the group",
    "naive_fairgan": "a model trained on artificial data with groups dealt at random",
    "fairgan_plus": "a model trained together with artificial data to {aim}",
}


class Flag(NamedTuple):
    word: str
    letter: str
    """For the terminal's leaderboard, which has no room for words."""
    meaning: str


FLAGS = {
    "collapsed": Flag(
        "collapsed", "c", "it nearly always gives one answer, so it is never the best"
    ),
    "reads_groups": Flag(
        "reads groups", "g", "it reads a protected column to predict, which may not be allowed"
    ),
    "optimistic": Flag("optimistic", "o", "these test rows helped to choose its settings"),
    "off_share": Flag(
        "off share", "s", "it selects another share, since its scores tie, so it does not compete"
    ),
}


def describe(results: Results) -> dict[str, str]:
    """A few words on each model."""
    described = {}
    for name, method in results.models["method"].to_dict().items():
        definition = results.entries[name][1]["settings"].get("definition")
        described[name] = f"your own method, {method}"
        if method in METHODS:
            described[name] = METHODS[method].format(
                aim=_AIMS.get(definition, "treat groups alike")
            )
    return described


def flags_of(models: pd.DataFrame, letters: bool = False) -> dict[str, str]:
    """Each model's flags; empty for one that has none."""
    raised = {
        name: [flag for key, flag in FLAGS.items() if row[key]]
        for name, row in models.to_dict("index").items()
    }
    if letters:
        return {name: "".join(flag.letter for flag in own) for name, own in raised.items()}
    return {name: ", ".join(flag.word for flag in own) for name, own in raised.items()}


def flag_legend(models: pd.DataFrame, letters: bool = False) -> list[str]:
    return [
        f"{flag.letter} " * letters + f"{flag.word}: {flag.meaning}"
        for key, flag in FLAGS.items()
        if models[key].any()
    ]
