from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import (
    MetricFrame,
    count,
    demographic_parity_difference,
    false_positive_rate,
    selection_rate,
    true_positive_rate,
)
from scipy.stats import hmean, wasserstein_distance
from sklearn.metrics import roc_auc_score

from fairops.features.analyze.policies import efficiency_table, policy_table
from fairops.features.analyze.published import beside_published
from fairops.features.analyze.ranks import rank_table
from fairops.features.analyze.tables import group_table, leaderboard_with_chance
from tests.features.analyze.made_up import made_up_results


def test_group_rates_agree_with_fairlearn():
    results = made_up_results(protocol="holdout")
    rates = {"rows": count, "selection_rate": selection_rate}
    rates |= {"tpr": true_positive_rate, "fpr": false_positive_rate}
    labels, decisions, codes = np.hstack(
        [(fold.labels, fold.decisions[0], fold.groups.codes) for fold in results.folds]
    )
    expected = MetricFrame(metrics=rates, y_true=labels, y_pred=decisions, sensitive_features=codes)
    table = group_table(results).query("model == 'Plain'")
    assert list(table["subgroup"]) == ["F", "M"]
    np.testing.assert_allclose(table[list(rates)], expected.by_group / [5, 1, 1, 1])
    aucs = [
        roc_auc_score(f.labels[f.groups.codes == 1], f.scores[0, f.groups.codes == 1])
        for f in results.folds
    ]
    assert table["auc"].iloc[1] == pytest.approx(np.mean(aucs))


def test_a_model_with_no_gap_scores_its_chance_level():
    board = leaderboard_with_chance(made_up_results(groups={"race": list("ABCDE")}))
    assert board.at["Fair", "dem_disp"] < 0.95
    assert board.at["Fair", "dem_disp"] == pytest.approx(
        board.at["Fair", "dem_disp_chance"], abs=0.03
    )
    assert board.at["Plain", "dem_disp"] < board.at["Plain", "dem_disp_chance"] - 0.2


def test_the_share_policy_takes_its_threshold_from_the_training_scores():
    results = made_up_results(protocol="holdout")
    uniform = np.tile(np.linspace(0, 1, 1001), (5, 1))
    results = replace(results, folds=[replace(f, train_quantiles=uniform) for f in results.folds])
    row = policy_table(results, 0.25).set_index(["policy", "model"]).loc["top 25%", "Plain"]
    gaps = [
        demographic_parity_difference(
            f.labels, f.scores[0] > 0.75, sensitive_features=f.groups.codes
        )
        for f in results.folds
    ]
    assert row["threshold"] == pytest.approx(0.75)
    assert row["dem_disp"] == pytest.approx(1 - np.mean(gaps))


def test_policies_select_their_share_and_flag_collapse():
    results = made_up_results()
    table = policy_table(results, 0.2).set_index(["policy", "model"])
    assert list(table.loc["top 20%", "selected"]) == pytest.approx([0.2] * 4 + [0])
    assert list(table.loc["top 20%", "collapsed"]) == [False] * 4 + [True]
    accuracy = table.loc["threshold 0.5", "accuracy"]
    np.testing.assert_allclose(accuracy, results.values["accuracy"].mean(1))


def exact_areas(fold, model):
    """Over all thresholds, accuracy is 1 − mean |y − s|, and the gap is an area between CDFs."""
    scores = fold.scores[model]
    gap = wasserstein_distance(scores[fold.groups.codes == 0], scores[fold.groups.codes == 1])
    return np.array([1 - np.abs(fold.labels - scores).mean(), 1 - gap])


def test_fair_efficiency_integrates_over_thresholds_and_rescaled_weights():
    results = made_up_results(
        family=["x", "x", "x", "", ""], fairness_weight=[0.2, 1.0, 0.4, np.nan, np.nan]
    )
    table = efficiency_table(results).set_index("models")["efficiency_dem_disp"]
    assert list(table.index) == ["Plain, Twin, Fair", "Noisy", "Constant"]
    # The weights rescale to 0, 1 and 1/4, so the trapezoids give the models 1/8, 3/8 and 1/2.
    family = [
        hmean(exact_areas(f, 0) / 8 + 3 * exact_areas(f, 1) / 8 + exact_areas(f, 2) / 2)
        for f in results.folds
    ]
    alone = [hmean(exact_areas(fold, 3)) for fold in results.folds]
    assert list(table[:2]) == pytest.approx([np.mean(family), np.mean(alone)], abs=1e-4)


def published(dataset, *models, source=None):
    results = made_up_results(dict.fromkeys(models, (1, 0)), dataset=dataset, rows=100)
    results.config["source"] = source or results.config["source"]
    return beside_published(results, leaderboard_with_chance(results))


def test_published_figures_are_matched_by_dataset_and_model():
    found = published("adult_race", "UnfairLR", "Mine")
    table = found.table.set_index("metric")
    assert set(table["model"]) == {"UnfairLR"}
    assert table.at["accuracy", "difference"] == table.at["accuracy", "ours"] - 0.8502
    assert list(table.index[table["comparable"]]) == ["accuracy"]
    assert np.isnan(table.at["dem_disp", "difference"])
    assert "protocol holdout" in found.notes[0]
    assert not any("Zhang" in note for note in found.notes)


def test_both_sources_of_arl_figures_are_credited():
    found = published("compas", "Baseline", "ARL")
    aucs = found.table.query("metric == 'auc'")
    assert list(zip(aucs["model"], aucs["published"], strict=True)) == [
        ("Baseline", 0.748),
        ("ARL", 0.743),
        ("ARL", 0.721),
    ]
    assert list(found.credits) == ["Lahoti et al. 2020", "replication"]


@pytest.mark.parametrize(
    "source", [{"data": "german.csv"}, {"dataset": "german", "group": ["age"]}]
)
def test_other_data_under_a_published_name_match_nothing(source):
    assert published("german", "UnfairLR", source=source).table.empty


def test_ranks_cover_shared_models_and_put_collapsed_ones_last():
    def board(**values):
        metrics = ("fu_dem_disp", "fu_eq_odds", "fu_eq_opp", "auc_min", "accuracy")
        table = pd.DataFrame(dict.fromkeys(metrics, pd.Series(values))).rename_axis("model")
        return table.assign(collapsed=table.index == "Constant", optimistic=False)

    boards = {"x": board(A=0.7, B=0.6, C=0.8, Constant=0.9), "y": board(B=0.5, A=0.5, Constant=0.1)}
    ranks = rank_table(boards).query("metric == 'accuracy'")
    assert ranks.groupby("model")["mean_rank"].first().to_dict() == {
        "A": 1.25,
        "B": 1.75,
        "Constant": 3,
    }
