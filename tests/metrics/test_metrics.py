from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, confusion_matrix, roc_auc_score

from fairops import metrics
from fairops.metrics import Comparison, Groups, Predictions
from fairops.model.policy import Policy


@st.composite
def tables(draw):
    """Race × sex, with both labels in every group and with tied scores."""
    cells = [(r, s) for r in "abc"[: draw(st.integers(1, 3))] for s in "FM"]
    keys = [(*cell, label) for cell in cells for label in (0, 1)]
    keys += draw(st.lists(st.sampled_from(keys), max_size=40))
    table = pd.DataFrame(draw(st.permutations(keys)), columns=["race", "sex", "y"])
    tenths = draw(st.lists(st.integers(0, 10), min_size=len(keys), max_size=len(keys)))
    return table.assign(score=np.array(tenths) / 10, p=(np.array(tenths) > 5).astype(int))


def arrays(table):
    groups = Groups.of(table[["race", "sex"]])
    return table["y"].to_numpy(), table["p"].to_numpy(), groups, table["score"].to_numpy()


@settings(max_examples=25)
@given(tables())
def test_decision_metrics_and_rates_agree_with_fairlearn(table):
    oracle = fairlearn.MetricFrame(
        metrics={
            "selection_rate": fairlearn.selection_rate,
            "tpr": fairlearn.true_positive_rate,
            "fpr": fairlearn.false_positive_rate,
        },
        y_true=table["y"],
        y_pred=table["p"],
        sensitive_features=table[["race", "sex"]],
    )
    gaps, accuracy = oracle.difference(), accuracy_score(table["y"], table["p"])
    expected = {
        "accuracy": accuracy,
        "dem_disp": 1 - gaps["selection_rate"],
        "disp_eq_opp": 1 - gaps["tpr"],
        "disp_eq_odds": 1 - gaps[["tpr", "fpr"]].mean(),
        "selection_ratio": oracle.ratio()["selection_rate"],
    }
    for fu, fairness in metrics.FU_SCORES.items():
        parts = accuracy, expected[fairness]
        expected[fu] = 2 / (1 / parts[0] + 1 / parts[1]) if all(parts) else 0
    values = metrics.evaluate(*arrays(table))
    assert {key: values[key] for key in expected} == pytest.approx(expected, nan_ok=True)
    rates = Predictions(*arrays(table)).group_rates()
    np.testing.assert_allclose(rates[oracle.by_group.columns], oracle.by_group)


@settings(max_examples=25)
@given(tables())
def test_aucs_and_counts_agree_with_scikit_learn(table):
    parts = [part for by in ("race", "sex", ["race", "sex"]) for _, part in table.groupby(by)]
    aucs = [roc_auc_score(part["y"], part["score"]) for part in parts]
    values = metrics.evaluate(*arrays(table))
    assert values["auc"] == pytest.approx(roc_auc_score(table["y"], table["score"]))
    assert values["auc_macro"] == pytest.approx(np.mean(aucs))
    assert values["auc_min"] == pytest.approx(min(aucs))
    assert values["auc_minority"] == pytest.approx(aucs[np.argmin([len(p) for p in parts])])
    counts = metrics.Predictions(*arrays(table)[:3]).counts
    assert (counts[-1] == confusion_matrix(parts[-1]["y"], parts[-1]["p"])).all()


def test_a_group_with_no_positives_is_left_out_of_the_range():
    groups = Groups.of(pd.DataFrame({"s": list("aabbcc")}))
    labels, decisions = np.array([1, 1, 1, 1, 0, 0]), np.array([1, 1, 1, 0, 0, 0])
    values = metrics.evaluate(labels, decisions, groups)
    assert values["disp_eq_opp"] == 0.5
    assert np.isnan(values["disp_eq_odds"])  # only c has an FPR
    assert "Group 'c' has no positive rows" in metrics.undefined_rates(labels, groups)[-1]


def test_a_group_absent_from_a_subset_changes_nothing():
    groups = Groups.of(pd.DataFrame({"s": list("aabbc")})).take(np.arange(4))
    labels, scores = np.array([1, 0, 1, 0]), np.array([0.9, 0.1, 0.2, 0.3])
    values = metrics.evaluate(labels, scores > 0.5, groups, scores)
    assert (values["dem_disp"], values["auc_macro"], values["auc_minority"]) == (0.5, 0.5, 1)
    assert metrics.undefined_rates(labels, groups) == []


@pytest.mark.parametrize(("selected", "collapsed"), [(0, 1), (2, 1), (3, 0), (97, 0), (98, 1)])
def test_collapse_is_a_tenth_of_the_rarer_label(selected, collapsed):
    rows = np.arange(100)
    groups = Groups.of(pd.DataFrame({"s": rows % 2}))
    assert metrics.evaluate(rows < 30, rows < selected, groups)["collapsed"] == collapsed


def test_half_the_folds_make_a_model_collapsed():
    assert metrics.mostly_collapsed([1, 0])
    assert not metrics.mostly_collapsed([1, 0, 0])


def test_summary_skips_undefined_folds_and_uses_the_sample_deviation():
    folds = [{"auc": value, "collapsed": 0.0} for value in (0.6, np.nan, 0.8)]
    assert metrics.summarize(folds) == pytest.approx({"auc": 0.7, "auc_std": 0.02**0.5})


@settings(max_examples=25)
@given(tables(), st.randoms())
def test_whole_weights_give_the_metrics_of_repeated_rows(table, random):
    weights = np.array([random.randint(1, 4) for _ in table.index])
    rows = Predictions(*arrays(table), policy=Policy(cost=(1, 3)))
    # Which groups are small goes by their rows, whatever those weigh.
    groups = replace(rows.groups, comparison=Comparison(min_group="1")).judged_on(table.index)
    rows = replace(rows, groups=groups)
    repeated = rows.take(np.repeat(table.index, weights))
    assert replace(rows, weights=weights).measure() == pytest.approx(
        repeated.measure(), nan_ok=True
    )


@settings(max_examples=25)
@given(tables())
def test_models_measured_together_score_as_they_do_alone(table):
    labels, decisions, groups, scores = arrays(table)
    models = [(decisions, scores), (decisions[::-1], scores[::-1])]
    both = Predictions(
        labels, np.stack([d for d, _ in models]), groups, np.stack([s for _, s in models])
    )
    alone = [metrics.evaluate(labels, d, groups, s) for d, s in models]
    for key in metrics.metrics_of():
        np.testing.assert_allclose(both.value(key), [one[key] for one in alone])
