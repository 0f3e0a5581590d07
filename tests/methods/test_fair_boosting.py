"""One ensemble that is fair at the policy's cut, and reads no protected column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

import fairops
from fairops import FairClassifier
from fairops.data.problem import Problem
from fairops.data.protocols import PROTOCOLS
from fairops.errors import FairopsWarning
from fairops.methods._trees.growing import category_ranks
from fairops.methods._trees.multipliers import Ascent, EqualRates
from fairops.methods._trees.ratios import PlugIn, Ratios
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import predictions_of
from fairops.methods.registry import make_method
from fairops.model.policy import Policy
from fairops.model.predictors import ranked
from tests.methods.small import fitted, problem
from tests.methods.test_policies import TREES, everything, on_new_rows
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FAIR = {"method": "fair_boosting", "trees": 60, "learning_rate": 0.15, "leaves": 6}
RATIO = {"definition": "impact_ratio"}


def rich_men():
    """Men are hired far more often, and `club` gives them away: every definition has a gap."""
    table = biased_table(12_000)
    table["hired"] |= (table["sex"] == "M") & (table.index % 3 == 0)
    return Problem.of(fairops.load_dataset(data=table, label="hired", group="sex"))


@pytest.mark.parametrize(
    ("definition", "key"),
    [("dp", "dem_disp"), ("eq_odds", "disp_eq_odds"), ("eq_opp", "disp_eq_opp")],
)
@pytest.mark.parametrize("policy", [Policy(), Policy(0.7), Policy(cost=(3, 1))], ids=str)
def test_it_closes_its_gap_on_new_rows_at_the_cut_in_use(definition, key, policy):
    rows = rich_men()
    specs = TREES, FAIR | {"definition": definition}
    plain, fair = (on_new_rows(spec, policy, rows=rows) for spec in specs)
    assert 1 - fair[key] < max((1 - plain[key]) / 2, 0.04), (plain[key], fair[key])
    assert fair["auc"] > 0.75


@pytest.mark.parametrize("way", ["imitation", "ascent"])
@pytest.mark.parametrize(
    "policy", [Policy(select=0.4), Policy(select=0.5, favorable=0), Policy(cost=(2, 1))], ids=str
)
def test_it_reaches_its_goal_on_new_rows_in_each_column_and_goes_no_further(policy, way):
    """One table's ratio is off by about 0.05, so this takes the mean of four."""
    spec = FAIR | RATIO | {"goal": 0.85, "way": way}
    tables = (everything(True, 10_000, seed) for seed in range(4))
    fair = pd.DataFrame(on_new_rows(spec, policy, rows=rows) for rows in tables).mean()
    assert on_new_rows(TREES, policy, separately=True)["impact_ratio"] < 0.7
    assert fair["impact_ratio"] == pytest.approx(0.85, abs=0.07)
    if policy.select:
        assert fair["selection_rate"] == pytest.approx(policy.select, abs=0.02)


def test_a_goal_that_plain_trees_meet_changes_nothing():
    rows, spec = replace(everything(False), policy=Policy(select=0.4)), FAIR | RATIO
    low, lower = (fitted(make_method(spec | {"goal": goal}), rows).model for goal in (0.2, 0.1))
    assert len(low.predictor.roots) == 40
    np.testing.assert_array_equal(low.decide(rows.table), lower.decide(rows.table))


def test_shared_folds_give_the_same_model_as_its_own():
    rows, method = replace(everything(False), policy=Policy(select=0.4)), make_method(FAIR | RATIO)
    sharing = replace(rows)
    sharing.memo.update(make_method(FAIR | RATIO | {"way": "ascent"}).shared(replace(rows)))
    alone, shared = (fitted(method, own).model.decide(rows.table) for own in (rows, sharing))
    np.testing.assert_array_equal(alone, shared)


def test_the_plug_in_rule_solves_its_linear_program():
    rng = np.random.default_rng(0)
    q, weights = rng.dirichlet([0.4] * 3, 600), np.full(600, 1 / 600)
    p, ratios = expit(rng.normal(size=600) + q @ [1, 0, -1]), Ratios.of(problem().groups)
    ratios = replace(
        ratios, behind=np.array([0, 0, 1, 1, 2, 2]), ahead=np.array([1, 2, 0, 2, 0, 1])
    )
    rule = PlugIn(ratios, p, q, weights, 0.4)
    prices, cut = rule.solve(0.9, 0.5, np.zeros(3))
    selected, rates = p + q @ prices > cut, (q / q.sum(0)).T
    short = 0.9 * rates[ratios.ahead] - rates[ratios.behind]
    best = linprog(-p * weights, short, np.zeros(6), [weights], [0.4], bounds=(0, 1))
    assert ratios.lowest(rates @ (p > np.quantile(p, 0.6))) < 0.6
    assert ratios.lowest(rates @ selected) == pytest.approx(0.9, abs=0.02)
    assert weights @ (p * selected) == pytest.approx(-best.fun, abs=0.004)


def test_its_gradient_is_that_of_the_lagrangian():
    rows = replace(problem(), weights=np.random.default_rng(0).uniform(1, 3, 100))
    margins, weights = np.random.default_rng(1).normal(size=100), rows.unit_weights
    rates = EqualRates(rows, np.eye(3), (1,))
    gradient = weights * Ascent(rows, [rates], 1, 0.5)(margins)[0]

    def lagrangian(z):
        """Each group's multiplier, times how many more positives it has than at the common rate."""
        frame = pd.DataFrame({"w": weights, "hits": weights * expit(z / 0.5)})[rows.labels == 1]
        sums = frame.groupby(rows.groups.codes[rows.labels == 1]).sum()
        return rates.multipliers @ (sums["hits"] - sums["w"] * sums["hits"].sum() / sums["w"].sum())

    steps = 1e-6 * np.eye(100)
    expected = [(lagrangian(margins + step) - lagrangian(margins - step)) / 2e-6 for step in steps]
    assert abs(gradient).max() > 0.01
    np.testing.assert_allclose(gradient, expected, atol=1e-7)


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).uniform(1, 9, 100)])
def test_plain_trees_are_those_of_scikit_learns_estimator(weights):
    rows = replace(problem(), weights=weights)
    method, columns = Boosting(trees=30, leaves=5), ranked(rows.encoded, category_ranks(rows))
    theirs = HistGradientBoostingClassifier(max_iter=30, max_leaf_nodes=5, l2_regularization=1)
    theirs.fit(columns, rows.labels, rows.unit_weights)
    ours = predictions_of(fitted(method, rows).model, rows).scores
    np.testing.assert_allclose(ours, theirs.predict_proba(columns)[:, 1], rtol=1e-6)


@pytest.mark.parametrize("definition", ["dp", "eq_odds", "eq_opp", "impact_ratio"])
def test_changing_or_removing_the_protected_columns_changes_no_prediction(definition):
    german = fairops.load_dataset("german")  # whose inputs include the sex
    model = fitted(make_method(FAIR | {"definition": definition}), Problem.of(german)).model
    table, sex = german.table, german.protected[0].name
    assert sex in [column.name for column in german.inputs]
    for changed in (table.drop(columns=sex), table.assign(**{sex: table[sex][::-1].to_numpy()})):
        pd.testing.assert_frame_equal(
            model.predict(changed), model.predict(table), check_exact=True
        )


def test_a_number_whose_ranges_are_the_groups_is_left_out():
    table = biased_table(400)
    band = (table["years"] > table["years"].median()).rename("band")
    model, inputs = FairClassifier("fair_boosting", trees=20), table[["skill", "years", "city"]]
    with pytest.warns(FairopsWarning, match="Leaving out 'years': .* feature 'band'"):
        model.fit(inputs, table["hired"], sensitive_features=band)
    assert [column.name for column in model.model_.columns] == ["skill", "city"]


@pytest.mark.parametrize("protocol", ["5x2", "time"])
def test_a_small_share_holds_on_new_rows_though_scores_pile_up_at_the_cut(protocol):
    """The cut of the folds' pooled scores would select 15% here."""
    inner = PROTOCOLS[protocol].inner_split
    whole = Problem.of(fairops.load_dataset("adult_race"), 0, inner, Policy(select=0.1))
    order = np.random.default_rng(0).permutation(len(whole))
    train, new = whole.take(np.sort(order[:6000]), 0), whole.take(order[6000:], 0)
    train = replace(train, times=np.arange(6000) if protocol == "time" else None)
    model = fitted(make_method({"method": "fair_boosting"}), train).model
    assert predictions_of(model, new).value("selection_rate") == pytest.approx(0.1, abs=0.01)
