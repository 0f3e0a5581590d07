"""`mlflow run`, typed in a folder other than the project's."""

import signal
from pathlib import Path
from urllib.parse import quote

import pytest

import fairops
from fairops.cli import app
from fairops.cli.project import translate
from fairops.errors import InputError
from tests.commands.work import assert_one_whole_benchmark, children, runs, write_yaml
from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")]


@pytest.fixture
def mlflow_run(start):
    def run(entry_point, **parameters):
        options = [word for pair in parameters.items() for word in ("-P", "=".join(pair))]
        return start("mlflow", "run", ROOT, "-e", entry_point, "--env-manager", "local", *options)

    return run


def test_a_benchmark_resumes_under_each_new_parent(empty_store, gate, mlflow_run, undisturbed):
    parameters = {"data": "hiring.csv", "label": "hired", "group": "sex", "suite": "suite.yaml"}
    parameters |= {"protocol": "holdout", "jobs": "1", "json": "true", "fresh": "false"}
    for number in (signal.SIGKILL, signal.SIGINT):
        gate.close()
        command = mlflow_run("benchmark", **parameters)
        command.until(gate.waiting)
        command.signal_all(number)
        assert command.status != 0
    gate.open()
    # What a kill leaves when it comes before fairops has started.
    like = runs("benchmark")[0].data.tags
    empty_store.client.create_run(
        "0", tags={key: like[key] for key in ("mlflow.project.entryPoint", "mlflow.source.name")}
    )

    result = mlflow_run("benchmark", **parameters).json()
    assert result["trained"] == 2
    assert_one_whole_benchmark(result, undisturbed.benchmark)
    last, *interrupted = runs("benchmark")
    assert last.info.run_id == result["run_id"]
    assert last.data.tags["mlflow.project.entryPoint"] == "benchmark"
    assert [run.info.status for run in interrupted] == ["KILLED", "KILLED"]
    assert not any(children(run.info.run_id) for run in interrupted)

    assert mlflow_run("benchmark", **parameters).json() == result | {"trained": 0}
    assert_one_whole_benchmark(result, undisturbed.benchmark)
    repeat = runs("benchmark")[0]
    assert repeat.data.tags["fairops.repeats"] == result["run_id"]

    analysis = mlflow_run("analyze", run_id=repeat.info.run_id, json="true").json()
    assert analysis["benchmarks"] == [result["run_id"]]
    assert analysis["report"] == str(Path("fairops-report/report.html").absolute())


def test_main_continues_a_search_on_a_dataset_file(empty_store, gate, mlflow_run, monkeypatch):
    folder = Path("my résumés").absolute()
    folder.mkdir()
    Path("mlflow.db").rename(folder / "mlflow.db")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{quote(str(folder))}/mlflow.db")
    parameters = {
        "dataset": write_yaml("hiring.yaml", data="../hiring.csv", label="hired", group="sex"),
        "grid": write_yaml("trees.yaml", trees=3, learning_rate=[0.4, 0.6]),
    }
    begun = fairops.search(**parameters, group=["sex", "club"], method="boosting", trials=1, jobs=1)
    parameters |= {"group": "sex,club", "method": "boosting", "jobs": "1", "json": "true"}

    result = mlflow_run("main", **parameters).json()
    assert (result["search"]["trained"], result["search"]["study"]) == (1, begun.study)
    assert result["search"]["storage"] == f"sqlite:///{folder}/optuna.db"
    assert len(children(result["search"]["run_id"])) == 2
    assert result["benchmark"]["protocol"] == "5x2"
    flags = {model["name"]: model["optimistic"] for model in result["benchmark"]["models"]}
    assert flags == {"Boosting": False, "boosting-tuned": True, "Constant": False}
    assert Path(result["analysis"]["report"]).parent == folder / "fairops-report"
    kinds = ("search", "benchmark", "analysis")
    links = {f"fairops.pipeline.{kind}": result[kind]["run_id"] for kind in kinds}
    linked = [run for run in runs(status="FINISHED") if links.items() <= run.data.tags.items()]
    assert {run.info.run_id for run in linked} == set(links.values())
    assert not any("mlflow.parentRunId" in run.data.tags for run in linked)
    assert not runs(status="RUNNING")


@pytest.mark.parametrize(
    ("given", "typed"),
    [
        (["--dataset", "", "--tune", "True", "--fresh", "false"], ["--tune"]),
        (["--group", "sex, race"], ["--group=sex", "--group=race"]),
        (["--drop", '[no, "born, where", 01]'], ["--drop=no", "--drop=born, where", "--drop=01"]),
        (["--edges", "age=25,60"], ["--edges=age=25,60"]),
        (
            ["--missing_groups", "drop", "--positive", "-1"],
            ["--missing-groups=drop", "--positive=-1"],
        ),
        (["--models", "A,B"], ["--models=A,B"]),
    ],
)
def test_parameters_become_options(given, typed):
    assert translate(app, ["benchmark", *given], Path.cwd()) == ["benchmark", *typed]


def test_an_empty_run_id_and_a_broken_list():
    assert translate(app, ["analyze", "", "--json", "1"], Path.cwd()) == ["analyze", "--json"]
    with pytest.raises(InputError, match="not a list"):
        translate(app, ["benchmark", "--group", "[sex"], Path.cwd())


def test_a_relative_path_is_the_callers_before_it_is_the_projects(tmp_path):
    caller, words = tmp_path / "caller", ["benchmark", "--suite", write_yaml("s.yaml", models={})]
    caller.mkdir()
    assert translate(app, words, caller)[1] == f"--suite={tmp_path / 's.yaml'}"
    (caller / "s.yaml").touch()
    assert translate(app, words, caller)[1] == "--suite=s.yaml"


def test_a_file_with_a_comma_in_its_name_is_one_dataset():
    words = ["benchmark", "--dataset", write_yaml("a,b.yaml", data="t.csv")]
    assert translate(app, words, Path.cwd()) == ["benchmark", "--dataset=a,b.yaml"]
