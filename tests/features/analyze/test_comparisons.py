from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, roc_auc_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from fairops.features.analyze.comparisons import compare, compare_subgroups
from fairops.features.analyze.report import heat_map
from fairops.metrics import Placements, metrics_of
from fairops.stats.bootstrap import reweigh
from fairops.stats.rows import delong
from tests.features.analyze.made_up import made_up_results


def one(table, metric, test, a="Fair", b="Twin"):
    return table.set_index(["a", "b", "metric", "test"]).loc[a, b, metric, test]


@pytest.mark.parametrize(
    ("protocol", "tests"),
    [
        ("5x2", ["cv-bootstrap-t", "5x2cv-t", "5x2cv-f"]),
        ("holdout", ["corrected-t"]),
        ("fixed", ["bootstrap"]),
    ],
)
def test_every_pair_appears_once_under_every_test_that_fits(protocol, tests):
    results = made_up_results(protocol=protocol)
    table = compare(results)
    kinds = [
        (metric, test) for metric in {*metrics_of()} - {"cost"} for test in (*tests, "paired-t")
    ]
    kinds += [("auc", "delong"), ("auc", "hanley-mcneil"), ("accuracy", "mcnemar")]
    expected = [(*pair, *kind) for pair in combinations(results.names, 2) for kind in kinds]
    found = table[["a", "b", "metric", "test"]].itertuples(index=False, name=None)
    assert sorted(found) == sorted(expected)
    for _, family in table.query("metric == 'accuracy'").groupby("test"):
        adjusted = multipletests(family["p_value"], method="holm")[1]
        np.testing.assert_allclose(family["p_adjusted"], adjusted)


def test_the_correction_uses_the_sizes_of_the_splits():
    results = made_up_results(protocol="holdout")
    fair, twin = results.values["dem_disp"][1:3]
    table, plain = compare(results), stats.ttest_rel(fair, twin)
    assert one(table, "dem_disp", "paired-t")["p_value"] == pytest.approx(plain.pvalue)
    corrected = one(table, "dem_disp", "corrected-t")
    assert corrected["statistic"] == pytest.approx(plain.statistic / np.sqrt(1 + 5 / 4))
    assert corrected["difference"] == pytest.approx(fair.mean() - twin.mean())


def slow_cv_bootstrap(results, measure, pools):
    """The test as it is defined, one draw at a time. `measure(folds, weights)` is one model's."""

    def difference(folds, weights):
        parts = [folds] if pools else [[fold] for fold in folds]
        return np.mean([measure(part, 0, weights) - measure(part, 1, weights) for part in parts])

    folds, ones = results.folds, np.ones(results.config["rows"])
    drawn = [difference(folds, w) for w in reweigh(len(ones), 30, 0).T.astype(float)]
    repeats = np.var([difference(folds[i : i + 2], ones) for i in range(0, 10, 2)], ddof=1)
    variance = np.var(drawn, ddof=1) + repeats
    t = stats.t(4 * variance**2 / repeats**2, difference(folds, ones), np.sqrt(variance))
    return t.mean(), *t.interval(0.95), 2 * min(t.cdf(0), t.sf(0))


def by_accuracy(folds, model, weights):
    (fold,) = folds
    return accuracy_score(fold.labels, fold.decisions[model], sample_weight=weights[fold.ids])


def by_auc(folds, model, weights):
    (fold,) = folds
    return roc_auc_score(fold.labels, fold.scores[model], sample_weight=weights[fold.ids])


def by_impact_ratio(folds, model, weights):
    def rates(among):
        rows = [(f.decisions[model], f.groups.codes, weights[f.ids]) for f in among]
        selected, codes, own = np.concatenate(rows, 1)
        return np.array([np.average(selected[codes == c], weights=own[codes == c]) for c in (0, 1)])

    halfway = (np.array([rates([fold]) for fold in folds]) + rates(folds)) / 2
    return np.mean(halfway.min(1) / halfway.max(1))


@pytest.mark.parametrize(
    ("key", "measure", "precision"),
    [
        ("accuracy", by_accuracy, 1e-4),
        ("auc", by_auc, 0.03),
        ("impact_ratio", by_impact_ratio, 1e-4),
    ],
)
def test_the_cv_bootstrap_agrees_with_its_definition(monkeypatch, key, measure, precision):
    monkeypatch.setattr("fairops.features.analyze.fold_results.CV_DRAWS", 30)
    results = made_up_results({"A": (1, 0.5), "B": (1.1, 0.3)}, rows=300)
    expected = slow_cv_bootstrap(results, measure, key == "impact_ratio")
    found = one(compare(results), key, "cv-bootstrap-t", "A", "B")
    assert found["difference"] == pytest.approx(expected[0])
    margins = found["ci_high"] - found["difference"], found["difference"] - found["ci_low"]
    assert margins == pytest.approx([expected[2] - expected[0]] * 2, rel=precision)
    assert found["p_value"] == pytest.approx(expected[3], rel=30 * precision)


def test_tests_on_rows_report_the_median_over_the_test_sets():
    results, p_values = made_up_results(), []
    for fold in results.folds:
        fair, twin = fold.decisions[1:3] == fold.labels
        counts = np.bincount(2 * fair + twin, minlength=4).reshape(2, 2)
        p_values.append(mcnemar(counts, exact=(fair != twin).sum() < 25, correction=False).pvalue)
    found = one(compare(results), "accuracy", "mcnemar")["p_value"]
    assert found == pytest.approx(np.median(p_values))


def test_clear_wins_and_clear_losses_together_are_a_conflict():
    results = made_up_results()
    steady = one(compare_subgroups(results).query("subgroup == 'F'"), "auc", "delong", b="Noisy")
    for fold in results.folds[:3]:
        fold.scores[[1, 3]] = fold.scores[[3, 1]]
    mixed = one(compare_subgroups(results).query("subgroup == 'F'"), "auc", "delong", b="Noisy")
    assert max(steady["p_value"], mixed["p_value"]) < 0.001
    assert (steady["conflict"], mixed["conflict"]) == (False, True)


def test_the_bootstrap_in_batches_agrees_with_delong(monkeypatch):
    monkeypatch.setattr("fairops.stats.bootstrap._MOST_WEIGHTS", 250_000)
    results = made_up_results(protocol="fixed")
    table = compare(
        replace(
            results,
            folds=results.folds[:1],
            values={key: v[:, :1] for key, v in results.values.items()},
        )
    )
    expected = one(table, "auc", "delong", b="Noisy")["statistic"]
    assert one(table, "auc", "bootstrap", b="Noisy")["statistic"] == pytest.approx(
        expected, rel=0.07
    )


def test_subgroups_are_tested_on_their_own_rows():
    results = made_up_results(groups={"race": ["A", "B"], "sex": ["F", "M"]})
    table = compare_subgroups(results)
    assert table["subgroup"].nunique() == 8
    leads, p_values = [], []
    for fold in results.folds:
        rows = (fold.groups.keys["sex"] == "M").to_numpy()[fold.groups.codes]
        labels, scores = fold.labels[rows], fold.scores[1:3, rows]
        leads.append(roc_auc_score(labels, scores[0]) - roc_auc_score(labels, scores[1]))
        p_values.append(delong(Placements.of(labels, scores)).p_value[0, 1])
    found = one(table[table["subgroup"] == "sex=M"], "auc", "delong")
    assert found["difference"] == pytest.approx(np.mean(leads))
    assert found["p_value"] == pytest.approx(np.median(p_values))


def test_a_heat_map_has_adjusted_values_above_raw_ones():
    results = made_up_results({"A": (1, 0), "B": (1, 0)}, protocol="holdout")
    lead = np.array([0.02, 0.03, 0.04, 0.05, 0.06])
    values = {"accuracy": np.stack([0.8 + lead, np.full(5, 0.8), np.full(5, 0.8)])}
    table = compare(replace(results, values=results.values | values))
    table = table.query("test == 'corrected-t' and metric == 'accuracy'")
    cells = heat_map(table, results.names)
    assert cells[0][1] == (".059", "", pytest.approx(0.04))
    assert cells[1][0] == (".020", "down1", pytest.approx(-0.04))
    assert cells[1][2].text == "1"
