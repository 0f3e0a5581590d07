"""What measuring warns of."""

from fairops.notices import notice


@notice
def undefined_rate(group: str, label: int) -> str:
    kind, rate = ("positive", "TPR") if label else ("negative", "FPR")
    return f"Group '{group}' has no {kind} rows, so its {rate} and AUC are undefined and left out."
