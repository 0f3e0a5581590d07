"""What the user of a `FairClassifier` should know about its fit and its predictions."""

from fairops.notices import notice


@notice
def fit_dropped_ungrouped(dropped: int, rows: int) -> str:
    return f"Dropped {dropped:,} of {rows:,} rows, whose group is missing."


@notice
def fit_left_out_ranges(column: str, feature: str) -> str:
    return f"Leaving out '{column}': the groups of the feature '{feature}' are ranges of it."


@notice
def fit_collapsed(needs_policy: bool) -> str:
    way_out = " With a label this rare, give select= or cost=." * needs_policy
    return f"The model has collapsed: it gives nearly all of its training rows one answer.{way_out}"


@notice
def fit_off_share(select: float, reached: float) -> str:
    return (
        f"The model selects {reached:.1%} of its training rows, not {select:.1%}: no cut can "
        "split its tied scores."
    )


@notice
def unfitted_groups(unseen: int, rows: int) -> str:
    return (
        f"{unseen:,} of {rows:,} rows are of no group that fit saw, and were decided by the "
        "common threshold."
    )


@notice
def fit_without_groups() -> str:
    return (
        "With no sensitive_features in fit, FairRegressor is plain boosting and evens out nothing. "
        "In a Pipeline, first call sklearn.set_config(enable_metadata_routing=True)."
    )
