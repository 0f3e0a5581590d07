"""Utility and fairness metrics, and the `Predictions` that they measure. Undefined is NaN."""

from fairops.metrics.counts import confusion, defined_mean, divide, is_collapsed, undefined_rates
from fairops.metrics.definitions import FAIRNESS, FU_SCORES, METRICS, SUBGROUP_AUCS, metric_named
from fairops.metrics.folds import by_key, mostly_collapsed, summarize
from fairops.metrics.groups import Groups
from fairops.metrics.predictions import Predictions, evaluate
from fairops.metrics.roc import Placements, auc
