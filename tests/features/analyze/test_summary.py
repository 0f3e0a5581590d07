"""The recommendation, and the sentences that tell it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairops.features.analyze.findings import Findings
from fairops.features.analyze.first_plot import groups_plot
from fairops.features.analyze.summary import Summary
from fairops.methods.registry import METHODS
from fairops.metrics import Comparison
from fairops.model.policy import Policy
from fairops.render import descriptions
from tests.features.analyze.made_up import made_up_results

THREE = {"Plain": (0.8, 1.5), "Fair": (1.3, 0), "Half": (1.3, 0.6)}


@pytest.fixture(autouse=True)
def _skip_the_tables_of_pairs(monkeypatch):
    """They take most of the time, and no sentence reads them."""
    none = pd.DataFrame(columns=["a", "b"])
    for name in ("compare", "compare_subgroups"):
        monkeypatch.setattr(f"fairops.features.analyze.findings.{name}", lambda _: none)


def summary_of(models=THREE, tolerance=None, **options):
    return Summary(Findings(made_up_results(models, **options), tolerance=tolerance))


def test_the_figures_are_those_of_the_stored_decisions():
    summary = summary_of({"Plain": (0.4, 0.8), "Fair": (1.1, 0)}, rows=1500)
    folds = summary.results.folds
    labels, codes = np.concatenate([(fold.labels, fold.groups.codes) for fold in folds], 1)
    decisions = np.concatenate([fold.decisions for fold in folds], 1)[:2]
    women, men = (1000 * decisions[:, codes == code].mean(1) for code in (0, 1))
    by_fold = [[f.decisions[:2, f.groups.codes == g].mean(1) for g in (0, 1)] for f in folds]
    halfway = (1000 * np.array(by_fold) + [women, men]) / 2
    gaps, wrong = abs(halfway[:, 0] - halfway[:, 1]).mean(0), 1000 * (decisions != labels).mean(1)
    answer, (gap, errors, _) = summary.answer, summary.answer.figures
    assert answer.line == "Recommended: Fair. It treats the groups more alike, with more errors."
    assert (gap.before, gap.value, gap.tone) == (f"{gaps[0]:.0f}", f"{gaps[1]:.0f}", "good")
    assert (errors.before, errors.value, errors.tone) == (*(f"{n:.0f}" for n in wrong), "bad")
    for figure, change in ((gap, gaps[0] - gaps[1]), (errors, wrong[1] - wrong[0])):
        low, high = map(float, re.findall(r"[\d.]+", figure.interval))
        assert (low + high) / 2 == pytest.approx(change, abs=1)
    bars = re.findall(r'title="(.*?)"', groups_plot(summary).picture)
    rates = [(women[model], men[model]) for model in (0, 1)]
    assert bars == [f"{g}: {n:.0f}" for own in rates for g, n in zip("FM", own, strict=True)]
    assert answer.sureness.startswith("The narrower gap cannot be put down to chance.")
    selected = 1000 * decisions.mean(1)
    shift = f"It selects {selected[1]:.0f} per 1,000 in all, and the baseline {selected[0]:.0f}."
    assert (shift in answer.caveats) == (abs(selected[1] / selected[0] - 1) > 0.1)
    table = summary.advice.table().set_index(["role", "metric"])
    assert 1000 * table.at[("recommended", "error_rate"), "value"] == pytest.approx(wrong[1])
    refused = np.mean((decisions[1] == 0) & (labels == 1))
    assert table.at[("recommended", "wrongly_refused"), "value"] == pytest.approx(refused)


def test_a_lead_among_equals_is_not_called_real():
    summary = summary_of(dict.fromkeys("ABCDEF", (1, 0)), rows=200)
    answer = summary.answer
    assert answer.line.startswith(f"Recommended, but not proven: {summary.advice.best}.")
    assert {figure.tone for figure in answer.figures} == {"unsure"}
    assert answer.sureness.startswith("Not proven")
    assert "not clearly ahead of any other model" in answer.sureness


def test_a_baseline_that_wins_has_intervals_of_its_own():
    summary = summary_of({"Fair": (1, 0), "Noisy": (3, 0)})
    errors = summary.answer.figures[1]
    wrong, rows = 1 - summary.results.values["accuracy"][0].mean(), 2 * 600
    low, high = map(float, re.findall(r"[\d.]+", errors.interval))
    assert (errors.before, (low + high) / 2) == ("", pytest.approx(1000 * wrong, abs=1))
    # The folds are drawn apart here, so the margin lies between those of one table and of five.
    binomial = 1000 * 1.96 * np.sqrt(wrong * (1 - wrong) / rows)
    assert binomial / np.sqrt(5) < (high - low) / 2 < 2 * binomial


def test_of_many_groups_the_plot_keeps_those_that_make_the_gap():
    summary = summary_of(groups={"region": list("ABCDEFGH")}, rows=1500)
    plot, rates = groups_plot(summary), summary.findings.impact_ratios.query("model == 'Plain'")
    shown = re.findall(r'title="(.):', plot.picture)
    assert len(shown) == 2 * 5
    assert {*rates.sort_values("selection_rate")["group"].iloc[[0, -1]]} <= set(shown)
    assert "5 of 8 groups" in plot.caption


@pytest.mark.parametrize(
    ("tolerance", "answer"),
    [(0.3, "is very likely within"), (0.001, "very likely exceeds"), (None, "may or may not")],
)
def test_no_worse_has_three_answers(tolerance, answer):
    findings = summary_of({"Plain": (0.4, 0.8), "Fair": (1.1, 0)}).findings
    measured = findings.recommendation.changes["error_rate"].at["Fair", "difference"]
    findings.tolerance = tolerance or measured
    assert f"The loss {answer}" in Summary(findings).answer.sureness


@pytest.mark.parametrize(
    ("reads", "text"),
    [
        ([0, 1, 0, 0], "does not is Half (gap"),
        ([0, 1, 1, 0], "the baseline, Plain"),
        ([1, 1, 1, 0], "No usable model does without"),
    ],
)
def test_the_best_model_that_reads_no_group_is_named_too(reads, text):
    summary = summary_of(reads_groups=np.array(reads, bool))
    assert summary.answer.caveats[1].startswith("It reads sex to predict")
    assert text in summary.answer.caveats[1]


@pytest.mark.parametrize("policy", [Policy(select=0.4), Policy(cost=(1, 2)), Policy(0.4)])
def test_under_a_policy_neither_a_lottery_nor_an_unfair_model_is_recommended(policy):
    summary = summary_of(
        {"Plain": (0.5, 1.6), "Lottery": (40, 0), "Fair": (1.3, 0.1)}, policy=policy
    )
    assert (summary.advice.best, summary.advice.beats_constant) == ("Fair", True)
    assert (summary.answer.figures[1].label == "Cost of errors") == bool(policy.cost)


def test_costs_are_told_by_what_they_mean_for_the_person():
    question = summary_of(policy=Policy(cost=(1, 5), favorable=0)).question
    assert "“outcome” = no. A wrong selection costs 5, a wrong refusal 1." in question


def test_a_model_that_is_no_better_than_one_answer_or_still_unfair_is_called_so():
    text = " ".join(summary_of({"A": (9, 9)}).answer.caveats)
    assert "not clearly more useful than giving everyone the same answer" in text
    assert "One group is still selected only" in text


def test_without_a_baseline_or_a_model_that_stands():
    assert not any(one.before for one in summary_of(baseline=False).answer.figures)
    assert "than this baseline" in summary_of({"Fair": (1, 0), "Noisy": (3, 0)}).answer.line
    nothing = summary_of(collapsed=True)
    assert nothing.answer.line.startswith("No model can be recommended")
    assert groups_plot(nothing) is None
    assert nothing.advice.table().empty


def test_every_method_has_its_few_words():
    assert set(descriptions.METHODS) == set(METHODS)


def test_a_reference_that_is_itself_behind_hides_no_gap():
    results = made_up_results(THREE, policy=Policy(select=0.4))
    behind = Comparison({"sex": "M"})
    folds = [replace(f, groups=replace(f.groups, comparison=behind)) for f in results.folds]
    plain, given = (Findings(one) for one in (results, replace(results, folds=folds)))
    assert given.board["impact_ratio"].tolist() == pytest.approx(
        plain.board["impact_ratio"].tolist(), nan_ok=True
    )
    assert Summary(given).answer.figures[:2] == Summary(plain).answer.figures[:2]
    assert given.recommendation.best == "Fair"


def test_with_no_group_to_judge_nothing_is_proven_and_no_group_is_read():
    twins, reads = {"A": (0.1, 0), "B": (0.1, 0)}, np.array([True, False, False])
    summary = summary_of(twins, rows=20, policy=Policy(select=0.4), reads_groups=reads)
    assert summary.answer.line.startswith("Recommended, but not proven: B.")
    assert summary.answer.figures[0].value == "unknown"
