"""One model against each of the others, on one metric."""

import numpy as np
import pandas as pd

from fairops.data.protocols import Protocol
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.significance import TESTS, estimate
from fairops.stats.p_values import denoise, holm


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
