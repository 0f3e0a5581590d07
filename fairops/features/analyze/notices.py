"""What an analysis warns of."""

from fairops.features.analyze.significance import SHARE_ROWS
from fairops.notices import notice


@notice
def group_lacks_a_class(group: str, label: int, lacking: int, folds: int) -> str:
    kind, rate = ("positive", "TPR") if label else ("negative", "FPR")
    return (
        f"Group '{group}' has no {kind} rows in {lacking} of {folds} test sets, "
        f"so its {rate} and AUC are undefined there and left out."
    )


@notice
def rows_are_elsewhere(can_test: bool) -> str:
    tests = "no difference can be tested, as all the folds share one test set"
    if can_test:
        tests = "differences are tested over the folds alone"
    return (
        "Each person's predictions are not on this machine. The models' figures are the same, but "
        f"{tests}. The tests over rows, the threshold policies and fair efficiency are missing. "
        f"{SHARE_ROWS} to add them."
    )


@notice
def only_one_model(model: str) -> str:
    return f"{model} is the only model besides the constant predictor."
