import pickle

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from fairops import FairClassifier, FairRegressor, InputError, fu_scorer
from fairops.errors import FairopsWarning
from tests.support import pay_table

TABLE = pay_table()
X, Y, SEX = TABLE.drop(columns=["pay", "sex"]), TABLE["pay"], TABLE["sex"]


@pytest.mark.filterwarnings("ignore")
def test_it_passes_all_of_scikit_learns_checks():
    results = check_estimator(FairRegressor(), on_fail=None)
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_by_default_it_evens_out_the_groups_and_says_so_if_it_has_none():
    with pytest.warns(FairopsWarning, match="plain boosting"):
        plain = FairRegressor().fit(X, Y)
    fair, new = FairRegressor().fit(X, Y, sensitive_features=SEX), pay_table(2000, seed=5)
    gaps = [np.ptp(new.assign(p=m.predict(new)).groupby("sex")["p"].mean()) for m in (plain, fair)]
    assert gaps[1] < gaps[0] / 4
    with pytest.raises(InputError, match="learns from the groups"):
        FairRegressor("fair_boosting").fit(X, Y)


def test_quantiles_of_your_own_regressor_need_the_groups_and_survive_a_pickle():
    model = FairRegressor("quantiles", base=Ridge()).fit(X, Y, sensitive_features=SEX)
    amounts = pickle.loads(pickle.dumps(model)).predict(X, sensitive_features=SEX)
    assert model.score(X, Y, sensitive_features=SEX) == r2_score(Y, amounts)
    with pytest.raises(InputError, match="needs the groups"):
        model.predict(X)


def test_a_search_by_the_fu_score_prefers_the_fair_model_to_a_constant():
    grid = {"method": ["constant", "linear", "quantiles"]}
    search = GridSearchCV(FairRegressor(), grid, scoring=fu_scorer("fu_ks"), cv=2)
    with sklearn.config_context(enable_metadata_routing=True), pytest.warns(FairopsWarning):
        search.fit(X, Y, sensitive_features=SEX)
    assert search.best_params_ == {"method": "quantiles"}
    assert search.cv_results_["mean_test_score"][0] == 0


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (FairRegressor("thresholds"), "does not predict amounts"),
        (FairRegressor(select=0.5), "Unknown setting 'select'"),
        (FairRegressor(favorable=1), "favorable='high'"),
        (FairClassifier("boosting"), "use FairRegressor"),
    ],
)
def test_what_suits_the_other_kind_of_label_is_refused(estimator, cause):
    with pytest.raises(InputError, match=cause):
        estimator.fit(X, Y, sensitive_features=SEX)
