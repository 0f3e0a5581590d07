"""Every fenced block of README.md and docs/, run as it is written."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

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
from fairops.running.suites import load_suite
from fairops.tuning.grids import load_grid
from tests.commands.work import copy_folder
from tests.docs_examples import BLOCKS, DOCS, NOT_RUN, SMALL_FILES, blocks, commands, pages, smaller
from tests.support import ROOT, environment, free_port, listening, running, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

# The names that a fragment takes as given.
PRELUDES = {
    ("models.md", "python"): """
import pandas
frame = pandas.read_csv("applicants.csv", sep=";", skiprows=2, na_filter=False)
labels = frame.index % 2
""",
    ("python.md", "py"): """
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
X1, income1, sex1, X2, overtime2 = X[:100], y[:100], sex[:100], X[100:200], y[100:200]
""",
}
CHECKS = {
    "python.md": "assert not audit.collapsed\nassert search.best_score_ > 0.7",
    "models.md": """
logged = {metric.key: metric.value for metric in mlflow.get_logged_model(model.model_id).metrics}
assert logged["accuracy_score"] == (rows["prediction"] == labels).mean()
""",
}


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


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """What the pages take as given: the tables, some benchmarks, and models:/loans/1."""
    folder = tmp_path_factory.mktemp("docs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        for rows, name in (("6000", "all-loans.csv"), ("1200", "loans.csv")):
            patch.setattr(sys, "argv", ["make_loans.py", "--rows", rows])
            runpy.run_path(str(DOCS / "make_loans.py"), run_name="__main__")
            Path("loans.csv").rename(name)
        # audit.md is about a model made elsewhere, so no page writes its table.
        audited = {"repaid": [0, 1] * 40, "score": [0.2, 0.8] * 40, "sex": [*"FFMM"] * 20}
        audited |= {"applied": ["2024-01-31"] * 40 + ["2024-02-01"] * 40}
        pd.DataFrame(audited | {"race": [*"AAAABBBB"] * 10}).to_csv("scored.csv", index=False)
        for name in ("MLproject", "python_env.yaml"):
            shutil.copy(ROOT / name, name)
        shutil.copy(ROOT / "conf/datasets/data/adult.data.gz", ".")
        for name, text in SMALL_FILES.items():
            Path(name).write_text(text)

        def benchmark(suite="trees.yaml", **options):
            return fairops.benchmark(suite=suite, jobs=1, **options).run_id

        run_ids = [benchmark(suite, dataset="german") for suite in ("trees.yaml", "stumps.yaml")]
        benchmark(dataset="titanic")
        benchmark(dataset="adult_sex", protocol="holdout")
        loans = {"data": "loans.csv", "label": "defaulted", "favorable": "no", "group": "sex"}
        benchmark("frontier", models="Thresholds4DP", time="applied", select=0.7, **loans)
        fairops.promote(name="loans")
    return folder, run_ids


@pytest.fixture
def run_ids(prepared, tmp_path):
    """Gives the test its own copy of that folder, and two benchmarks on the same splits."""
    copy_folder(prepared[0], tmp_path)
    return list(prepared[1])


@pytest.fixture
def scheduler():
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        yield cluster.scheduler_address


def test_every_block_is_of_a_kind_that_is_run_and_no_exception_is_stale():
    others = {(b.page, b.language) for b in BLOCKS if b.language not in ("sh", "python", "yaml")}
    texts = {("own-data.md", "text"), ("extending.md", "text"), ("models.md", "text")}
    assert others == texts | {("python.md", "py"), ("adding-a-method.md", "toml")}
    typed = [command for page in pages("sh") for command in commands(page)]
    assert [start for start in NOT_RUN if not any(re.match(start, line) for line in typed)] == []


# The blocks of own-data.md run as real processes, in the walk-through below.
@pytest.mark.parametrize("page", [page for page in pages("sh") if page != "own-data.md"])
@pytest.mark.slow
def test_the_commands_succeed(page, run_ids, request, monkeypatch):
    """In this process, where the slow imports and TensorFlow's graphs are shared."""
    monkeypatch.setenv("PATH", environment()["PATH"])
    for command in commands(page):
        if any(re.match(start, command) for start in NOT_RUN):
            continue
        command = re.sub("RUN_ID", lambda _: run_ids.pop(), command)
        command = re.sub(r"http://\S+", os.environ["MLFLOW_TRACKING_URI"], command)
        command = re.sub(r"postgresql://\S+", "sqlite:///shared.db", command)
        command = re.sub(r"tcp://\S+", lambda _: request.getfixturevalue("scheduler"), command)
        match smaller(command):
            case ["export", *settings]:
                for setting in settings:
                    monkeypatch.setenv(*setting.split("=", 1))
                continue
            case ["fairops", "ui", *_]:
                assert_serves_a_page(command)
                continue
            case ["fairops", *words]:
                result = CliRunner().invoke(app, words, catch_exceptions=False)
            case ["mlflow", *words]:
                result = click.testing.CliRunner().invoke(mlflow.cli.cli, words)
            case _:
                pytest.fail(f"Nothing runs `{command}`. Run it here, or add it to NOT_RUN.")
        assert result.exit_code == 0, f"{command}\n{result.output}{result.exception!r}"


# test_extending.py runs the blocks of extending.md, inside the files that they are written for.
@pytest.mark.parametrize("page", sorted({*pages("python", "py")} - {"extending.md"}))
@pytest.mark.slow
def test_the_python_examples_run(page, run_ids):
    """In a new interpreter, where no earlier import can make up for one that a page lacks."""
    found = [block for block in BLOCKS if block.page == page and block.language in ("python", "py")]
    parts = [PRELUDES.get((page, block.language), "") + block.text for block in found]
    Path("example.py").write_text("\n".join([*parts, CHECKS.get(page, "")]), encoding="utf-8")
    shell("python example.py")


@pytest.mark.parametrize("page", pages("yaml"))
@pytest.mark.slow
def test_the_settings_files_load(page, run_ids):
    for text in blocks(page, "yaml"):
        Path("example.yaml").write_text(text, encoding="utf-8")
        if re.search("^data:", text, re.MULTILINE):
            fairops.load_dataset("example.yaml")
        elif re.search("^classifier:", text, re.MULTILINE):
            Learner.of("example.yaml", fairops.load_dataset("german"), None)
        elif re.search("^models:", text, re.MULTILINE):
            load_suite("example.yaml", "german")
        else:
            grid = load_grid({"method": "arl"}, "example.yaml")
            assert [grid.method(cell) for cell in grid.corners()]


@pytest.mark.slow
def test_from_a_messy_csv_to_a_served_model(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Each worker would import TensorFlow again.
    Path("docs").symlink_to(DOCS)
    port = free_port()
    *steps, serve, ask = (block.replace("5001", str(port)) for block in blocks("own-data.md", "sh"))
    printed = "".join(map(shell, steps))
    assert [text for text in blocks("own-data.md", "text") if text not in printed] == []
    assert Path("fairops-report/report.html").is_file()
    assert "reads the protected column" not in Path("card.md").read_text(encoding="utf-8")

    scored = pd.read_csv("scored.csv", keep_default_na=False)
    approved = scored["predicted_label"] == "no"
    assert (len(scored), approved.mean()) == (1000, pytest.approx(0.7, abs=0.03))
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
    assert first == {"score": pytest.approx(scored["score"][0], rel=1e-12), "prediction": 1}
    for answer in answers:
        served = pd.DataFrame(answer.json()["predictions"])
        np.testing.assert_allclose(served["score"], scored["score"], rtol=1e-12)
        np.testing.assert_array_equal(served["prediction"], scored["prediction"])


@pytest.mark.slow
def test_the_transferred_representation_hides_more_of_the_group_and_still_predicts():
    transfer = runpy.run_path(str(DOCS / "laftr_transfer.py"))["transfer"]
    raw, laftr = transfer(rows=6000, epochs=60, gammas=[4], seed=0).itertuples()
    assert laftr.sex_auc < raw.sex_auc - 0.05
    assert laftr.auc > 0.6
