"""An audit's findings, with no label, over periods, and as an MLflow run."""

import json
import time
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import StratifiedTable
from typer.testing import CliRunner

import fairops
from fairops import audit
from fairops.cli import app
from fairops.errors import InputError
from fairops.features.audit import steps
from tests.commands.stored import store
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def from_counts(counts, **columns):
    """From each group's (selected, rows)."""
    rows = [
        (g, "hired" if n < hired else "rejected")
        for g, (hired, all_) in counts.items()
        for n in range(all_)
    ]
    return pd.DataFrame(rows, columns=["group", "result"]).assign(**columns)


def run(table, *options):
    table.to_csv("t.csv", index=False)
    words = [
        "audit",
        "t.csv",
        "--group=group",
        "--prediction=result",
        "--favorable=hired",
        "--json",
    ]
    return json.loads(CliRunner().invoke(app, [*words, *options], catch_exceptions=False).stdout)


def by_name(printed):
    return {row["group"]["group"]: row for row in printed["attributes"][0]["groups"]}


def test_the_published_examples_from_files_with_no_label():
    eeoc = run(from_counts({"white": (48, 80), "black": (12, 40)}))
    assert eeoc["metrics"]["impact_ratio"] == 0.5
    assert eeoc["findings"][0].startswith("By group: 'black' get the favorable decision less often")
    assert "No true outcomes were given" in eeoc["findings"][-1]
    assert {
        eeoc["metrics"]["accuracy"],
        eeoc["groups"][0]["tpr"],
        eeoc["groups"][0]["positives"],
    } == {None}
    assert not {"accuracy", "disp_eq_opp"} & {*eeoc["intervals"], *eeoc["chance"]}

    solas = by_name(run(from_counts({"a": (167, 508), "b": (2072, 3808)})))["a"]
    assert [solas["impact_ratio"], solas["shortfall"]] == pytest.approx([0.604, 109.4], rel=5e-4)

    counts = {
        "White": (412, 797),
        "Hispanic": (204, 408),
        "Black": (170, 390),
        "Pacific": (52, 119),
    }
    counts |= {"Asian": (302, 616), "Native": (18, 41), "two": (96, 213)}
    city = run(from_counts(counts | {"": (90, 250)}), "--missing-groups=drop", "--min-group=2%")
    ratios = [round(by_name(city)[name]["impact_ratio"], 3) for name in counts]
    assert ratios == [1, 0.967, 0.843, 0.845, 0.948, 0.849, 0.872]
    assert (city["unknown"], by_name(city)["Native"]["judged"]) == ({"group": 250}, False)


def test_compas_names_the_group_that_is_flagged_more_often():
    data = fairops.load_dataset("compas")
    model = fairops.FairClassifier("boosting", trees=30).fit(data.features[::2], data.labels[::2])
    scores, groups = model.predict_proba(data.features[1::2])[:, 1], data.groups[1::2]
    result = audit(data.labels[1::2], groups=groups, scores=scores, favorable=0)
    flagged = pd.Series(scores > 0.5).groupby(groups["race"].to_numpy()).mean()
    first = result.findings()[0]
    assert first.startswith(f"By race: '{flagged.idxmax()}' get the favorable decision less often")
    assert f"adverse one more often, {flagged.max():.1%} against {flagged.min():.1%}" in first
    assert "Wrong adverse decisions fall harder on 'African-American'" in " ".join(
        result.findings()
    )


def test_a_small_reference_does_not_hide_a_gap_between_large_groups():
    printed = run(from_counts({"few": (16, 30), "many": (2500, 5000), "more": (2250, 5000)}))
    assert by_name(printed)["more"]["impact_ratio_high"] > 1
    assert "'more' get the favorable decision less often than 'many'" in printed["findings"][0]


def test_a_named_reference_that_is_behind_is_said_to_be():
    printed = run(from_counts({"a": (60, 200), "b": (120, 200)}), "--reference=group=a")
    assert "'a' get the favorable decision less often than 'b'" in printed["findings"][0]


@pytest.mark.parametrize(
    ("selected", "ratio", "side"),
    [
        (3999, "0.7998", "under"),
        (3985, "0.797", "under"),
        (4000, "0.800", "not under"),
        (4015, "0.803", "not under"),
        (4050, "0.81", "not under"),
    ],
)
def test_a_ratio_near_four_fifths_has_the_digits_that_show_its_side(selected, ratio, side):
    finding = run(from_counts({"a": (selected, 10_000), "b": (5000, 10_000)}))["findings"][0]
    assert f"is {ratio}," in finding
    assert f"That is {side} the 0.8" in finding


@pytest.mark.parametrize(("favorable", "selected"), [("high", [0, 0.5]), ("low", [1, 0])])
def test_the_median_is_that_of_every_score_and_a_tie_is_not_selected(favorable, selected):
    scores, groups = [1, 2, 5, 7, 8], ["a", "a", "b", "b", None]
    options = {"above_median": True, "missing_groups": "drop", "favorable": favorable}
    assert (
        audit(groups=groups, scores=scores, **options).groups["selection_rate"].tolist() == selected
    )
    weighted = audit(groups=groups, scores=scores, sample_weight=[3, 1, 1, 1, 2], **options)
    assert weighted.threshold == pytest.approx(np.median([1, 1, 1, 2, 5, 7, 8, 8]))


def test_calibration_and_other_cuts_agree_with_plain_sums():
    random = np.random.default_rng(0)
    groups = random.choice(["a", "b"], 2000)
    scores = random.random(2000) ** np.where(groups == "a", 1, 1.5)
    labels = random.random(2000) < scores
    result = audit(labels, groups=groups, scores=scores, favorable=False)
    for cut in result.cuts.itertuples():
        rates = pd.Series(scores <= cut.threshold).groupby(groups).mean()
        assert (cut.impact_ratio, cut.group) == (
            pytest.approx(rates.min() / rates.max()),
            rates.idxmin(),
        )
    assert result.cuts["selection_rate"].tolist() == pytest.approx(np.arange(1, 20) / 20)
    whole = audit(labels, groups=["a"] * 2000, scores=scores).calibration
    expected = calibration_curve(labels, scores, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(whole[["positive_rate", "score"]].T, expected)


def months():
    return pd.concat(
        [
            from_counts({"a": (100, 200), "b": (50, 200)}, day="13/11/2024"),
            from_counts({"a": (1000, 2000), "b": (1000, 2000)}, day="02/10/2024"),
            from_counts({"a": (5, 5), "b": (0, 5)}, day="01/01/2025"),
        ]
    )


def test_each_period_is_an_audit_of_its_rows_and_must_meet_the_requirements():
    printed = run(months(), "--by=day:month", "--require=impact_ratio>=0.8")
    assert [(one["period"], one["rows"]) for one in printed["periods"]] == [
        ("2024-10", 4000),
        ("2024-11", 400),
        ("2025-01", 10),
    ]
    alone = run(months()[:400])
    assert printed["periods"][1]["metrics"] == alone["metrics"]
    joint = run(months()[:400], f"--confidence={1 - 0.05 / 3}")
    assert printed["periods"][1]["attributes"] == joint["attributes"]
    assert printed["metrics"]["impact_ratio"] > 0.9
    assert (printed["passed"], printed["requirements"][0]["unmet_in"]) == (False, ["2024-11"])
    assert (
        "The whole hides a gap by group, beyond chance, in day: 2024-11" in printed["warnings"][0]
    )


@pytest.mark.parametrize(
    ("cells", "period", "names"),
    [
        (
            ["2024-04-01T08:00:00", "2023-12-31 23:00", ""],
            "quarter",
            ["2023-Q4", "2024-Q2", "(missing)"],
        ),
        (pd.to_datetime(["2025-01-01", "2024-02-01", "2024-12-31"]), "year", ["2024", "2025"]),
        ([2025.0, 2024.0, 2024.0], "year", ["2024", "2025"]),
        (["10", "9", "10"], None, ["9", "10"]),
        (["1/13/2025", "12/2/2024", "2/1/2025"], None, ["12/2/2024", "1/13/2025", "2/1/2025"]),
        (["Leeds", " leeds", "Bath"], None, ["Bath", "Leeds"]),
    ],
)
def test_parts_come_in_their_own_order(cells, period, names):
    result = audit(predictions=[1, 0, 1], groups=[*"aab"], by=cells, period=period)
    assert [one.name for one in result.periods] == names


@pytest.mark.parametrize(
    "sites",
    [
        [{"a": (640, 800), "b": (160, 200)}, {"a": (40, 200), "b": (160, 800)}],
        [{"a": (160, 200), "b": (480, 800)}, {"a": (320, 800), "b": (20, 200)}],
    ],
    ids=["vanishes", "appears"],
)
def test_simpsons_paradox_gets_a_warning(sites):
    table = pd.concat([from_counts(site, site=f"s{place}") for place, site in enumerate(sites)])
    tables = [[[s, n - s] for s, n in (site["b"], site["a"])] for site in sites]
    within = StratifiedTable(tables).riskratio_pooled
    printed = run(table, "--by=site")
    warning = printed["warnings"][0]
    assert printed["notices"][0] == {"code": "parts_reverse_gap", "text": warning}
    assert f"at the same site, {within:.2f} times as often" in warning


def test_a_share_of_a_small_part_does_not_make_a_handful_the_reference():
    site = {"a": (40, 100), "b": (40, 100), "few": (7, 10)}
    table = pd.concat([from_counts(site, site=place) for place in range(10)])
    printed = run(table, "--by=site", "--min-group=2%")
    assert {one["metrics"]["impact_ratio"] for one in printed["periods"]} == {1}


def test_selecting_everyone_is_collapse_with_no_label_too():
    assert run(from_counts({"a": (50, 50), "b": (50, 50)}))["collapsed"]


def test_parts_that_agree_get_no_warning():
    table = pd.concat([from_counts({"a": (250, 500), "b": (150, 500)}, site=s) for s in "xyz"])
    assert run(table, "--by=site")["warnings"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favorable": None}, "Which value of 'result' is good for a person"),
        ({"favorable": "hird"}, "The favorable class 'hird' is not a value of 'result'"),
        ({"prediction": "day"}, "The decisions in 'day' need two values"),
        ({"require": "accuracy>0.5"}, "needs the true outcomes"),
        ({"cost": "1:2"}, "--cost needs the true outcomes"),
        ({"above_median": True}, "Leave it or --prediction out"),
        ({"prediction": None, "score": "n"}, "high or low, not 'hired'"),
        ({"by": "day:week"}, "month, quarter, year"),
        ({"by": "result:month"}, "Cannot read 'result' as times"),
        ({"by": "unclear:month"}, "the day or the month first"),
        ({"by": "n"}, "makes 4,410 parts"),
        ({"by": "group"}, "one group in each part"),
        ({"log": "./model"}, "needs a model in the MLflow store"),
    ],
)
def test_refusals(options, message):
    months().assign(n=range(4410), unclear="01/02/2024").to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=message):
        fairops.audit(
            "t.csv", **{"group": "group", "prediction": "result", "favorable": "hired"} | options
        )


def test_a_logged_audit_is_tied_to_the_version_with_its_periods_as_steps(empty_store):
    client = empty_store.client
    client.create_registered_model("m")
    client.create_model_version("m", str(Path.cwd()))
    client.set_registered_model_alias("m", "live", "1")
    with pytest.raises(InputError, match="Cannot find the model 'models:/m/2'"):
        run(months(), "--log=models:/m/2")
    printed = run(months(), "--by=day:month", "--log=models:/m@live")
    logged = empty_store.get_run(printed["run_id"])
    assert (logged.info.status, logged.data.tags["fairops.kind"]) == ("FINISHED", "audit")
    assert logged.data.tags["fairops.model_uri"] == "models:/m/1"
    assert client.get_model_version("m", "1").tags["fairops.last_audit"] == printed["run_id"]
    assert logged.data.metrics["impact_ratio"] == printed["metrics"]["impact_ratio"]
    history = client.get_metric_history(printed["run_id"], "period/impact_ratio")
    assert {point.step: point.value for point in history} == {0: 1, 1: 0.5}
    assert "1 is 2024-11" in logged.data.tags["mlflow.note.content"]
    assert json.loads(empty_store.artifact(logged, "audit.json"))["periods"] == printed["periods"]


def test_a_logged_audit_names_its_columns_and_lasts_as_long_as_it_took(empty_store, monkeypatch):
    empty_store.client.create_registered_model("m")
    empty_store.client.create_model_version("m", str(Path.cwd()))
    read = steps.read_audited
    monkeypatch.setattr(steps, "read_audited", lambda *given: time.sleep(2) or read(*given))
    table = months().assign(**{"âge [y]": lambda rows: rows.index % 2})
    terms = {"group": ["group", "âge [y]"], "prediction": "result", "favorable": "hired"}
    result = fairops.audit(table, log="models:/m/1", draws=100, **terms)
    logged = empty_store.get_run(result.run_id)
    metrics, description = logged.data.metrics, logged.data.tags["mlflow.note.content"]
    assert metrics["by/group/impact_ratio"] == result.metrics["impact_ratio[group]"]
    assert metrics["column/1/impact_ratio"] == result.metrics["impact_ratio[âge [y]]"]
    assert "column/1/ is âge" in unescape(description)
    assert description.startswith("**By group")
    assert np.isfinite(list(metrics.values())).all()
    assert logged.info.end_time - logged.info.start_time >= 2000


def test_a_logged_audit_takes_the_models_own_favorable_label(empty_store):
    table = biased_table(1000).replace({"hired": {0: "no", 1: "yes"}})
    store(table, "risk", {"method": "boosting", "trees": 20}, label="hired", favorable="no")
    empty_store.client.create_registered_model("risk")
    empty_store.client.create_model_version("risk", str(Path("risk").absolute()))
    fairops.predict("risk", table, "s.csv")
    for given in ({"score": "score"}, {"prediction": "predicted_label"}):
        found = audit("s.csv", group="sex", log="models:/risk/1", draws=100, **given).findings()
        assert found[0].startswith("By sex: 'M' get the favorable decision less often")
