"""An audit as one HTML page."""

from pathlib import Path

from fairops.io.writing import check_destination, replacing
from fairops.reporting.audit import Audit
from fairops.reporting.html import render

PAGE_SUFFIXES = (".html", ".htm")
_MEANINGS = {
    "accuracy": "Share of decisions that match the label",
    "auc": "Chance that a positive outscores a negative",
    "dem_disp": "1 − the largest gap in selection rate",
    "disp_eq_odds": "1 − the mean of the largest gaps in TPR and in FPR",
    "disp_eq_opp": "1 − the largest gap in TPR",
    "fu_dem_disp": "Harmonic mean of accuracy and dem_disp",
    "fu_eq_odds": "Harmonic mean of accuracy and disp_eq_odds",
    "fu_eq_opp": "Harmonic mean of accuracy and disp_eq_opp",
    "auc_macro": "Mean AUC of the subgroups",
    "auc_min": "Lowest AUC of a subgroup",
    "auc_minority": "AUC of the smallest subgroup",
    "selection_ratio": "Lowest over highest selection rate (the four-fifths ratio)",
}


def write_page(audit: Audit, path: str | Path, subject: str = "predictions") -> Path:
    path = check_destination(path, PAGE_SUFFIXES)
    page = render("audit.html.j2", audit=audit, subject=subject, meanings=_MEANINGS)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path
