"""Tables from counts, and `fairops audit` as a user runs it."""

import json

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
    words = ["audit", str(file), "--draws=100", *words]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    printed = json.loads(done.stdout) if "--json" in words else None
    return done.exit_code, " ".join(done.output.split()), printed


def by_name(table):
    return {" × ".join(row["group"].values()): row for row in table["groups"]}
