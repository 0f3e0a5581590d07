"""Exports of models that predict an amount give the model's own amounts."""

import os

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, linear_model
from xgboost import XGBRegressor

import fairops
from fairops import FairRegressor, InputError
from tests.features.export.running import in_database, in_onnxruntime
from tests.support import pay_table

TABLE, NEW = pay_table(), pay_table(300, seed=7).drop(columns="pay")
NEW.loc[::7, "skill"], NEW.loc[::11, "sex"], NEW.loc[5:6, "skill"] = np.nan, "X", [9, -9]
TREES = {"method": "boosting", "trees": 10}
MODELS = {
    "linear": FairRegressor("linear"),
    "fair_boosting": FairRegressor(trees=15),
    "quantiles": FairRegressor("quantiles", base=TREES),
    "quantiles of a line": FairRegressor("quantiles", base="linear", strength=0.7),
    "ridge": FairRegressor(linear_model.Ridge()),
    "forest": FairRegressor(ensemble.RandomForestRegressor(3, max_depth=4)),
    "gradient": FairRegressor(ensemble.GradientBoostingRegressor(n_estimators=5)),
    "histogram": FairRegressor(ensemble.HistGradientBoostingRegressor(max_iter=5)),
    "lightgbm": FairRegressor(LGBMRegressor(n_estimators=5), inputs="raw"),
    "xgboost": FairRegressor(XGBRegressor(n_estimators=5, n_jobs=1)),
}


def fitted(model):
    return model.fit(TABLE.drop(columns=["pay", "sex"]), TABLE["pay"], sensitive_features=TABLE.sex)


@pytest.mark.parametrize("name", MODELS)
def test_every_engine_gives_the_amounts(name):
    model = fitted(MODELS[name])
    expected = fairops.predict(model, NEW, force=True)[["score", "prediction"]]
    runs = [in_onnxruntime(model, NEW), *(in_database(model, NEW, d) for d in ("sqlite", "duckdb"))]
    for given in runs:
        np.testing.assert_allclose(given[list(expected)], expected, 1e-5 if "xg" in name else 1e-12)
    assert fairops.export(model, "sql", "checked.sql", check=NEW).check.first_difference is None


@pytest.mark.slow
def test_postgresql_and_a_network_give_them_too(databases):
    model, network = fitted(MODELS["quantiles"]), fitted(FairRegressor("mlp", steps=20))
    runs = [(model, in_database(model, NEW, "postgres", databases[0])), (network, None)]
    for own, given in runs:
        given = in_onnxruntime(own, NEW) if given is None else given
        expected = fairops.predict(own, NEW, force=True)["prediction"]
        np.testing.assert_allclose(given["prediction"], expected, 1e-12)


@pytest.mark.parametrize("out", ["card.csv", "card.xlsx"])
def test_a_scorecards_total_is_the_amount(out):
    for model in map(fitted, [FairRegressor(trees=15, additive=True), MODELS["linear"]]):
        check = fairops.export(model, "scorecard", out, check=NEW).check
        assert (check.rows, check.first_difference) == (len(NEW), None)
    assert model.predict(NEW).min() == 0  # so the floor was tried


def test_what_an_export_cannot_give_is_refused():
    with pytest.raises(InputError, match="cannot move amounts by group"):
        fairops.export(fitted(MODELS["quantiles of a line"]), "scorecard", "card.csv")
    for linked in (
        linear_model.GammaRegressor(),
        LGBMRegressor(objective="tweedie", n_estimators=2),
        ensemble.HistGradientBoostingRegressor("poisson", max_iter=2),
    ):
        with pytest.raises(InputError, match="neither linear nor a plain sum of trees"):
            fairops.export(fitted(FairRegressor(linked)), "sql", "model.sql")
    assert not os.listdir()
