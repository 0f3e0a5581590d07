"""Every fenced block of the manual, run in a copy of the folder that the walk-through leaves."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import click.testing
import mlflow.cli
import numpy as np
import pandas as pd
import pytest
import requests
from distributed import LocalCluster
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.features.alternatives.incumbent import Learner
from fairops.features.predict.reason_codes import with_reason_codes
from fairops.running.suites import load_suite
from fairops.tracking.models import load_model
from fairops.tuning.grids import load_grid
from tests.commands.work import copy_folder
from tests.docs_examples import (
    BLOCKS,
    DOCS,
    NOT_RUN,
    PAGES,
    SMALL_FILES,
    blocks,
    commands,
    pages,
    runnable,
    settings_files,
    smaller,
)
from tests.support import ROOT, environment, free_port, listening, running, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

WALK_THROUGH, TO_DATABASE = "own-data.md", "production.md"
# What a page's Python takes as given, and what must hold after it.
PRELUDES = {"models.md": "import numpy\nlabels = numpy.arange(1000) % 2"}
CHECKS = {
    "python.md": """
assert round(result.metrics["impact_ratio"], 2) == 0.83
assert not audit.collapsed
assert search.best_score_ > 0.7
""",
    "models.md": """
logged = {metric.key: metric.value for metric in mlflow.get_logged_model(model.model_id).metrics}
assert logged["accuracy_score"] == (rows["prediction"] == labels).mean()
""",
}
_, *_SECTIONS = re.split("^## ", (DOCS / "reference/json.md").read_text("utf-8"), flags=re.M)
JSON_KEYS = {text.split()[0]: {"notices", *re.findall(r"`(\w+)`", text)} for text in _SECTIONS}


def shell(command):
    done = subprocess.run(
        ["bash", "-ec", command], env=environment(), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stderr + done.stdout


def assert_serves_a_page(command):
    port = free_port()
    with running([*shlex.split(command), "--port", str(port)], Path()) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        assert server.poll() is None, Path("process.log").read_text()
        assert "MLflow" in requests.get(f"http://127.0.0.1:{port}").text


def run_fairops(words):
    """Return what the command prints. If it can print JSON it does, and its keys are checked."""
    documented = JSON_KEYS.get(words[0])
    result = CliRunner().invoke(app, words + ["--json"] * bool(documented), catch_exceptions=False)
    assert result.exit_code == 0, f"{words}\n{result.output}"
    if documented:
        assert json.loads(result.stdout).keys() - documented == set(), "not in to_dict's docstring"
    return result.output


def run(command):
    """Run it in this process, where the slow imports are shared, and return what it prints."""
    match smaller(command):
        case ["python", script]:
            with mock.patch.object(sys, "argv", [script]):
                runpy.run_path(str(ROOT / script), run_name="__main__")
        case ["fairops", "ui"]:
            assert_serves_a_page(command)
        case ["fairops", *words]:
            return run_fairops(words)
        case ["mlflow", *words]:
            result = click.testing.CliRunner().invoke(mlflow.cli.cli, words)
            assert result.exit_code == 0, f"{command}\n{result.output}{result.exception!r}"
        case _:
            pytest.fail(f"Nothing runs `{command}`. Run it here, or add it to NOT_RUN.")
    return ""


@pytest.fixture(scope="module")
def walked_through(tmp_path_factory):
    """The folder after the walk-through, up to its server, and what its commands printed."""
    folder = tmp_path_factory.mktemp("docs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        for name in ("MLproject", "python_env.yaml"):
            shutil.copy(ROOT / name, name)
        for name, text in (SMALL_FILES | settings_files()).items():
            Path(name).write_text(text, encoding="utf-8")
        steps = blocks(WALK_THROUGH, "sh")[:-2]
        return folder, "".join(run(command) for step in steps for command in commands(step))


@pytest.fixture
def prepared(walked_through, tmp_path):
    """Gives the test its own copy of that folder, with the tables and models:/loans/1."""
    copy_folder(walked_through[0], tmp_path)


@pytest.fixture
def scheduler():
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        yield cluster.scheduler_address


def test_every_block_is_of_a_kind_that_is_run_and_no_exception_is_stale():
    others = {(b.page, b.language) for b in BLOCKS if b.language not in ("sh", "python", "yaml")}
    assert others == {
        (WALK_THROUGH, "text"),
        ("extending.md", "text"),
        ("adding-a-method.md", "toml"),
    }
    typed = [one for block in BLOCKS if block.language == "sh" for one in commands(block.text)]
    assert [start for start in NOT_RUN if not any(re.match(start, line) for line in typed)] == []


@pytest.mark.parametrize("page", sorted(runnable().keys() - {WALK_THROUGH, TO_DATABASE}))
@pytest.mark.slow
def test_the_commands_succeed(page, prepared, request, monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    printed = ""
    for command in runnable()[page]:
        command = re.sub(r"http://\S+", os.environ["MLFLOW_TRACKING_URI"], command)
        command = re.sub(r"postgresql://\S+", "sqlite:///shared.db", command)
        command = re.sub(r"tcp://\S+", lambda _: request.getfixturevalue("scheduler"), command)
        if command.startswith("export "):
            for setting in command.split()[1:]:
                monkeypatch.setenv(*setting.split("=", 1))
        else:
            printed += run(command)
    (path,) = (path for path in PAGES if path.name == page)
    for quoted in re.findall("^> (.*)", path.read_text(encoding="utf-8"), re.MULTILINE):
        assert [part for part in quoted.split(" […] ") if part not in printed] == []


# The blocks of these two pages are parts of files. They run in test_extending.py,
# test_project.py and methods/test_other_packages.py.
@pytest.mark.parametrize(
    "page", sorted({*pages("python")} - {"extending.md", "adding-a-method.md", TO_DATABASE})
)
@pytest.mark.slow
def test_the_python_examples_run(page, prepared):
    """In a new interpreter, where no earlier import can make up for one that a page lacks."""
    parts = [PRELUDES.get(page, ""), *blocks(page, "python"), CHECKS.get(page, "")]
    Path("example.py").write_text("\n".join(parts), encoding="utf-8")
    shell("python example.py")


@pytest.mark.slow
def test_the_settings_files_load(prepared):
    for name, text in settings_files().items():
        if re.search("^data:", text, re.MULTILINE):
            fairops.load_dataset(name)
        elif re.search("^method:", text, re.MULTILINE):
            Learner.of(name, fairops.load_dataset("german"), None)
        elif " text: " in text:
            assert with_reason_codes(load_model("models:/loans/1"), name).reason_codes
        elif re.search("^models:", text, re.MULTILINE):
            load_suite(name, "german")
        else:
            grid = load_grid({"method": "boosting" if "trees" in text else "arl"}, name)
            assert [grid.method(cell) for cell in grid.corners()]


@pytest.mark.slow
def test_from_a_messy_csv_to_a_served_model(walked_through, prepared):
    assert [text for text in blocks(WALK_THROUGH, "text") if text not in walked_through[1]] == []
    assert "reads the protected column" not in Path("card.md").read_text(encoding="utf-8")

    port = free_port()
    serve, ask = (block.replace("5001", str(port)) for block in blocks(WALK_THROUGH, "sh")[-2:])
    scored = pd.read_csv("scored.csv", keep_default_na=False)
    approved = scored["predicted_label"] == "no"
    assert len(scored) == 1000
    # The share of so few has a standard error of .015, so it is checked on more.
    loans = runpy.run_path(str(ROOT / "docs/make_loans.py"))
    loans["save"](loans["invent"](50_000, 3, "2025-01-01", 90), "many.csv", "More applications")
    many = fairops.predict("models:/loans/1", "many.csv")["predicted_label"]
    assert (many == "no").mean() == pytest.approx(0.7, abs=0.02)
    by_sex = approved.groupby(scored["Sex"].str.strip().str.lower()).mean()
    assert by_sex["female"] / by_sex["male"] > 0.87
    assert "None" in set(scored["Collateral"])  # pandas would read this category as a gap
    rows, url = scored.drop(columns=["score", "prediction"]), f"http://127.0.0.1:{port}/invocations"
    with running(["bash", "-ec", serve], Path()) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        (first,) = json.loads(shell(ask))["predictions"]
        answers = [
            requests.post(url, json={"dataframe_records": rows.to_dict("records")}),
            requests.post(url, rows.to_csv().encode(), headers={"Content-Type": "text/csv"}),
        ]
    assert first == {"score": pytest.approx(scored["score"][0], rel=1e-12), "prediction": 0}
    for answer in answers:
        served = pd.DataFrame(answer.json()["predictions"])
        np.testing.assert_allclose(served["score"], scored["score"], rtol=1e-12)
        np.testing.assert_array_equal(served["prediction"], scored["prediction"])


@pytest.mark.slow
def test_from_a_lenders_model_to_a_certified_one_in_a_database(monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    Path("reasons.yaml").write_text(settings_files()["reasons.yaml"], encoding="utf-8")
    for command in (one for block in blocks(TO_DATABASE, "sh") for one in commands(block)):
        if "make_lender" in command:  # MLflow's fluent calls would outlast the test.
            shell(command.replace("docs", shlex.quote(str(DOCS))))
        else:
            run(command)
    certificate = json.loads(Path("fairops-alternatives/certificate.json").read_text("utf-8"))
    assert (certificate["certified"], certificate["incumbent"]["name"]) == (
        True,
        "models:/in-use/1",
    )
    exec(blocks(TO_DATABASE, "python")[0], found := {})
    letters = pd.read_csv("letters.csv")
    np.testing.assert_allclose(found["decided"]["score"], letters["score"], rtol=1e-9)
    assert found["refused"].index.equals(letters.index[letters["reason_1_text"].notna()])
    assert {"R1", "R3"} <= set(letters["reason_1_code"])

    rows = found["decided"]
    before = fairops.predict("models:/in-use/1", "applicants.csv", threshold=0.25)["prediction"]
    ratios = [
        (own == 0)
        .groupby(rows["Sex"].str.strip().str.lower())
        .mean()
        .pipe(lambda r: r.min() / r.max())
        for own in (before, rows["prediction"])
    ]
    assert ratios[1] > ratios[0] + 0.03


@pytest.mark.slow
def test_the_transferred_representation_hides_more_of_the_group_and_still_predicts():
    transfer = runpy.run_path(str(DOCS / "laftr_transfer.py"))["transfer"]
    raw, laftr = transfer(rows=6000, epochs=60, gammas=[4], seed=0).itertuples()
    assert laftr.sex_auc < raw.sex_auc - 0.05
    assert laftr.auc > 0.6
