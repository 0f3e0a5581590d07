"""Metrics and methods say which targets they take, and are refused or left out on any other."""

from dataclasses import replace

import numpy as np
import pytest

from fairops.errors import InputError
from fairops.methods.registry import METHODS, make_method
from fairops.metrics import Amount, Target, checked_key, metric_keys
from fairops.model.policy import Policy
from tests.methods.small import problem, small


def test_a_target_survives_being_stored():
    target = Target("default", ("no", "yes"), favorable=0, direction="stated")
    assert Target.from_config(target.to_config(), target.directed(Policy())) == target
    assert target.cast([True, False]).tobytes() == np.array([1, 0], "i1").tobytes()


def test_selecting_a_share_needs_a_favorable_class():
    with pytest.raises(InputError, match="--favorable no if default = no is good"):
        Target("default", ("no", "yes")).directed(Policy(select=0.5))


def test_an_amount_survives_being_stored():
    target = Amount("price", favorable=0, direction="stated")
    assert Target.from_config(target.to_config(), target.directed(Policy())) == target


@pytest.mark.parametrize(
    ("labels", "sides"),
    [([4, 1, 3, 2], [1, 0, 1, 0]), ([0, 0, 0, 7], [0, 0, 0, 1]), ([9, 9, 9, 2], [1, 1, 1, 0])],
)
def test_an_amount_has_two_sides_even_where_most_labels_tie(labels, sides):
    assert Amount().sides(labels).tolist() == sides


def test_only_the_metrics_of_a_target_are_measured():
    of_amounts = metric_keys([], Amount())
    assert {"rmse", "mae", "r2", "concordance", "ks_parity", "fu_ks"} < set(of_amounts)
    assert set(of_amounts).isdisjoint(metric_keys([]))
    with pytest.raises(InputError, match="`accuracy` does not measure predictions of amounts"):
        checked_key("accuracy", ["sex"], Policy(), Amount())


def test_every_method_takes_a_target_or_names_itself_as_unfit():
    taking = {}
    for rows in (problem(), replace(problem(), target=Amount())):
        found = {name: make_method({"method": name}).obstacle(rows) for name in METHODS}
        taking[rows.target.kind] = {name for name, obstacle in found.items() if not obstacle}
        assert all(f"not predict {rows.target.kind}" in why for why in found.values() if why)
    assert set(METHODS) - taking["classes"] == {"linear", "quantiles"}
    both = {"constant", "boosting", "mlp", "zhang", "fair_boosting", "auto"}
    assert taking["amounts"] == {"linear", "quantiles", *both}


def test_a_definition_for_one_kind_of_label_is_refused_on_the_other():
    amounts = replace(problem(), target=Amount())
    assert "amounts for eq_odds" in small("zhang", definition="eq_odds").obstacle(amounts)
    levelling = small("fair_boosting", definition="ks_parity")
    assert "classes for ks_parity" in levelling.obstacle(problem())
