"""Other libraries' trees, read as arrays, against those libraries' own scores."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit
from sklearn import ensemble, tree
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from fairops.model.forests import read_trees
from tests.outside.tables import inputs, labels, loans

TABLE, NEW = loans(), inputs(loans(300, 1))
LIGHT = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}
EXTREME = {"n_estimators": 8, "n_jobs": 1, "enable_categorical": True}
WITH_CATEGORIES = {
    "lightgbm": LGBMClassifier(**LIGHT),
    "lightgbm, sigmoid": LGBMClassifier(**LIGHT, sigmoid=0.7),
    "lightgbm, forest": LGBMClassifier(
        **LIGHT, boosting_type="rf", subsample=0.5, subsample_freq=1
    ),
    "xgboost": XGBClassifier(**EXTREME),
    "xgboost, sets": XGBClassifier(**EXTREME, max_cat_to_onehot=1, missing=0.2),
    "xgboost, dart": XGBClassifier(**EXTREME, booster="dart", rate_drop=0.5),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=8),
}
OF_NUMBERS = {
    "lightgbm": LGBMClassifier(**LIGHT),
    "xgboost": XGBClassifier(**EXTREME),
    "gradient": ensemble.GradientBoostingClassifier(n_estimators=8),
    "exponential": ensemble.GradientBoostingClassifier(n_estimators=8, loss="exponential"),
    "forest": ensemble.RandomForestClassifier(5, random_state=0),
    "extra": ensemble.ExtraTreesClassifier(5, random_state=0),
    "tree": tree.DecisionTreeClassifier(class_weight="balanced", random_state=0),
}


def check(model, rows):
    forest = read_trees(model)
    margins = forest.margins(forest.matrix(rows))
    scores = expit(margins) if forest.is_log_odds else margins
    np.testing.assert_allclose(scores, model.predict_proba(rows)[:, 1], atol=1e-6)


@pytest.mark.parametrize("name", WITH_CATEGORIES)
def test_categories_and_gaps_go_where_the_library_sends_them(name):
    model = WITH_CATEGORIES[name].fit(inputs(TABLE), labels(TABLE))
    gaps = np.random.default_rng(0).random(NEW.shape) < 0.1
    rows = NEW.mask(gaps)
    check(model, rows.assign(home=rows["home"].cat.reorder_categories(["rent", "own", "None"])))


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_doubles_on_and_beside_a_split_and_sparse_rows_go_the_librarys_way(name):
    numbers = pd.get_dummies(inputs(TABLE), dtype=float).fillna(0).to_numpy()
    model = OF_NUMBERS[name].fit(numbers, labels(TABLE))
    forest = read_trees(model)
    splits = np.flatnonzero(forest.feature >= 0)
    splits = splits[abs(forest.threshold[splits]) > 1e-30]
    for cut in (forest.threshold[splits], np.nextafter(forest.threshold[splits], np.inf)):
        rows = numbers[np.arange(len(splits)) % len(numbers)]
        rows[np.arange(len(splits)), forest.feature[splits]] = cut
        check(model, rows)
    check(model.fit(sparse.csr_matrix(numbers), labels(TABLE)), sparse.csr_matrix(numbers))


def test_early_stopping_keeps_the_trees_that_predict():
    rows, later = inputs(TABLE), loans(200, 2)
    model = XGBClassifier(**EXTREME | {"n_estimators": 99}, early_stopping_rounds=5)
    check(model.fit(rows, labels(TABLE), eval_set=[(inputs(later), labels(later))], verbose=0), NEW)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LGBMClassifier(**LIGHT, linear_tree=True),
        XGBClassifier(booster="gblinear"),
    ],
    ids=["linear", "lines in leaves", "linear booster"],
)
def test_other_models_are_not_read_as_trees(model):
    assert read_trees(model.fit(TABLE[["debt", "years"]], labels(TABLE))) is None
