"""What MLflow is told about each model: its logged model, its duration and its description."""

import io
from types import SimpleNamespace

import mlflow
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from sklearn.metrics import roc_auc_score

import fairops
from fairops.errors import RunError
from fairops.tracking import markdown, schema
from fairops.tracking.store import Store
from tests.commands.work import (
    assert_one_whole_benchmark,
    benchmark,
    children,
    copy_folder,
    logged_models,
    own,
    runs,
    search,
    trials_of,
    write_yaml,
)

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


@pytest.fixture
def copied(undisturbed, tmp_path):
    """A copy of the finished benchmark and search, which is quicker than training them."""
    copy_folder(undisturbed.folder, tmp_path)
    return Store.open()


def seconds(run):
    return (run.info.end_time - run.info.start_time) / 1000


def test_a_logged_model_has_the_metrics_of_its_own_fold_alone(empty_store, gate):
    suite = write_yaml("odd.yaml", models={"A/b: 1.5% 'x'": own("Gated")})
    stored = benchmark(suite=suite)["models"][0]
    run, (logged,) = empty_store.get_run(stored["run_id"]), logged_models(stored["run_id"])
    assert (logged.name, logged.tags[schema.MODEL]) == ("A_b_ 1_5_ _x_ (fold 0)", stored["name"])
    assert (logged.params, run.data.tags[schema.MODEL_ID]) == (run.data.params, logged.model_id)
    assert [output.model_id for output in run.outputs.model_outputs] == [logged.model_id]
    (used,) = (given.dataset for given in run.inputs.dataset_inputs)
    assert used.digest == runs("benchmark")[0].data.tags[schema.DATA_DIGEST]
    assert {(m.dataset_name, m.dataset_digest) for m in logged.metrics} == {("hiring", used.digest)}
    # The run's page puts the model's name beside the run's value of each of these keys.
    metrics = {metric.key: metric.value for metric in logged.metrics}
    assert metrics == pytest.approx({key: run.data.metrics[key] for key in metrics}, nan_ok=True)

    tested = pd.read_parquet(io.BytesIO(empty_store.artifact(run, schema.PREDICTIONS)))
    rows = pd.read_csv("hiring.csv").iloc[tested.query("fold == 0")["row"]]
    for uri in (stored["model_uri"], logged.model_uri):
        model = mlflow.pyfunc.load_model(uri)
        scored = model.predict(rows)
        assert model.model_id == logged.model_id
        assert metrics["fold_0/auc"] == pytest.approx(roc_auc_score(rows["hired"], scored["score"]))
        assert metrics["fold_0/accuracy"] == (scored["prediction"] == rows["hired"]).mean()
    assert metrics["fold_0/auc"] != stored["metrics"]["auc"]
    assert f"fold's {len(rows)} test rows" in logged.tags[schema.DESCRIPTION]
    assert "is your own classifier (method sklearn)" in run.data.tags[schema.DESCRIPTION]


@pytest.mark.slow
def test_durations_are_those_of_training(empty_store, gate):
    pauses = {"Quick": 0, "Slow": 0.2}
    models = {name: own("Slow", seconds=pause) for name, pause in pauses.items()}
    result = benchmark(suite=write_yaml("slow.yaml", models=models))
    took = {run.info.run_name: seconds(run) for run in children(result["run_id"])}
    assert took["Slow"] >= 5 * 0.2 > took["Quick"]
    used = {r.info.run_name: r.data.metrics[schema.CPU_SECONDS] for r in children(result["run_id"])}
    assert 0 < used["Slow"] < took["Slow"] - 5 * 0.19  # Sleeping takes no CPU.
    assert seconds(empty_store.get_run(fairops.promote(name="m", model="Slow").run_id)) >= 0.2

    params = [{"seconds": pause} for pause in pauses.values()]
    found = search(grid=write_yaml("g.yaml", classifier=own("Slow")["classifier"], params=params))
    durations = sorted(trial.duration.total_seconds() for trial in trials_of(found))
    assert durations[1] >= 5 * 0.2 > durations[0]
    assert sorted(map(seconds, children(found["run_id"]))) == pytest.approx(durations, abs=0.002)


@pytest.mark.slow
def test_a_deleted_runs_model_gives_way_unless_it_is_registered(copied, undisturbed):
    first, second, *_ = (model["run_id"] for model in undisturbed.benchmark["models"])
    copied.client.delete_run(first)
    assert_one_whole_benchmark(benchmark(), undisturbed.benchmark)
    (kept,) = logged_models(second)
    mlflow.register_model(kept.model_uri, "kept")
    copied.client.delete_run(second)
    assert benchmark()["trained"] == 1
    assert [model.model_id for model in logged_models(first, second)] == [kept.model_id]


def test_a_refused_promotion_leaves_no_logged_model(copied, undisturbed, monkeypatch):
    def refuse(*_, **__):
        raise MlflowException("The registry is closed.")

    monkeypatch.setattr(mlflow.MlflowClient, "create_model_version", refuse)
    with pytest.raises(RunError, match="The registry is closed"):
        fairops.promote(undisturbed.benchmark["run_id"], name="hiring")
    (failed,) = runs("promotion", "FAILED")
    assert logged_models(failed.info.run_id) == []


def test_a_long_description_ends_at_a_whole_line_and_says_where_the_rest_is():
    text = markdown.description("line\n" * 990 + "## Heading\n" + "x" * 99, "See the file.")
    assert text == "line\n" * 990 + "\n… See the file."


def test_optuna_and_the_description_name_the_winning_trials_run(copied, undisturbed):
    found = undisturbed.search
    by_name = {run.info.run_name: run for run in children(found["run_id"])}
    for trial in trials_of(found):
        assert by_name[trial.user_attrs["name"]].data.metrics["auc"] == pytest.approx(trial.value)
    (winner,) = (name for name, run in by_name.items() if "fairops.winner" in run.data.tags)
    assert f"in {winner}\n" in copied.get_run(found["run_id"]).data.tags["mlflow.note.content"]


@pytest.mark.slow
def test_an_analysis_lasts_as_long_as_it_worked(empty_store, gate, monkeypatch):
    benchmark(models="Early")
    clock = iter([0, 600])
    monkeypatch.setattr(
        "fairops.features.analyze.steps.time", SimpleNamespace(perf_counter=lambda: next(clock))
    )
    assert seconds(empty_store.get_run(fairops.analyze().run_id)) >= 600
