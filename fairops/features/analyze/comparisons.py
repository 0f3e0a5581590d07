"""Every pair of models under every test that fits the protocol."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.features.analyze.results import Results
from fairops.features.analyze.significance import TESTS, estimate, valid_tests
from fairops.stats.p_values import denoise, holm


def compare(results: Results) -> pd.DataFrame:
    """One row for each pair, metric and test. `difference` is a's mean less b's.

    `ci_low` and `ci_high` bound it; `conflict` marks a test whose own evidence points against it.
    """
    tests = valid_tests(results.protocol, results.rows_are_independent, results.has_rows)
    pairs = [
        (metric, name) for metric in results.tested_keys for name in tests if not tests[name].metric
    ]
    pairs += [(test.metric, name) for name, test in tests.items() if test.metric]
    return pd.concat([_with_intervals(results, *pair) for pair in pairs], ignore_index=True)


def compare_subgroups(results: Results) -> pd.DataFrame:
    """The tests of AUC within each subgroup."""
    valid = valid_tests(results.protocol, results.rows_are_independent, results.has_rows)
    tests = [name for name, test in valid.items() if test.metric == "auc"]
    if not tests:
        return (
            _table(results, "auc", "paired-t")[:0]
            .assign(subgroup="")
            .set_index("subgroup")
            .reset_index()
        )
    subgroups = zip(*(fold.subgroups() for fold in results.rows), strict=True)
    tables = [
        _table(replace(results, folds=list(folds)), "auc", test).assign(subgroup=name)
        for name, folds in zip(results.folds[0].groups.subgroup_names, subgroups, strict=True)
        for test in tests
    ]
    return pd.concat(tables, ignore_index=True).set_index("subgroup").reset_index()


def _with_intervals(results: Results, metric: str, test: str) -> pd.DataFrame:
    table = _table(results, metric, test)
    margin = estimate(results, metric, test).margin()[np.triu_indices(len(results.models), 1)]
    return table.assign(ci_low=table["difference"] - margin, ci_high=table["difference"] + margin)


def _table(results: Results, metric: str, test: str) -> pd.DataFrame:
    """Holm's family is all the pairs of this one table."""
    difference, outcome, conflict = TESTS[test].run(results, metric)
    pairs = np.triu_indices(len(results.models), 1)
    return pd.DataFrame(
        {
            "a": results.models.index[pairs[0]],
            "b": results.models.index[pairs[1]],
            "metric": metric,
            "test": test,
            "difference": denoise(difference)[pairs],
            "statistic": outcome.statistic[pairs],
            "p_value": outcome.p_value[pairs],
            "p_adjusted": holm(outcome.p_value[pairs]),
            "conflict": False if conflict is None else conflict[pairs],
        }
    )
