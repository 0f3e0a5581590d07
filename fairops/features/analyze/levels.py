"""The levels of fairness at which sweeps are compared: those of `--at`, or round ones."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fairops.errors import InputError, listing, needs_favorable
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.sweeps import Sweep
from fairops.metrics import METRICS, checked_key, metric_named, split_key

At = str | Sequence[str] | Mapping[str, float | Sequence[float]] | None

_LOW, _USUAL, _MOST = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7), (0.8, 0.9, 0.95, 0.98, 0.99), 3
_FORM = re.compile(r"\s*(\w+)(\[.*\])?\s*=(.*)", re.DOTALL)


class Level(NamedTuple):
    metric: str
    value: float

    def __str__(self) -> str:
        return f"{self.metric}={self.value:.12g}"


def parse_levels(at: At) -> list[Level]:
    if isinstance(at, Mapping):
        texts = [f"{key}={value}" for key, values in at.items() for value in np.ravel(values)]
    else:
        texts = list(at) if isinstance(at, list | tuple) else [at]  # type: ignore[list-item]
    return list(dict.fromkeys(_parse(str(text)) for text in texts if text not in (None, "")))


def _parse(text: str) -> Level:
    form = _FORM.fullmatch(text)
    try:
        value = float(form[3]) if form else math.nan
    except ValueError:
        value = math.nan
    if not (form and math.isfinite(value)):
        raise InputError(
            f"--at takes a metric and one level, as in 'impact_ratio=0.9', not '{text}'. Repeat it "
            "for several."
        )
    key = form[1].lower() + (form[2] or "")
    if not (metric := metric_named(key)).compares_groups:
        grouped = listing(name for name, one in METRICS.items() if one.compares_groups)
        raise InputError(
            f"--at needs a metric that compares groups, not {key}. These do: {grouped}."
        )
    low, high = metric.bounds
    if not low <= value <= high:
        raise InputError(
            f"In --at '{text}', the level should lie between {low:g} and {high:g}, as "
            f"{metric.key} does."
        )
    return Level(key, value)


def checked_levels(levels: Sequence[Level], results: FoldResults) -> list[Level]:
    """Refuse what these results cannot measure, and spell each metric as they do."""
    columns, target, found = results.config["groups"], results.target, []
    for level in levels:
        key = checked_key(level.metric, columns, results.policy, target)
        if metric_named(key).needs_direction and not results.policy.has_direction:
            refusal = needs_favorable(f"--at {key}", target.label, target.classes)
            raise InputError(
                f"{refusal} It is an option of the benchmark: run that again, or compare at a "
                f"level of {'ks_parity' if target.is_amount else 'dem_disp'}."
            )
        found.append(Level(key if len(columns) > 1 else split_key(key)[0], level.value))
    return list(dict.fromkeys(found))


def round_levels(results: FoldResults, sweeps: Sequence[Sweep]) -> list[Level]:
    """A few round levels that a sweep reaches, above the baseline's or the least fair model's."""
    key = "impact_ratio" if results.policy.has_direction else "dem_disp"
    key = "ks_parity" if results.policy.is_amount else key
    fairness, baseline = (
        results.mean(key)[results.leaderboard.contenders],
        results.models["baseline"],
    )
    swept = fairness.reindex([name for sweep in sweeps for name in sweep.values])
    start = fairness.reindex(baseline.index[baseline]).min()
    start = swept.min() if math.isnan(start) else start
    above = [value for value in (*_LOW, *_USUAL) if not value <= start]
    reached = [value for value in above if value <= swept.max()]
    values = [value for value in reached if value in _USUAL][:_MOST] or reached[-_MOST:]
    # Even a level that none reaches shows the curves, and how near they came.
    fallback = next((value for value in above if value in _USUAL), _USUAL[-1])
    return [Level(key, value) for value in values or [fallback]]
