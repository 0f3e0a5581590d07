"""Audit a million rows with 1,000 bootstrap draws, beside Fairlearn's MetricFrame.

    python benchmarks/audit_speed.py

Fairlearn is timed with no draws and with a few, and scaled to 1,000. It computes three rates; the
audit also computes AUCs and chance levels. Exits with 1 below 20× or above 1 GB.
"""

import argparse
import resource
import sys
import time

import numpy as np
import pandas as pd

from fairops import audit

DRAWS = 1000


def make_rows(count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    scores = random.random(count)
    return pd.DataFrame(
        {
            "label": (random.random(count) < scores).astype(int),
            "score": scores,
            "decision": (scores > 0.5).astype(int),
            "race": random.choice(list("ABCDE"), count, p=[0.86, 0.09, 0.03, 0.01, 0.01]),
            "sex": random.choice(["female", "male"], count),
        }
    )


def time_fairlearn(rows: pd.DataFrame, draws: int) -> tuple[float, pd.DataFrame]:
    from fairlearn.metrics import (
        MetricFrame,
        false_positive_rate,
        selection_rate,
        true_positive_rate,
    )

    start = time.process_time()
    frame = MetricFrame(
        metrics={
            "selection_rate": selection_rate,
            "tpr": true_positive_rate,
            "fpr": false_positive_rate,
        },
        y_true=rows["label"],
        y_pred=rows["decision"],
        sensitive_features=rows[["race", "sex"]],
        **({"n_boot": draws, "ci_quantiles": [0.025, 0.975], "random_state": 0} if draws else {}),
    )
    return time.process_time() - start, frame.by_group


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--fairlearn-draws", type=int, default=2)
    options = parser.parse_args()
    rows = make_rows(options.rows)

    start = time.process_time()
    result = audit(
        rows["label"],
        rows["decision"],
        rows[["race", "sex"]],
        scores=rows["score"],
        favorable=1,
        draws=DRAWS,
    )
    ours = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6

    once, rates = time_fairlearn(rows, 0)
    np.testing.assert_allclose(result.groups[rates.columns], rates)
    drawn, _ = time_fairlearn(rows, options.fairlearn_draws)
    theirs = once + DRAWS * (drawn - once) / options.fairlearn_draws

    print(f"{options.rows:,} rows, {len(rates)} groups, CPU seconds; the rates agree")
    print(f"fairops, {DRAWS:,} draws: {ours:.2f} s, peak {megabytes:.0f} MB")
    print(f"Fairlearn: {once:.1f} s with no draws, {drawn:.1f} s with {options.fairlearn_draws}")
    print(f"Fairlearn scaled to {DRAWS:,} draws: {theirs:,.0f} s, or {theirs / ours:,.0f}× as long")
    return int(theirs < 20 * ours or megabytes > 1000)


if __name__ == "__main__":
    sys.exit(main())
