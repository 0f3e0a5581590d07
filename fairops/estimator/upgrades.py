"""The pickled state of estimators from earlier releases, brought to today's form on loading."""

from typing import Any

_LATER_PARAMETERS = ("favorable", "threshold", "select", "cost", "reference", "min_group")
_LATER_DEFAULTS = {"separately": False, "monotone": None, "additive": False, "probabilities": None}


def classifier_state(state: dict[str, Any]) -> dict[str, Any]:
    return dict.fromkeys(_LATER_PARAMETERS) | _LATER_DEFAULTS | state


def protected_state(state: dict[str, Any]) -> dict[str, Any]:
    return {"duplicates" if name == "twins" else name: value for name, value in state.items()}
