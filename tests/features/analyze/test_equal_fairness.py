import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import fairops
from benchmarks.equal_fairness import WORLDS, simulate
from fairops.cli import app
from fairops.cli.project import translate
from fairops.errors import InputError
from fairops.features.analyze import sweep_words, sweeps
from fairops.features.analyze.comparisons import compare, deciding_tests
from fairops.features.analyze.equal_fairness import read_at
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.levels import Level, checked_levels, parse_levels, round_levels
from fairops.features.analyze.sweeps import sweeps_of
from fairops.methods.registry import method_class
from fairops.model.policy import Policy
from fairops.render.descriptions import method_text
from fairops.render.plot_style import model_label
from tests.browser import browsing
from tests.features.analyze.made_up import made_up_results
from tests.support import biased_table

# Each sweep's noise, and the bias of its models.
SWEEPS = {
    "Good": (0.8, [2, 0]),
    "Bad": (1.6, [2.5, 0]),
    "Twin": (0.8, [2, 0]),
    "Short": (1, [3, 2]),
}
DIRECTED = Policy(favorable=1)


def swept(given=SWEEPS, protocol="holdout", policy=DIRECTED, **options):
    places = {f"{name} bias={b}": (name, b) for name, (_, biases) in given.items() for b in biases}
    models = {model: (given[name][0], bias) for model, (name, bias) in places.items()}
    results = made_up_results(models, protocol, policy=policy, **options)
    for entry in results.config["models"][:-1]:
        name, bias = places[entry["name"]]
        entry |= {"sweep": name, "setting": "bias", "value": bias, "settings": {"bias": bias}}
    return results


def reading(results, level, metric="impact_ratio"):
    tests = deciding_tests(results.protocol)
    return read_at(results, sweeps_of(results), Level(metric, level), tests)


@pytest.fixture(scope="module")
def results():
    return swept()


def by_hand(results, name, level):
    """A sweep's accuracy in each fold, moved back to the level, and what its better end adds."""
    own = [results.names.index(f"{name} bias={bias}") for bias in SWEEPS[name][1]]
    accuracy = np.array([(f.decisions[own] == f.labels).mean(1) for f in results.folds])
    rates = [
        [f.decisions[own][:, f.groups.codes == c].mean(1) for c in (0, 1)] for f in results.folds
    ]
    parity = 1 - np.ptp(rates, axis=1)
    x, y = parity.mean(0), accuracy.mean(0)
    weights = np.linalg.solve([x, [1, 1]], [level, 1])
    moved = accuracy @ weights - np.polyfit(x, y, 1)[0] * (parity @ weights - level)
    return moved, y.max() - moved.mean()


def test_it_agrees_with_a_corrected_t_test_made_by_hand(results):
    found = reading(results, 0.9, "dem_disp")
    own = {name: by_hand(results, name, 0.9) for name in ("Good", "Bad", "Twin")}
    order = sorted(own, key=lambda name: -own[name][0].mean())
    assert found.reached == order
    assert list(found.sweeps["utility"][:3]) == pytest.approx([own[n][0].mean() for n in order])
    expected = {}
    for ahead, behind in found.pairs.index:
        lead = own[ahead][0] - own[behind][0]
        error = np.sqrt(lead.var(ddof=1) * (1 / 5 + 1 / 4))
        least, most = lead.mean() - own[behind][1], lead.mean() + own[ahead][1]
        margin = stats.t.ppf(0.975, 4) * error
        p_value = 2 * stats.t.sf(least / error, 4) if least > 0 else 1
        expected[ahead, behind] = [least - margin, most + margin, p_value]
    table = found.pairs[["ci_low", "ci_high", "p_value"]]
    np.testing.assert_allclose(table, list(expected.values()), rtol=1e-6)
    assert found.pairs["p_adjusted"].min() == pytest.approx(3 * table["p_value"].min())
    low, high, _ = expected[order[0], "Bad"]
    bad = found.sweeps.loc["Bad"]
    assert [bad["ci_low"], bad["ci_high"]] == pytest.approx([-high, -low])
    assert bad["difference"] == pytest.approx(own["Bad"][0].mean() - own[order[0]][0].mean())


def test_the_linear_form_follows_mixing_again_in_each_draw():
    # Away from parity, where a ratio folds back and no line follows it.
    results = swept({"A": (0.5, [3, 0.6]), "B": (1, [2.5, 0.5])}, "fixed", rows=1500)
    found = read_at(results, sweeps_of(results), Level("impact_ratio", 0.6), ("bootstrap",))
    ratios, accuracies = (results.draws(key) for key in ("impact_ratio", "accuracy"))
    again = [
        [np.interp(0.6, x, y) for x, y in zip(ratios[own].T, accuracies[own].T, strict=True)]
        for own in (slice(0, 2), slice(2, 4))
    ]
    margin = 1.96 * np.std(np.subtract(*again)) * np.sqrt(1 + results.test_to_train)
    sags = results.mean("accuracy")[:4].to_numpy().reshape(2, 2).max(1).sum()
    sags -= found.sweeps["utility"].sum()
    (pair,) = found.pairs.itertuples()
    assert (pair.ci_high - pair.ci_low - sags) / 2 == pytest.approx(margin, rel=0.03)


def test_the_answer_names_the_leads_and_who_falls_short(results):
    found = reading(results, 0.9)
    text = sweep_words.answer(found).text
    assert f"clearly leads all but {found.reached[1]}. Not reached by Short." in text
    short = found.sweeps.loc["Short"]
    assert not short["reached"]
    assert short[["utility", "difference", "ci_low", "ci_high"]].isna().all()
    assert short["fairness"] == results.mean("impact_ratio")["Short bias=2"]
    assert "no sweep reaches it" in sweep_words.answer(reading(results, 1)).text


def test_few_leads_are_named_as_few():
    found = reading(swept(SWEEPS | {"Third": SWEEPS["Good"]}), 0.9)
    assert "but clearly leads only Bad." in sweep_words.answer(found).text


def test_a_collapsed_setting_reaches_no_level():
    results = swept({"A": (1, [3, 2, 0])}, collapsed=[False, False, True, True])
    assert reading(results, 0.9).reached == []
    results = swept({"A": (1, [2, 0]), "B": (1, [0])}, collapsed=[False, False, True, True])
    assert sweep_words.answer(reading(results, 0.8)).text.endswith("No setting of B can be judged.")


@pytest.mark.parametrize(
    ("policy", "utility", "sign"),
    [({"cost": (1, 2)}, "cost", 1), ({"select": 0.4}, "balanced_accuracy", -1)],
)
def test_utility_is_that_of_the_decisions(policy, utility, sign):
    pair = {name: SWEEPS[name] for name in ("Bad", "Good")}
    found = reading(swept(pair, policy=replace(DIRECTED, **policy), rows=300), 0.8)
    assert (found.utility, found.reached) == (utility, ["Good", "Bad"])
    bad = found.sweeps.loc["Bad"]
    assert bad["ci_low"] < bad["difference"] < bad["ci_high"]
    assert np.sign(bad["difference"]) == sign


@pytest.mark.parametrize(
    ("biases", "policy", "expected"),
    [
        ([2, 0], DIRECTED, ["impact_ratio=0.8", "impact_ratio=0.9", "impact_ratio=0.95"]),
        ([3, 1], DIRECTED, ["impact_ratio=0.5", "impact_ratio=0.6"]),
        ([2], DIRECTED, ["impact_ratio=0.8"]),
        ([2, 0.5], Policy(direction="unknown"), ["dem_disp=0.8"]),
    ],
)
def test_default_levels_lie_within_reach(biases, policy, expected):
    results = swept({"A": (1, biases)}, policy=policy)
    assert list(map(str, round_levels(results, sweeps_of(results)))) == expected


def test_levels_come_as_text_or_as_a_dict():
    expected = [Level("impact_ratio", 0.8), Level("impact_ratio", 0.9)]
    assert parse_levels(["impact_ratio=.8", " Impact_Ratio = 0.9", "impact_ratio=0.80"]) == expected
    assert parse_levels({"impact_ratio": [0.8, 0.9]}) == expected
    words = ["analyze", "--at", "impact_ratio=0.8,impact_ratio=0.9"]
    assert translate(app, words, Path())[1:] == [f"--at={level}" for level in expected]


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ("0.9", "takes a metric and one level"),
        ("impact_ratio>=0.9", "takes a metric and one level"),
        ("impact_ratio=0.8,0.9", "Repeat it for several"),
        ("impact_ratio=nan", "takes a metric and one level"),
        ("impact_ratio=90", "between 0 and 1"),
        ("impact_raito=0.9", "Did you mean 'impact_ratio'"),
        ("accuracy=0.9", "needs a metric that compares groups"),
        ("impact_ratio[age]=0.9", "age"),
    ],
)
def test_a_bad_level_is_refused(at, message, results):
    with pytest.raises(InputError, match=message):
        checked_levels(parse_levels(at), results)


def test_a_ratio_needs_a_favorable_class():
    results = swept({"A": (1, [1])}, policy=Policy(direction="unknown"), rows=100)
    with pytest.raises(InputError, match=r"--favorable.*dem_disp"):
        checked_levels(parse_levels("impact_ratio=0.9"), results)


def test_benchmarks_of_one_sweep_make_one_curve():
    results = swept({"A": (1, [3, 0, 1]), "B": (1, [2])}, rows=100)
    first, second, third, other, constant = results.config["models"]
    other |= {"sweep": "A", "settings": {"bias": 2, "steps": 9}}
    parts = {"1" * 32: [first, second, constant], "2" * 32: [third], "3" * 32: [other]}
    configs = {run: results.config | {"models": models} for run, models in parts.items()}
    found = sweeps_of(replace(results, configs=configs))
    assert {sweep.name: list(sweep.values.values()) for sweep in found} == {
        "A@11111111": [0, 1, 3],
        "A@33333333": [2],
    }


def test_a_crowd_lists_fewer_pairs_but_is_adjusted_for_all(results, monkeypatch):
    monkeypatch.setattr(sweeps, "_MOST_MODELS", 5)
    findings = Findings(results)
    assert findings.recommendation.best in findings.featured
    assert len(findings.featured) < len(results.names)
    shown, keys = findings.comparisons, ["a", "b", "metric", "test"]
    assert {*shown["a"], *shown["b"]} == set(findings.featured)
    pd.testing.assert_frame_equal(shown, shown[keys].merge(compare(results)))


def test_a_plot_keeps_a_members_sweep_and_value():
    assert model_label("Reductions bound=0.001") == "Reductions 0.001"
    assert model_label("Zhang alpha=0.3") == "Zhang alpha=0.3"


@pytest.mark.parametrize("method", ["zhang", "laftr", "beutel", "penalty"])
def test_a_weight_of_0_is_not_called_a_fairness_fix(method):
    weight = method_class(method).weight_setting
    assert "trained to" in method_text(method, {weight: 1})
    assert "weight at 0" in method_text(method, {weight: 0})


@pytest.mark.slow
def test_from_a_suite_to_the_page(empty_store):
    Path("suite.yaml").write_text(
        """baseline: Plain
models:
  Plain: {method: boosting, trees: 5, learning_rate: 0.5}
  <b>Cuts: {method: thresholds, base: {method: boosting, trees: 5}, sweep: {max_gap: [1, 0.01]}}
  Sizes: {method: boosting, learning_rate: 0.5, sweep: {trees: [3, 4]}}
"""
    )
    biased_table(1000).to_csv("hiring.csv", index=False)
    options = {"label": "hired", "group": "sex", "favorable": 1, "protocol": "holdout", "jobs": 1}
    plain = fairops.benchmark(data="hiring.csv", suite="suite.yaml", models="Plain", **options)
    with pytest.raises(InputError, match="no model here belongs to one"):
        fairops.analyze(plain.run_id, at="impact_ratio=0.8")
    board = fairops.benchmark(data="hiring.csv", suite="suite.yaml", **options).leaderboard

    words = ["analyze", "--at", "impact_ratio=0.8", "--at", "dem_disp=1"]
    cuts, sizes, *_ = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)[
        "at_equal_fairness"
    ]
    own = board.loc[["<b>Cuts max_gap=1", "<b>Cuts max_gap=0.01"]]
    assert cuts["utility"] == pytest.approx(np.interp(0.8, own["impact_ratio"], own["accuracy"]))
    keys = ["level", "sweep", "reached", "difference", "ci_low", "ci_high"]
    assert [cuts[key] for key in keys] == [0.8, "<b>Cuts", True, 0, 0, 0]
    assert [sizes[key] for key in keys] == [0.8, "Sizes", False, None, None, None]

    printed = " ".join(CliRunner().invoke(app, words).stdout.split())
    assert "Impact ratio 0.8: only <b>Cuts reaches it" in printed
    with browsing(Path("fairops-report/report.html").absolute()) as page:
        assert page.locator(".sweeps svg").count() == 2 * 3
        table = page.locator(".equal-fairness").inner_text()
        assert "<b>Cuts" in table
        assert f"max_gap 1 ({1 - cuts['weight']:.0%}) and 0.01 ({cuts['weight']:.0%})" in table
        assert "--at impact_ratio=0.8 --at dem_disp=1" in page.locator("body").text_content()


@pytest.mark.slow
def test_equal_methods_are_seldom_told_apart():
    """benchmarks/equal_fairness.py has the full figures; these can only show a gross excess."""
    worlds = WORLDS["simulated"]
    assert simulate(worlds["linear, 300"], 60)["significant"] < 0.09
    overshot = simulate(worlds["one starts past the level, 5,000"], 20)
    assert overshot["significant"] <= 0.1 < 0.5 < overshot["as given"]
    assert simulate(worlds["power, lead 0.2"], 20)["significant"] > 0.5
