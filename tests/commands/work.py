"""Small benchmarks and searches, and what their stores must hold afterwards."""

import json
import shutil
from pathlib import Path

import optuna
import pytest
import yaml

import fairops
from fairops.errors import FairopsWarning
from fairops.tracking.artifacts import read_artifact
from fairops.tracking.store import Store
from tests.support import biased_table

TABLE = ["--data", "hiring.csv", "--label", "hired", "--group", "sex"]
BENCHMARK = ["benchmark", *TABLE, "--suite", "suite.yaml", "--protocol", "holdout", "--json"]
SEARCH = ["search", *TABLE, "--method", "sklearn", "--grid", "grid.yaml", "--json"]
MODELS = ["Early", "Held", "Late", "Constant"]
CELLS = 3
_IN_PROCESS = {"data": "hiring.csv", "label": "hired", "group": "sex", "jobs": 1}


def copy_folder(folder, target):
    """With its store, which has said that it is a copy by the time that this returns."""
    shutil.copytree(folder, target, dirs_exist_ok=True)
    with pytest.warns(FairopsWarning, match="copied or moved"):
        Store.open()


def write_yaml(name, **content):
    Path(name).write_text(yaml.safe_dump(content, sort_keys=False))
    return name


def own(classifier, **params):
    return {"method": "sklearn", "classifier": f"tests.commands.gated.{classifier}"} | {
        "params": params
    }


def write_inputs(gate):
    """A suite and a grid of three, whose second member waits at `gate`."""
    biased_table(200).to_csv("hiring.csv", index=False)
    params = [{"var_smoothing": 3.0}, {"gate": str(gate)}, {"var_smoothing": 1.0}]
    models = {name: own("Gated", **one) for name, one in zip(MODELS, params, strict=False)}
    write_yaml("suite.yaml", baseline="Early", models=models)
    write_yaml("grid.yaml", classifier=own("Gated")["classifier"], params=params)


def benchmark(**options):
    """BENCHMARK in this process."""
    given = _IN_PROCESS | {"suite": "suite.yaml", "protocol": "holdout"} | options
    return _as_printed(fairops.benchmark(**given))


def search(**options):
    """SEARCH in this process."""
    given = _IN_PROCESS | {"method": "sklearn", "grid": "grid.yaml"} | options
    return _as_printed(fairops.search(**given))


def write_networks():
    """Three networks that share a stack."""
    models = {
        f"Rate {rate}": {"method": "logistic", "learning_rate": rate, "epochs": 3}
        for rate in (0.01, 0.03, 0.1)
    }
    return write_yaml("networks.yaml", models=models)


class Gate:
    def __init__(self, path):
        self.path = path

    def close(self):
        for mark in self.path.parent.glob(f"{self.path.name}.*"):
            mark.unlink()
        self.path.touch()

    def open(self):
        self.path.unlink()

    def waiting(self):
        """The ids of the processes that have stood at it."""
        return [int(mark.suffix[1:]) for mark in self.path.parent.glob(f"{self.path.name}.*")]


def runs(kind=None, status=None):
    found = Store.open(create=False).search("")
    return [
        run
        for run in found
        if kind in (None, run.data.tags.get("fairops.kind")) and status in (None, run.info.status)
    ]


def children(run_id):
    return [run for run in runs() if run.data.tags.get("mlflow.parentRunId") == run_id]


def logged_models(*run_ids):
    """Those of all runs, if none is given."""
    client = Store.open(create=False).client
    found = client.search_logged_models([e.experiment_id for e in client.search_experiments()])
    return [model for model in found if not run_ids or model.source_run_id in run_ids]


def assert_one_logged_model_each(run_ids):
    """And none of a run that was cut short."""
    finished = {run.info.run_id for run in runs(status="FINISHED")}
    found = [(model.source_run_id, model.status) for model in logged_models()]
    assert [pair for pair in found if pair[0] not in finished or pair[1] != "READY"] == []
    assert sorted(source for source, _ in found if source in run_ids) == sorted(run_ids)


def numbers(result):
    return {model["name"]: model["metrics"] for model in result["models"]}


def _as_printed(result):
    return json.loads(json.dumps(result.to_dict()).replace("NaN", "null"))


def assert_one_whole_benchmark(result, expected):
    """The same numbers, each model stored once and whole, and nothing left RUNNING."""
    assert numbers(result) == numbers(expected)
    store, stored = Store.open(create=False), children(result["run_id"])
    assert sorted((run.info.run_id, run.info.status) for run in stored) == sorted(
        (model["run_id"], "FINISHED") for model in result["models"]
    )
    for run in stored:
        assert len(read_artifact(store, run, "predictions.parquet"))
        history = store.client.get_metric_history(run.info.run_id, "fold/accuracy")
        assert sorted(point.step for point in history) == [0, 1, 2, 3, 4]
    parent = store.get_run(result["run_id"])
    assert (parent.info.status, parent.data.tags["fairops.complete"]) == ("FINISHED", "true")
    assert store.artifact(parent, "leaderboard.json")
    assert_one_logged_model_each([model["run_id"] for model in result["models"]])
    assert not runs(status="RUNNING")


def trials_of(result):
    return optuna.load_study(study_name=result["study"], storage=result["storage"]).trials


def assert_one_whole_search(result, expected):
    """Each cell COMPLETE once with one finished run, and the same winner."""
    assert result["best"]["value"] == expected["best"]["value"]
    trials = trials_of(result)
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * CELLS
    assert len({trial.params["params"] for trial in trials}) == CELLS
    stored = children(result["run_id"])
    assert [run.info.status for run in stored] == ["FINISHED"] * CELLS
    assert sorted(run.data.metrics["auc"] for run in stored) == sorted(t.value for t in trials)
    assert result["model_uri"] == f"runs:/{result['run_id']}/model"
    assert_one_logged_model_each([result["run_id"]])
    (winner,) = (run for run in stored if run.data.tags.get("fairops.winner") == "true")
    assert winner.data.metrics["auc"] == result["best"]["value"]
    assert not runs(status="RUNNING")
