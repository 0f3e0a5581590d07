"""A user's classifier takes any names, and its settings stay with the columns that they mean."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fairops
from fairops import FairClassifier
from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.methods.registry import make_method
from fairops.model import storage

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def lightgbm(**params):
    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1, **params)


def xgboost(**params):
    return XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True, **params)


def hist(**params):
    return HistGradientBoostingClassifier(max_iter=10, **params)


def encoded_first(last, *categories):
    encoder = OneHotEncoder(sparse_output=False), list(categories)
    return make_pipeline(make_column_transformer(encoder, remainder="passthrough"), last)


@pytest.mark.parametrize("make", [lightgbm, xgboost])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: encoded_first(model, "term").set_output(transform="pandas"),
    ],
    ids=["alone", "wrapped", "pipeline"],
)
def test_punctuation_and_names_that_collide_change_no_score(make, wrap, tmp_path):
    table = pd.read_csv(Path(__file__).with_name("punctuation.csv"))
    noise = np.random.default_rng(0).normal(size=(3, len(table)))
    rows = table[["debt [%]", "term"]].assign(
        **dict(zip(["debt _%_", "debt__%_", "a:\nb"], noise, strict=True))
    )
    terms = rows["term"].astype("category").cat.codes.map("t{}".format)
    tidy = rows.assign(term=terms).set_axis(["a", "term", "b", "c", "d"], axis=1)
    ours, theirs = (
        FairClassifier(wrap(make()), inputs="raw").fit(given, table["ok"]) for given in (rows, tidy)
    )
    storage.save(ours.model_, tmp_path)
    scores = storage.load(tmp_path).decide(rows)[0]
    np.testing.assert_allclose(scores, theirs.predict_proba(tidy)[:, 1])
    assert scores.std() > 0.01


def test_xgboost_keeps_categories_apart_in_any_script():
    codes = np.arange(300) % 6
    cities = pd.DataFrame({"city": np.array(["東京", "東北", "大阪", "大分", "a", "b"])[codes]})
    fitted = FairClassifier(xgboost(), inputs="raw").fit(cities, codes % 2)
    assert (fitted.predict(cities) == codes % 2).all()


def loans():
    """The label rises with `debt` but for a dip, and falls with `age`."""
    rng = np.random.default_rng(0)
    debt, age, city = rng.normal(size=600), rng.normal(size=600), rng.choice(list("abc"), 600)
    risk = debt - 3 * (abs(debt - 0.5) < 0.4) - age * (1 + (city == "a")) + rng.normal(size=600)
    rows = pd.DataFrame({"city": city, "debt": debt, "age": np.where(debt > 1.3, np.nan, age)})
    return rows, (risk > 0).astype(int)


X, Y = loans()


def moves(model, column):
    """The signs of the changes in some rows' scores as one input rises."""
    scores = [model.decide(X[:40].assign(**{column: v}))[0] for v in np.linspace(-2, 2, 12)]
    return set(np.sign(np.diff(scores, axis=0).round(7)).ravel()) - {0}


def fit_without(classifier, *left_out, **settings):
    table = X.assign(y=Y, sex=np.arange(len(Y)) % 2)
    whole = Problem.of(fairops.load_dataset(data=table, label="y", group="sex"))
    rows = replace(whole, inputs=tuple(c for c in whole.inputs if c.name not in left_out))
    method = make_method({"method": classifier, **settings})
    method.check(rows)
    return method.fit_one(rows).model


@pytest.mark.parametrize(
    ("left_out", "inputs"), [((), "one-hot"), (("city",), "one-hot"), (("city",), "raw")]
)
@pytest.mark.parametrize(
    "classifier",
    [
        lightgbm(monotone_constraints=[0, 1, 0]),
        lightgbm(mc="0,1,0"),
        xgboost(monotone_constraints="(0,1,0)"),
        xgboost(monotone_constraints={"debt": 1}),
        hist(monotonic_cst={"debt": 1}),
        RandomForestClassifier(5, monotonic_cst=[0, 1, 0]),
        make_pipeline(StandardScaler(), hist(monotonic_cst=[0, 1, 0])),
        CalibratedClassifierCV(xgboost(monotone_constraints=(0, 1, 0)), cv=2),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_monotone_constraints_follow_their_columns(classifier, left_out, inputs):
    before = repr(classifier)
    model = fit_without(classifier, *left_out, inputs=inputs)
    assert moves(model, "debt") == {1}
    assert -1 in moves(model, "age")
    assert repr(classifier) == before


def test_without_a_constraint_the_score_dips():
    assert moves(fit_without(hist()), "debt") == {-1, 1}


@pytest.mark.parametrize("inputs", ["one-hot", "raw"])
@pytest.mark.parametrize(
    "classifier",
    [
        lightgbm(interaction_constraints=[[0, 2], [1]]),
        xgboost(interaction_constraints="[[0, 2], [1]]"),
        xgboost(interaction_constraints=[["city", "age"], ["debt"]]),
        hist(interaction_cst=[[0, 2], [1]], categorical_features=[0]),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_interaction_constraints_follow_their_columns(classifier, inputs):
    model, rows = fit_without(classifier, inputs=inputs), X[:40]

    def effect(column, low, high):
        scores = [model.decide(rows.assign(**{column: value}))[0] for value in (low, high)]
        return np.diff(np.log(np.divide(scores, np.subtract(1, scores))), axis=0)

    assert np.ptp(effect("debt", -1, 1.2)) < 1e-4
    assert np.ptp(effect("age", -1, 1)) > 0.01


def test_scikit_learns_interactions_hold_beside_a_category_that_is_not_first():
    rows = X[["debt", "age", "city"]]
    fitted = FairClassifier(hist(interaction_cst=[[0], [1, 2]]), inputs="raw").fit(rows, Y)
    low, high = (fitted.predict_proba(rows.assign(debt=value)) for value in (-1, 1.2))
    assert np.ptp(np.log(high[:, 1] / high[:, 0] * low[:, 0] / low[:, 1])) < 1e-6


def test_a_column_transformer_picks_the_same_columns_when_one_is_left_out():
    def pipeline(*columns):
        return make_pipeline(make_column_transformer(("passthrough", *columns)), hist())

    expected = fit_without(pipeline(["debt"])).decide(X)[0]
    for columns in ([1], [0, 1], ["city", "debt"], slice(0, 2), [True, True, False]):
        np.testing.assert_equal(fit_without(pipeline(columns), "city").decide(X)[0], expected)


def test_positions_behind_a_column_transformer_are_those_of_its_output():
    pipeline = encoded_first(xgboost(monotone_constraints=(0, 0, 0, 1, 0)), "city")
    assert moves(fit_without(pipeline), "debt") == {1}
    for left_out in ("age", "city"):
        assert moves(fit_without(clone(pipeline), left_out), "debt") == {1}


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (xgboost(monotone_constraints=(0, 1)), "these 3 columns, in this order: city, debt, age"),
        (lightgbm(monotone_constraints=[1, 0, 0]), "'city' is a category"),
        (hist(monotonic_cst={"dept": 1}), "Did you mean 'debt'"),
        (hist(interaction_cst=[[0, 3]]), "no column 3"),
        (hist(categorical_features=[1]), "'debt' is read as a number"),
        (make_pipeline(PCA(), hist(monotonic_cst=[0, 1, 0])), "an earlier step rearranges"),
        (encoded_first(xgboost(monotone_constraints=(0, 1, 0)), "city"), "these 5 columns"),
        (GridSearchCV(hist(), {"monotonic_cst": [[0, 1, 0]]}), "would land on the wrong columns"),
    ],
    ids=lambda given: type(given).__name__,
)
def test_a_setting_that_cannot_follow_its_columns_is_refused(classifier, message):
    with pytest.raises(InputError, match=message):
        FairClassifier(classifier).fit(X, Y)


def test_only_results_whose_settings_moved_get_new_keys():
    table = X.fillna(0).assign(y=Y, sex=np.arange(len(Y)) % 2)

    def marks(classifier, **options):
        dataset = fairops.load_dataset(data=table, label="y", group="sex", **options)
        return make_method({"method": classifier}).marks_on(Problem.of(dataset))

    assert marks(hist(monotonic_cst=[0, 1, 0])) == ["settings follow columns"]
    assert marks(hist(monotonic_cst=[1, 0]), drop="city") == []
    assert marks(encoded_first(LogisticRegression(), "city")) == marks(hist()) == []
