"""What models and their flags mean, in words that need no knowledge of the field."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from fairops.errors import listing
from fairops.model.fitted import FittedModel
from fairops.render.text import markdown_text

_AIMS = {
    "dp": "decide alike for all groups",
    "ks_parity": "give all groups similar amounts",
    "impact_ratio": "keep the groups’ selection rates close",
    "eq_odds": "err equally often in all groups",
    "eq_opp": "miss true cases equally often in all groups",
}
METHODS = {
    "constant": "the same answer for everyone",
    "logistic": "a simple scoring formula with no fairness fix",
    "linear": "a simple formula with no fairness fix",
    "quantiles": "a model whose amounts are evened out by group",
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
_WEIGHTS = {"zhang": "alpha", "laftr": "gamma", "beutel": "reversal", "penalty": "strength"}


class Flag(NamedTuple):
    word: str
    letter: str
    """It stands for the word in the terminal's leaderboard, which has little room."""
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


def method_text(method: str, settings: Mapping[str, Any], is_amount: bool = False) -> str:
    if method == "sklearn" and is_amount:
        return "your own regressor"
    if method not in METHODS:
        return f"your own method, {method}"
    if method in _WEIGHTS and settings.get(_WEIGHTS[method]) == 0:
        return METHODS[method].replace("trained to {aim}", "with its fairness weight at 0")
    definition = "ks_parity" if is_amount else settings.get("definition", "")
    return METHODS[method].format(aim=_AIMS.get(definition, "treat groups alike"))


def inputs_text(model: FittedModel) -> list[str]:
    by_kind = {
        kind: [column.name for column in model.columns if column.kind == kind]
        for kind in ("number", "category")
    }
    return [f"Inputs, each a {kind}: {listing(own, 100)}." for kind, own in by_kind.items() if own]


def model_markdown(model: FittedModel, *paragraphs: str) -> str:
    """Describe a logged model, with its inputs, since its page does not show them."""
    return "\n\n".join(map(markdown_text, [*paragraphs, *inputs_text(model)]))


def flags_of(models: pd.DataFrame, letters: bool = False) -> dict[str, str]:
    """Return each model's flags as one text, which is empty if it has none."""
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
