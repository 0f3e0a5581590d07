"""Methods train at the policy, honour weights and separate columns, or say that they cannot."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import fairops
from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods._selection.candidates import best_candidate
from fairops.methods.fitting import fit_all, predictions_of
from fairops.methods.registry import make_method
from fairops.metrics import Confusion
from fairops.model.policy import Policy
from tests.methods.small import OF_CLASSES, fitted, problem, small
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TREES = {"method": "boosting", "trees": 15, "learning_rate": 0.3}
CUTS = {"method": "thresholds", "base": TREES}
FOREST = {"method": "sklearn", "classifier": "sklearn.ensemble.ExtraTreesClassifier"}
SELECT = Policy(select=0.8, favorable=0)


@cache
def everything(separately, rows=6000, seed=0):
    """`years` gives the age away as `club` does the sex, and the two are correlated."""
    table = biased_table(rows, seed)
    noise = np.random.default_rng(seed + 1).normal(0, 6, len(table))
    table["age"] = np.where(table["years"] + 5 * (table["sex"] == "M") + noise > 14, "old", "young")
    group = ["sex", "age"] if separately else "sex"
    drop = [] if separately else ["age"]
    return Problem.of(
        fairops.load_dataset(
            data=table, label="hired", group=group, drop=drop, separately=separately
        )
    )


@cache
def misjudged():
    """Women's skill is understated, and nothing gives the sex away: every definition has a gap."""
    table = biased_table(20_000).drop(columns="club")
    table["skill"] -= 2 * (table["sex"] == "F")
    return Problem.of(fairops.load_dataset(data=table, label="hired", group="sex"))


def on_new_rows(spec, policy, separately=False, rows=None):
    rows = replace(rows or everything(separately), policy=policy)
    seen, unseen = (rows.take(half, 0) for half in np.split(np.arange(len(rows)), 2))
    return predictions_of(fitted(make_method(spec), seen).model, unseen).measure()


@pytest.mark.parametrize("definition", ["dp", "eq_opp", "eq_odds"])
def test_group_thresholds_change_who_is_selected_and_not_how_many(definition):
    key = {"dp": "dem_disp"}.get(definition, f"disp_{definition}")
    for policy in (Policy(select=0.7, favorable=0), Policy(0.7)):
        specs = TREES, CUTS | {"definition": definition}
        plain, fair = (on_new_rows(spec, policy, rows=misjudged()) for spec in specs)
        assert fair["selection_rate"] == pytest.approx(
            policy.select or plain["selection_rate"], abs=0.025
        )
        assert plain[key] < 0.92
        assert 1 - fair[key] < (1 - plain[key]) / 2


def test_costs_move_every_choice_toward_the_cheaper_error():
    costly = Policy(cost=(1, 6))
    for spec in (TREES, CUTS, {"method": "auto", "candidates": [TREES, CUTS], "folds": 2}):
        at_half, ours = on_new_rows(spec, Policy()), on_new_rows(spec, costly)
        assert ours["recall"] > max(at_half["recall"] + 0.05, 0.93)
        assert not ours["collapsed"]
    constant = [
        on_new_rows({"method": "constant"}, p)["recall"] for p in (costly, Policy(cost=(6, 1)))
    ]
    assert constant == [1, 0]


@pytest.mark.slow
def test_a_learner_that_knows_its_rows_by_heart_is_cut_on_others():
    found = on_new_rows(FOREST | {"params": {"n_estimators": 40, "min_samples_leaf": 2}}, SELECT)
    assert found["selection_rate"] == pytest.approx(0.8, abs=0.02)
    # Its own rows score 0 or 1, which is no tie on new rows.
    found = on_new_rows(FOREST | {"params": {"n_estimators": 100}}, SELECT)
    assert found["selection_rate"] == pytest.approx(0.8, abs=0.025)


def test_tied_scores_get_the_nearest_share_and_say_so():
    table, stump = biased_table(600), {"trees": 1, "leaves": 2}
    with pytest.warns(fairops.errors.FairopsWarning, match="not 90.0%: no cut can split"):
        model = fairops.FairClassifier("boosting", select=0.9, favorable=1, **stump).fit(
            table[["skill"]], table["hired"]
        )
    assert model.model_.policy.reached == pytest.approx(model.predict(table[["skill"]]).mean())


def test_separate_thresholds_even_out_each_column():
    plain, fair = (on_new_rows(spec, Policy(select=0.4), separately=True) for spec in (TREES, CUTS))
    assert max(plain["impact_ratio[sex]"], plain["impact_ratio[age]"]) < 0.85
    # Cuts placed on 3,000 rows and tried on 3,000 others leave each ratio an error of about 0.06.
    assert fair["impact_ratio"] > 1 - 2 * 0.06
    assert fair["selection_rate"] == pytest.approx(0.4, abs=0.02)


def test_raked_weights_make_the_label_independent_of_each_column():
    rows = replace(everything(True), weights=np.random.default_rng(0).lognormal(size=6000))
    weights = make_method({"method": "reweighing"}).row_weights(rows)
    for groups in rows.groups.compared:
        rates = np.bincount(groups.codes, weights * rows.labels) / np.bincount(
            groups.codes, weights
        )
        assert rates == pytest.approx(np.average(rows.labels, weights=rows.weights), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "separately"),
    [
        ({"method": "penalty", "strength": 1.5}, True),
        ({"method": "zhang", "learning_rate": 0.01, "adversary_rate": 0.1, "epochs": 40}, True),
        ({"method": "reductions", "trees": 10}, False),
    ],
    ids=["penalty", "zhang", "reductions"],
)
def test_it_is_fair_at_the_cut_in_use(spec, separately):
    policy = Policy(select=0.2)
    assert on_new_rows(TREES, policy, separately)["impact_ratio"] < 0.6
    found = on_new_rows(spec, policy, separately)
    assert (found["impact_ratio"] > 0.75, found["auc"] > 0.7) == (True, True), found


@pytest.mark.slow
@pytest.mark.parametrize("name", OF_CLASSES)
def test_weights_are_honoured_or_refused_and_their_unit_changes_nothing(name):
    method, plain = small(name), problem()
    weights = np.where(plain.labels, 6.0, 1.0) * np.random.default_rng(0).uniform(1, 2, len(plain))
    weighted = replace(plain, weights=weights)
    if method.obstacle(weighted):
        with pytest.raises(InputError, match="takes no row weights"):
            method.check(weighted)
        assert name == "reductions" or "gan" in name
        return
    before, after, scaled = (
        predictions_of(fit_all([method], [rows])[0][0].model, plain).scores
        for rows in (plain, weighted, replace(plain, weights=100 * weights))
    )
    assert abs(after - before).max() > 1e-4
    assert after.mean() > before.mean() or name == "ipw"  # which evens out the labels itself
    np.testing.assert_array_equal(scaled, after)


def test_a_lottery_is_fair_and_is_not_chosen():
    """Two groups of 1,000 with 20 positives each, of whom it finds none and the model 9 and 3."""
    lottery = [[[960, 20], [20, 0]], [[960, 20], [20, 0]]]
    model = [[[969, 11], [11, 9]], [[963, 17], [17, 3]]]
    both = replace(Confusion.of(np.array([lottery, model])), policy=Policy(select=0.02))
    scores = both.value("fu_eq_opp")
    assert (scores.argmax(), best_candidate(scores, both, 0.01)) == (0, 1)
