"""`predict` and `explain` on other libraries' fitted models, against those libraries and `shap`."""

from itertools import combinations
from math import comb

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.special import logit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fairops
from fairops.errors import FairopsWarning, InputError
from tests.outside import tables
from tests.outside.tables import ESTIMATED, EXACT, fitted, inputs, labels, loans

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE, NEW, BACKGROUND = loans(), loans(120, 1), loans(40, 2)


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    monkeypatch.setattr("fairops.features.explain.proxies._together", lambda *_: None)


@pytest.mark.parametrize("name", EXACT | ESTIMATED)
def test_a_frame_and_its_files_get_the_models_own_scores_and_decisions(name):
    model = fitted(name)
    NEW[NEW.columns[::-1]].to_csv("new.csv", index=False, sep=";", decimal=",")
    NEW.to_parquet("new.parquet")
    for data in (NEW, "new.csv", "new.parquet"):
        scored = fairops.predict(model, data, chunk_rows=70)
        np.testing.assert_allclose(scored["score"], model.predict_proba(inputs(NEW))[:, 1])
        assert scored["prediction"].tolist() == model.predict(inputs(NEW)).tolist()


def by_definition(score, row):
    """Each input's weighted gain over every set of the others."""
    names, background = list(inputs(NEW)), inputs(BACKGROUND)
    sets = [own for size in range(len(names) + 1) for own in combinations(names, size)]
    mixed = [background.assign(**row[list(own)]).astype(background.dtypes) for own in sets]
    means = score(pd.concat(mixed, ignore_index=True)).reshape(len(sets), -1).mean(1)
    worth, count = dict(zip(map(frozenset, sets), means, strict=True)), len(names)
    return {
        name: sum(
            (worth[own | {name}] - worth[own]) / (count * comb(count - 1, len(own)))
            for own in worth
            if name not in own
        )
        for name in names
    }


@pytest.mark.parametrize("name", EXACT | ESTIMATED)
def test_contributions_follow_the_definition_by_raw_column(name):
    model = fitted(name)
    found = fairops.explain(model, NEW, group="sex", background=BACKGROUND)
    assert found.exact == (name in EXACT)
    assert found.scale == ("score" if name in ("forest", "neighbours") else "log-odds")

    def score(rows):
        chances = model.predict_proba(rows)[:, 1].astype(float)
        return chances if found.scale == "score" else logit(chances)

    for row in (0, NEW["Monthly income"].isna().idxmax()):
        error = 1e-5 if found.exact else 0.15 * found.scores.std()
        expected = by_definition(score, NEW.loc[row])
        assert found.contributions.loc[row].to_dict() == pytest.approx(expected, abs=error)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "forest", "gradient"])
def test_contributions_agree_with_shap(name):
    import shap

    names = list(inputs(NEW))
    if name in ("forest", "gradient"):  # `shap` takes a pipeline only as a function.
        model, rows, background = fitted(name), NEW[:12], BACKGROUND

        def score(cells):
            frame = pd.DataFrame(cells, columns=names).astype(inputs(NEW).dtypes)
            return getattr(model, "decision_function", lambda x: model.predict_proba(x)[:, 1])(
                frame
            )

        def codes(table):
            return inputs(table).assign(home=table["home"].cat.codes).to_numpy(dtype=float)

        def decoded(cells):
            cells = cells.astype(object)
            cells[:, 1] = NEW["home"].cat.categories[cells[:, 1].astype(int)]
            return score(cells)

        expected = shap.ExactExplainer(decoded, codes(background))(codes(rows)).values
    else:  # With a background, its trees take no categories.
        names = tables.NUMBERS
        model, rows, background = EXACT[name]().fit(TABLE[names], labels(TABLE)), NEW, BACKGROUND
        rows, background = (
            own.astype(dict.fromkeys(names, "float32")) for own in (rows, background)
        )
        rows, background = (own.astype(dict.fromkeys(names, float)) for own in (rows, background))
        explainer = shap.TreeExplainer(
            model, background[names], feature_perturbation="interventional"
        )
        expected = explainer.shap_values(rows[names])
    found = fairops.explain(model, rows, group="sex", background=background, min_group=2)
    np.testing.assert_allclose(found.contributions[names], expected, atol=1e-5)


def test_boosters_are_taken_as_they_are():
    rows, new = inputs(TABLE), inputs(NEW)
    NEW.to_csv("new.csv", index=False)
    light = lgb.train({"objective": "binary", "verbose": -1}, lgb.Dataset(rows, labels(TABLE)), 5)
    matrix = xgb.DMatrix(rows, labels(TABLE), enable_categorical=True)
    extreme = xgb.train({"objective": "binary:logistic"}, matrix, 5)
    for booster, scores in [
        (lgb.Booster(model_str=light.model_to_string()), light.predict(new)),
        (extreme, extreme.inplace_predict(new)),
    ]:
        scored = fairops.predict(booster, "new.csv", threshold=0.4)
        np.testing.assert_allclose(scored["score"], scores)
        assert scored["prediction"].tolist() == (scores > 0.4).tolist()
        assert fairops.explain(booster, "new.csv", group="sex").exact


def test_columns_that_a_pipeline_drops_are_neither_needed_nor_read():
    model = make_pipeline(tables.prepared(), LogisticRegression()).fit(TABLE, TABLE["bad"])
    scored = fairops.predict(model, inputs(NEW), reasons=1, background=TABLE, favorable="no")
    assert scored["predicted_label"].tolist() == model.predict(NEW).tolist()
    assert (scored["reason_1"].notna() == (scored["predicted_label"] == "yes")).all()
    assert fairops.explain(model, NEW, group="sex").reads == []
    with_sex = TABLE.drop(columns="bad").astype({"sex": "category"})
    reading = tables.lightgbm().fit(with_sex, TABLE["sex"] == "F")
    assert fairops.explain(reading, NEW, group="sex").reads == ["sex"]


def test_a_model_of_arrays_takes_the_columns_in_order_and_says_so():
    names = ["debt", "years"]
    model = LogisticRegression().fit(TABLE[names].to_numpy(), labels(TABLE))
    with pytest.raises(InputError, match=r"does not name its 2 inputs.* --background"):
        fairops.predict(model, NEW)
    with pytest.warns(FairopsWarning, match="in this order: debt, years"):
        scored = fairops.predict(model, NEW, reasons=1, background=TABLE[names], favorable=0)
    np.testing.assert_allclose(scored["score"], model.predict_proba(NEW[names].to_numpy())[:, 1])
    assert list(fairops.explain(model, NEW[["sex", *names]], group="sex").contributions) == names


def test_a_files_gaps_spellings_and_new_categories_reach_the_model_as_in_training():
    model, rows = fitted("xgboost"), inputs(NEW)[:4].astype(object)
    rows.assign(home=[" RENT ", "None", "NA", "boat"], region=["10", "20.0", "", "-9"]).to_csv(
        "n.csv"
    )
    with pytest.warns(FairopsWarning, match="'home' was scored as a category that the model does"):
        scored = fairops.predict(model, "n.csv", missing="region=-9")
    meant = rows.assign(home=["rent", "None", None, None], region=[10, 20, None, None])
    expected = model.predict_proba(meant.astype(inputs(NEW).dtypes))[:, 1]
    np.testing.assert_allclose(scored["score"], expected)


def test_xgboost_takes_categories_that_are_not_ascii():
    table = TABLE.assign(home=TABLE["home"].cat.rename_categories({"own": "Côte d'Or"}))
    table["home"] = table["home"].astype("str").astype("category")
    model = EXACT["xgboost"]().fit(inputs(table), labels(table))
    table.to_csv("t.csv", index=False)
    for data in (table, "t.csv"):
        scored = fairops.predict(model, data, reasons=1, background=data, favorable=0)
        np.testing.assert_allclose(scored["score"], model.predict_proba(inputs(table))[:, 1])
        assert fairops.explain(model, data, group="sex").exact


def test_a_fitted_fair_classifier_keeps_its_own_cut_and_classes():
    model = fairops.FairClassifier("boosting", trees=5, select=0.6, positive="no", favorable="no")
    model.fit(inputs(TABLE), TABLE["bad"], sensitive_features=TABLE["sex"])
    scored = fairops.predict(model, NEW, reasons=1, background=TABLE)
    assert scored["predicted_label"].tolist() == model.predict(inputs(NEW)).tolist()
    assert scored["reason_1"].notna().equals(scored["predicted_label"] == "yes")
    with pytest.raises(InputError, match="has its own cut"):
        fairops.predict(model, NEW, threshold=0.3)


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        (LogisticRegression, {}, "no fitted classifier"),
        (lambda: LinearRegression().fit(TABLE[["debt"]], TABLE["years"]), {}, "no fitted class"),
        (lambda: LogisticRegression().fit(TABLE[["debt"]], TABLE["home"]), {}, "rent, not two"),
        (lambda: fitted("linear"), {"threshold": 25}, "must lie between 0 and 1"),
        (
            lambda: fitted("linear"),
            {"reasons": 1, "favorable": 0, "background": TABLE.assign(years=TABLE["years"] * 1000)},
            "'years' seems to be in another unit",
        ),
        (lambda: fitted("linear"), {"reasons": 1, "favorable": 0}, "Add --background"),
        (lambda: fitted("linear"), {"reasons": 1, "background": NEW}, "Add --favorable 0"),
        (
            lambda: LogisticRegression().fit(TABLE[["debt"]].add_suffix("s"), labels(TABLE)),
            {},
            "needs the column 'debts', which the table lacks",
        ),
        (
            lambda: LogisticRegression().fit(TABLE[["Monthly income"]].fillna(0), labels(TABLE)),
            {},
            "LogisticRegression raised ValueError: Input X contains NaN",
        ),
    ],
)
def test_what_cannot_be_scored_gets_one_message(model, options, said):
    with pytest.raises(InputError, match=said):
        fairops.predict(model(), NEW, **options)


def test_a_plain_classifier_decides_only_its_ties_and_a_subclass_decides_all(monkeypatch):
    class Strict(KNeighborsClassifier):
        def predict(self, rows):
            return 1 * (self.predict_proba(rows)[:, 1] > 0.8)

    rows, new = (inputs(table).select_dtypes("number").fillna(0) for table in (TABLE, NEW))
    plain, strict = (kind(4).fit(rows, labels(TABLE)) for kind in (KNeighborsClassifier, Strict))
    assert fairops.predict(strict, new)["prediction"].tolist() == strict.predict(new).tolist()
    expected, predict, asked = plain.predict(new).tolist(), plain.predict, []
    monkeypatch.setattr(
        KNeighborsClassifier, "predict", lambda _, own: asked.append(len(own)) or predict(own)
    )
    scored = fairops.predict(plain, new)
    assert scored["prediction"].tolist() == expected
    assert set(asked) == {(scored["score"] == 0.5).sum()}
