import pytest
import yaml

import fairops
from fairops.data.protocols import make_splits
from fairops.errors import FairopsWarning, InputError
from fairops.methods import network
from fairops.running.plan import Plan
from fairops.running.suites import choose, default_suite, load_suite
from tests.support import biased_table

PENALTY = {"method": "penalty", "sweep": {"strength": [0, 0.5, 2]}}
MEMBERS = ["Penalty strength=0", "Penalty strength=0.5", "Penalty strength=2"]


def written(models, **keys):
    with open("suite.yaml", "w") as file:
        yaml.safe_dump({"models": models, **keys}, file, sort_keys=False)
    return "suite.yaml"


def entries(models, dataset=None, **keys):
    return load_suite(written(models, **keys), dataset).entries[:-1]


def plan_of(suite, **options):
    data = fairops.load_dataset(data=biased_table(200), label="hired", group="sex", **options)
    return Plan(data, "own", "holdout", 0, make_splits(data, "holdout"), load_suite(suite).entries)


def test_a_sweep_makes_a_model_for_each_value():
    found = entries({"Penalty": PENALTY | {"steps": 7}})
    assert [(e.name, e.method.strength, e.method.steps) for e in found] == [
        (name, value, 7) for name, value in zip(MEMBERS, [0, 0.5, 2], strict=True)
    ]


@pytest.mark.parametrize(
    ("spec", "setting", "read"),
    [
        ({"method": "sklearn.svm.SVC"}, "C", lambda m: m.params["C"]),
        ({"method": "sklearn"}, "params.C", lambda m: m.params["C"]),
        ({"method": "thresholds"}, "base.trees", lambda m: m.base.trees),
        ({"method": "reweighing", "base": "mlp"}, "base.steps", lambda m: m.base.steps),
        (
            {"method": "thresholds", "base": {"method": "sklearn.svm.SVC"}},
            "base.C",
            lambda m: m.base.params["C"],
        ),
    ],
)
def test_it_reaches_parameters_and_inner_methods(spec, setting, read):
    found = entries({"Own": spec | {"sweep": {setting: [3, 5]}}})
    assert [read(entry.method) for entry in found] == [3, 5]


def test_a_suite_names_a_sweep_or_one_member():
    models = {"Penalty": PENALTY, "Wide": {"method": "mlp", "sweep": {"hidden": [[4], [4, 4]]}}}
    keys = {
        "baseline": "Penalty",
        "under_policy": ["Wide"],
        "tuned_on": {"own": ["Penalty strength=2"]},
        "datasets": {"own": {"Penalty": {"steps": 9, "sweep": {"strength": [1, 2]}}}},
    }
    found = entries(models, "own", **keys)
    assert [(e.name, e.baseline, e.tuned, e.under_policy) for e in found] == [
        ("Penalty strength=1", True, False, False),
        ("Penalty strength=2", False, True, False),
        ("Wide hidden=[4]", False, False, True),
        ("Wide hidden=[4 4]", False, False, True),
    ]
    assert [e.method.steps for e in found[:2]] == [9, 9]
    assert choose(found, "Penalty,Wide hidden=[4 4]") == [*found[:2], found[3]]
    assert [e.baseline for e in entries({"Penalty": PENALTY}, baseline=MEMBERS[1])] == [0, 1, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {"strength": [1], "steps": [2]}}, "varies one setting"),
        ({"sweep": {"strength": []}}, "list the values of `strength`"),
        ({"sweep": {"strength": 1}}, "list the values of `strength`"),
        ({"sweep": [1, 2]}, "names a setting and lists its values"),
        ({"sweep": None}, "names a setting and lists its values"),
        ({"sweep": {"strength": [1, 1.0]}}, "lists strength=1.0 twice"),
        ({"sweep": {"strenght": [1]}}, "Did you mean 'strength'"),
        ({"sweep": {"strength": [1, -1]}}, "strength: .* not -1"),
        ({"sweep": {"base.trees": [1]}}, "needs a method as its `base`"),
        ({"sweep": {"method": ["mlp"]}}, "of one method"),
        ({"sweeps": {"strength": [1]}}, "Did you mean 'sweep'"),
        ({"strength": 1}, "both set and swept"),
        ({"sweep": {"strength": [7]}}, "another model's name"),
    ],
)
def test_a_bad_sweep_is_refused(changes, message):
    with pytest.raises(InputError, match=f"^suite.yaml, Penalty.*{message}"):
        entries({"Penalty": PENALTY | changes, "Penalty strength=7": {"method": "mlp"}})


@pytest.mark.parametrize(
    ("sweep", "option"),
    [({"strength": [0, 1]}, {"tune": True}), ({"steps": [1, 2]}, {"epochs": 1})],
)
def test_an_option_may_not_undo_a_sweep(sweep, option):
    suite = written({"Penalty": PENALTY | {"sweep": sweep}})
    with pytest.raises(InputError, match="which Penalty sweeps"):
        fairops.benchmark("german", suite=suite, **option)


def test_a_sweep_that_is_left_out_is_named_once():
    with pytest.warns(FairopsWarning, match="Leaving out FairBoosting: "):
        plan = plan_of("curves").feasible()
    assert "FairBoosting" not in {entry.written_name for entry in plan.entries}


def test_curves_is_no_default_for_a_studys_winner():
    assert default_suite(fairops.load_dataset("german"), "fair_boosting") == "frontier"


@pytest.mark.slow
def test_the_networks_of_each_sweep_train_as_one_stack(monkeypatch):
    stacked = []

    def train(game, values, *_):
        stacked.append(len(values))
        raise MemoryError  # The one error that a task lets through.

    monkeypatch.setattr(network, "train", train)
    plan = plan_of("curves", favorable=1)
    for name in ("Penalty", "Zhang", "LAFTR", "Beutel"):
        members = [entry for entry in plan.entries if entry.written_name == name]
        tasks = [task for task in plan.tasks(()) if task.entries[0] in members]
        assert [task.entries for task in tasks] == [members] * len(tasks)
        with pytest.raises(MemoryError):
            tasks[0]()
        assert stacked.pop() == len(members)
