"""The recommendation, and the sentences that tell it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairops.features.analyze.findings import Findings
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
    selected, lines = 1000 * decisions.mean(1), dict(summary.lines)
    assert summary.choice.lead == "Recommended: Fair"
    assert f"falls from {gaps[0]:.0f} to " in lines["Gain:"]
    assert f"{women[0]:.0f} with sex “F” but {men[0]:.0f} with “M”" in lines["Gain:"]
    assert f"(by {gaps[0] - gaps[1]:.0f} ± " in lines["Gain:"]
    assert f"rises from {wrong[0]:.0f} to {wrong[1]:.0f} per 1,000" in lines["Cost:"]
    assert f"selects {selected[1]:.0f} in all, the baseline {selected[0]:.0f}" in lines["Cost:"]
    assert lines["Is the lead real?"].startswith("Over the baseline, yes")
    table = summary.advice.table().set_index(["role", "metric"])
    assert 1000 * table.at[("recommended", "error_rate"), "value"] == pytest.approx(wrong[1])
    refused = np.mean((decisions[1] == 0) & (labels == 1))
    assert table.at[("recommended", "wrongly_refused"), "value"] == pytest.approx(refused)


def test_a_lead_among_equals_is_not_called_real():
    summary = summary_of(dict.fromkeys("ABCDEF", (1, 0)), rows=200)
    assert summary.choice.lead == f"Recommended, but not proven: {summary.advice.best}"
    assert all(line.lead.startswith("Possible") for line in summary.lines[:2])
    assert summary.lines[2].text.startswith("Not proven")
    assert "not clearly ahead of any rival" in summary.lines[2].text


@pytest.mark.parametrize(
    ("tolerance", "answer"), [(0.3, "Yes"), (0.001, "No"), (None, "Undecided")]
)
def test_no_worse_has_three_answers(tolerance, answer):
    findings = summary_of({"Plain": (0.4, 0.8), "Fair": (1.1, 0)}).findings
    measured = findings.recommendation.changes["error_rate"].at["Fair", "difference"]
    findings.tolerance = tolerance or measured
    lines = dict(Summary(findings).lines)
    assert lines["Is the cost acceptable?"].startswith(f"{answer}:")


@pytest.mark.parametrize(
    ("reads", "text"),
    [
        ([0, 1, 0, 0], "Half, a neural"),
        ([0, 1, 1, 0], "the baseline, Plain"),
        ([1, 1, 1, 0], "none"),
    ],
)
def test_the_best_model_that_reads_no_group_is_named_too(reads, text):
    summary = summary_of(reads_groups=np.array(reads, bool))
    assert "It reads sex to decide" in summary.choice.text
    assert dict(summary.lines)["Best without reading sex:"].startswith(text)


@pytest.mark.parametrize("policy", [Policy(select=0.4), Policy(cost=(1, 2)), Policy(0.4)])
def test_under_a_policy_neither_a_lottery_nor_an_unfair_model_is_recommended(policy):
    summary = summary_of(
        {"Plain": (0.5, 1.6), "Lottery": (40, 0), "Fair": (1.3, 0.1)}, policy=policy
    )
    assert (summary.advice.best, summary.advice.beats_constant) == ("Fair", True)
    assert ("the cost of errors" in summary.lines[1].text) == bool(policy.cost)


def test_costs_are_told_by_what_they_mean_for_the_person():
    question = summary_of(policy=Policy(cost=(1, 5), favorable=0)).question
    assert "outcome “no”. A wrong selection costs 5, a wrong refusal 1." in question


def test_a_model_that_is_no_better_than_one_answer_or_still_unfair_is_called_so():
    text = " ".join(line.text for line in summary_of({"A": (9, 9)}).lines)
    assert "not clearly more useful than giving everyone the same answer" in text
    assert "One group is still selected only" in text


def test_without_a_baseline_or_a_model_that_stands():
    assert summary_of(baseline=False).scale.startswith("There is no baseline")
    assert summary_of({"Fair": (1, 0), "Noisy": (3, 0)}).scale.startswith("It is the baseline")
    nothing = summary_of(collapsed=True)
    assert (nothing.choice.lead, nothing.lines) == ("No model can be recommended", [])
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
    assert Summary(given).lines[:2] == Summary(plain).lines[:2]
    assert given.recommendation.best == "Fair"


def test_with_no_group_to_judge_nothing_is_proven_and_no_group_is_read():
    twins, reads = {"A": (0.1, 0), "B": (0.1, 0)}, np.array([True, False, False])
    summary = summary_of(twins, rows=20, policy=Policy(select=0.4), reads_groups=reads)
    assert summary.choice.lead == "Recommended, but not proven: B"
    assert summary.lines[0].text.startswith("unknown")
