"""A user's own classifier is exported if it is linear or a sum of trees, and else refused."""

import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import fairops
from fairops.errors import InputError
from tests.features.export.awkward import awkward, saved
from tests.features.export.running import assert_alike, in_database, in_onnxruntime


def piped(last, unknown="ignore", **settings):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown=unknown), make_column_selector(dtype_include="category")),
        (numbers, make_column_selector(dtype_include="number")),
        **settings,
    )
    return make_pipeline(columns, last)


def trained(classifier, inputs=None):
    return awkward(3).model({"method": "sklearn", "classifier": classifier, "inputs": inputs})


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


LIGHT = {"n_estimators": 8, "min_child_samples": 5, "min_data_per_group": 5}
XGB = {"n_estimators": 8, "max_depth": 3}


@pytest.mark.parametrize(
    ("classifier", "inputs"),
    [
        (LogisticRegression(), None),
        (LGBMClassifier(**LIGHT), None),
        slow(LinearSVC(), None),
        slow(LinearDiscriminantAnalysis(), None),
        slow(GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2), None),
        slow(piped(LogisticRegression(), sparse_threshold=1), None),
        slow(LGBMClassifier(**LIGHT), "raw"),
        slow(piped(LGBMClassifier(**LIGHT)), None),
        slow(HistGradientBoostingClassifier(max_iter=8), "raw"),
        slow(GradientBoostingClassifier(n_estimators=8), None),
        slow(RandomForestClassifier(4), None),  # Many of its scores are the cut of 0.5 itself.
        slow(XGBClassifier(**XGB), None),
        slow(XGBClassifier(**XGB, enable_categorical=True), "raw"),
    ],
    ids=lambda given: type(given).__name__,
)
def test_it_decides_alike(classifier, inputs):
    model = trained(classifier, inputs)
    rows = awkward(3).hard_rows(model, 300)
    expected = fairops.predict(saved(model), rows, force=True, trust_model=True)
    tolerance = 1e-6 if isinstance(classifier, XGBClassifier) else 1e-9
    assert 0.05 < expected["prediction"].mean() < 0.95
    assert_alike(in_onnxruntime("model", rows, trust_model=True), expected, tolerance)
    assert_alike(in_database("model", rows, "sqlite", trust_model=True), expected, tolerance)


@pytest.mark.parametrize(
    "classifier", [piped(LogisticRegression()), slow(LGBMClassifier(max_depth=1, **LIGHT))]
)
def test_one_with_no_interactions_makes_a_scorecard(classifier):
    rows = awkward(3).hard_rows(model := trained(classifier), 200)
    result = fairops.export(saved(model), "scorecard", "card.csv", check=rows, trust_model=True)
    assert (result.check.first_difference, result.notices) == (None, ())


@pytest.mark.parametrize(
    ("classifier", "cause"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier .* neither linear nor"),
        (SGDClassifier("modified_huber"), "SGDClassifier .* neither linear nor"),
        (make_pipeline(PolynomialFeatures(1), LinearSVC()), "its step PolynomialFeatures"),
        slow(piped(XGBClassifier(**XGB), sparse_threshold=1), "takes a number for a gap"),
    ],
)
def test_others_are_refused_by_name(classifier, cause, tmp_path):
    with pytest.raises(InputError, match=f"{cause}.*mlflow models serve"):
        fairops.export(saved(trained(classifier)), "onnx", "m.onnx", trust_model=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_pickle_needs_trust():
    with pytest.raises(InputError, match="--trust-model"):
        fairops.export(saved(trained(LogisticRegression())), "sql", "m.sql")


@pytest.mark.slow
def test_a_pipeline_that_refuses_unknown_categories_is_exported_with_a_notice():
    model = trained(piped(LogisticRegression(), unknown="error"))
    result = fairops.export(saved(model), "sql", "m.sql", check=awkward(3).table, trust_model=True)
    assert result.check.first_difference is None
    assert {notice.code for notice in result.notices} == {"unknown_category_is_scored"}
