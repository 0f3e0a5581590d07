"""Pooled impact ratios, and uncertainty where rows are weighted or repeat a person."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.data.splits import k_fold
from fairops.metrics import Groups, Predictions, overall_value
from fairops.stats.bootstrap import bootstrap
from fairops.stats.chance import chance_levels, pooled_summary
from fairops.stats.intervals import audit_intervals

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def grouped(*sizes):
    return Groups.of(pd.DataFrame({"g": np.repeat([*"abc"[: len(sizes)]], sizes)}))


@pytest.mark.slow
def test_on_fair_data_the_pooled_ratio_is_nearer_one_and_its_chance_level_is_its_mean():
    random, groups, found = np.random.default_rng(0), grouped(4900, 100), []
    for seed in range(150):
        merit, folds = random.normal(size=5000), []
        labels = (merit + random.normal(size=5000) > 0).astype(np.int8)
        for split in (s for r in range(5) for s in k_fold(labels, groups.codes, 2, 5 * seed + r)):
            # Each fold has a model of its own, which errs in its own way.
            decisions = (merit + random.normal(0, 0.3, 5000) > 0.5).astype(np.int8)
            rows = Predictions(
                labels, decisions, groups.judged_on(np.arange(5000)), ids=np.arange(5000)
            )
            folds.append(rows.take(split.test))
        found.append(
            pooled_summary(folds, "5x2", 300)
            | {"by fold": overall_value(folds, "selection_ratio", "5x2")}
        )
    found = pd.DataFrame(found).astype(float)
    error = found["impact_ratio"].sem()
    assert found["impact_ratio"].mean() > found["by fold"].mean() + 5 * error
    assert found["impact_ratio_chance"].mean() == pytest.approx(
        found["impact_ratio"].mean(), abs=3 * error
    )


def panel(random, people=(300, 80), rows_each=4, weighted=False):
    """Two groups that are treated alike, in which a person's rows resemble each other."""
    ids = np.repeat(np.arange(sum(people)), rows_each)
    merit = random.normal(size=sum(people))[ids] + random.normal(0, 0.5, len(ids))
    labels = (merit + random.normal(0, 0.5, len(ids)) > 0).astype(np.int8)
    weights = random.lognormal(0, 0.8, len(ids)) if weighted else None
    scores, groups = 1 / (1 + np.exp(-merit)), grouped(*np.multiply(people, rows_each))
    return Predictions(labels, (merit > 0).astype(np.int8), groups, scores, None, weights, ids)


@pytest.mark.parametrize("design", [{}, {"weighted": True}, {"weighted": True, "rows_each": 1}])
@pytest.mark.slow
def test_intervals_cover_and_chance_levels_hold(design):
    random, keys = (
        np.random.default_rng(0),
        ["selection_rate", "accuracy", "auc", "average_precision"],
    )
    truth = panel(random, (100_000, 100_000), 1).measure(*keys) | {"dem_disp": 1, "impact_ratio": 1}
    samples = [panel(random, **design) for _ in range(120)]
    intervals = [audit_intervals(rows, 100, 0.95, 0)[0] for rows in samples]
    for key in (*keys, "dem_disp", "impact_ratio"):
        low, high = np.transpose([found[key] for found in intervals])
        assert np.mean((low <= truth[key]) & (truth[key] <= high)) >= 0.89, key
        if key in keys:  # And they are not needlessly wide.
            spread = np.std([rows.value(key) for rows in samples])
            assert np.mean(high - low) == pytest.approx(3.92 * spread, rel=0.25), key
    levels = [chance_levels(rows, draws=200)["dem_disp"] for rows in samples]
    assert np.mean(levels) == pytest.approx(
        np.mean([rows.value("dem_disp") for rows in samples]), abs=0.01
    )


def test_copies_under_one_id_add_no_certainty():
    once = panel(np.random.default_rng(0), (1500, 500), rows_each=1)
    copied = once.take(np.repeat(np.arange(2000), 5))
    ours, plain = (audit_intervals(rows, 1000, 0.95, 0)[0] for rows in (copied, once))
    for key in ("accuracy", "auc", "impact_ratio", "disp_eq_odds", "recall", "brier"):
        assert ours[key] == pytest.approx(plain[key], abs=0.002), key
    drawn = [bootstrap([rows], ["auc", "impact_ratio"], 50) for rows in (copied, once)]
    for key, values in drawn[0].items():
        np.testing.assert_allclose(values, drawn[1][key], atol=1e-6)
    careless = audit_intervals(replace(copied, ids=None), 1000, 0.95, 0)[0]
    assert np.ptp(careless["accuracy"]) < np.ptp(plain["accuracy"]) / 2


def test_the_unit_of_the_weights_changes_nothing_in_an_audit():
    rows = panel(np.random.default_rng(0), weighted=True)
    given = {"groups": rows.groups.codes, "scores": rows.scores, "id": rows.ids, "select": 0.3}
    first, second = (
        fairops.audit(rows.labels, **given, favorable=1, sample_weight=k * rows.weights)
        for k in (1, 100)
    )
    assert first.metrics["selection_rate"] == pytest.approx(0.3, abs=0.005)
    assert second.chance == pytest.approx(first.chance)
    pd.testing.assert_frame_equal(pd.DataFrame(first.intervals), pd.DataFrame(second.intervals))
    tables = (one.attributes[0].drop(columns=["shortfall", "weight"]) for one in (first, second))
    pd.testing.assert_frame_equal(*tables)
    assert first.attributes[0]["p_value"].isna().all()
    assert first.groups["rows"].tolist() == [1200, 320]
