from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fairops.features.analyze.conclusions import conclusions, method, overview
from fairops.features.analyze.findings import Findings
from tests.features.analyze.made_up import made_up_results

WOBBLE = np.array([1, -1] * 5) * 0.001


def with_fu_scores(results, *by_model):
    values = np.stack([np.broadcast_to(model, 10) for model in by_model]).astype(float)
    return replace(results, values=results.values | {"fu_dem_disp": values})


@pytest.mark.parametrize("protocol", ["5x2", "holdout", "fixed"])
def test_real_differences_are_found_and_twins_are_not_told_apart(protocol):
    findings = Findings(made_up_results(protocol=protocol, rows=2000))
    verdict = findings.verdicts[0]
    (twin,) = {"Fair", "Twin"} - {verdict.best}
    assert verdict.with_outcome("not significant", "no verdict") == [twin]
    assert set(verdict.with_outcome("better")) == {"Plain", "Noisy", "Constant"}
    text = " ".join(conclusions(findings)[0].sentences)
    assert "It beats the baseline Plain (+" in text
    assert "It beats Constant (+" in text


def test_a_verdicts_family_is_the_best_against_each_other_model():
    rivals = Findings(made_up_results()).verdicts[0].rivals
    assert len(rivals) == 4
    adjusted = multipletests(rivals["p_value"], method="holm")[1]
    np.testing.assert_allclose(rivals["p_adjusted"], adjusted)


def test_a_collapsed_model_is_never_best_even_when_it_scores_highest():
    results = with_fu_scores(made_up_results(), 0.8 + WOBBLE, 0.7, 0.7, 0.7, 0.9)
    answer = conclusions(Findings(results))[0]
    assert answer.best == "Plain"
    assert "It is itself the unmitigated baseline." in answer.sentences
    assert answer.sentences[2].startswith("It scores worse than Constant (-0.100, from -0.1")
    assert answer.sentences[-1] == "Significantly better: Constant."


def test_a_lead_of_the_constant_predictor_is_named_even_if_not_significant():
    results = with_fu_scores(
        made_up_results(), 0.8 + 50 * WOBBLE, 0.79, 0.79, 0.79, 0.81 + 60 * WOBBLE
    )
    sentences = conclusions(Findings(results))[0].sentences
    assert sentences[2].startswith(
        "It does not differ significantly from Constant, whose mean is better"
    )
    assert sentences[3:] == ["Undecided: Constant, Fair, Twin and 1 more."]


def test_no_verdict_where_the_first_fold_opposes_the_mean():
    contrary = 0.8 + WOBBLE + np.array([-0.05] * 2 + [0.05] * 8)
    results = with_fu_scores(made_up_results(), 0.8, contrary, 0.5, 0.5, 0.5)
    rival = Findings(results, "5x2cv-t").verdicts[0].rivals.loc["Plain"]
    assert rival["p_adjusted"] < 0.001
    assert (rival["outcome"], rival["finding"]) == ("no verdict", "undecided")


def test_under_fixed_steady_seeds_alone_prove_nothing():
    results = made_up_results(protocol="fixed")
    results = with_fu_scores(results, 0.5, 0.9001 + WOBBLE / 1000, 0.9, 0.5, 0.5)
    findings = Findings(results, test="paired-t")
    pair = findings.comparisons.query("a == 'Fair' and b == 'Twin' and metric == 'fu_dem_disp'")
    assert pair.set_index("test").at["paired-t", "p_value"] < 1e-6
    assert findings.verdicts[0].with_outcome("not significant") == ["Twin"]


@pytest.mark.parametrize(
    ("tolerance", "findings"),
    [
        (None, ["undecided", "significantly worse", "significantly worse"]),
        (0.005, ["undecided", "significantly worse", "significantly worse"]),
        (0.05, ["comparable", "comparable", "significantly worse"]),
    ],
)
def test_comparable_is_another_finding_than_undecided(tolerance, findings):
    results = made_up_results(protocol="holdout")
    noise = np.array([-2, -1, 0, 1, 2]) * 0.004
    scores = 0.9 - np.array([0 * noise, 0.001 + noise, 0.03 + noise, 0.2 + noise, 0.3 + noise])
    results = replace(results, values=results.values | {"fu_dem_disp": scores})
    rivals = Findings(results, tolerance=tolerance).verdicts[0].rivals
    assert list(rivals["finding"][:3]) == findings
    error = noise.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert rivals.at["Twin", "bound"] == pytest.approx(stats.t(4, 0.03, error).ppf(0.95))
    assert rivals.at["Twin", "ci_low"] == pytest.approx(stats.t(4, 0.03, error).ppf(0.025))


def test_a_test_of_one_metric_adds_a_verdict_on_it():
    verdicts = Findings(made_up_results(), test="delong").verdicts
    assert [(verdict.metric, verdict.tests) for verdict in verdicts[:2]] == [
        ("auc", ("delong",)),
        ("fu_dem_disp", ("cv-bootstrap-t",)),
    ]


def test_the_plain_t_test_is_marked_over_confident():
    assert "(over-confident)" in method(Findings(made_up_results(), test="paired-t"))


def test_flags_follow_a_models_name():
    findings = Findings(made_up_results({"A": (1, 0)}, optimistic=True, reads_groups=True))
    assert overview(findings)[0].startswith("Demographic parity: A (reads groups, optimistic).")
    assert findings.warnings() == ["A is the only model besides the constant predictor."]


def test_when_every_model_has_collapsed():
    answer = conclusions(Findings(made_up_results(collapsed=True)))[0]
    assert answer.best == "no best model"
    assert "collapsed" in answer.sentences[0]
