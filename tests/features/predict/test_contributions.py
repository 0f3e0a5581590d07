"""Shapley values, against the `shap` package and against their definition."""

from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from fairops import FairClassifier
from fairops.features.explain.proxies import proxy_aucs
from fairops.metrics import Groups
from fairops.model.columns import Column
from fairops.model.contributions import Explainer, sample_rows
from fairops.model.fitted import FittedModel
from fairops.model.predictors import Network, Trees, ranked
from fairops.model.reasons import Reasons
from fairops.model.tree_shapley import fits_in_bits
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE = biased_table(500)
X, ROWS = TABLE[["skill", "years", "club", "city"]], TABLE[:40]


def fitted(method, **settings):
    estimator = FairClassifier(method, **settings)
    model = estimator.fit(X, TABLE["hired"], sensitive_features=TABLE["sex"]).model_
    return replace(
        model, rule=model.rule and replace(model.rule, protected=(Column("sex", "category"),))
    )


def network(*widths):
    encoder, random = fitted("boosting", trees=1).encoder, np.random.default_rng(0)
    sizes = [len(encoder.numbers) + sum(encoder.widths), *widths, 1]
    kernels = [random.normal(size=shape) for shape in pairwise(sizes)]
    biases = [random.normal(size=size) for size in sizes[1:]]
    return FittedModel(encoder, Network(kernels, biases, [*["relu"] * len(widths), "linear"]))


def explainer_of(model):
    return Explainer(model, sample_rows(TABLE, 50))


MODELS = {
    "trees": lambda: fitted("boosting", trees=20),
    "fair trees": lambda: fitted("fair_boosting", trees=20),
    "thresholds": lambda: fitted("thresholds", base={"method": "boosting", "trees": 10}),
    "votes": lambda: fitted("reductions", base={"method": "boosting", "trees": 3}),
    "constant": lambda: fitted("constant"),
    "linear": network,
    "network": lambda: network(6),
    "own linear": lambda: fitted(LogisticRegression()),
    "own forest": lambda: fitted(RandomForestClassifier(5, max_depth=3, random_state=0)),
    "own, by name": lambda: fitted(
        "reweighing", base={"method": HistGradientBoostingClassifier(max_iter=5), "inputs": "raw"}
    ),
}


def by_definition(explainer, row):
    """The mean gain of each input over every order in which they can join."""
    total, orders = pd.Series(0.0, explainer.inputs), list(permutations(explainer.inputs))
    for order in orders:
        mixed = [explainer.background.assign(**row[list(order[:n])]) for n in range(len(order) + 1)]
        scores = explainer.scores(pd.concat(mixed, ignore_index=True))
        total[list(order)] += np.diff(scores.reshape(len(mixed), -1).mean(1))
    return total.to_numpy() / len(orders)


@pytest.mark.parametrize("name", MODELS)
def test_contributions_add_up_to_the_score_and_follow_the_definition(name):
    model = MODELS[name]()
    explainer = explainer_of(model)
    scores, mean = explainer.scores(ROWS), explainer.scores(explainer.background).mean()
    on_own_scale = expit(scores) if explainer.scale == "log-odds" else scores
    np.testing.assert_allclose(on_own_scale, model.decide(ROWS)[0])
    for orders in (1, 20):
        values, exact = explainer.contributions(ROWS, orders)
        np.testing.assert_allclose(values.sum(1), scores - mean, atol=1e-9)
    assert exact == (name not in ("votes", "network"))
    error = 1e-9 if exact else 0.2 * scores.std()
    np.testing.assert_allclose(values[3], by_definition(explainer, ROWS.iloc[3]), atol=error)
    np.testing.assert_allclose(explainer.contributions(ROWS[3:4]).values[0], values[3], atol=1e-9)
    np.testing.assert_allclose(explainer.contributions(TABLE[:99]).values[3], values[3], atol=1e-9)


@pytest.mark.slow
def test_trees_and_linear_models_agree_with_shap():
    import shap

    from benchmarks.explain_speed import shap_values

    explainer = explainer_of(fitted("boosting", trees=30))
    trees, encode = explainer.model.predictor, explainer.model.encoder.encode
    own, others = (ranked(encode(rows), trees.ranks) for rows in (ROWS, explainer.background))
    expected = shap_values(trees, own, others)
    np.testing.assert_allclose(explainer.contributions(ROWS).values, expected, atol=1e-5)

    explainer = explainer_of(network())
    weights = explainer.model.predictor.kernels[0][:, 0], 0.0
    one_hot = shap.LinearExplainer(weights, encode(explainer.background).dense())
    by_column = np.add.reduceat(one_hot.shap_values(encode(ROWS).dense()), [0, 1, 2, 4], axis=1)
    np.testing.assert_allclose(explainer.contributions(ROWS).values, by_column, atol=1e-9)


@pytest.mark.parametrize(("depth", "fits"), [(62, True), (63, False)])
def test_a_path_too_long_for_its_bits_is_noticed(depth, fits):
    places = np.arange(depth + 1)
    feature = np.where(places < depth, places, -1)
    chain = Trees(
        [], 0.0, np.array([0]), feature, 0.0 * places, places + 1, 0 * places + depth, places
    )
    assert fits_in_bits(chain, 100) == fits


def test_reasons_are_what_pushed_toward_the_adverse_decision():
    model = MODELS["own linear"]()
    weak = TABLE[:1].assign(skill=-3.0, club="chess", years=29)
    assert Reasons(explainer_of(model), 9).inputs(weak)[0].tolist()[:1] == ["skill"]
    assert not {"club", "years"} & set(Reasons(explainer_of(model), 9).inputs(weak)[0])
    reversed_ = replace(model, policy=replace(model.policy, favorable=0))
    assert Reasons(explainer_of(reversed_), 1).inputs(weak)[0, 0] == "club"


def test_a_groups_own_threshold_is_a_reason():
    explainer = explainer_of(MODELS["thresholds"]())
    rule = explainer.model.rule
    (harder,) = rule.groups[np.argmax(rule.thresholds)]
    scores, decisions = explainer.model.decide(TABLE)
    refused, near = TABLE[decisions == 0], scores[decisions == 0] > min(rule.thresholds)
    reasons = Reasons(explainer, 5).inputs(refused)
    assert (reasons == "sex").any(1).tolist() == (refused["sex"] == harder).tolist()
    assert set(reasons[near, 0]) == {"sex"}
    assert "skill" in reasons[~near, 0]


def test_a_proxy_need_not_be_monotone_and_an_id_gives_nothing_away():
    random = np.random.default_rng(0)
    codes, ids = random.integers(3, size=600).repeat(4), np.arange(600).repeat(4)
    spread = random.normal(size=600).repeat(4) * np.where(codes == 2, 8, 1)
    inputs = pd.DataFrame({"spread": spread, "who": pd.Categorical(ids), "empty": np.nan})
    groups = Groups.of(pd.DataFrame({"g": codes}))
    aucs = proxy_aucs(inputs, groups, ids=ids)
    assert min(aucs["spread"], aucs[None]) > 0.85
    assert [aucs["who"], aucs["empty"]] == pytest.approx([0.5, 0.5], abs=0.02)
    assert proxy_aucs(inputs, groups)["who"] > 0.9
