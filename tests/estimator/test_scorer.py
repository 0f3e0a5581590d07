import numpy as np
import pytest
from fairlearn import metrics as oracle
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

from fairops import FairClassifier, fu_scorer
from fairops.errors import FairopsWarning, InputError
from tests.support import biased_table

TABLE = biased_table()
X, Y, SEX = TABLE[["skill", "years"]], TABLE["hired"], TABLE["sex"]


def by_hand(y, decisions, groups, gap=oracle.demographic_parity_difference, **options):
    accuracy = np.mean(y == decisions)
    fairness = 1 - gap(y, decisions, sensitive_features=groups, **options)
    return 2 * accuracy * fairness / (accuracy + fairness)


@pytest.mark.parametrize(
    ("definition", "gap", "options"),
    [
        ("dp", oracle.demographic_parity_difference, {}),
        ("eq_odds", oracle.equalized_odds_difference, {"agg": "mean"}),
        ("fu_eq_opp", oracle.true_positive_rate_difference, {}),
    ],
)
def test_scores_match_fairlearns_gaps_for_any_classifier_and_labels(definition, gap, options):
    names = Y.map({1: "approved", 0: "denied"})
    plain = LogisticRegression().fit(X, names)
    own = FairClassifier("sklearn", positive="approved").fit(X, names)
    for model, scorer in [
        (plain, fu_scorer(definition, positive="approved")),
        (own, fu_scorer(definition)),
    ]:
        expected = by_hand(Y, (model.predict(X) == "approved").astype(int), SEX, gap, **options)
        assert scorer(model, X, names, sensitive_features=SEX) == pytest.approx(expected)


def test_each_fold_gets_its_own_groups_to_predict_and_to_score():
    classifier = FairClassifier("thresholds", base="sklearn", folds=2)
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            classifier,
            X,
            Y,
            cv=KFold(2),
            scoring={"dp": fu_scorer(), "auc": "roc_auc"},
            params={"sensitive_features": SEX},
            return_estimator=True,
        )
    decisions = found["estimator"][1].predict(X[300:], sensitive_features=SEX[300:])
    assert found["test_dp"][1] == pytest.approx(by_hand(Y[300:], decisions, SEX[300:]))


@pytest.mark.filterwarnings("ignore:The model has collapsed")
def test_a_search_over_methods_never_picks_the_collapsed_one():
    aware, rare = TABLE.drop(columns="hired"), Y & (SEX == "M") & (X["skill"] > 0)

    def search(scorer):
        grid = {"method": ["constant", "sklearn"]}
        found = GridSearchCV(FairClassifier(), grid, scoring=scorer, cv=2, error_score="raise")
        # With the groups among the columns, the scorer needs no metadata routing.
        return found.fit(aware, rare, sensitive_features=SEX).best_params_["method"]

    assert search(fu_scorer(allow_collapsed=True)) == "constant"
    assert search(fu_scorer()) == "sklearn"


def test_an_undefined_gap_is_nan_with_a_warning():
    model = LogisticRegression().fit(X, Y)
    with pytest.warns(FairopsWarning, match="'F' has no positive rows"):
        assert np.isnan(fu_scorer("eq_opp")(model, X, Y * (SEX == "M"), sensitive_features=SEX))


def test_refusals():
    model = LogisticRegression().fit(X, Y)
    with pytest.raises(InputError, match="Did you mean 'eq_odds'"):
        fu_scorer("eqodds")
    with pytest.raises(InputError, match="enable_metadata_routing"):
        fu_scorer()(model, X, Y)
    with pytest.raises(InputError, match="the model's classes are 0, 1"):
        fu_scorer()(model, X, Y.map({0: "no", 1: "yes"}), sensitive_features=SEX)
