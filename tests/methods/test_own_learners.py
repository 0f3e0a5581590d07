"""A user's classifier or pipeline: alone, as a `base`, and with Fairlearn's arguments."""

import pickle
import pkgutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairops
from fairops import FairClassifier
from fairops.errors import FairopsWarning, InputError, RunError
from tests.commands.work import write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE = biased_table(1600).assign(years=lambda t: t["years"].mask(t.index % 9 == 0))
X, Y, SEX = TABLE[["club", "skill", "city", "years"]], TABLE["hired"], TABLE["sex"]
SEEN, NEW = slice(800), slice(800, None)
HIRING = {"data": "t.csv", "label": "hired", "group": "sex", "jobs": 1}
BY_NAME = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), ["club", "city"]), (SimpleImputer(add_indicator=True), [1, 3])
    ),
    LogisticRegression(max_iter=500),
)


def fit(*method, **settings):
    return FairClassifier(*method, **settings).fit(X[SEEN], Y[SEEN], sensitive_features=SEX[SEEN])


def gap(model):
    decisions = model.predict(X[NEW], sensitive_features=SEX[NEW])
    assert (decisions == Y[NEW]).mean() > 0.68
    return np.ptp(pd.Series(decisions).groupby(SEX[NEW].to_numpy()).mean())


def test_a_pipeline_gets_the_named_columns_in_order_with_their_gaps():
    ours, theirs = fit(BY_NAME), clone(BY_NAME).fit(X[SEEN], Y[SEEN])
    expected = theirs.predict_proba(X[NEW])
    for model in (ours, pickle.loads(pickle.dumps(ours))):
        np.testing.assert_allclose(model.predict_proba(X[NEW].iloc[:, ::-1]), expected, rtol=1e-9)
    assert not hasattr(BY_NAME[-1], "coef_")


def test_reweighing_hands_a_pipeline_kamiran_and_calders_weights():
    def share(*columns):
        return Y[SEEN].groupby([column[SEEN] for column in columns]).transform("size") / 800

    weights = share(SEX) * share(Y) / share(SEX, Y)
    theirs = clone(BY_NAME).fit(X[SEEN], Y[SEEN], logisticregression__sample_weight=weights)
    ours = fit("reweighing", base=BY_NAME)
    np.testing.assert_allclose(ours.predict_proba(X[NEW]), theirs.predict_proba(X[NEW]), atol=2e-3)


@pytest.mark.parametrize("method", ["thresholds", "reductions", "auto"])
def test_a_method_mitigates_a_pipeline(method):
    few = {"rounds": 5} if method == "reductions" else {"folds": 2}
    assert gap(fit(method, base=BY_NAME, **few)) < gap(fit(BY_NAME)) / 2


def test_a_learners_parameters_are_set_as_in_scikit_learn():
    model = FairClassifier("reweighing", base=BY_NAME)
    changed = clone(model).set_params(base__logisticregression__C=1e-6)
    assert [one.get_params()["base__logisticregression__C"] for one in (model, changed)] == [
        1,
        1e-6,
    ]
    changed.fit(X, Y, sensitive_features=SEX)
    assert np.ptp(changed.predict_proba(X)[:, 1]) < 0.05


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"base": KNeighborsClassifier()}, InputError, "KNeighborsClassifier.*`sample_weight`"),
        ({"base": "thresholds"}, InputError, "'thresholds' cannot be a learner"),
        ({"base": BY_NAME, "trees": 3}, InputError, "`trees` is a setting of the trees"),
        ({"base": "nowhere.Model"}, InputError, "cannot import 'nowhere.Model'.*PYTHONPATH"),
        ({"base": "os:getcwd"}, InputError, "'os:getcwd' is not a scikit-learn classifier"),
        (
            {"base": {"method": "sklearn", "params": {"C": {"class": "pathlib.Path"}}}},
            InputError,
            "'pathlib.Path' is neither an estimator",
        ),
        ({"base": {"method": "sklearn", "inputs": "raw"}}, RunError, "given the columns club"),
    ],
)
def test_a_learner_that_cannot_serve_is_named(settings, error, message):
    for method in ("reweighing", "reductions"):
        with pytest.raises(error, match=message):
            fit(method, **settings)


class Lenient(LogisticRegression):
    """Like XGBoost and LightGBM, it takes parameters that it does not name."""

    def __init__(self, **others):
        super().__init__()


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (Lenient, {"max_itr": 3}, "no parameter 'max_itr'. Did you mean 'max_iter'"),
        ("thresholds", {"base": {"method": Lenient, "input": "raw"}}, "Did you mean 'inputs'"),
        ("__main__:Mine", {}, "'__main__:Mine' is defined in this script"),
        ("fair_boosting", {"goal": 0.8, "trees": 5}, "`goal` has no effect"),
    ],
)
def test_a_setting_that_will_not_do_what_it_seems_to_is_warned_of(
    method, settings, message, monkeypatch
):
    monkeypatch.setattr("__main__.Mine", LogisticRegression, raising=False)
    with pytest.warns(FairopsWarning, match=message):
        fit(method, **settings)


def test_a_random_classifier_of_fairlearns_keeps_its_rates_and_repeats_its_decisions():
    optimizer = ThresholdOptimizer(estimator=BY_NAME, constraints="equalized_odds")
    ours, theirs = (
        fit(optimizer),
        clone(optimizer).fit(X[SEEN], Y[SEEN], sensitive_features=SEX[SEEN]),
    )
    chances = theirs._pmf_predict(X, sensitive_features=SEX)[:, 1]
    decisions = ours.predict(X, sensitive_features=SEX)
    for chance in np.unique(chances):
        among = decisions[chances == chance]
        assert abs(among.mean() - chance) <= 3 * np.sqrt(chance * (1 - chance) / len(among))
    assert len(np.unique(chances)) > 2
    assert ours.predict(X[::-7], sensitive_features=SEX[::-7]).tolist() == decisions[::-7].tolist()
    with pytest.raises(InputError, match="does not know 'X'"):
        ours.predict(X[:1], sensitive_features=["X"])
    with pytest.raises(InputError, match="ExponentiatedGradient learns from the groups"):
        FairClassifier(ExponentiatedGradient(LogisticRegression(), DemographicParity())).fit(X, Y)


@pytest.mark.slow
def test_fairlearns_estimators_are_benchmarked_and_served_as_they_are(empty_store):
    TABLE[:600].to_csv("t.csv", index=False)
    linear = {"class": "sklearn.linear_model.LogisticRegression"}
    parity = {"constraints": {"class": "fairlearn.reductions.DemographicParity"}}
    models = {
        "Plain": {"method": "sklearn"},
        "Cut": {"method": "fairlearn.postprocessing:ThresholdOptimizer", "estimator": linear},
        "Grid": {"method": "fairlearn.reductions:GridSearch", "estimator": linear, **parity},
    }
    models["Grid"] |= {"grid_size": 5, "grid_limit": 0.6}
    result = fairops.benchmark(
        suite=write_yaml("s.yaml", models=models), protocol="holdout", **HIRING
    )
    board = result.leaderboard
    assert board["reads_groups"].tolist() == [False, True, False, False]
    assert (board["dem_disp"][1:] > board.at["Plain", "dem_disp"] + 0.05).all()
    promoted = fairops.promote(name="m", model="Cut")
    assert "by lot" in promoted.card
    served = mlflow.pyfunc.load_model(promoted.model_uri)
    rates = served.predict(TABLE[NEW])["prediction"].groupby(SEX[NEW]).mean()
    assert np.ptp(rates) < 0.1
    needs = Path(mlflow.pyfunc.get_model_dependencies("models:/m/1")).read_text()
    assert "fairlearn==" in needs


@pytest.mark.slow
def test_editing_a_classifier_that_a_path_names_is_noticed(empty_store, monkeypatch):
    TABLE[:200].to_csv("t.csv", index=False)
    suite = write_yaml("s.yaml", models={"Mine": {"method": "tests.support:OURS"}})

    def trained(strength):
        monkeypatch.setattr("tests.support.OURS", LogisticRegression(C=strength), raising=False)
        return fairops.benchmark(suite=suite, protocol="holdout", **HIRING).trained

    assert [trained(1), trained(1), trained(2)] == [2, 0, 2]
    monkeypatch.setattr("tests.support.OURS", LogisticRegression(C=3))
    with pytest.warns(FairopsWarning, match="The way Mine trains has changed"):
        fairops.promote(name="m")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("xgboost:XGBClassifier", {"enable_categorical": True}),
        ("lightgbm:LGBMClassifier", {"verbose": -1}),
    ],
)
def test_xgboost_and_lightgbm_are_mitigated_on_their_own_categories(path, params, empty_store):
    TABLE[SEEN].to_csv("t.csv", index=False)
    TABLE[NEW].assign(city=lambda t: t["city"].str.upper()).to_csv("new.csv", index=False)
    own = {"method": path, "inputs": "raw", "n_estimators": 15, "max_depth": 3, **params}
    models = {"Own": own, "Reweighed": {"method": "reweighing", "base": own}}
    models |= {"Reduced": {"method": "reductions", "base": own, "rounds": 3}}
    models |= {"Cut": {"method": "thresholds", "base": own, "folds": 2}}
    suite = write_yaml("s.yaml", models=models)
    board = fairops.benchmark(suite=suite, protocol="holdout", **HIRING).leaderboard
    assert (board["dem_disp"][1:] > board.at["Own", "dem_disp"] + 0.05).all()
    assert (board["auc"][:-1] > 0.8).all()

    promoted = fairops.promote(name="m", model="Reduced")
    assert "reaches the classifier as NaN" in promoted.card
    uri = promoted.model_uri
    assert path.partition(":")[0] in Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text()
    fairops.predict(fairops.promote(name="m", model="Own").model_uri, "new.csv", "scored.csv")
    inputs = TABLE.drop(columns=["sex", "hired"]).astype({"club": "category", "city": "category"})
    classifier = pkgutil.resolve_name(path)(n_estimators=15, max_depth=3, **params)
    expected = classifier.fit(inputs[SEEN], Y[SEEN]).predict_proba(inputs[NEW])[:, 1]
    np.testing.assert_allclose(pd.read_csv("scored.csv")["score"], expected, rtol=1e-5)
    assert gap(fit("auto", base=classifier, folds=2)) < 0.15
