import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from fairops.cli import app
from fairops.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
NAMES = ["Asian, other", "<25", ">25", "=1+1", "<b>x</b>", "[red]y[/red]", ":smile:"]
COMMAND = ["audit", "p.csv", "--label", "y", "--group", "s", "--encoding", "utf-16"]


@pytest.fixture(autouse=True)
def _predictions(_work_in_an_empty_folder):
    """Half of each group is selected, but both rows of the last, which has no positives."""
    rows = [(name, y, y, 0.2 + 0.6 * y) for name in NAMES[:-1] for y in (1, 0)]
    rows += [(NAMES[-1], 0, 1, 0.7)] * 2
    table = pd.DataFrame(rows, columns=["S", " y ", "p", "risk"])
    table.to_csv("p.csv", index=False, sep=";", decimal=",", encoding="utf-16")


def run(*options):
    return CliRunner().invoke(app, [*COMMAND, *options], catch_exceptions=False)


def test_json_is_strict_and_the_same_from_decisions_and_scores():
    decided, scored = (
        json.loads(run(*options, "--json").stdout, parse_constant=pytest.fail)
        for options in (["--prediction", "p"], ["--score", "risk"])
    )
    for result in decided, scored:
        assert (result["rows"], result["collapsed"]) == (14, False)
        assert result["metrics"]["dem_disp"] == 0.5
        groups = {row["group"]["S"]: row for row in result["groups"]}
        assert set(groups) == set(NAMES)
        assert (groups[NAMES[-1]]["tpr"], groups[NAMES[-1]]["fpr"]) == (None, 1)
    assert (decided["metrics"]["auc"], scored["metrics"]["auc"]) == (None, 1)


def test_names_are_plain_text_in_the_terminal_and_on_the_page():
    shown = run("--score", "risk", "--details", "--html", "a.html").stdout
    assert all(f" {name} " in shown for name in NAMES)
    assert "positive class '1'" in shown
    assert max(len(line) for line in shown.splitlines() if "a.html" not in line) <= 80
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(Path("a.html").read_text(encoding="utf-8"))
    assert set(NAMES) <= set(texts)
    assert not [text for text in texts if "nan" in text.split()]


@pytest.mark.parametrize(
    ("requirement", "status"), [("dem_disp>=0.5", 0), ("dem_disp>=0.9", 1), ("auc>=0", 1)]
)
def test_require_is_a_gate(requirement, status):
    result = run(
        "--prediction", "p", "--require", "accuracy>0.8", "--require", requirement, "--json"
    )
    assert result.exit_code == status
    assert json.loads(result.stdout)["passed"] == (not status)
    assert (f"Not met: {requirement}" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prediction", "risk"], "row 3 is '0,2'. If these are scores"),
        (["--score", "riks"], "Did you mean 'risk'"),
        (["--score", "risk", "--html", "p.csv"], "ends in .html"),
        (["--score", "risk", "--group", "y"], "the label cannot be one"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        run(*options)


@pytest.mark.slow
def test_an_audit_needs_neither_tensorflow_nor_a_store():
    script = (
        "import sys; sys.modules.update(tensorflow=None, mlflow=None, optuna=None);"
        "from fairops.cli import main; main()"
    )
    command = [sys.executable, "-c", script, *COMMAND, "--score", "risk", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["rows"] == 14
    assert "Warning: Group ':smile:' has no positive rows" in done.stderr
    assert list(Path().iterdir()) == [Path("p.csv")]
