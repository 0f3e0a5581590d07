"""Tables from counts, and `fairops audit` as a user runs it."""

import json

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from fairops.cli import app
from tests.support import ROOT

CASES = ROOT / "tests" / "cases"


def from_counts(counts, names=("group",), **columns):
    """Make a row for each person from each group's (selected, rows)."""
    rows = [
        (*(key if isinstance(key, tuple) else [key]), int(place < selected))
        for key, (selected, size) in counts.items()
        for place in range(size)
    ]
    return pd.DataFrame(rows, columns=[*names, "hired"]).assign(**columns)


def saved(table, name="t.csv"):
    table.to_csv(name, index=False)
    return name


def command(file, *words):
    """Return the exit status, what was printed on one line, and the JSON if it was asked for."""
    words = ["audit", str(file), "--draws=100", "--details", *words]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    printed = json.loads(done.stdout) if "--json" in words else None
    return done.exit_code, " ".join(done.output.split()), printed


def by_name(table):
    return {" × ".join(row["group"].values()): row for row in table["groups"]}


def staff(rows=600, seed=0):
    """Make up a payroll in which women have lower grades, and are paid 8% less in any grade."""
    random = np.random.default_rng(seed)
    person = random.integers(rows // 2, size=rows)
    is_woman = (random.random(rows) < 0.45)[person]
    grade, job = random.binomial(4, 0.55 - 0.2 * is_woman), random.integers(12, size=rows)
    years = random.normal(10 - is_woman, 4).round(1)
    logs = 10 + 0.15 * grade + 0.03 * (job * 7 % 12) + 0.01 * years - 0.08 * is_woman
    pay = np.exp(logs + random.normal(0, 0.15, rows)).round()
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "female", "male"),
            "race": random.choice(list("ABC"), rows)[person],
            "job": [f"job {code}" for code in job],
            "grade": grade,
            "years": years,
            "site": random.choice(["north", "south", "west"], rows),
            "pay": pay,
            "bonus": (random.random(rows) < 0.6 - 0.25 * is_woman) * (pay / 10).round(),
            "hired": (random.random(rows) < 1 / (1 + np.exp(4 * (10.5 - logs)))).astype(int),
            "person": person,
            "weight": random.uniform(0.3, 3, rows),
            "copies": random.integers(1, 4, rows),
        }
    )


def codes(result):
    return [notice.code for notice in result.notices]
