"""Constraints in words."""

from math import comb

from fairops.data.constraints import Constraints
from fairops.errors import listing

_MOST_LISTED = 1000


def constraint_sentences(
    constraints: Constraints, label: object, positive: str | None
) -> list[str]:
    """Return a plain sentence for each kind of constraint. An amount has no `positive` class."""
    found, score, summed = [], f"the score for {label} = {positive}", "the score's log-odds are"
    if positive is None:
        score, summed = f"the predicted {label}", "the prediction is"
    for sign, verb in ((1, "falls"), (-1, "rises")):
        if names := [name for name, own in constraints.monotone if own == sign]:
            rising = "any of " * (len(names) > 1) + listing(names, _MOST_LISTED)
            found.append(f"Monotone: {score} never {verb} as {rising} rises.")
    if constraints.additive:
        found.append(f"Additive: {summed} a sum of one term for each input.")
    elif _are_all_pairs(constraints.interactions):
        found.append("Interactions: inputs act together only in pairs.")
    elif sets := [f"({listing(own, _MOST_LISTED)})" for own in constraints.interactions if own]:
        found.append(
            f"Interactions: inputs act together only within {listing(sets, _MOST_LISTED)}."
        )
    elif constraints.interactions:
        found.append("Interactions: each input acts alone, before any calibration or averaging.")
    return found


def _are_all_pairs(sets: tuple[tuple[str, ...], ...]) -> bool:
    return {*map(len, sets)} == {2} and 1 < len(sets) == comb(len(set().union(*sets)), 2)
