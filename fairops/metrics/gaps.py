"""The metrics of an audit of amounts, or with controls."""

from functools import partial
from math import inf
from operator import attrgetter

from fairops.errors import unknown
from fairops.metrics.definitions import METRICS, Metric, metric_named, metrics_of, split_key

_gap = partial(
    Metric,
    targets=("amounts",),
    needs_labels=False,
    needs_direction=True,
    compares_groups=True,
    by_column=True,
    higher_is_better=False,
    bounds=(-inf, inf),
)
GAP_METRICS = {
    metric.key: metric
    for metric in (
        _gap("mean_gap", "Mean gap", METRICS["mean_gap"].meaning, attrgetter("mean_gap")),
        _gap("median_gap", "Median gap", "The same for the median", attrgetter("median_gap")),
        _gap(
            "adjusted_gap",
            "Adjusted gap",
            "The widest gap among people who are alike: a share of an amount, or a difference in "
            "the chance of the favorable decision",
            attrgetter("gap"),
            targets=("amounts", "classes"),
        ),
    )
}
"""Each one's function picks its gap from a group's figures."""


def audit_metric(key: str) -> Metric:
    """Look up any metric that an audit may be required to meet."""
    if (base := split_key(key)[0]) not in (known := [*metrics_of(), *GAP_METRICS]):
        raise unknown("metric", base, known)
    return GAP_METRICS.get(base) or metric_named(key)
