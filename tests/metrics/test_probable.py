"""Probable groups, against least squares, the hidden truth and known groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from fairops.metrics import Groups, Predictions
from fairops.metrics.probable import grouped
from fairops.model.policy import Policy
from fairops.stats.bootstrap import bootstrap
from fairops.stats.effective import effective_rate
from fairops.stats.impact import ratio_pairs
from tests.probable import COLUMNS, RACES, applicants, certain

STATED = Policy(direction="stated")


def measured(table, known=(), weights=None, race=None):
    chances = {"race": table[COLUMNS].set_axis(RACES, axis=1)}
    groups = grouped(table[list(known)], chances, weights)
    if race is not None:
        groups = Groups.of(table[list(known)].assign(race=race))
    scores = 1 / (1 + np.exp(-table["score"] - table["area"]).to_numpy())
    labels, decisions = table["repaid"].to_numpy(), (scores > 0.5).astype(int)
    return Predictions(labels, decisions, groups, scores, weights=weights, policy=STATED)


@pytest.mark.parametrize("known", [(), ("sex",)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_estimates_are_a_regression_on_the_probabilities_and_their_means(known, is_weighted):
    table, _ = applicants(1000)
    weights = np.random.default_rng(0).gamma(2, size=1000) if is_weighted else None
    rows = measured(table, known, weights)
    own = rows.row_weights
    linear = sm.WLS(rows.decisions, table[COLUMNS], own).fit().params
    np.testing.assert_allclose(rows.confusion.by_column["race"].selection_rates, linear)
    means = [np.average(rows.decisions, weights=own * table[name]) for name in COLUMNS]
    for weighted in (rows.confusion.weighted, rows.weighted.confusion):
        np.testing.assert_allclose(weighted.by_column["race"].selection_rates, means)
    assert rows.value("accuracy") == pytest.approx(
        np.average(rows.decisions == rows.labels, weights=own)
    )
    for name in known:
        plain = replace(rows, groups=Groups.of(table[[name]]))
        np.testing.assert_allclose(rows.confusion.by_column[name].counts, plain.counts)


@pytest.mark.parametrize("known", [(), ("sex",)])
def test_probabilities_of_0_and_1_give_every_metric_of_known_groups(known):
    table, race = applicants(600)
    weights = np.random.default_rng(0).gamma(2, size=600)
    ours, theirs = (measured(certain(table, race), known, weights, own) for own in (None, race))
    assert ours.measure() == pytest.approx(theirs.measure(), nan_ok=True)
    keys = ["impact_ratio", "disp_eq_odds", "auc_min", "calibration_gap"]
    for key, drawn in bootstrap([ours], keys, 20).items():
        np.testing.assert_allclose(drawn, bootstrap([theirs], [key], 20)[key], atol=1e-4)


def test_every_metric_is_near_the_hidden_truth_also_on_a_part_of_the_rows():
    table, race = applicants(150_000)
    part = np.arange(0, len(table), 2)
    ours, truth = (measured(table, race=own).take(part) for own in (None, race))
    found = ours.measure()
    for key, true in truth.measure().items():
        error = 0.1 * true if true > 1 else 0.02  # Ratios of rare errors run to 4 and more.
        assert found[key] == pytest.approx(true, abs=error, nan_ok=True), key
    assert ours.weighted.value("impact_ratio") > truth.value("impact_ratio") + 0.1


def test_the_intervals_allow_for_what_unmixing_costs():
    table, race = applicants(400_000, 99, sharpness=0.6)
    true = measured(table, race=race).confusion.selection_rates
    errors, worth, covered = [], [], 0
    for seed in range(200):
        rows = measured(applicants(3000, seed, sharpness=0.6)[0])
        errors.append(rows.confusion.selection_rates - true)
        worth.append(effective_rate(rows, rows.decisions).sum(1))
        low, high = ratio_pairs(rows, 0.95)[:, 1, 2]
        covered += low <= true[1] / true[2] <= high
    assumed = true * (1 - true) / np.mean(worth, 0)
    assert (np.var(errors, 0) < assumed).all()
    assert (np.var(errors, 0) > assumed / 2).all()
    assert covered >= 188


def test_a_group_whose_probabilities_hardly_vary_is_not_judged_or_shown():
    table, _ = applicants(20_000)
    chances = pd.DataFrame({"mixed": 0.1 + 0.002 * np.sin(table.index)})
    rest = (1 - chances["mixed"]).to_numpy()[:, None] * table[COLUMNS].to_numpy()
    groups = grouped(pd.DataFrame(), {"race": chances.join(pd.DataFrame(rest, columns=RACES))})
    assert not groups.judged[0]
    rows = replace(measured(table), groups=groups)
    assert np.isnan([rows.confusion.selection_rates[0], rows.subgroup_rates()["auc"][0]]).all()


def test_a_small_estimated_group_that_leads_is_not_the_default_reference():
    table, race = applicants(600)
    for own, leads in ((table, False), (certain(table, race), True)):
        rows = replace(
            measured(own), decisions=((race == "asian") | (table["score"] > 1)).to_numpy() * 1
        )
        assert rows.groups.judged.all()
        assert rows.confusion.selection_rates.argmax() == 0
        assert (rows.confusion.reference[0] == 0) == leads
