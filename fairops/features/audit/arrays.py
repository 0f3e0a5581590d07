"""The form of `audit` that takes arrays, turned into the form that takes a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, quietly
from fairops.features.audit.checking import AllOptions, check_options
from fairops.features.audit.inputs import Inputs

AS_ARRAYS = "takes a trait's name with a column for each group, as in {'race': frame[columns]}"


def probabilities_as_arrays(given: dict[str, Any]) -> dict[str, Any]:
    """Take out of the options those probabilities that are values, and not names of columns."""
    each = given.get("probabilities")
    if isinstance(each, pd.DataFrame | np.ndarray):
        raise InputError(f"`probabilities` {AS_ARRAYS}.")
    if isinstance(each, Mapping) and any(
        isinstance(own, Mapping) or np.ndim(own) > 1 for own in each.values()
    ):
        return dict(given.pop("probabilities"))
    return {}


def of_arrays(
    groups: Any,
    chances: dict[str, Any],
    arrays: dict[str, Any],
    several: dict[str, Any],
    period: str | None,
    given: dict[str, Any],
) -> tuple[Inputs, AllOptions]:
    """Make a table of the arrays, and options that name its columns.

    Each of `arrays` is one column. Each of `several` may be more, as the controls are.
    """
    scans = several["scan"] if isinstance(several["scan"], bool | None) else True
    several = {key: own for key, own in several.items() if not isinstance(own, bool | None)}
    costs = list(given["cost"]) if isinstance(given.get("cost"), list | tuple) else []
    by_row = {f"cost {place + 1}": place for place, side in enumerate(costs) if np.ndim(side)}
    several |= {key: costs[place] for key, place in by_row.items()}
    outcomes = [arrays[key] for key in ("labels", "predictions", "scores")]

    def options(held: Mapping[str, Sequence[str]]) -> AllOptions:
        for key, place in by_row.items():
            costs[place] = held[key][0]
        named = {key: held.get(key) for key in ("amount", "control")} | {"scan": scans}
        return check_options(given | named | ({"cost": costs} if by_row else {}), *outcomes)

    with quietly():
        layout = options({key: [key] for key in several})
    layout.warn_of_unused("arrays")
    inputs, held = Inputs.from_arrays(groups, chances, arrays, several, period, layout)
    return inputs, options(held)
