"""Utility and fairness metrics, and the `Predictions` that they measure. Undefined is NaN."""

from fairops.metrics.counts import defined_mean, divide, is_collapsed, undefined_rates
from fairops.metrics.decisions import FOUR_FIFTHS, Confusion
from fairops.metrics.definitions import (
    FAIRNESS,
    FU_SCORES,
    HARM_RATIOS,
    IN_UNITS,
    METRICS,
    SUBGROUP_AUCS,
    checked_key,
    metric_keys,
    metric_named,
    metrics_of,
    objective,
    split_key,
    utility_of,
)
from fairops.metrics.folds import (
    CEILING,
    GAP,
    RATIO,
    WEIGHTED,
    by_key,
    estimated_keys,
    estimates,
    is_pooled,
    mostly_collapsed,
    on_new_rows,
    overall_value,
    pooled,
    pooled_keys,
    summarize,
)
from fairops.metrics.groups import Comparison, Groups
from fairops.metrics.predictions import Predictions, evaluate
from fairops.metrics.roc import Placements, auc
from fairops.metrics.target import TWO_CLASSES, Amount, Target, TargetKind
