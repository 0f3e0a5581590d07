"""Models tested against each other: every pair under every test, or one against the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.significance import TESTS, estimate, valid_tests
from fairops.stats.p_values import denoise, holm


def compare(results: FoldResults) -> pd.DataFrame:
    """One row for each pair, metric and test. `difference` is a's mean less b's.

    `ci_low` and `ci_high` bound it; `conflict` marks a test whose own evidence points against it.
    """
    tests = valid_tests(results.protocol, results.rows_are_independent, results.has_rows)
    keys = results.tested_keys
    pairs = [(metric, name) for metric in keys for name in tests if not tests[name].metric]
    pairs += [(test.metric, name) for name, test in tests.items() if test.metric in keys]
    return pd.concat([_with_intervals(results, *pair) for pair in pairs], ignore_index=True)


def compare_subgroups(results: FoldResults) -> pd.DataFrame:
    """The tests of AUC within each subgroup."""
    valid = valid_tests(results.protocol, results.rows_are_independent, results.has_rows)
    has_auc = "auc" in results.tested_keys
    tests = [name for name, test in valid.items() if has_auc and test.metric == "auc"]
    subgroups = zip(*(fold.subgroups() for fold in results.rows), strict=True)
    names = results.folds[0].groups.subgroup_names
    tables = [
        _table(replace(results, folds=list(folds)), "auc", test).assign(subgroup=name)
        for name, folds in (zip(names, subgroups, strict=True) if tests else ())
        for test in tests
    ] or [_table(results, results.tested_keys[0], "paired-t")[:0].assign(subgroup="")]
    return pd.concat(tables, ignore_index=True).set_index("subgroup").reset_index()


def _with_intervals(results: FoldResults, metric: str, test: str) -> pd.DataFrame:
    table = _table(results, metric, test)
    margin = estimate(results, metric, test).margin()[np.triu_indices(len(results.models), 1)]
    return table.assign(ci_low=table["difference"] - margin, ci_high=table["difference"] + margin)


def _table(results: FoldResults, metric: str, test: str) -> pd.DataFrame:
    """Test every pair on one metric. Holm's family is all the pairs of this one table."""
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


def deciding_tests(protocol: Protocol, test: str | None = None) -> tuple[str, ...]:
    """With one test set, a difference must hold over both its rows and the training seeds."""
    test = test or protocol.default_test
    if protocol.has_one_test_set:
        return protocol.default_test if test == "paired-t" else test, "paired-t"
    return (test,)


def contrast(
    results: FoldResults, model: str, metric: str, tests: tuple[str, ...] = (), sign: int = 1
) -> pd.DataFrame:
    """Return a row for each other model: `difference` is `sign` times `model`'s mean less its.

    `ci_low` and `ci_high` are its interval, and `bound` its one-sided upper bound. Of several
    tests, the largest p and the widest interval count. Holm's family is this table.
    """
    tests, row = tests or deciding_tests(results.protocol), results.names.index(model)
    evidence = [TESTS[test].run(results, metric) for test in tests]
    estimates = [estimate(results, metric, test) for test in tests]
    difference = sign * denoise(evidence[0].difference[row]) + 0  # no negative zero
    one_sided, margin = (np.max([e.margin(sides)[row] for e in estimates], 0) for sides in (1, 2))
    conflicts = [found.conflict[row] for found in evidence if found.conflict is not None]
    columns = {
        "difference": difference,
        "ci_low": difference - margin,
        "ci_high": difference + margin,
        "bound": difference + one_sided,
        "p_value": np.max([found.outcome.p_value[row] for found in evidence], 0),
        "conflict": np.any(conflicts, 0),
    }
    table = pd.DataFrame(columns, results.models.index).drop(model)
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))
