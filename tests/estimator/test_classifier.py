import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import fairops
from fairops import FairClassifier
from fairops.data.problem import Problem
from fairops.errors import FairopsWarning, InputError, RunError
from fairops.methods.fitting import fit_all
from fairops.methods.registry import METHODS, make_method, method_class
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("error::fairops.errors.FairopsWarning")
TABLE = biased_table()
X, Y, SEX = TABLE.drop(columns=["hired", "sex"]), TABLE["hired"], TABLE["sex"]
LINEAR = {"method": "sklearn"}
THRESHOLDS = {"method": "thresholds", "base": "sklearn", "folds": 2}
ZHANG = {"method": "zhang", "learning_rate": 0.02, "epochs": 10}
REPRESENTING = {"representation": 5, "epochs": 5, "learning_rate": 0.01}
# Weights are scaled to a mean of 1, so they are no repeated rows to a penalty or a batch.
UNLIKE = {"check_sample_weight_equivalence_on_dense_data": "their unit changes nothing"}


def fitted(settings, X=X, y=Y, groups=SEX, **more):
    return FairClassifier(**settings | more).fit(X, y, sensitive_features=groups)


def inputs(classifier):
    return {column.name for column in classifier.model_.encoder.columns}


@pytest.mark.parametrize("settings", [{"method": "boosting", "trees": 20}, LINEAR], ids=str)
@pytest.mark.slow
def test_scikit_learns_checks_pass_but_for_weights_as_repeated_rows(settings):
    with warnings.catch_warnings(action="ignore"):  # Its random labels collapse many a model.
        results = check_estimator(
            FairClassifier(**settings), expected_failed_checks=UNLIKE, on_fail=None
        )
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("name", METHODS)
def test_every_setting_of_every_method_is_a_parameter(name):
    method = method_class(name)()
    assert not method.settings().keys() & FairClassifier().get_params().keys()
    classifier = clone(FairClassifier(name).set_params(**method.settings()))
    assert classifier._make_method() == method
    assert hasattr(classifier, "transform") == (name in ("laftr", "beutel"))


@pytest.mark.parametrize("settings", [ZHANG, THRESHOLDS, {"method": "reweighing"}], ids=str)
@pytest.mark.slow
def test_it_is_the_model_that_a_benchmark_would_fit(settings):
    dataset = fairops.load_dataset(data=TABLE, label="hired", group="sex")
    dataset = replace(dataset, min_category_rows=1)
    ((fit,),) = fit_all([make_method(settings)], [Problem.of(dataset, 7)])
    expected = fit.model.predict(TABLE)
    classifier = pickle.loads(pickle.dumps(fitted(settings, random_state=7)))
    np.testing.assert_array_equal(classifier.predict_proba(X)[:, 1], expected["score"])
    assert list(classifier.predict(X, sensitive_features=SEX)) == list(expected["prediction"])
    assert classifier.score(X, Y, sensitive_features=SEX) == (expected["prediction"] == Y).mean()


def test_settings_behave_as_parameters():
    original = FairClassifier("zhang", alpha=0.5, epochs=20)
    copy = clone(original).set_params(alpha=np.float64(2), hidden=np.array([4]))
    copy.epochs = np.int64(3)
    assert (original.alpha, original.get_params()["epochs"]) == (0.5, 20)
    assert repr(original) == "FairClassifier(alpha=0.5, epochs=20, method='zhang')"
    assert copy._make_method() == method_class("zhang")(alpha=2, hidden=(4,), epochs=3)


def test_nested_settings_reach_inner_methods_and_leave_the_original_alone():
    params = {"C": 2.0}
    own = FairClassifier("sklearn", params=params).set_params(params__max_iter=5)
    assert (own.params, params) == ({"C": 2.0, "max_iter": 5}, {"C": 2.0})
    default = FairClassifier("thresholds").set_params(base__trees=7)
    assert default.base == {"method": "boosting", "trees": 7}
    assert FairClassifier("thresholds").set_params(base__alpha=2, base="zhang").base == {
        "method": "zhang",
        "alpha": 2,
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "zhnag"}, "Did you mean 'zhang'"),
        ({"method": "zhang", "alhpa": 1}, "Unknown setting 'alhpa'. Did you mean 'alpha'"),
        ({"method": "zhang", "alpha": -1}, "alpha"),
        (LINEAR | {"positive": "maybe"}, "Unknown positive class 'maybe'"),
        (LINEAR | {"missing_groups": "keep"}, "missing_groups 'keep'"),
        (LINEAR | {"random_state": -1}, "random_state"),
        (LINEAR | {"min_category_rows": 0}, "min_category_rows"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fitted(settings)


def test_set_params_refuses_a_setting_of_another_method():
    with pytest.raises(InputError, match="Unknown setting 'alpha'"):
        FairClassifier("boosting").set_params(alpha=1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"groups": None}, "sensitive_features="),
        ({"groups": SEX[::-1]}, "different indexes"),
        ({"y": Y[::-1]}, "different indexes"),
        ({"groups": list(SEX[1:])}, "sensitive_features has 599"),
        ({"groups": ["F"] * 600}, "one group"),
        ({"groups": X["years"]}, "'years' holds 30 different numbers"),
        ({"y": np.resize([">50K", ">50K.", "<=50K"], 600)}, "'<=50K', '>50K', '>50K.'"),
        ({"y": [np.nan, *["a", "b"] * 299, "a"]}, r"missing \(NaN\) in 1 of 600"),
        ({"X": X.assign(day=pd.Timestamp("2024-01-01"))}, "Column 'day'"),
        ({"X": X.assign(skill=np.inf)}, "Column 'skill'"),
        ({"X": X[["skill", "skill"]]}, "two columns named 'skill'"),
    ],
)
def test_bad_data_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        fitted({"method": "reweighing"}, **data)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_missing_groups_are_refused_dropped_or_made_a_group(kind):
    groups = kind([np.nan if row % 10 == 0 else sex for row, sex in enumerate(SEX)])
    with pytest.raises(InputError, match=r"'sensitive_features' has a missing value in 60 rows"):
        fitted(THRESHOLDS, groups=groups)
    kept = fitted(THRESHOLDS, groups=groups, missing_groups="group")
    assert set(kept.model_.rule.groups) == {("F",), ("M",), ("(missing)",)}
    with pytest.warns(FairopsWarning, match="Dropped 60 of 600 rows"):
        dropped = fitted(THRESHOLDS, groups=groups, missing_groups="drop")
    known = X.index % 10 > 0
    assert dropped.choice_ == fitted(THRESHOLDS, X[known], Y[known], SEX[known]).choice_


def test_groups_may_be_of_any_type_and_intersect():
    expected = fitted(THRESHOLDS).model_.rule.thresholds
    for groups in (SEX.astype(object), SEX.astype("string"), SEX.astype("category"), SEX == "M"):
        assert fitted(THRESHOLDS, groups=groups).model_.rule.thresholds == expected
    both = fitted(THRESHOLDS, groups={"sex": SEX, "club": X["club"]})
    assert len(both.model_.rule.groups) == 4
    np.testing.assert_array_equal(
        both.predict(X, sensitive_features=TABLE[["club", "sex"]]),
        both.predict(X, sensitive_features=TABLE[["sex", "club"]].to_numpy()),
    )
    with pytest.raises(InputError, match="fitted with the sensitive features sex, club"):
        both.predict(X, sensitive_features=SEX)


def test_predict_uses_each_groups_threshold():
    classifier = fitted(THRESHOLDS)
    rule, scores = classifier.model_.rule, classifier.predict_proba(X)[:, 1]
    expected = scores > np.where(SEX == "F", *rule.thresholds)
    assert (expected != (scores > 0.5)).any()
    np.testing.assert_array_equal(classifier.predict(X, sensitive_features=SEX), expected)
    with pytest.warns(FairopsWarning, match="600 of 600 rows are of no group"):
        unseen = classifier.predict(X, sensitive_features=["X"] * 600)
    np.testing.assert_array_equal(unseen, scores > rule.common)
    with pytest.raises(InputError, match="needs the groups to decide"):
        classifier.predict(X)


def test_groups_come_from_x_only_if_it_held_the_same_values():
    aware = X.assign(sex=SEX)
    classifier = fitted(THRESHOLDS, aware)
    expected = classifier.predict(aware, sensitive_features=SEX)
    np.testing.assert_array_equal(classifier.predict(aware), expected)
    swapped = X.assign(sex=SEX.map({"F": "M", "M": "F"}))
    with pytest.raises(InputError, match="needs the groups to decide"):
        fitted(THRESHOLDS, swapped).predict(swapped)


@pytest.mark.slow
def test_an_unaware_method_reads_no_column_that_is_a_sensitive_feature():
    aware = X.assign(is_man=SEX == "M", age=X["years"] + 20)
    groups = {"gender": SEX.to_numpy(), "Age": pd.cut(aware["age"], [0, 35, 99])}
    penalty = {"method": "penalty", "steps": 300}
    with pytest.warns(FairopsWarning, match="Leaving out 'years': .* feature 'Age'"):
        assert inputs(fitted(penalty, aware, groups=groups)) == set(X) - {"years"}
    assert inputs(fitted(LINEAR, aware, groups=groups)) == set(aware)


@pytest.mark.parametrize(
    ("negative", "positive"), [("no", "Yes"), (False, True), (-1, 1), ("hold", "take"), (1, 2)]
)
def test_labels_come_back_as_they_were_given(negative, positive):
    plain, named = fitted(LINEAR), fitted(LINEAR, y=Y.map({0: negative, 1: positive}))
    assert (named.positive_, list(named.classes_)) == (positive, sorted([negative, positive]))
    assert list(named.predict(X)) == [positive if p else negative for p in plain.predict(X)]
    place = list(named.classes_).index(positive)
    np.testing.assert_array_equal(named.predict_proba(X)[:, place], plain.predict_proba(X)[:, 1])


def test_equal_opportunity_is_about_the_named_class():
    settings, y = THRESHOLDS | {"definition": "eq_opp"}, Y.map({1: "approved", 0: "denied"})
    assert fitted(settings, y=y, positive="approved").choice_ == fitted(settings).choice_
    assert fitted(settings, y=y, positive="denied").choice_ != fitted(settings).choice_


def test_arrays_lists_and_loose_types_give_the_scores_of_the_frame():
    gaps = X.assign(years=X["years"].mask(X.index % 9 == 0))
    expected = fitted(LINEAR, gaps).predict_proba(gaps)
    loose = gaps.astype({"years": "Int64", "club": "category"})
    for other in (gaps.to_numpy(), gaps.to_numpy().tolist(), loose, loose.astype(object)):
        np.testing.assert_allclose(fitted(LINEAR, other).predict_proba(other), expected)
    np.testing.assert_allclose(fitted(LINEAR, gaps).predict_proba(gaps.to_numpy()), expected)
    text = X.to_numpy().astype(str)
    np.testing.assert_allclose(
        fitted(LINEAR, text).predict_proba(text), fitted(LINEAR).predict_proba(X)
    )


def test_columns_are_found_by_name():
    classifier = fitted(LINEAR)
    shuffled = X.iloc[:, ::-1].assign(extra="x")
    np.testing.assert_array_equal(classifier.predict_proba(shuffled), classifier.predict_proba(X))
    with pytest.raises(InputError, match="needs the column 'club'"):
        classifier.predict(shuffled.drop(columns="club"))


@pytest.mark.slow
def test_a_new_category_adds_nothing_to_the_score():
    classifier = fitted(ZHANG)
    network, rows = classifier.model_.predictor, X.head(5)
    logits = [
        np.log(np.divide(*classifier.predict_proba(rows.assign(city=city)).T[::-1]))
        for city in ("west", "Atlantis")
    ]
    np.testing.assert_allclose(logits[0] - logits[1], network.kernels[0][-1, 0], atol=1e-9)


@pytest.mark.parametrize("rows", [50, 129])
@pytest.mark.slow
def test_fewer_rows_than_a_batch_or_one_more_still_train(rows):
    settings = {"method": "logistic", "batch_size": 128, "learning_rate": 0.1}
    short, long = (fitted(settings, X[:rows], Y[:rows], None, epochs=n) for n in (1, 2))
    assert short.predict(X[:rows]).shape == (rows,)
    assert (short.predict_proba(X[:rows]) != long.predict_proba(X[:rows])).all()


@pytest.mark.slow
def test_a_seed_repeats_whatever_was_fitted_in_between():
    first, other, again = (fitted(ZHANG, random_state=s).predict_proba(X) for s in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.slow
def test_a_collapse_warns_and_a_failure_raises():
    with pytest.warns(FairopsWarning, match="collapsed"):
        fitted({"method": "constant"})
    with pytest.raises(RunError, match="diverged"):
        fitted(ZHANG, learning_rate=1e39)


def test_groups_are_routed_through_a_pipeline_and_a_search():
    encode = make_column_transformer((OneHotEncoder(), ["club", "city"]), remainder="passthrough")
    pipeline = make_pipeline(encode, FairClassifier(**THRESHOLDS))
    grid = {"fairclassifier__max_gap": [0.02, 1.0]}
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
        best = search.fit(X, Y, sensitive_features=SEX).best_estimator_
        decisions = best.predict(X, sensitive_features=SEX)
    alone = fitted(THRESHOLDS, encode.fit_transform(X), max_gap=1.0)
    assert search.best_params_ == {"fairclassifier__max_gap": 1.0}
    assert list(decisions) == list(alone.predict(encode.transform(X), sensitive_features=SEX))


@pytest.mark.parametrize("method", ["laftr", "beutel"])
@pytest.mark.slow
def test_transform_gives_what_the_label_head_reads(method):
    classifier = FairClassifier(method, **REPRESENTING)
    rows = X.set_axis(X.index + 100)
    z = classifier.set_output(transform="pandas").fit_transform(
        rows, list(Y), sensitive_features=list(SEX)
    )
    assert (list(z.columns), list(z.index)) == ([f"z{i}" for i in range(5)], list(rows.index))
    network, values = classifier.model_.predictor, z.to_numpy()
    for layer in range(network.representation, len(network.kernels)):
        values = values @ network.kernels[layer] + network.biases[layer]
        if network.activations[layer] == "leaky_relu":
            values = np.maximum(values, 0.2 * values)
    np.testing.assert_allclose(1 / (1 + np.exp(-values[:, 0])), classifier.predict_proba(X)[:, 1])


@pytest.mark.slow
def test_beutels_adversary_sees_only_the_rows_that_have_a_group(monkeypatch):
    beutel, seen = method_class("beutel"), []

    def facts(self, problem, real=beutel.facts):
        seen.append(real(self, problem)["seen"])
        return real(self, problem)

    monkeypatch.setattr(beutel, "facts", facts)
    gaps = SEX.mask((SEX == "M") | (SEX.index < 100))
    fitted(REPRESENTING, method="beutel", groups=gaps, missing_groups="group")
    np.testing.assert_array_equal(seen[0], gaps.notna())


def test_a_row_of_a_text_array_scores_alike_in_any_batch():
    codes = np.array(["1.50", "1.5", "K1A"] * 20)
    X, y = np.column_stack([codes, np.arange(60).astype(str)]), codes == "1.50"
    model = FairClassifier(**LINEAR).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X[:2]), model.predict_proba(X)[:2])


@pytest.mark.parametrize("favorable", ["no", "yes"])
def test_it_selects_the_share_asked_for_by_weight(favorable):
    names, weights = Y.map({1: "yes", 0: "no"}), np.where(SEX == "F", 3, 1)
    model = FairClassifier("sklearn", select=0.3, favorable=favorable).fit(X, names, weights)
    selected = clone(model).fit(X, names, sample_weight=weights).predict(X) == favorable
    assert np.average(selected, weights=weights) == pytest.approx(0.3, abs=0.03)
    assert (model.predict(X) == favorable).tolist() == selected.tolist()


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"select": 0.3, "threshold": 0.2}, {}, "different ways to decide"),
        ({"favorable": 2}, {}, "Unknown favorable class"),
        ({"reference": {"sex": "W"}}, {}, "Unknown group 'W'"),
        ({"method": "reductions"}, {"sample_weight": np.ones(len(Y))}, "takes no row weights"),
        ({}, {"sample_weight": -np.ones(len(Y))}, "cannot be negative"),
        ({}, {"id": [1, 2]}, "differ in their number of rows"),
        ({"method": "thresholds"}, {"time": np.ones(len(Y))}, "too few times"),
    ],
)
def test_bad_decisions_and_rows_are_refused(settings, rows, message):
    with pytest.raises(InputError, match=message):
        FairClassifier(**{"method": "sklearn"} | settings).fit(X, Y, sensitive_features=SEX, **rows)
