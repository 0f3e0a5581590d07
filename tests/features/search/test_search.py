import io
import json
import signal
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from matplotlib.image import imread

import fairops
from fairops.config import shipped
from fairops.data.splits import training_part
from fairops.errors import FairopsWarning, InputError
from fairops.features.search.plots import heat_maps_png
from fairops.methods.registry import METHODS
from fairops.metrics import METRICS, metrics_of
from fairops.tuning.grids import load_grid
from tests.commands.work import (
    CELLS,
    SEARCH,
    assert_one_whole_search,
    benchmark,
    children,
    own,
    runs,
    search,
    trials_of,
    write_yaml,
)
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def test_the_study_and_its_runs_follow_the_schema(empty_store, gate, start):
    write_yaml("grid.yaml", trees=3, leaves=[2, 6], learning_rate=[0.3, 0.5])
    words = [word if word != "sklearn" else "boosting" for word in SEARCH]
    result = start("fairops", *words, "--metric", "fu_eq_odds", "--jobs", 1).json()
    assert (result["trained"], result["storage"]) == (4, f"sqlite:///{Path.cwd()}/optuna.db")

    study = optuna.load_study(study_name=result["study"], storage=result["storage"])
    assert result["best"] == {"params": study.best_params, "value": study.best_value}
    undefined = {"cost", "fnr_ratio"}  # In folds this small, a group can have no false negative.
    defined = [k for k in metrics_of() if k not in undefined and not METRICS[k].needs_direction]
    for run in children(result["run_id"]):
        assert run.data.tags["fairops.kind"] == "trial"
        assert {*defined, *(f"fold/{key}" for key in defined)} <= run.data.metrics.keys()
        assert not np.isnan([*run.data.metrics.values()]).any()
        (trial,) = (
            trial
            for trial in study.trials
            if all(run.data.params[key] == str(value) for key, value in trial.params.items())
        )
        folds = empty_store.client.get_metric_history(run.info.run_id, "fold/fu_eq_odds")
        assert trial.value == pytest.approx(sum(point.value for point in folds) / 5)
    parent = empty_store.get_run(result["run_id"])
    assert parent.data.tags["fairops.study"] == result["study"]
    assert parent.data.tags["fairops.storage"] == result["storage"]
    assert parent.data.params["best.leaves"] == str(study.best_params["leaves"])
    assert empty_store.artifact(parent, "heat_maps.png").startswith(b"\x89PNG")
    assert len(mlflow.pyfunc.load_model(result["model_uri"]).predict(biased_table(7))) == 7


@pytest.mark.parametrize(("metric", "is_higher_better"), [("auc", True), ("brier", False)])
def test_the_heat_maps_colour_bar_is_brightest_at_the_best_value(metric, is_higher_better):
    cells = pd.DataFrame({"a": [1, 1, 2, 2], "b": [1, 2, 1, 2]})
    image = imread(io.BytesIO(heat_maps_png(cells, np.linspace(0.1, 0.4, 4), metric)))
    height = len(image)
    greens = image[height // 4 : -height // 4, :, 1].T
    bar = max(greens, key=lambda column: len(set(column)))
    assert len(set(bar)) > 50
    assert (bar[0] > bar[-1]) == is_higher_better


@pytest.mark.slow
def test_rows_outside_the_training_part_have_no_say(empty_store, gate, undisturbed):
    table = pd.read_csv("hiring.csv")
    inside = training_part(fairops.load_dataset(data=table, label="hired", group="sex"))
    table.loc[~table.index.isin(inside), "skill"] *= -50
    table.to_csv("hiring.csv", index=False)
    assert_one_whole_search(search(), undisturbed.search)


@pytest.mark.slow
def test_trials_caps_a_call_and_the_same_command_finishes(empty_store, gate, undisturbed):
    calls = [search(trials=2) for _ in range(3)]
    assert [(call["trained"], call["remaining"]) for call in calls] == [(2, 1), (1, 0), (0, 0)]
    assert calls[0]["model_uri"] is None
    assert len(runs("search")) == 1
    assert_one_whole_search(calls[-1], undisturbed.search)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_grid_interrupted_in_its_second_cell(empty_store, gate, start, undisturbed, number):
    gate.close()
    first = start("fairops", *SEARCH, "--jobs", 1)
    first.until(gate.waiting)
    first.signal_all(number)
    assert first.status in (130, -signal.SIGKILL)
    gate.open()
    second, third = search(), search()
    assert (second["trained"], third) == (CELLS - 1, second | {"trained": 0})
    assert_one_whole_search(third, undisturbed.search)


def test_a_second_process_on_a_study_waits(empty_store, gate, start, undisturbed):
    gate.close()
    first = start("fairops", *SEARCH, "--jobs", 1)
    first.until(gate.waiting)
    second = start("fairops", *SEARCH, "--jobs", 1)
    second.until(lambda: "Waiting for it to end" in second.stderr)
    gate.open()
    assert (first.json()["trained"], second.json()["trained"]) == (CELLS, 0)
    assert_one_whole_search(second.json(), undisturbed.search)


@pytest.mark.slow
def test_ranges_resume_to_the_same_trials(empty_store, gate):
    span = {"low": 0.05, "high": 1, "log": True}
    write_yaml("grid.yaml", trials=11, trees=2, leaves=[2, 5], learning_rate=span)
    whole = search(method="boosting", study="whole")
    # Cut once among the random draws, and once in the round that TPE derives from them.
    pieces = [search(method="boosting", study="pieces", trials=most) for most in (5, 4, None)]
    assert [piece["trained"] for piece in pieces] == [5, 4, 2]
    drawn = [[(t.params, t.value) for t in trials_of(result)] for result in (whole, pieces[-1])]
    assert drawn[0] == drawn[1]
    assert len({params["learning_rate"] for params, _ in drawn[0]}) == 11
    assert pieces[-1]["best"] == whole["best"]


def test_a_collapsed_trial_never_wins(empty_store, gate):
    write_yaml("grid.yaml", trees=5, learning_rate=[1e-9, 0.5])
    result = search(method="boosting", metric="dem_disp")
    study = optuna.load_study(study_name=result["study"], storage=result["storage"])
    assert [trial.value == 1 for trial in study.trials] == [True, False]
    assert result["best"]["params"] == study.best_trial.params == {"learning_rate": 0.5}


def test_a_search_with_no_winner_exits_1(empty_store, gate, start):
    words = [*SEARCH[:7], "--method", "constant", "--study", "flat", "--json", "--jobs", 1]
    assert start("fairops", *words).json(status=1)["best"] is None
    with pytest.raises(InputError, match="has no winner"):
        benchmark(study="flat")


def test_a_classifier_that_cannot_score_fails_only_its_trial(empty_store, gate):
    write_yaml("grid.yaml", classifier=[own(name)["classifier"] for name in ("Broken", "Gated")])
    with pytest.warns(FairopsWarning, match="no scores today"):
        result = search()
    assert [trial.state.name for trial in trials_of(result)] == ["FAIL", "COMPLETE"]


def test_a_diverging_cell_is_recorded_once(empty_store, gate):
    write_yaml("grid.yaml", classifier=[own(name)["classifier"] for name in ("Diverging", "Gated")])
    calls = [search(trials=1) for _ in range(3)]
    (told,) = (one for call in calls for one in call["notices"] if one["code"] == "trial_failed")
    assert told["text"].startswith("Trial 0 ")
    assert [call["trained"] for call in calls] == [1, 1, 0]
    assert [trial.state.name for trial in trials_of(calls[-1])] == ["FAIL", "COMPLETE"]
    (failed,) = runs("trial", "FAILED")
    assert failed.data.tags["fairops.failure"]
    assert calls[-1]["best"]["params"]["classifier"].endswith("Gated")


@pytest.mark.slow
def test_a_stack_of_networks_chooses_its_length_and_resumes(empty_store, gate):
    write_yaml("grid.yaml", epochs=10, learning_rate=[0.03, 0.3, 3e38])
    whole = search(method="logistic", study="whole")
    pieces = [search(method="logistic", study="pieces", trials=most) for most in (1, None)]
    *trained, diverged = trials_of(whole)
    assert [t.value for t in trials_of(pieces[-1])] == [t.value for t in trials_of(whole)]
    assert diverged.state.name == "FAIL"
    assert "diverged" in diverged.user_attrs["fairops"]["failure"]
    along = max(trained, key=lambda trial: trial.value).intermediate_values
    assert list(along) == list(range(1, 11))
    assert along[whole["best"]["params"]["epochs"]] == whole["best"]["value"]
    assert whole["best"]["value"] == max(along.values())


@pytest.mark.slow
def test_a_study_name_is_refused_for_other_work(empty_store, gate):
    result = search(study="mine", trials=1)
    optuna.create_study(study_name="theirs", storage=result["storage"])
    for changes, cause in [
        ({"grid": write_yaml("other.yaml", params=[{"C": 1}, {"C": 2}])}, "in its grid"),
        ({"data": biased_table(200, seed=1)}, "in its data"),
        ({"metric": "accuracy"}, "in its metric"),
        ({"seed": 1}, "in its seed"),
        ({"study": "theirs"}, "not made by fairops"),
    ]:
        with pytest.raises(InputError, match=cause):
            search(**{"study": "mine"} | changes)
    assert (len(trials_of(result)), len(runs())) == (1, 2)


@pytest.mark.parametrize(("protocol", "optimistic"), [("holdout", True), ("fixed", False)])
def test_a_benchmark_takes_the_winner_and_says_whence(
    empty_store, gate, start, protocol, optimistic
):
    write_yaml("split.yaml", data="hiring.csv", label="hired", group="sex", test_split={"seed": 1})
    write_yaml("grid.yaml", trees=3, learning_rate=[0.4, 0.6])
    write_yaml("suite.yaml", models={"Trees": {"method": "boosting"}})
    found = fairops.search("split.yaml", method="boosting", grid="grid.yaml", study="s", jobs=1)
    words = ["--dataset", "split.yaml", "--suite", "suite.yaml", "--protocol", protocol]
    command = start("fairops", "benchmark", *words, "--study", "s", "--jobs", 1, "--json")
    result = command.json()

    assert [model["optimistic"] for model in result["models"]] == [optimistic, False]
    assert ("optimistic" in command.stderr) == optimistic
    parent, model = map(empty_store.get_run, (result["run_id"], result["models"][0]["run_id"]))
    assert model.data.params["trees"] == "3"
    assert float(model.data.params["learning_rate"]) == found.best.params["learning_rate"]
    for tags in (parent.data.tags, model.data.tags):
        assert (tags["fairops.study"], tags["fairops.study_run"]) == ("s", found.run_id)
        assert tags["fairops.storage"] == found.storage
        assert tags["fairops.optimistic"] == json.dumps(optimistic)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_has_a_valid_default_grid(method):
    assert method in shipped("grids")
    grid = load_grid({"method": method})
    assert len({grid.method(cell) for cell in grid.corners()}) == grid.trials


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"leafs": [2, 3]}, "Did you mean 'leaves'"),
        ({"leaves": []}, "at least one value"),
        ({"learning_rate": [1, 1.0]}, "each only once"),
        ({"learning_rate": [0.1, -1]}, "greater than 0"),
        ({"learning_rate": {"low": 1, "high": 0.1}}, "must be under"),
        ({"leaves": [2, 3], "trials": 5}, "goes with ranges"),
        ({"method": "arl"}, "another method"),
    ],
)
def test_a_bad_grid_is_refused(grid, cause):
    with pytest.raises(InputError, match=cause):
        load_grid({"method": "boosting"}, write_yaml("grid.yaml", **grid))
