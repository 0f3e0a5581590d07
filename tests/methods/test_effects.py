"""The methods do what they are for, on data with a planted bias."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import EqualizedOdds, ExponentiatedGradient
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fairops
from fairops.data.problem import Problem
from fairops.engine.trainer import train
from fairops.errors import FairopsWarning, InputError
from fairops.methods._selection.candidates import best_candidate
from fairops.methods._trees.growing import category_ranks
from fairops.methods.base import Failure
from fairops.methods.fitting import decide, fit_all, held_out
from fairops.methods.registry import make_method
from fairops.metrics import Confusion, Groups, Predictions, evaluate, summarize
from fairops.model.predictors import ranked
from tests.methods.small import fitted, small
from tests.support import biased_table

pytestmark = pytest.mark.slow

BOOSTING = {"method": "boosting", "trees": 30}


def halves(table):
    everything = Problem.of(fairops.load_dataset(data=table, label="hired", group="sex"))
    return [everything.take(rows, 0) for rows in np.array_split(np.arange(len(table)), 2)]


@cache
def biased():
    return halves(biased_table(4000))


def on_new_rows(method):
    seen, unseen = biased()
    scores, decisions = decide(fitted(method, seen).model, unseen)
    return evaluate(unseen.labels, decisions, unseen.groups, scores)


@pytest.mark.parametrize(
    ("spec", "floor"),
    [
        ({"method": "zhang", "learning_rate": 0.01, "adversary_rate": 0.1, "epochs": 40}, 0.9),
        ({"method": "penalty"}, 0.9),
        ({"method": "reweighing", "trees": 30}, 0.8),
        ({"method": "reductions"}, 0.9),
        ({"method": "thresholds", "base": BOOSTING}, 0.94),
    ],
    ids=lambda value: value["method"] if isinstance(value, dict) else "",
)
def test_it_narrows_the_planted_gap_without_collapsing(spec, floor):
    assert on_new_rows(make_method(BOOSTING))["dem_disp"] < 0.75
    metrics = on_new_rows(make_method(spec))
    assert metrics["dem_disp"] > floor
    assert metrics["accuracy"] > 0.72


def test_arl_weighs_up_a_planted_hard_subgroup_and_then_differs_from_the_baseline():
    table = biased_table(4000)
    hard = table["city"] == "north"
    table["hired"] = np.where(
        hard, np.random.default_rng(1).integers(0, 2, 4000), table["skill"] > 0
    )
    seen, unseen = halves(table)
    length = {"steps": 800, "learning_rate": 0.05}
    arl = small("arl", **length, pretrain_steps=100, adversary_rate=0.1)
    member = train(arl.game(), [arl.values()], [seen], 800)[0][0]
    adversary = arl.networks(member, seen)["adversary"]
    values = np.column_stack([seen.encoded.dense(), seen.labels])
    for kernel, bias in zip(adversary.kernels, adversary.biases, strict=True):
        values = values @ kernel + bias
    weights = 1 + expit(values[:, 0]) / expit(values).mean()
    assert weights[hard[:2000]].mean() > 2 * weights[~hard[:2000]].mean()

    resting = small("arl", **length, pretrain_steps=800)
    baseline, idle, active = (
        decide(fitted(method, seen).model, unseen)[0]
        for method in (small("mlp", **length), resting, arl)
    )
    assert np.abs(idle - baseline).mean() < 0.003
    assert np.abs(active - baseline).mean() > 0.01


def test_arl_s_chosen_length_lies_past_pretraining():
    assert [m.steps for m in make_method({"method": "arl"}).shorter(1000)] == [
        *range(300, 1000, 100)
    ]


def test_dro_refuses_an_allowance_that_makes_a_coin_toss_free():
    with pytest.raises(InputError, match="ln 2"):
        make_method({"method": "dro", "eta": 0.7})


def test_exported_trees_score_as_scikit_learn_does():
    (seen, unseen), method = biased(), make_method(BOOSTING)
    ranks = category_ranks(seen)
    rate, leaves, rows, l2 = method.size(len(seen))
    original = HistGradientBoostingClassifier(
        learning_rate=rate,
        max_iter=method.trees,
        max_leaf_nodes=leaves,
        min_samples_leaf=rows,
        l2_regularization=l2,
    )
    original.fit(ranked(seen.encoded, ranks), seen.labels)
    expected = original.predict_proba(ranked(seen.encoder.encode(unseen.table), ranks))[:, 1]
    np.testing.assert_allclose(decide(fitted(method, seen).model, unseen)[0], expected, atol=1e-12)


def test_a_reduction_averages_fairlearns_members_and_ranks_better_than_their_vote():
    seen, rows = biased()[0], biased()[0].encoded.dense()
    moment = EqualizedOdds(difference_bound=0.01)
    original = ExponentiatedGradient(LogisticRegression(), moment, max_iter=6)
    original.fit(rows, seen.labels.astype(int), sensitive_features=seen.groups.codes)
    members = [one.predict_proba(rows)[:, 1] for one in original.predictors_]
    method = make_method({"method": "reductions", "definition": "eq_odds", "base": "sklearn"})
    scores = decide(fitted(method, seen).model, seen)[0]
    np.testing.assert_allclose(
        scores, original.weights_.sort_index() @ np.array(members), atol=2e-3
    )
    vote = original._pmf_predict(rows)[:, 1]
    assert roc_auc_score(seen.labels, scores) > roc_auc_score(seen.labels, vote) + 0.03


def test_reweighing_makes_label_and_group_independent():
    seen, _ = biased()
    weights = make_method({"method": "reweighing"}).row_weights(seen)
    for group in (0, 1):
        rows = seen.groups.codes == group
        assert np.average(seen.labels[rows], weights=weights[rows]) == pytest.approx(
            seen.labels.mean()
        )


def test_a_limit_on_the_gap_holds_on_out_of_fold_scores_and_a_looser_one_buys_accuracy():
    seen, _ = biased()
    scores = held_out([make_method(BOOSTING)], seen, 5)[0].scores
    accuracies = []
    for limit in (0.02, 0.2):
        rule = fitted(
            make_method({"method": "thresholds", "base": BOOSTING, "max_gap": limit}), seen
        ).model.rule
        metrics = evaluate(seen.labels, scores > rule.of(seen.table), seen.groups)
        assert 1 - metrics["dem_disp"] <= limit
        accuracies.append(metrics["accuracy"])
    assert accuracies[1] > accuracies[0] + 0.01


def test_ten_positives_do_not_set_a_threshold():
    rng = np.random.default_rng(0)
    scores = np.append(rng.random(4000), np.linspace(0.1, 0.3, 40))
    labels = np.append(rng.random(4000) < scores[:4000], np.arange(40) >= 30).astype(int)
    groups = Groups.of(pd.DataFrame({"g": ["large"] * 4000 + ["tiny"] * 40}))
    method = make_method({"method": "thresholds", "definition": "eq_opp", "max_gap": 0.0})
    common, (_, tiny) = method.choose(Predictions(labels, labels, groups, scores))
    assert abs(tiny - common) < abs(tiny - 0.3) or abs(tiny - common) < 0.05
    _, (_, unshrunk) = method.model_copy(update={"shrinkage": 0}).choose(
        Predictions(labels, labels, groups, scores)
    )
    assert unshrunk < 0.3


def test_thresholds_need_the_group_and_give_an_unseen_group_the_common_one():
    seen, unseen = biased()
    model = fitted(make_method({"method": "thresholds", "base": BOOSTING}), seen).model
    with pytest.raises(InputError, match="'sex'"):
        model.predict(unseen.table.drop(columns="sex"))
    result = model.predict(unseen.table.assign(sex="other"))
    np.testing.assert_array_equal(result["prediction"], result["score"] > model.rule.common)


def test_auto_picks_by_its_metric_and_never_a_constant():
    seen, _ = biased()
    candidates = ["constant", BOOSTING, {"method": "thresholds", "base": BOOSTING}]
    picks = {
        metric: fitted(
            make_method({"method": "auto", "candidates": candidates, "metric": metric}), seen
        )
        for metric in ("dem_disp", "fu_dem_disp")
    }
    assert {fit.choice["method"] for fit in picks.values()} == {"thresholds"}
    by_auc = make_method({"method": "auto", "candidates": candidates[:2], "metric": "auc"})
    assert fitted(by_auc, seen).choice["method"] == "boosting"


def test_auto_can_be_kept_from_reading_the_group():
    method = make_method({"method": "auto", "group_thresholds": False})
    assert {candidate.name for candidate in method.pool(biased()[0])} == {
        "boosting",
        "fair_boosting",
    }


def test_the_user_s_classifier_scores_as_it_does_on_its_own():
    from sklearn.ensemble import RandomForestClassifier

    (seen, unseen), params = biased(), {"n_estimators": 5, "random_state": 3}
    spec = {
        "method": "sklearn",
        "classifier": "sklearn.ensemble.RandomForestClassifier",
        "params": params,
    }
    original = RandomForestClassifier(**params).fit(seen.encoded.dense(), seen.labels)
    expected = original.predict_proba(seen.encoder.encode(unseen.table).dense())[:, 1]
    np.testing.assert_array_equal(
        decide(fitted(make_method(spec), seen).model, unseen)[0], expected
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifier": "sklearn.nothing.Here"}, "cannot import"),
        ({"classifier": "pathlib.Path"}, "not a scikit-learn classifier"),
        ({"classifier": "sklearn.cluster.KMeans"}, "no regressor, nor a classifier"),
        ({"params": {"max_itr": 5}}, "Did you mean 'max_iter'"),
        ({"params": {"C": -1}}, "'C' parameter"),
    ],
)
def test_a_bad_classifier_is_refused_before_training(settings, message):
    with pytest.raises(InputError, match=message):
        make_method({"method": "sklearn", **settings})


def test_a_regressor_is_refused_for_classes():
    with pytest.raises(InputError, match="does not predict classes"):
        make_method({"method": "sklearn.linear_model.Ridge"}).check(biased()[0])


def test_a_classifier_that_raises_is_a_failure_of_that_model():
    seen, _ = biased()
    one_class = replace(seen, labels=np.zeros_like(seen.labels))
    ((outcome,),) = fit_all([make_method({"method": "sklearn"})], [one_class])
    assert isinstance(outcome, Failure)
    assert "ValueError" in outcome.reason


def test_arl_warns_when_it_would_end_within_pretraining():
    with pytest.warns(FairopsWarning) as caught:
        make_method({"method": "arl", "epochs": 2}).check(biased()[0])
    assert caught[0].message.args[0].code == "only_pretraining"


def test_class_weights_survive_being_stored_as_json():
    method = make_method({"method": "sklearn", "params": {"class_weight": {0: 1, 1: 5}}})
    assert make_method(method.spec()).params == {"class_weight": {0: 1, 1: 5}}


def test_thresholds_can_select_as_few_rows_as_a_rare_label_has():
    scores = np.random.default_rng(0).random(20_000)
    labels = (scores > 0.998).astype(int)
    groups = Groups.of(pd.DataFrame({"g": ["a", "b"] * 10_000}))
    _, cuts = make_method({"method": "thresholds"}).choose(
        Predictions(labels, labels, groups, scores)
    )
    assert np.mean((scores > cuts[groups.codes]) == labels) > 0.998


def test_among_collapsed_candidates_a_ranking_metric_still_decides():
    always_no, nearly = [[[980, 0], [20, 0]]], [[[979, 1], [20, 0]]]
    counts, values = Confusion.of(np.array([always_no, nearly])), np.array([0.6, 0.9])
    assert [best_candidate(values, counts, margin) for margin in (None, 0.01)] == [1, 0]


def test_a_measure_that_only_some_folds_chosen_methods_report_is_averaged_over_those():
    assert summarize([{"auc": 1.0}, {"auc": 0.5, "data_distance": 0.25}])["data_distance"] == 0.25
