"""The recommended model's large numbers: each beside the baseline's, with its interval."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fairops.errors import number
from fairops.features.analyze.comparisons import contrast
from fairops.features.analyze.derived import Derived
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.recommendation import COMPLEMENTS
from fairops.features.analyze.significance import is_real
from fairops.metrics import METRICS
from fairops.render.answer import KeyFigure, Tone


class Scale(NamedTuple):
    """How a figure is told."""

    label: str
    text: Callable[[float], str]
    unit: str
    down: str
    up: str
    """The words after a change, as in "12 fewer" and "12 more"."""
    better: int = -1
    """The sign of a change for the better."""
    note: str = ""

    def moved(self, change: float) -> str:
        return f"{self.text(abs(change))} {self.up if change > 0 else self.down}"


def per_thousand(share: float) -> str:
    """Format a share per 1,000, with a decimal where a whole number would say too little."""
    value = 1000 * share
    return number(value, 1) if 0 < abs(value) < 9.95 or math.isnan(value) else f"{value:z,.0f}"


def margin_text(change: Any) -> str:
    """Format a row of a contrast as `12 ± 4.0`, per thousand and without its sign."""
    margin = change["ci_high"] - change["difference"]
    spread = "" if math.isnan(margin) else f" ± {per_thousand(margin)}"
    return per_thousand(abs(change["difference"])) + spread


def key_figure(findings: Findings, model: str, key: str, scale: Scale) -> KeyFigure:
    """Tell a figure as a change from the baseline, or by itself if there is none to compare."""
    advice = findings.recommendation
    value, change = advice.values[key][model], advice.change(model, key)
    if math.isnan(value):
        return KeyFigure(scale.label, "unknown", tone="unsure")
    if change is None:
        margin = _own_margin(findings.results, model, key)
        bounds = METRICS[key].bounds if key in METRICS else (0, math.inf)
        low, high = map(scale.text, np.clip([value - margin, value + margin], *bounds))
        interval = f"very likely {low} to {high}" if margin > 0 else ""
        return KeyFigure(scale.label, scale.text(value), scale.unit, interval, scale.note)

    moved, (low, high) = change["difference"], change[["ci_low", "ci_high"]]
    interval = f"very likely {scale.moved(low)} to {scale.moved(high)}" * bool(low < high)
    if interval and low * high > 0:
        least, most = sorted([low, high], key=abs)
        interval = f"very likely {scale.text(abs(least))} to {scale.moved(most)}"
    tone: Tone = "good" if moved * scale.better > 0 else "bad"
    note = scale.note
    if not is_real(change):
        doubt = "unproven, among so many models" if low * high > 0 else "the change may be chance"
        tone, note = "unsure", doubt if moved else "no change"
    before = scale.text(advice.values[key][str(advice.baseline)])
    return KeyFigure(scale.label, scale.text(value), scale.unit, interval, note, tone, before)


def _own_margin(results: FoldResults, model: str, key: str) -> float:
    """Return the margin of one model's figure, as that of its difference from zero."""
    key, place = COMPLEMENTS.get(key, key), results.names.index(model)
    pair = Derived.of(results, ["own", "zero"], key, lambda read: read(key)[place] * [[1], [0]])
    row = contrast(pair, "own", key).iloc[0]
    return float(row["ci_high"] - row["difference"])
