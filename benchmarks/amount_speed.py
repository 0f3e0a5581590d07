"""Time `audit --control` beside statsmodels, and `audit --scan` beside the plain audit.

    python benchmarks/amount_speed.py

The controls are six numbers and four columns of categories, one of 500. statsmodels gets a fifth
of the rows as a ready dense matrix, and only its fit with HC3 errors is timed; the audit is timed
from a DataFrame to its result. The scanned table has 30 other columns, half of them text, and
half numbers that all differ.
Each figure is the CPU time of its own process. Exits with 1 if the audit needs 2 GB or more time
than statsmodels, or a scan over five times the plain audit.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import fairops as command
from measuring import measure

LEVELS = {"job": 500, "site": 20, "grade": 8, "contract": 3}
NUMBERS = [f"number{place}" for place in range(6)]
DECISIONS = {"prediction": "hired", "favorable": "1"}
SCANS = {
    "decisions": DECISIONS,
    "decisions with labels and scores": DECISIONS | {"label": "good", "score": "score"},
    "an amount": {"amount": "pay", "favorable": "high"},
}


def make_rows(count: int, others: bool) -> pd.DataFrame:
    random = np.random.default_rng(0)

    def texts(name: str, codes: np.ndarray) -> pd.Series:
        return pd.Series([f"{name} {code}" for code in range(codes.max() + 1)]).take(codes).array

    is_man = random.random(count) < 0.5
    table, merit = {"sex": texts("sex", is_man.astype(int))}, 0.05 * is_man
    levels = LEVELS | {f"kind{place}": 2 + 2 * place for place in range(11 * others)}
    for name, size in levels.items():
        codes = random.integers(size, size=count)
        table[name], merit = texts(name, codes), merit + random.normal(0, 0.1, size)[codes]
    for name in NUMBERS + [f"other{place}" for place in range(9 * others)]:
        table[name] = random.normal(size=count) + 0.1 * is_man
        merit = merit + 0.05 * table[name]
    score = 1 / (1 + np.exp(-3 * merit))
    return pd.DataFrame(table).assign(
        pay=np.exp(10 + merit + random.normal(0, 0.3, count)).round(2),
        hired=(random.random(count) < score).astype(int),
        good=(random.random(count) < score).astype(int),
        score=score.round(4),
    )


def by_statsmodels(table: pd.DataFrame) -> dict[str, float]:
    import statsmodels.api as sm

    columns = pd.get_dummies(table[["sex", *LEVELS, *NUMBERS]], drop_first=True, dtype=float)
    place, matrix = list(columns).index("sex_sex 1") + 1, sm.add_constant(columns.to_numpy())
    del columns
    start = time.process_time()
    fit = sm.OLS(np.log(table["pay"].to_numpy()), matrix).fit(cov_type="HC3")
    figures = {"coefficient": -fit.params[place], "standard_error": fit.bse[place]}
    return figures | {"seconds": time.process_time() - start}


def by_audit(table: pd.DataFrame, options: dict) -> dict[str, float]:
    from fairops import audit

    start = time.process_time()
    result = audit(table, group="sex", **options).to_dict()
    return {"seconds": time.process_time() - start} | result.get("adjusted", [{}])[0]


def timed(rows: int, options: dict | None, others: bool = False):
    """Run one timing in a process of its own; with no options, that of statsmodels."""
    return measure([str(Path(__file__).absolute()), "--one", json.dumps([rows, others, options])])


def controls(rows: int) -> bool:
    alike = {"control": [*LEVELS, *NUMBERS], "reference": "sex=sex 1"}
    pay = SCANS["an amount"] | alike | {"percent": True}
    theirs, same = timed(rows // 5, None), timed(rows // 5, pay)
    for key in ("coefficient", "standard_error"):
        np.testing.assert_allclose(same.output[key], theirs.output[key], rtol=1e-6)
    ours = {"an amount": timed(rows, pay), "a decision": timed(rows, DECISIONS | alike)}
    for name, used in {"statsmodels, a fifth of the rows": theirs, **ours}.items():
        print(f"Ten controls, {name}: {used.output['seconds']:.1f} s, {used.gigabytes:.2f} GB")
    limit = theirs.output["seconds"]
    return all(one.gigabytes < 2 and one.output["seconds"] <= limit for one in ours.values())


def scans(rows: int) -> bool:
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        make_rows(rows, others=True).to_csv(file := f"{folder}/rows.csv", index=False)
        for name, options in SCANS.items():
            unused = sorted({"pay", "hired", "good", "score"} - set(options.values()))
            words = ["audit", file, "--group=sex", *(f"--{k}={v}" for k, v in options.items())]
            more = ["--scan", *(f"--drop={column}" for column in unused)]
            both = options, options | {"scan": True, "drop": unused}
            seconds = {
                "the command on a CSV file": [command(*words, *own).cpu for own in ([], more)],
                "a DataFrame": [timed(rows, own, others=True).output["seconds"] for own in both],
            }
            for way, (plain, scan) in seconds.items():
                print(
                    f"Scan of {name}, {way}: {scan:.2f} s, plain {plain:.2f} s, {scan / plain:.1f}×"
                )
                ratios.append(scan / plain)
    return max(ratios) <= 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["controls", "scans"])
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        rows, others, options = json.loads(given.one)
        table = make_rows(rows, others)
        print(json.dumps(by_audit(table, options) if options else by_statsmodels(table)))
        return 0
    met = [job(given.rows) for job in (controls, scans) if given.only in (None, job.__name__)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
