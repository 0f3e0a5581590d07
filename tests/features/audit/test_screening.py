"""Audits of fraud and screening: ratios of harms, costs by row, a score's meaning, and tiers."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from scipy.special import expit

import fairops
from fairops.errors import InputError
from tests.features.audit.auditing import command, from_counts, saved

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FRAUD = {"label": "fraud", "favorable": 0, "group": "group", "draws": 100}


def payments(rows=20_000, seed=0, overstated=0.0):
    """Group b is riskier, and its scores are too high by `overstated` in log-odds."""
    random = np.random.default_rng(seed)
    group = random.choice([*"abc"], rows, p=[0.5, 0.3, 0.2])
    risk = random.normal(-3 + 0.7 * (group == "b"), 1.3)
    score = expit(risk + overstated * (group == "b"))
    fraud, flagged = (random.random(rows) < expit(risk)).astype(int), (score > 0.3).astype(int)
    columns = {"group": group, "fraud": fraud, "score": score, "flagged": flagged}
    return pd.DataFrame(
        columns | {"sum": random.lognormal(4, 1, rows), "w": random.uniform(1, 3, rows)}
    )


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_ratios_of_harms_agree_with_fairlearn(weight):
    table = payments(5000)
    result = fairops.audit(table, prediction="flagged", weight=weight, **FRAUD)
    rates = {
        "adverse_ratio": selection_rate,
        "fpr_ratio": false_positive_rate,
        "fnr_ratio": false_negative_rate,
    }
    weights = {key: {"sample_weight": table[weight]} for key in rates} if weight else None
    given = {"y_true": table["fraud"], "y_pred": table["flagged"], "sample_params": weights}
    for key, lowest in (
        MetricFrame(metrics=rates, sensitive_features=table["group"], **given).ratio().items()
    ):
        low, high = result.intervals[key]
        assert 1 <= low < result.metrics[key] == pytest.approx(1 / lowest)
        assert result.metrics[key] < high
    assert result.metrics["impact_ratio"] > 0.85
    assert result.intervals["adverse_ratio"][0] > 1.5


@pytest.mark.parametrize(
    ("counts", "reason"),
    [
        ({"a": (900, 1000), "b": (890, 1000), "c": (4, 5)}, None),
        ({"a": (980, 1000), "b": (940, 1000)}, "(it is 3)"),
        ({"a": (900, 1000), "b": (890, 1000), "c": (5, 20)}, "for 'c' against 'a'"),
        ({"a": (1000, 1000), "b": (940, 1000)}, "undefined"),
    ],
)
def test_the_adverse_ratio_is_a_gate(counts, reason):
    options = {"prediction": "hired", "favorable": 1, "group": "group", "draws": 100}
    result = fairops.audit(from_counts(counts), require="adverse_ratio<=1.25", **options)
    assert result.passed == (reason is None)
    assert (reason or "Met") in result.verdicts()[0]


@pytest.mark.parametrize("favorable", [0, 1])
def test_costs_by_row_are_averaged_and_choose_the_cheapest_cut(favorable):
    table, options = payments(400), FRAUD | {"favorable": favorable, "weight": "w"}
    table["sum"] = table["sum"].where(table["fraud"] == 1)  # Only a fraud has a loss.

    def losses(flagged):
        return np.where(table["fraud"], table["sum"] * ~flagged, 5 * flagged)

    given = fairops.audit(table, prediction="flagged", cost="5:sum", **options)
    own = pd.Series(losses(table["flagged"] == 1)) * table["w"]
    assert given.metrics["cost"] == pytest.approx(own.sum() / table["w"].sum())
    by_group = own.groupby(table["group"]).sum() / table.groupby("group")["w"].sum()
    assert given.groups["cost"].to_dict() == pytest.approx(by_group.to_dict())
    least = min(
        np.average(losses(table["score"] > cut), weights=table["w"]) for cut in [0, *table["score"]]
    )
    assert fairops.audit(table, score="score", cost="5:sum", **options).metrics[
        "cost"
    ] == pytest.approx(least)
    arrays = {"scores": table["score"], "sample_weight": table["w"], "cost": (5, table["sum"])}
    result = fairops.audit(
        table["fraud"], None, table["group"], favorable=favorable, draws=100, **arrays
    )
    assert result.metrics["cost"] == pytest.approx(least)


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ("5:summ", "Did you mean 'sum'"),
        ("5:debt", "cannot be negative"),
        ("0:sum", "both above 0"),
        ("gap:1", "missing value"),
        ("fraud:1", "would be free"),
    ],
)
def test_bad_costs_are_refused(cost, message):
    with pytest.raises(InputError, match=message):
        fairops.audit(
            payments(200).assign(debt=-1, gap=np.nan), prediction="flagged", cost=cost, **FRAUD
        )


@pytest.mark.parametrize("backward", [False, True])
def test_a_score_that_overstates_one_group_s_risk_is_a_finding(backward):
    table = payments(overstated=0.8)
    options = {"cutoff": ">=0.7"} if backward else {"threshold": 0.3}
    scores = 1 - table["score"] if backward else table["score"]
    result = fairops.audit(table.assign(score=scores), score="score", **FRAUD, **options)
    (found,) = result.to_dict()["score_meanings"]
    assert (found["versus"], found["scores"]) == ("b", "all")
    assert 0 < found["low"] < found["rate"] - found["versus_rate"] < found["high"]
    assert any("overstates that outcome for 'b'" in text for text in result.findings())


def test_risks_that_cross_are_found_in_one_half_of_the_scores():
    random = np.random.default_rng(0)
    group, score = random.integers(2, size=6000), random.random(6000)
    labels = random.random(6000) < np.where(group, 0.25 + score / 2, score)
    (found,) = fairops.audit(labels, None, group, scores=score, draws=100).meanings
    assert (found.group, found.scores) in [("1", "low"), ("0", "high")]


@pytest.mark.slow
def test_a_true_score_seldom_gets_that_finding_though_the_groups_risks_differ():
    def is_found(table, **options):
        return bool(fairops.audit(table, score="score", **FRAUD, **options).meanings)

    assert not is_found(payments(400_000))
    tables = [payments(1500, seed).reset_index() for seed in range(40)]
    assert sum(map(is_found, tables)) <= 3
    assert sum(is_found(pd.concat([table] * 4), id="index") for table in tables) <= 3


def offers():
    counts = {"a": [100, 200, 300], "b": [100, 400, 100]}
    tiers = ["refused", "basic", "gold"]
    rows = [
        (name, tier, n) for name, own in counts.items() for tier, n in zip(tiers, own, strict=True)
    ]
    return pd.DataFrame(rows, columns=["group", "offer", "n"])


def test_tiers_are_audited_at_each_boundary():
    flags = ["--prediction=offer", "--group=group", "--count=n", "--tiers=refused,Basic,gold,vip"]
    flags += ["--require=impact_ratio>=0.8", "--html=a.html", "--out=a.csv"]
    status, _, result = command(saved(offers()), *flags, "--json")
    ratios = {one["tier"]: one["metrics"]["impact_ratio"] for one in result["tiers"]}
    assert ratios == pytest.approx({"Basic": 1, "gold": 1 / 3})
    assert (status, result["tier"], result["metrics"]["impact_ratio"]) == (
        1,
        "gold",
        ratios["gold"],
    )
    assert [one["met"] for one in result["requirements"]] == [True, False]
    assert "For gold. By group: 'b' get" in command("t.csv", *flags)[1]
    assert set(pd.read_csv("a.csv")["Outcome"]) == {"Basic or better", "gold"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": "refused,gold"}, "'basic' in 'offer' is not one of the --tiers"),
        ({"tiers": "refused,basic,gold,basic"}, "names a tier twice"),
        ({"favorable": "gold"}, "Leave --favorable out"),
        ({"prediction": None, "score": "n"}, "orders the values of --prediction"),
    ],
)
def test_bad_tiers_are_refused(options, message):
    given = {"prediction": "offer", "group": "group", "tiers": ["refused", "basic", "gold"]}
    with pytest.raises(InputError, match=message):
        fairops.audit(offers(), **given | options)


@pytest.mark.parametrize(
    ("other", "reason"), [(700, "for 'b' against 'a'"), (895, "with --min-group 33")]
)
def test_a_ratio_that_a_rate_of_zero_leaves_undefined_says_why(other, reason):
    table = from_counts({"a": (900, 1000), "b": (other, 1000), "c": (32, 32)})
    options = {"prediction": "hired", "favorable": 1, "group": "group", "draws": 100}
    options["require"] = "adverse_ratio<=1.25"
    (text,) = fairops.audit(table, **options).verdicts()
    assert "no adverse decisions among 'c' (32 rows)" in text
    assert reason in text
    assert fairops.audit(table, min_group=33, **options).passed == (other == 895)


def test_a_judged_group_leads_the_finding_before_a_few_people():
    table = from_counts({"a": (900, 1000), "b": (700, 1000), "c": (3, 18)})
    first = fairops.audit(table, prediction="hired", favorable=1, group="group").findings()[0]
    assert first.startswith("By group: 'b' get")
    assert "Also behind, beyond chance: 'c'" in first
