"""An empty number can tell more than any other cell."""

import pickle
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

import fairops
from fairops import FairClassifier
from fairops.data.problem import Problem
from fairops.methods.fitting import fit_all
from fairops.methods.registry import make_method
from fairops.model import storage
from fairops.model.contributions import Explainer
from tests.commands.work import write_yaml

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FILE = Path(__file__).with_name("gaps_that_tell.csv")
TABLE = pd.read_csv(FILE)
X, Y, SEX = TABLE[["income", "late_payments"]], TABLE["default"], TABLE["sex"]
SEEN, NEW = slice(600), slice(600, None)
LIGHTGBM = LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
XGBOOST = XGBClassifier(n_estimators=10, max_depth=2, n_jobs=1)
FEW = {"method": "boosting", "trees": 10}
NETWORK = {"method": "logistic", "learning_rate": 0.05, "steps": 100}


def fit(method, rows=X, **settings):
    model = FairClassifier(method, **settings)
    return model.fit(rows[SEEN], Y[SEEN], sensitive_features=SEX[SEEN])


def problem_of(table):
    return Problem.of(fairops.load_dataset(data=table, label="default", group="sex"))


def test_a_benchmark_of_boosting_reaches_lightgbms_auc(empty_store):
    suite = write_yaml("suite.yaml", models={"Boosting": {"method": "boosting"}})
    given = {"label": "default", "group": "sex", "suite": suite, "jobs": 1}
    assert fairops.benchmark(data=FILE, **given).leaderboard.loc["Boosting", "auc"] > 0.74


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "fair_boosting", "trees": 10},
        {"method": "reweighing", "trees": 10},
        {"method": "reductions", "rounds": 2},
        {"method": "thresholds", "base": FEW, "folds": 2},
        {"method": "auto", "candidates": [FEW], "folds": 2},
        {"method": XGBOOST},
        {"method": "sklearn"},
        NETWORK,
    ],
    ids=lambda settings: str(settings["method"])[:13],
)
def test_every_kind_of_model_learns_from_gaps_and_is_stored_so(settings, tmp_path):
    fitted = fit(**settings)
    scores = fitted.predict_proba(X[NEW])[:, 1]
    assert roc_auc_score(Y[NEW], scores) > 0.72
    np.testing.assert_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X[NEW])[:, 1], scores)
    storage.save(fitted.model_, tmp_path)
    loaded = storage.load(tmp_path)
    np.testing.assert_equal(loaded.predictor.score(loaded.encoder.encode(X[NEW])), scores)


def test_trees_score_rows_with_gaps_as_scikit_learn_does():
    rows = X.assign(
        income=X["income"].mask(X.index % 7 == 0), flag=np.where(X.index % 3, 1, np.nan)
    )
    size = {"max_iter": 30, "max_leaf_nodes": 8, "l2_regularization": 1.0}
    theirs = HistGradientBoostingClassifier(**size).fit(rows[SEEN], Y[SEEN])
    ours = fit("boosting", rows, trees=30, leaves=8)
    assert set(ours.model_.predictor.gaps_left[ours.model_.predictor.feature >= 0]) == {False, True}
    np.testing.assert_allclose(ours.predict_proba(rows[NEW]), theirs.predict_proba(rows[NEW]))


def test_a_linear_model_gets_the_median_and_an_indicator():
    late, seen = X["late_payments"], X[SEEN]
    scaled = (X.fillna(seen.median()) - seen.mean()) / seen.std(ddof=0)
    rows = scaled.assign(gap=late.isna())
    theirs = LogisticRegression().fit(rows[SEEN], Y[SEEN]).predict_proba(rows[NEW])
    np.testing.assert_allclose(fit("sklearn").predict_proba(X[NEW]), theirs)


@pytest.mark.parametrize(
    "settings", [FEW, NETWORK, {"method": LIGHTGBM}, {"method": LIGHTGBM, "inputs": "raw"}]
)
def test_a_gap_in_a_column_that_had_none_counts_as_the_median(settings):
    fitted, rows = fit(**settings), X[NEW]
    empty, usual = (rows.assign(income=value) for value in (np.nan, X["income"][SEEN].median()))
    np.testing.assert_equal(fitted.predict_proba(empty), fitted.predict_proba(usual))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_column_that_was_empty_in_training_does_not_count_later():
    fitted = fit(MLPClassifier(4, max_iter=2, alpha=0), X.assign(bonus=np.nan))
    empty, filled = (fitted.predict_proba(X.assign(bonus=value)) for value in (np.nan, 5000.0))
    np.testing.assert_equal(empty, filled)


@pytest.mark.parametrize("settings", [FEW | {"leaves": 6}, NETWORK])
def test_shapley_values_stay_exact_and_go_to_the_raw_column(settings):
    table = X.assign(income=X["income"].mask(X.index % 7 == 0))
    model, background, rows = fit(rows=table, **settings).model_, table[:20], table[600:615]
    expected = np.zeros(rows.shape)
    for order in permutations(range(2)):
        mixed = pd.concat([background] * len(rows), ignore_index=True)
        for place in order:
            before = logit(model.decide(mixed)[0])
            mixed.iloc[:, place] = rows.iloc[:, place].to_numpy().repeat(len(background))
            change = logit(model.decide(mixed)[0]) - before
            expected[:, place] += change.reshape(len(rows), -1).mean(1) / 2
    values, are_exact = Explainer(model, background).contributions(rows)
    assert are_exact
    np.testing.assert_allclose(values, expected, atol=1e-9)


def test_a_fold_without_a_columns_gaps_trains_in_a_stack_as_if_the_table_had_none():
    table = TABLE.assign(income=TABLE["income"].mask(TABLE.index >= 1000))
    rows, whole = np.arange(400), problem_of(table)
    folds = [whole.take(rows + 800, 1), whole.take(rows, 2)]
    assert [len(fold.encoder.fills) for fold in folds] == [2, 1]
    method = make_method(NETWORK)
    assert method.stack_size(folds[0], 2, 1) == (2, 1)
    stacked = fit_all([method], folds)[1][0].model
    alone = fit_all([method], [problem_of(TABLE).take(rows, 2)])[0][0].model
    np.testing.assert_allclose(stacked.decide(table)[0], alone.decide(table)[0], atol=1e-4)


def test_only_results_on_tables_with_gaps_to_learn_from_get_new_keys():
    boosting, gan = (make_method({"method": name}) for name in ("boosting", "fairgan"))
    few = TABLE.fillna(0).assign(income=TABLE["income"].mask(TABLE.index < 3))
    assert boosting.marks_on(problem_of(TABLE)) == ["gaps"]
    assert boosting.marks_on(problem_of(few)) == gan.marks_on(problem_of(TABLE)) == []
    blind = replace(problem_of(TABLE), inputs=problem_of(TABLE).inputs[:1])
    assert boosting.marks_on(blind) == []
