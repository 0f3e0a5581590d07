"""Metrics and methods say which targets they take, and are refused or left out on any other."""

from dataclasses import replace

import numpy as np
import pytest

from fairops.errors import InputError
from fairops.methods.registry import METHODS
from fairops.metrics import METRICS, Target, checked_key, metric_keys
from fairops.model.policy import Policy
from tests.methods.small import problem, small


class Amounts(Target):
    kind = "amounts"


def test_a_target_survives_being_stored():
    target = Target("default", ("no", "yes"), favorable=0, direction="stated")
    assert Target.from_config(target.to_config(), target.directed(Policy())) == target
    assert target.cast([True, False]).tobytes() == np.array([1, 0], "i1").tobytes()


def test_selecting_a_share_needs_a_favorable_class():
    with pytest.raises(InputError, match="--favorable no if default = no is good"):
        Target("default", ("no", "yes")).directed(Policy(select=0.5))


def test_only_the_metrics_of_a_target_are_measured(monkeypatch):
    monkeypatch.setitem(METRICS, "auc", replace(METRICS["auc"], targets=("classes", "amounts")))
    assert metric_keys(["sex"], Amounts()) == ["auc"]
    with pytest.raises(InputError, match="`accuracy` does not measure predictions of amounts"):
        checked_key("accuracy", ["sex"], Policy(), Amounts())


@pytest.mark.parametrize("name", METHODS)
def test_a_method_for_classes_names_itself_as_unfit_for_amounts(name):
    method = small(name)
    assert method.obstacle(problem()) is None
    rows = replace(problem(), target=Amounts())
    assert method.obstacle(rows) == f"{method.title} does not predict amounts"
