"""The words and number formats that the terminal and the report share."""

import math
import re
from functools import lru_cache

TITLES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "dem_disp": "Demographic parity",
    "disp_eq_odds": "Equalized odds",
    "disp_eq_opp": "Equal opportunity",
    "fu_dem_disp": "FU-score, demographic parity",
    "fu_eq_odds": "FU-score, equalized odds",
    "fu_eq_opp": "FU-score, equal opportunity",
    "auc_macro": "Mean subgroup AUC",
    "auc_min": "Worst subgroup’s AUC",
    "auc_minority": "Smallest subgroup’s AUC",
    "selection_ratio": "Selection ratio",
}


def p_text(p: float) -> str:
    if math.isnan(p):
        return "p undefined"
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


@lru_cache(maxsize=1024)
def markdown_text(text: str) -> str:
    """An underscore inside a word marks nothing up, so `dem_disp` stays readable."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
