"""One step for each past format of model.json, run on loading, so that the rest knows only today's.

Pickled estimators hold models too, and pass no step. So a new field of a stored class also needs a
default under which an old model scores as before.
"""

from typing import Any

from ..errors import InputError


def _from_format_1(structure: dict[str, Any]) -> dict[str, Any]:
    """Format 1 always cut at 0.5, and may lack the classes."""
    return {"classes": None, "policy": {"threshold": 0.5, "cost": None}} | structure


def _from_format_2(structure: dict[str, Any]) -> dict[str, Any]:
    """Format 2 assumed a favorable class if none was given, and knew nothing of its rows."""
    policy = {"direction": "assumed"} | structure["policy"]
    return {"summary": None, "copied": False} | structure | {"policy": policy}


_STEPS = (_from_format_1, _from_format_2)
FORMAT = len(_STEPS) + 1


def upgraded(structure: dict[str, Any]) -> dict[str, Any]:
    if structure["format"] > FORMAT:
        raise InputError(
            f"This model has format {structure['format']}, and this version of fairops reads "
            f"formats up to {FORMAT}. Upgrade fairops."
        )
    for step in _STEPS[structure["format"] - 1 :]:
        structure = step(structure)
    return structure
