"""From a benchmark to a served model through an `mlflow server` that proxies the artifacts, and
what its UI shows of them."""

import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from tests.browser import visiting
from tests.commands.work import children, logged_models, runs, write_yaml
from tests.support import ROOT, biased_table, free_port, listening, running, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
GROUPS = {"F": "<b>x</b> @me :smile: www.a.example", "M": r"=1 | *y* [a](http://a.example) \ $5_"}
TABLE = biased_table(300).replace(GROUPS).rename(columns={"skill": "_skill_ [1]"})
INPUTS = ["_skill_ [1]", "years", "club", "city"]
BENCHMARK = {"suite": "suite.yaml", "protocol": "holdout", "jobs": 1}


def use(patch, server, folder):
    patch.chdir(folder)
    patch.setenv("MLFLOW_TRACKING_URI", server)
    patch.setenv("MLFLOW_EXPERIMENT_NAME", "remote")


@pytest.fixture(scope="module")
def made(mlflow_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    with pytest.MonkeyPatch.context() as patch:
        use(patch, mlflow_server, folder)
        TABLE.to_csv("hiring.csv", index=False)
        write_yaml("suite.yaml", models={"Trees": {"method": "boosting", "trees": 5}})
        for group in ("sex", "club"):
            write_yaml(f"{group}.yaml", data="hiring.csv", label="hired", group=group)
        result = fairops.benchmark("sex.yaml", **BENCHMARK)
        printed = CliRunner().invoke(app, ["promote", "--name", "hiring 1"], catch_exceptions=False)
        (logged,) = logged_models(result.models[0].run_id)
    return SimpleNamespace(folder=folder, result=result, printed=printed.stdout, logged=logged)


@pytest.fixture
def remote(made, mlflow_server, monkeypatch):
    use(monkeypatch, mlflow_server, made.folder)
    return made


@pytest.fixture(scope="module")
def ui(mlflow_server):
    with visiting(mlflow_server) as page:
        yield page


def test_the_registered_model_is_served_from_the_proxied_artifacts(remote, tmp_path):
    assert remote.logged.artifact_location.startswith("mlflow-artifacts:/")
    assert fairops.benchmark("sex.yaml", **BENCHMARK).trained == 0
    assert not Path("mlruns").exists()
    fairops.predict("models:/hiring 1/1", "hiring.csv", tmp_path / "scored.csv")
    scored, port = pd.read_csv(tmp_path / "scored.csv"), free_port()
    accuracy = runs("promotion")[0].data.metrics["refit/accuracy"]
    assert (scored["prediction"] == TABLE["hired"]).mean() == accuracy

    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/hiring 1/1"]
    with running([*command, "--env-manager", "local", "--port", str(port)], tmp_path) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        assert server.poll() is None, (tmp_path / "process.log").read_text()
        # A signature with inputs would refuse these names and types.
        rows = TABLE.astype({"years": str}).rename(columns=str.upper).to_dict("records")
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": rows})
    served = pd.DataFrame(answer.json()["predictions"])
    np.testing.assert_allclose(served["score"], scored["score"], rtol=1e-12)


def test_the_models_tab_leads_to_a_models_inputs_metrics_and_run(remote, ui):
    logged = remote.logged
    ui.goto(f"/#/experiments/{logged.experiment_id}/models?workflowType=machine_learning")
    for text in ("Constant (fold 0)", "Trees (promoted to hiring 1)", "hiring 1"):
        ui.get_by_role("link", name=text, exact=True).first.wait_for()
    ui.get_by_role("link", name="Trees (fold 0)").click()
    ui.get_by_text("Inputs, each a number: _skill_ [1], years.").wait_for()
    ui.get_by_text("Inputs, each a category: club, city.").wait_for()
    folds = mlflow.MlflowClient().get_metric_history(logged.source_run_id, "fold/accuracy")
    (own,) = (point.value for point in folds if point.step == 0)
    row = ui.get_by_role("row").filter(has=ui.get_by_text("fold_0/accuracy", exact=True)).first
    assert re.fullmatch(rf"fold_0/accuracy\s+sex \(#\w+\)\s+Trees\s+{own}", row.inner_text())
    row.get_by_role("link", name="Trees").click()
    ui.get_by_text("Its metrics are over 5 folds").wait_for()


def test_the_link_of_promote_shows_the_card_and_the_inputs(remote, ui):
    ui.goto(remote.printed.split()[-1])
    table = ui.locator("table", has=ui.get_by_text("Rows tested"))
    table.wait_for()
    names = table.locator("td:first-child").all_inner_texts()
    assert sorted(names) == sorted(f"sex: {name}" for name in GROUPS.values())
    card = table.locator("..")
    assert card.locator("a, b, em").all_inner_texts() == ["its benchmark"]
    assert "\\" not in re.sub(re.escape(GROUPS["M"]), "", card.inner_text())
    # The pixels between the last letter of each cell and the first of the next.
    gaps = card.evaluate("""card => [...card.querySelectorAll('td + td')].flatMap(cell => {
        const start = cell.firstChild.textContent.search(/\\w/), range = document.createRange();
        if (start < 0) return [];
        range.setStart(cell.firstChild, start);
        range.setEnd(cell.firstChild, start + 1);
        const left = cell.previousElementSibling.getBoundingClientRect().right;
        return [range.getBoundingClientRect().left - left];
    })""")
    assert len(gaps) > 50
    assert min(gaps) > 10

    assert [name for name in INPUTS if name not in card.inner_text()] == []
    ui.get_by_text("Outputs (2)").wait_for()


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_mlflow_run_builds_its_environment_with_uv(remote, start, tmp_path):
    """With two datasets, one of which is finished. It installs from the package index."""
    # As from a git URL: beside a uv.lock, MLflow would not read requirements.txt.
    for name in ("MLproject", "python_env.yaml", "requirements.txt", "fairops", "conf"):
        (tmp_path / name).symlink_to(ROOT / name)
    parameters = BENCHMARK | {"dataset": "sex.yaml,club.yaml", "json": "true"}
    words = [word for key, value in parameters.items() for word in ("-P", f"{key}={value}")]
    words += ["-e", "benchmark", "--env-manager", "uv"]
    command = start(
        "mlflow", "run", tmp_path, *words, MLFLOW_ENV_ROOT=str(tmp_path / "envs"), PYTHONPATH=None
    )
    assert command.status == 0, command.stderr
    (environment,) = (tmp_path / "envs").iterdir()
    assert f"{environment}/bin/activate" in command.stderr
    first, second = json.JSONDecoder().raw_decode(command.stdout)[0]["benchmarks"]
    assert (first["run_id"], first["trained"], second["trained"]) == (remote.result.run_id, 0, 2)
    assert len(logged_models(*(run.info.run_id for run in children(second["run_id"])))) == 2
    assert not runs(status="RUNNING")
    shutil.rmtree(environment)
