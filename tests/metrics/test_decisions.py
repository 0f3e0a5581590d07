"""The metrics of real decisions, against scikit-learn, Fairlearn and published examples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from sklearn import metrics as sklearn

import fairops
from fairops.metrics import Comparison, Groups, Predictions, is_collapsed, roc
from fairops.model.policy import Policy

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


@st.composite
def tables(draw):
    """Race × sex, with every label and decision in every group, tied scores, and maybe weights."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    cells = pd.MultiIndex.from_product([[*"abc"], [*"FM"], [0, 1], [0, 1]]).to_frame(index=False)
    table = pd.concat(
        [cells, cells.sample(40, replace=True, random_state=random)], ignore_index=True
    )
    table.columns = ["race", "sex", "y", "p"]
    table["score"] = (random.integers(0, 8, len(table)) + 3 * table["y"]) / 10
    return table.assign(w=random.lognormal(size=len(table)) if draw(st.booleans()) else 1.0)


def measured(table, policy=None, **comparison):
    groups = Groups.of(table[["race", "sex"]], Comparison(**{"min_group": "1"} | comparison))
    labels, decisions, scores, weights = (table[c].to_numpy() for c in ("y", "p", "score", "w"))
    weights = None if (weights == 1).all() else weights
    rows = Predictions(labels, decisions, groups, scores, weights=weights)
    return replace(rows, policy=policy or Policy()).measure()


@settings(max_examples=20)
@given(tables())
def test_utility_agrees_with_scikit_learn(table):
    y, p, score, weights = table["y"], table["p"], table["score"], {"sample_weight": table["w"]}
    (_, false_positives), (false_negatives, _) = sklearn.confusion_matrix(y, p, **weights)
    expected = {
        "accuracy": sklearn.accuracy_score(y, p, **weights),
        "balanced_accuracy": sklearn.balanced_accuracy_score(y, p, **weights),
        "precision": sklearn.precision_score(y, p, **weights),
        "recall": sklearn.recall_score(y, p, **weights),
        "auc": sklearn.roc_auc_score(y, score, **weights),
        "average_precision": sklearn.average_precision_score(y, score, **weights),
        "brier": sklearn.brier_score_loss(y, score, **weights),
        "cost": (2 * false_positives + 5 * false_negatives) / table["w"].sum(),
        "selection_rate": fairlearn.selection_rate(y, p, pos_label=0, **weights),
    }
    ours = measured(table, Policy(cost=(2, 5), favorable=0))
    assert {key: ours[key] for key in expected} == pytest.approx(expected)
    assert measured(
        table.assign(w=100 * table["w"]), Policy(cost=(2, 5), favorable=0)
    ) == pytest.approx(ours)


def by_fairlearn(table, columns, favorable):
    shared = {"sensitive_features": table[columns], "sample_weight": table["w"]}

    def spread(metric, values):
        weights = {"sample_weight": table["w"]}
        frame = fairlearn.MetricFrame(
            metrics=metric,
            y_true=table["y"],
            y_pred=values,
            sensitive_features=table[columns],
            sample_params=weights,
        )
        return frame.difference()

    y, p = table["y"], table["p"]
    return {
        "dem_disp": 1 - fairlearn.demographic_parity_difference(y, p, **shared),
        "disp_eq_opp": 1 - fairlearn.true_positive_rate_difference(y, p, **shared),
        "disp_eq_odds": 1 - fairlearn.equalized_odds_difference(y, p, **shared, agg="mean"),
        "selection_ratio": fairlearn.demographic_parity_ratio(y, 1 * (p == favorable), **shared),
        "predictive_parity": 1 - spread(sklearn.precision_score, p),
        "calibration_gap": spread(fairlearn.mean_prediction, table["score"] - y),
    }


@settings(max_examples=6)
@given(tables(), st.integers(0, 1))
def test_gaps_agree_with_fairlearn_together_and_by_column(table, favorable):
    policy = Policy(favorable=favorable)
    ours, separately = measured(table, policy), measured(table, policy, separately=True)
    alone = {column: by_fairlearn(table, [column], favorable) for column in ("race", "sex")}
    for key, expected in by_fairlearn(table, ["race", "sex"], favorable).items():
        own = [alone[column][key] for column in alone]
        assert [ours[key], ours[f"{key}[race]"], ours[f"{key}[sex]"]] == pytest.approx(
            [expected, *own]
        )
        assert separately[key] == pytest.approx((max if key == "calibration_gap" else min)(own))
    assert ours["impact_ratio"] == pytest.approx(
        min(own["selection_ratio"] for own in alone.values())
    )


@settings(max_examples=20)
@given(tables(), st.integers(0, 1), st.sampled_from("abc"))
def test_a_given_reference_sets_the_ratio_and_the_mean_difference(table, favorable, reference):
    def means(values):
        return (values * table["w"]).groupby(table["race"]).sum() / table.groupby("race")["w"].sum()

    rates, merits = means(table["p"] == favorable), means(table["score"] * (2 * favorable - 1))
    deviation = np.cov(table["score"], aweights=table["w"], ddof=0) ** 0.5
    ours = measured(table, Policy(favorable=favorable), reference={"race": reference})
    ratios = rates / rates[reference]
    assert ours["impact_ratio[race]"] == pytest.approx(min(ratios.min(), (1 / ratios).min()))
    assert ours["smd[race]"] == pytest.approx(abs(merits[reference] - merits).max() / deviation)


@settings(max_examples=10)
@given(tables())
def test_the_slopes_of_the_areas_are_their_derivatives(table):
    y, score, weights = (table[c].to_numpy() for c in ("y", "score", "w"))
    for area, slopes in (
        (roc.auc, roc.auc_influence),
        (roc.average_precision, roc.precision_influence),
    ):
        moved = [area(y, score, weights + 1e-6 * step) for step in np.eye(len(y))]
        expected = (np.array(moved) - area(y, score, weights)) / 1e-6
        np.testing.assert_allclose(slopes(y, score, weights), expected, atol=1e-6)


def audited(selected_of, **options):
    groups = [name for name, (_, rows) in selected_of.items() for _ in range(rows)]
    decisions = np.concatenate([np.arange(rows) < chosen for chosen, rows in selected_of.values()])
    labels = np.arange(len(groups)) % 2
    result = fairops.audit(labels, decisions, groups, favorable=1, draws=100, **options)
    return result, result.attributes[0]


def test_the_example_of_the_eeoc():
    result, groups = audited({"White": (48, 80), "Black": (12, 40)})
    assert (
        result.metrics["impact_ratio"] == groups.at["Black", "impact_ratio"] == pytest.approx(0.5)
    )
    assert groups.at["Black", "p_value"] == pytest.approx(fisher_exact([[12, 28], [48, 32]]).pvalue)


def test_the_example_of_solasai():
    _, groups = audited({"a": (167, 508), "b": (2072, 3808)})
    assert groups.loc["a", ["impact_ratio", "shortfall"]].tolist() == pytest.approx(
        [0.604, 109.4], rel=5e-4
    )


def test_the_example_of_new_york_citys_local_law_144():
    counts = {"White": (412, 797), "Hispanic": (204, 408), "Black": (170, 390)}
    counts |= {"Pacific Islander": (52, 119), "Asian": (302, 616), "Native": (18, 41)}
    counts |= {"two or more": (96, 213)}
    result, groups = audited(counts | {None: (100, 250)}, missing_groups="drop", min_group="2%")
    ratios = groups.loc[list(counts), "impact_ratio"].round(3).tolist()
    assert ratios == [1, 0.967, 0.843, 0.845, 0.948, 0.849, 0.872]
    assert (list(groups.index[~groups["judged"]]), result.unknown) == (["Native"], {"group": 250})
    assert result.to_dict()["attributes"][0]["reference"] == {"group": "White"}


def test_a_small_group_is_neither_the_reference_nor_the_verdict():
    result, groups = audited({"a": (50, 100), "b": (45, 100), "all": (9, 9), "none": (0, 29)})
    assert (result.metrics["impact_ratio"], result.metrics["selection_ratio"]) == (0.9, 0.9)
    assert groups["impact_ratio"].tolist() == [1, 2, 0.9, 0]
    assert "their rows and rates: 'all' (9, 100.0%), 'none' (29, 0.0%)." in result.findings()[-1]
    assert np.isnan(audited({"a": (50, 100), "b": (9, 29)})[0].metrics["impact_ratio"])


@pytest.mark.parametrize(
    ("policy", "flagged", "collapsed"),
    [
        (Policy(), 10, True),
        (Policy(select=0.99, favorable=0), 10, False),
        (Policy(select=0.3), 10, True),
        (Policy(cost=(20, 1)), 10, False),
        (Policy(0.95), 10, False),
        (Policy(cost=(20, 1)), 0, True),
    ],
)
def test_collapse_is_judged_against_the_policy(policy, flagged, collapsed):
    assert is_collapsed(np.array([[[700, 0], [300 - flagged, flagged]]]), policy) == collapsed
