"""Models keep the constraints in the raw columns, or their method is left out by name."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

import fairops
from fairops.data.constraints import Constraints
from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods.base import Failure
from fairops.methods.boosting import Boosting
from fairops.methods.registry import METHODS, make_method
from fairops.render.constraints import constraint_sentences
from tests.methods.small import fitted, small
from tests.support import bumpy_loans

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

TABLE = bumpy_loans()
INPUTS = ["debt", "city", "income", "age"]
MONOTONE = Constraints.of([("debt", 1), ("income", -1)])
ADDITIVE = Constraints(additive=True)
TREES = ["boosting", "fair_boosting", "reweighing", "thresholds", "auto"]


@cache
def problem(constraints=MONOTONE, without=()):
    whole = Problem.of(fairops.load_dataset(data=TABLE, label="late", group="sex"))
    inputs = tuple(column for column in whole.inputs if column.name not in without)
    return replace(whole, inputs=inputs, constraints=constraints)


def scores(model, tables):
    return model.decide(pd.concat(tables, ignore_index=True))[0].reshape(len(tables), -1)


def moves(model, column):
    """The signs of the changes in scores as one input rises, far beyond the training rows too."""
    values = [-1e12, *np.linspace(-3, 3, 40), 1e12]
    found = scores(model, [TABLE[:100].assign(**{column: value}) for value in values])
    return set(np.sign(np.diff(found, axis=0).round(6)).ravel()) - {0}


def interacting(model):
    """The pairs of inputs whose joint effect on the log-odds is not the sum of their own."""
    rows, others = TABLE[:100], TABLE[100:200].reset_index(drop=True)
    pairs = [(a, b) for a in INPUTS for b in INPUTS if a < b]
    tables = [rows.assign(**others[own]) for a, b in pairs for own in ([], [a], [b], [a, b])]
    odds = logit(scores(model, tables)).reshape(len(pairs), 4, -1)
    excess = abs(odds[:, 0] - odds[:, 1] - odds[:, 2] + odds[:, 3]).max(1)
    return {pair for pair, own in zip(pairs, excess, strict=True) if own > 1e-4}


def assert_keeps(method, constraints):
    method.check(rows := problem(constraints))
    model = fitted(method, rows).model
    for name, sign in constraints.monotone:
        assert moves(model, name) == {sign}
    assert not (constraints.additive and interacting(model))


def lightgbm(**params):
    return LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1, **params)


def xgboost(**params):
    return XGBClassifier(n_estimators=15, n_jobs=1, enable_categorical=True, **params)


def hist(**params):
    return HistGradientBoostingClassifier(max_iter=15, **params)


def prepared(last, numbers=None, **params):
    """Its columns are three cities, then income, debt, age, and the gaps of the first two."""
    numbers = numbers or make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    steps = (OneHotEncoder(), ["city"]), (numbers, ["income", "debt", "age"])
    return make_pipeline(make_column_transformer(*steps, **params), last)


def own(classifier, **settings):
    return make_method({"method": classifier, **settings})


def named(value):
    return type(value).__name__ if hasattr(value, "fit") else None


def test_without_constraints_the_table_shows_dips_and_interactions():
    model = fitted(Boosting(trees=15), problem(Constraints())).model
    assert moves(model, "debt") == moves(model, "income") == {-1, 1}
    assert ("age", "city") in interacting(model)


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        (MONOTONE, {*TREES, "constant", "reductions"}),
        (ADDITIVE, {*TREES, "constant", "logistic", "zhang", "sklearn"}),
    ],
)
def test_the_methods_that_accept_each_constraint(constraints, expected):
    obstacles = {name: small(name).obstacle(problem(constraints)) for name in METHODS}
    assert {name for name, obstacle in obstacles.items() if not obstacle} == expected
    assert obstacles["mlp"] == f"the method 'mlp' cannot be held {constraints.kinds[0]}"


@pytest.mark.parametrize("constraints", [MONOTONE, MONOTONE | ADDITIVE], ids=["monotone", "both"])
@pytest.mark.parametrize("name", TREES)
def test_our_trees_keep_them(name, constraints):
    assert_keeps(small(name), constraints)


def test_reductions_stay_monotone():
    assert_keeps(small("reductions", rounds=2), MONOTONE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["logistic", "zhang"])
def test_linear_networks_are_additive(name):
    assert_keeps(small(name), ADDITIVE)


def test_a_composite_follows_its_parts():
    for name in ("thresholds", "reweighing", "auto"):
        assert "'mlp' cannot" in make_method({"method": name, "base": "mlp"}).obstacle(problem())
    assert_keeps(make_method({"method": "reweighing", "base": {"method": lightgbm()}}), MONOTONE)


def test_another_package_must_vouch_for_its_own_class():
    class Theirs(Boosting):
        pass

    class Vouched(Boosting):
        keeps = ("monotone",)

    assert "cannot be held monotone" in Theirs().obstacle(problem())
    assert not Vouched().obstacle(problem())


@pytest.mark.parametrize("constraints", [MONOTONE, MONOTONE | ADDITIVE], ids=["monotone", "both"])
@pytest.mark.parametrize("form", ["one-hot", "raw", "pipeline"])
@pytest.mark.parametrize("make", [lightgbm, xgboost, hist])
def test_a_users_boosters_get_them_by_name(make, form, constraints):
    classifier = prepared(make()) if form == "pipeline" else make()
    before = repr(classifier)
    assert_keeps(own(classifier, inputs="one-hot" if form == "one-hot" else "raw"), constraints)
    assert repr(classifier) == before


@pytest.mark.parametrize(
    ("classifier", "constraints"),
    [
        (RandomForestClassifier(10), MONOTONE),
        (ExtraTreesClassifier(10), MONOTONE),
        (prepared(RandomForestClassifier(10)), MONOTONE),
        (CalibratedClassifierCV(prepared(lightgbm()), cv=2), MONOTONE),
        (VotingClassifier([("a", lightgbm()), ("b", xgboost())], voting="soft"), MONOTONE),
        (GridSearchCV(lightgbm(), {"num_leaves": [4, 8]}, cv=2), MONOTONE | ADDITIVE),
        (prepared(lightgbm(), "passthrough"), MONOTONE | ADDITIVE),
        (lightgbm(min_child_samples=2, monotone_constraints_method="advanced"), MONOTONE),
        (prepared(xgboost(), sparse_threshold=1.0), MONOTONE),
        (prepared(lightgbm(), sparse_threshold=1.0), MONOTONE | ADDITIVE),
        (LogisticRegression(), ADDITIVE),
        (prepared(LogisticRegression()), ADDITIVE),
    ],
    ids=named,
)
def test_forests_wrappers_and_linear_models(classifier, constraints):
    assert_keeps(own(classifier), constraints)


@pytest.mark.parametrize("make", [lightgbm, xgboost, hist])
def test_only_the_inputs_of_one_set_act_together(make):
    rows = problem(Constraints.of(sets=[["city", "age"]]))
    assert interacting(fitted(own(make(), inputs="raw"), rows).model) == {("age", "city")}


def test_they_add_to_a_classifiers_own():
    method = own(lightgbm(mc="0,0,-1,0", interaction_constraints=[[0, 2], [1, 3]]))
    rows = problem(Constraints.of([("debt", 1)], sets=[["age", "city", "debt"]]))
    model = fitted(method, rows).model
    assert (moves(model, "debt"), moves(model, "income")) == ({1}, {-1})
    assert interacting(model) == {("age", "city")}


def binned():
    return make_pipeline(SimpleImputer(), KBinsDiscretizer(encode="onehot-dense"))


@pytest.mark.parametrize(
    ("classifier", "constraints", "why"),
    [
        (LogisticRegression(), MONOTONE, "cannot be held monotone"),
        (GradientBoostingClassifier(), MONOTONE, "cannot be held monotone"),
        (BaggingClassifier(lightgbm()), MONOTONE, "cannot be held monotone"),
        (lightgbm(linear_tree=True), MONOTONE, "cannot be held monotone"),
        (xgboost(missing=0), MONOTONE, "cannot be held monotone"),
        (GridSearchCV(Pipeline([("a", hist())]), {"a": [xgboost()]}), MONOTONE, "cannot be held"),
        (RandomForestClassifier(), ADDITIVE, "cannot be held additive"),
        (CalibratedClassifierCV(lightgbm()), ADDITIVE, "cannot be held additive"),
        (make_pipeline(PCA(), lightgbm()), MONOTONE, "in 'debt', whose order an earlier step"),
        (prepared(lightgbm(), binned()), MONOTONE, "in 'income', whose order an earlier step"),
        (make_pipeline(PCA(), LogisticRegression()), ADDITIVE, "an earlier step may mix age"),
        (xgboost(monotone_constraints={"debt": -1}), MONOTONE, "the other way in 'debt'"),
    ],
    ids=named,
)
def test_a_classifier_that_cannot_keep_them_says_why(classifier, constraints, why):
    obstacle = own(classifier).obstacle(problem(constraints))
    assert obstacle.startswith(type(classifier).__name__)
    assert why in obstacle


@pytest.mark.parametrize("constraints", [MONOTONE, ADDITIVE], ids=["monotone", "additive"])
def test_a_classifier_that_ignores_them_fails(constraints, monkeypatch):
    monkeypatch.setattr("fairops.methods._own.constraining.impose", lambda *_: None)
    outcome = own(lightgbm()).fit_one(problem(constraints))
    assert isinstance(outcome, Failure)
    assert f"and yet is not {constraints.kinds[0]} in 'debt'" in outcome.reason


PAIRS = [(a, b) for a in INPUTS for b in INPUTS if a < b]
IN_A_PIPELINE = prepared(xgboost(monotone_constraints=(0, 0, 0, -1, 1, 0, 0, 0)))


@pytest.mark.parametrize("without", [(), ("debt", "city")])
@pytest.mark.parametrize(
    ("classifier", "expected"),
    [
        (lightgbm(), Constraints()),
        (lightgbm(monotone_constraints=[1, 0, -1, 0]), MONOTONE),
        (lightgbm(mc="1,0,-1,0"), MONOTONE),
        (xgboost(monotone_constraints="(1,0,-1,0)"), MONOTONE),
        (RandomForestClassifier(monotonic_cst=np.array([1, 0, -1, 0])), MONOTONE),
        (CalibratedClassifierCV(hist(monotonic_cst={"debt": 1, "income": -1})), MONOTONE),
        (IN_A_PIPELINE, MONOTONE),
        (hist(interaction_cst="no_interactions"), ADDITIVE),
        (lightgbm(interaction_constraints="[0],[1],[2],[3]"), ADDITIVE),
        (
            CalibratedClassifierCV(hist(interaction_cst="no_interactions")),
            Constraints.of(sets=[[]]),
        ),
        (hist(interaction_cst="pairwise"), Constraints.of(sets=PAIRS)),
        (xgboost(interaction_constraints="[[1, 3]]"), Constraints.of(sets=[["city", "age"]])),
        (
            hist(interaction_cst=[[1, 3]]),
            Constraints.of(sets=[["city", "age"], ["debt", "income"]]),
        ),
    ],
    ids=named,
)
def test_a_classifiers_own_constraints_are_read_by_name(classifier, expected, without):
    wrapped = make_method({"method": "thresholds", "base": {"method": classifier}})
    assert wrapped.own_constraints(problem(Constraints(), without)) == expected


def test_a_direction_on_ranked_categories_cannot_be_handed_on():
    ranks = make_column_transformer((OrdinalEncoder(), ["city"]), remainder="passthrough")
    method = own(make_pipeline(ranks, lightgbm(monotone_constraints=[1, 0, 0, 0])))
    with pytest.raises(InputError, match="makes of city, which other models cannot follow"):
        method.own_constraints(problem(Constraints()))


@pytest.mark.parametrize("without", ["city", "income"])
def test_positions_after_a_pipelines_steps_outlast_a_dropped_input(without):
    method, rows = own(IN_A_PIPELINE), problem(Constraints(), (without,))
    method.check(rows)
    model = fitted(method, rows).model
    assert moves(model, "debt") == {1}
    assert moves(model, "age") == {-1, 1}


def test_merging_keeps_both_and_refuses_a_clash():
    ours, theirs = Constraints.of(sets=["abc"]), Constraints.of([("a", 1)], sets=["ab", "cd"])
    assert ours | theirs == theirs | ours == Constraints.of([("a", 1)], sets=["ab"])
    assert Constraints.from_json(theirs.to_json()) == theirs
    with pytest.raises(InputError, match="both up and down in 'debt'"):
        MONOTONE | Constraints.of([("debt", -1)])


def test_their_words():
    assert constraint_sentences(MONOTONE | Constraints.of(sets=PAIRS), "late", "1") == [
        "Monotone: the score for late = 1 never falls as debt rises.",
        "Monotone: the score for late = 1 never rises as income rises.",
        "Interactions: inputs act together only in pairs.",
    ]
