"""Audits of groups that are known only as probabilities."""

import json
import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from tests.probable import COLUMNS, OPTION, applicants, certain, ratio

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

DECIDED = {"prediction": "approved", "favorable": 1, "draws": 100}
PAID = {"amount": "pay", "favorable": "high"}
ESTIMATED = {"probabilities": OPTION, "reference": {"race": "white"}}
# What says how sure a figure is, or only that it is estimated.
UNSURE = {"intervals", "chance", "p_value", "standard_error", "low", "high", "findings", "warnings"}
UNSURE |= {"ranges", "metrics_weighted", "impact_ratio_weighted", "score_meanings", "text"}
UNSURE |= {"beyond_chance", "disparities", "notices"}


def lender(rows=3000, seed=0):
    """Race moves `area` and the `job`, and beyond those the decision and the pay."""
    table, race = applicants(rows, seed)
    random, is_black = np.random.default_rng(seed + 1), (race == "black").to_numpy()
    merit = table["score"] + table["area"] - is_black
    return table.assign(
        chance=expit(merit),
        approved=(merit + random.logistic(size=rows) > -0.5).astype(int),
        tier=pd.cut(merit, [-99, -1, 0.5, 99], labels=["no", "maybe", "yes"]).astype(str),
        pay=np.exp(10 + 0.1 * merit + 0.15 * random.normal(size=rows)).round(),
        bonus=random.integers(1, 9, rows) * (random.random(rows) < 0.6),
        job=np.where(random.random(rows) < np.where(is_black, 0.1, 0.5), "office", "floor"),
        weight=random.uniform(0.5, 2, rows),
        people=random.integers(1, 3, rows),
        person=random.integers(rows // 2, size=rows),
    ), race


def with_a_flat_group(table):
    other = np.random.default_rng(1).beta(0.4, 25, len(table))
    table = table.assign(**table[COLUMNS].mul(1 - other, axis=0), p_other=other)
    return table, {"race": [*COLUMNS, "p_other"]}


def leaves(value, path=()):
    """Yield the path and the value of each of a JSON's point estimates."""
    if isinstance(value, dict | list):
        for key, own in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in UNSURE and not str(key).endswith(("_low", "_high")):
                yield from leaves(own, (*path, key))
    else:
        yield path, value


def of_black(records):
    return next(one for one in records if one["group"] in ("black", {"race": "black"}))


SCORED = {"label": "repaid", "score": "chance", **DECIDED}


@pytest.mark.parametrize(
    "options",
    [
        SCORED | {"control": ["area", "job"], "by": "job", "require": "impact_ratio>=0.8"},
        SCORED | {"group": ["sex"], "weight": "weight", "id": "person", "control": "area"},
        {"prediction": "tier", "tiers": "no,maybe,yes", "count": "people", "draws": 100},
        PAID | {"amount": ["pay", "bonus"], "control": ["area", "job"], "by": "job"},
        PAID | {"group": ["sex"], "weight": "weight", "control": "area", "percent": True},
        PAID | {"id": "person", "by": "sex", "min_group": "25%", "require": "mean_gap<=0.5"},
    ],
)
def test_certain_probabilities_give_the_figures_of_known_groups(options):
    table, race = lender(900)
    table = certain(table, race).assign(race=race)
    known = fairops.audit(table, **options | {"group": [*options.get("group", ()), "race"]})
    estimated = fairops.audit(table, probabilities=OPTION, **options)
    wanted, found = (dict(leaves(one.to_dict())) for one in (known, estimated))
    assert len(wanted) > 100
    assert found.keys() == wanted.keys()
    for path, value in wanted.items():
        is_number = isinstance(value, float)
        assert found[path] == (pytest.approx(value, abs=1e-6) if is_number else value), path
    for one in estimated.ranges:
        assert one.estimates["weighted"] == pytest.approx(one.estimates["linear"], abs=1e-6)


def test_the_estimates_are_the_regression_and_the_weighted_mean():
    table, _ = lender()
    chances, weights = table[COLUMNS].to_numpy(), table["weight"].to_numpy()

    def estimates(values):
        root = np.sqrt(weights)
        linear = np.linalg.lstsq(chances * root[:, None], values * root)[0]
        weighted = [np.average(values, weights=weights * own) for own in chances.T]
        return linear[1] / linear[2], weighted[1] / weighted[2]

    audit = fairops.audit(table, weight="weight", **DECIDED, **ESTIMATED).to_dict()
    own = of_black(audit["attributes"][0]["groups"])
    assert (own["impact_ratio"], own["impact_ratio_weighted"]) == pytest.approx(
        estimates(table["approved"])
    )
    assert own["impact_ratio_range_low"] == own["impact_ratio_low"]
    assert own["impact_ratio_range_high"] > own["impact_ratio_weighted"] > own["impact_ratio_high"]
    assert own["rows"] == round(table["p_black"].sum())
    pay = fairops.audit(table, weight="weight", **PAID, **ESTIMATED).to_dict()
    own = of_black(one for one in pay["ranges"] if one["metric"] == "mean_gap")
    assert (1 - own["linear"], 1 - own["weighted"]) == pytest.approx(estimates(table["pay"]))


@pytest.fixture(scope="module")
def large():
    table, race = lender(40_000, 3)
    return table.assign(race=race)


def both(table, **options):
    known = fairops.audit(table, group="race", reference={"race": "white"}, **options)
    return known.to_dict(), fairops.audit(table, **ESTIMATED, **options).to_dict()


def test_the_hidden_races_amounts_are_found(large):
    known, found = (of_black(one["amounts"][0]["groups"]) for one in both(large, **PAID))
    assert known["median_gap"] > 0.15
    for key in ("mean_gap", "median_gap", "quarters"):
        assert found[key] == pytest.approx(known[key], abs=0.012)


@pytest.mark.parametrize("options", [DECIDED, PAID | {"percent": True}])
def test_a_control_that_differs_by_race_takes_none_of_the_gap(large, options):
    """With the probabilities as the groups' columns, a sixth of it would go to `area`."""
    audits = both(large, control=["score", "area"], **options)
    known, found = (of_black(one["adjusted"]) for one in audits)
    assert found["coefficient"] == pytest.approx(known["coefficient"], rel=0.07)
    assert found["explained_gap"] == pytest.approx(known["explained_gap"], abs=0.01)
    assert found["low"] < known["gap"] < found["high"]


@pytest.mark.parametrize("control", ["branch", "title"])
def test_controls_like_places_or_of_many_categories_do_not_inflate_the_gap(large, control):
    table = large.assign(
        branch=pd.qcut(large["p_black"] + 0.3 * large["weight"], 4).astype(str),
        title=(large.index % 10_000).astype(str) + "th",
    )
    known, found = (of_black(one["adjusted"]) for one in both(table, control=control, **PAID))
    assert found["gap"] == pytest.approx(known["gap"], rel=0.06)


@pytest.mark.parametrize("by", ["job", "branch"])
def test_parts_are_unmixed_whether_they_follow_race_or_places(large, by):
    table = large.assign(branch=large["p_black"] + 0.6 * large["weight"] > 1.1)
    known, found = both(table, by=by, **PAID)
    for parts in zip(known["periods"], found["periods"], strict=True):
        wanted, own = (of_black(part["amounts"][0]["groups"]) for part in parts)
        assert own["mean_gap"] == pytest.approx(wanted["mean_gap"], abs=0.02)
        assert own["rows"] == pytest.approx(wanted["rows"], rel=0.1)


def segregated(rows=30_000, of_race=0.0):
    """As `bisg` writes it. Whiter places approve more of everyone."""
    random = np.random.default_rng(0)
    place = random.integers(300, size=rows)
    share = random.beta(0.7, 1.5, 300)[place]
    is_black = random.random(rows) < share
    sound = random.normal(size=rows) + np.where(is_black, 0.7, -0.7)
    black = expit(np.log(share / (1 - share)) + 1.4 * sound)
    approved = random.random(rows) < 0.85 - 0.5 * share - of_race * is_black
    table = pd.DataFrame({"last": [f"Name{at}" for at in range(rows)], "zip": 70000 + place})
    table = table.assign(p_black=black, p_white=1 - black, bisg_used="last+zip")
    return table.assign(approved=approved.astype(int)), pd.Series(is_black)


BISG = {"probabilities": "race=p_white,p_black", **DECIDED}


def test_the_range_holds_the_truth_where_places_matter(tmp_path):
    table, is_black = segregated(of_race=-0.15)
    audit = fairops.audit(table, reference={"race": "white"}, **BISG)
    own = of_black(audit.to_dict()["ranges"])
    truth = table["approved"][is_black].mean() / table["approved"][~is_black].mean()
    assert max(own["linear"], own["weighted"]) < truth - 0.03
    assert own["within_places"] == pytest.approx(truth, abs=0.02)
    assert own["range_low"] < truth < own["range_high"]
    page = audit.to_html(tmp_path / "audit.html").read_text()
    assert page.count("do bear on the decisions") == 1
    assert not any(cell in page for cell in ("Name1", "70001", "70,001"))


@pytest.mark.slow
def test_a_log_holds_the_range_and_no_name_or_place():
    with mlflow.start_run() as model:
        pass
    audit = fairops.audit(segregated(2000)[0], log=f"runs:/{model.info.run_id}/model", **BISG)
    run = mlflow.get_run(audit.run_id)
    folder = Path(mlflow.artifacts.download_artifacts(run_id=audit.run_id))
    stored = "".join(path.read_text(encoding="utf-8") for path in folder.iterdir()) + str(run.data)
    assert not re.search(r"Name\d|(?<![\w.])70[012]\d\d(?![\w.])", stored)
    assert run.data.params["estimated"] == "race"
    assert json.loads((folder / "audit.json").read_text())["ranges"] == audit.to_dict()["ranges"]


def test_places_are_read_as_spreadsheets_save_them():
    table, _ = segregated(3000)
    plus_four = table["zip"].astype(str) + "-" + (1000 + table.index).astype(str)
    found = (fairops.audit(own, **BISG).ranges for own in (table, table.assign(zip=plus_four)))
    plain, longer = (ranges[0].estimates["within_places"] for ranges in found)
    assert longer == pytest.approx(plain)
    alone = fairops.audit(table.assign(zip=table.index + 10_000), **BISG)
    assert list(alone.ranges[0].estimates) == ["linear", "weighted"]


def test_the_assumption_is_stated_and_not_doubted_where_it_holds(large):
    (warning,) = fairops.audit(large, **DECIDED, **ESTIMATED).warnings
    assert "only through race" in warning


def test_a_gate_takes_the_worse_estimate():
    table, _ = lender()
    own = of_black(fairops.audit(table, **DECIDED, **ESTIMATED).to_dict()["ranges"])
    between = (own["linear"] + own["weighted"]) / 2
    needs = [f"impact_ratio>={between}", f"impact_ratio<={between}", "impact_ratio>=0.1"]
    low, high, met = fairops.audit(table, require=needs, **DECIDED, **ESTIMATED).requirements
    assert (low.met, high.met, met.met) == (False, False, True)
    assert (low.value, high.value) == pytest.approx((own["linear"], own["weighted"]))
    pay = of_black(fairops.audit(table, **PAID, **ESTIMATED).to_dict()["ranges"])
    between = (pay["linear"] + pay["weighted"]) / 2
    needs = [f"mean_gap[race]<={between}", f"mean_gap>={between}"]
    audit = fairops.audit(table, require=needs, **PAID, **ESTIMATED)
    assert len(audit.unmet) == 2
    assert ["weighted estimate" in text for text in audit.verdicts()] == [False, True]


def test_a_gate_fails_on_a_gap_that_places_hide():
    table, is_black = segregated()
    share = is_black.groupby(table["zip"]).transform("mean")
    chance = 0.55 + 0.45 * share - 0.45 * is_black
    table["approved"] = (np.random.default_rng(1).random(len(table)) < chance).astype(int)
    assert ratio(table["approved"], is_black) < 0.55
    need = "impact_ratio>=0.6"
    assert fairops.audit(table.drop(columns="zip"), require=need, **BISG).passed
    assert "within places" in fairops.audit(table, require=need, **BISG).verdicts()[0]


def test_a_flat_group_has_no_figures(tmp_path):
    table, option = with_a_flat_group(lender()[0])
    audit = fairops.audit(table, probabilities=option, control="area", by="job", **SCORED)
    found = audit.to_dict()
    own = next(one for one in found["attributes"][0]["groups"] if one["group"]["race"] == "other")
    assert {key for key, value in own.items() if value} == {"group", "rows"}
    for key in ("calibration", "adjusted", "conditional_disparities", "ranges", "disparities"):
        assert found[key]
        assert "other" not in json.dumps(found[key])
    assert any("who belongs to 'other'" in warning for warning in audit.warnings)
    page = audit.to_html(tmp_path / "audit.html").read_text()
    assert "cannot be told from the others" in page
    assert "nan" not in page.split("<body")[1].split("<svg")[0]
    pay = fairops.audit(table, probabilities=option, **PAID)
    assert list(pay.groups.index.get_level_values("group")) == ["asian", "black", "white"]


def test_a_tiny_parts_amounts_are_withheld():
    table, _ = lender(600)
    table["site"] = np.where(table.index < 3, "tiny", np.where(table.index % 2, "a", "b"))
    audit = fairops.audit(table, by="site", **PAID, **ESTIMATED)
    tiny = next(part for part in audit.stored()["periods"] if part["period"] == "tiny")
    assert {(one["mean"], one["median"]) for one in tiny["amounts"][0]["groups"]} == {(None, None)}


def test_arrays_give_what_the_table_gives():
    table, _ = lender(600)
    wanted = fairops.audit(table, label="repaid", group="sex", probabilities=OPTION, **DECIDED)
    arrays = table["repaid"], table["approved"]
    for own in (table[COLUMNS], {name: table[name].to_numpy() for name in COLUMNS}):
        found = fairops.audit(*arrays, table["sex"], probabilities={"race": own}, favorable=1)
        assert found.ranges == wanted.ranges
    alone = fairops.audit(amount=table["pay"], probabilities={"race": own}, favorable="high")
    assert alone.metrics == fairops.audit(table, probabilities=OPTION, **PAID).metrics


def test_rows_that_lack_a_group_count_where_they_can():
    table, _ = lender(900)
    table.loc[:49, COLUMNS], table.loc[40:99, "sex"] = np.nan, None
    options = {"probabilities": OPTION, **DECIDED}
    audit = fairops.audit(table, group="sex", missing_groups="drop", **options)
    assert audit.unknown == {"sex": 50, "race": 50}
    by_race = fairops.audit(table[50:], **options).metrics["impact_ratio"]
    assert audit.metrics["impact_ratio[race]"] == pytest.approx(by_race)
    by_sex = ratio(table["approved"][100:], table["sex"][100:])
    assert audit.metrics["impact_ratio[sex]"] == pytest.approx(by_sex)


def test_a_gate_by_places_allows_for_rows_that_lack_another_group():
    table = segregated(3000)[0].assign(sex=["F", "M", None] * 1000)
    options = {"group": "sex", "missing_groups": "drop", "require": "impact_ratio>=0.1"}
    assert fairops.audit(table, **options, **BISG).passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scan": True}, "--scan needs each row's true group"),
        ({"by": "last"}, "'last' is part of bisg's estimate, so it cannot be the --by"),
        ({"control": "zip"}, "cannot be the --control"),
        ({"control": "p_black"}, "'p_black' is a probability of a group"),
        ({"probabilities": {"race": np.ones((200, 2))}}, "should name columns of `data`"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fairops.audit(data=segregated(200)[0], **BISG | options)


def test_a_scan_of_known_groups_reads_no_name_or_place():
    table = segregated(400)[0].assign(sex=["F", "M"] * 200, job=["a"] * 200 + ["b"] * 200)
    assert fairops.audit(table, group="sex", scan=True, **DECIDED).to_dict()["scanned"] == ["job"]


def test_the_command_shows_and_writes_the_range(tmp_path):
    table, option = with_a_flat_group(lender(1500)[0])
    table.to_csv(file := tmp_path / "loans.csv", index=False)
    flags = ["--probabilities", f"race={','.join(option['race'])}", "--out", tmp_path / "gaps.csv"]
    flags += ["--prediction", "approved", "--favorable", "1", "--details"]
    result = CliRunner().invoke(app, ["audit", str(file), *map(str, flags)], catch_exceptions=False)
    assert result.exit_code == 0
    assert "(unclear)" in result.stdout
    own = of_black(fairops.audit(table, probabilities=option, **DECIDED).to_dict()["ranges"])
    assert f"{own['range_low']:.3f} to {own['range_high']:.3f}" in result.stdout
    sheet = pd.read_csv(tmp_path / "gaps.csv").set_index(["Group", "Figure"])["Value"]
    assert sheet["black", "Impact ratio, weighted"] == pytest.approx(own["weighted"], abs=1e-4)
