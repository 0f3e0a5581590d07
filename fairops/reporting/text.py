"""The words and number formats that the terminal and the report share."""

import math
import re
from functools import lru_cache

import pandas as pd

from fairops.errors import listing, number
from fairops.metrics import METRICS


def mean_text(mean: float, deviation: float) -> str:
    return number(mean) if pd.isna(deviation) else f"{number(mean)} ± {number(deviation)}"


def p_text(p: float) -> str:
    if math.isnan(p):
        return "p undefined"
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


@lru_cache(maxsize=1024)
def markdown_text(text: str) -> str:
    """An underscore inside a word marks nothing up, so `dem_disp` stays readable."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def direction_note() -> str:
    lower = [key for key, metric in METRICS.items() if not metric.higher_is_better]
    return "1 is best" + (f", but lower is better for {listing(lower)}" if lower else "")
