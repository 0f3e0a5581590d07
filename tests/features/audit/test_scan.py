"""`audit --scan`. benchmarks/scan_power.py measures its power and its false alarms at full size."""

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.errors import InputError
from tests.features.audit.auditing import command, saved

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
HIRED = {"prediction": "hired", "favorable": 1, "draws": 100}


def applicants(rows=12_000, seed=0, gap=0.4, everywhere=0.0):
    """Women's chance is `gap` lower where the branch is east and the age is over 50."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "sex": random.choice(["female", "male"], rows),
            "branch": random.choice(["east", "north", "south", "west"], rows),
            "age": random.integers(21, 61, rows),
            "income": random.lognormal(10, 0.5, rows).round(2),
            "note": [f"file {n}" for n in range(rows)],
        }
    )
    chance = 0.5 + 0.4 * table["income"].rank(pct=True)
    is_woman = table["sex"] == "female"
    chance -= is_woman * (everywhere + gap * ((table["branch"] == "east") & (table["age"] > 50)))
    return table.assign(hired=(random.random(rows) < chance).astype(int))


def scan(table, outcome=HIRED, **options):
    return fairops.audit(table, **{"group": "sex", "scan": True} | outcome | options)


def texts(segment):
    return {condition["text"] for condition in segment["conditions"]}


def is_the_pocket(segment):
    age, branch = sorted(texts(segment))
    return branch == "branch is 'east'" and age in ("age is over 50", "age is over 51")


def test_a_pocket_is_named_with_the_figures_of_the_half_that_did_not_find_it():
    table = applicants()
    result = scan(table)
    (found,) = result.to_dict()["segments"]
    assert is_the_pocket(found)
    assert (found["kind"], found["group"], found["versus"]) == ("selection", "female", "male")
    rows = table.iloc[result.segments[0].places]
    rates = rows.groupby("sex")["hired"].mean()
    assert (found["rate"], found["versus_rate"]) == pytest.approx(tuple(rates))
    assert (set(rows["branch"]), found["rows"]) == ({"east"}, len(rows))
    assert found["rows"] == pytest.approx(found["all_rows"] / 2, rel=0.15)
    assert found["low"] < 0.4 < found["high"]
    assert result.to_dict()["scanned"] == ["branch", "age", "income"]


def test_a_file_and_arrays_give_the_same_and_a_dropped_column_is_not_searched():
    table = applicants()
    expected = scan(table).to_dict()["segments"]
    for layout in {}, {"sep": ";", "decimal": ","}:
        table.to_csv("t.csv", index=False, **layout)
        assert scan("t.csv").to_dict()["segments"] == expected
    others = table.drop(columns=["sex", "hired"])
    arrays = fairops.audit(None, table["hired"], table["sex"], favorable=1, scan=others)
    assert arrays.to_dict()["segments"] == expected
    assert [texts(one) for one in scan(table, drop="age").to_dict()["segments"]] == [
        {"branch is 'east'"}
    ]


def test_a_pocket_against_the_reference_and_one_of_empty_cells_are_found():
    table = applicants(gap=0)
    table.loc[:999, "income"] = np.nan
    table.loc[(table.index < 1000) & (table["sex"] == "male"), "hired"] = 0
    table.to_csv("t.csv", index=False, na_rep="n/a")
    (found,) = scan("t.csv", reference="sex=male").to_dict()["segments"]
    assert (texts(found), found["group"], found["rate"]) == ({"income is empty"}, "male", 0)


@pytest.mark.parametrize(
    ("good", "kind", "group"), [(1, "wrongly_refused", "female"), (0, "wrongly_selected", "male")]
)
def test_each_kind_of_error_is_searched(good, kind, group):
    table, fair = applicants(24_000, gap=0.5), applicants(24_000, gap=0)
    table["good"] = np.random.default_rng(1).integers(2, size=len(table))
    table["hired"] = table["hired"].where(table["good"] == good, fair["hired"])
    errors = [
        one for one in scan(table, label="good").to_dict()["segments"] if one["kind"] != "selection"
    ]
    assert [(one["kind"], one["group"], is_the_pocket(one)) for one in errors] == [
        (kind, group, True)
    ]
    assert errors[0]["rate"] - errors[0]["versus_rate"] == pytest.approx(errors[0]["gap"])
    assert errors[0]["low"] < 0.5 < errors[0]["high"]


@pytest.mark.parametrize("favorable", ["high", "low"])
def test_a_pocket_in_an_amount_is_found_beside_a_gap_everywhere_and_fails_a_gate(favorable):
    table, random = applicants(gap=0), np.random.default_rng(2)
    is_pocket = (table["branch"] == "east") & (table["age"] > 50)
    shift = (
        (table["sex"] == "female") * (0.03 + 0.3 * is_pocket) * (1 if favorable == "low" else -1)
    )
    table["pay"] = table["income"] ** 0.3 * np.exp(random.normal(shift, 0.2))
    table["weight"] = random.uniform(0.5, 2, len(table))
    options = {
        "amount": "pay",
        "favorable": favorable,
        "weight": "weight",
        "require": "mean_gap<=0.1",
    }
    result = scan(table, options)
    (found,) = result.to_dict()["segments"]
    assert (is_the_pocket(found), found["kind"], found["group"]) == (True, "amount", "female")
    assert found["low"] < abs(np.expm1(shift[shift.abs().idxmax()])) < found["high"]
    assert (result.passed, scan(table, options, scan=False).passed) == (False, True)


def test_a_pocket_fails_a_gate_that_the_whole_passes():
    flags = ["--prediction=hired", "--favorable=1", "--group=sex", "--require=impact_ratio>=0.8"]
    assert command(saved(applicants()), *flags)[0] == 0
    status, shown, _ = command("t.csv", *flags, "--scan", "--html=a.html")
    assert (status, "it fails in the pocket where" in shown) == (1, True)


def test_a_person_s_copies_stay_in_one_half_and_confirm_nothing():
    people = applicants(1500, gap=0)
    copied = pd.concat([people] * 12)
    assert scan(copied).segments
    assert not scan(copied, id="note").segments


@pytest.mark.slow
@pytest.mark.parametrize("everywhere", [0, 0.15])
def test_a_table_with_one_gap_everywhere_seldom_gets_a_pocket(everywhere):
    tables = (applicants(3000, seed, 0, everywhere).drop(columns="note") for seed in range(100))
    assert sum(bool(scan(table).segments) for table in tables) <= 5


def test_a_scan_says_when_it_has_nothing_to_search():
    with pytest.raises(InputError, match="other columns, and there are none"):
        scan(applicants(200)[["sex", "hired"]])
    assert any("could not look for pockets" in text for text in scan(applicants(70)).findings())


def test_most_of_a_table_with_the_whole_s_gap_is_no_pocket():
    table, random = applicants(40_000, gap=0), np.random.default_rng(0)
    is_behind = (table["sex"] == "female") & (table["age"] > 25)
    table["pay"] = random.lognormal(10 - 0.3 * is_behind, 0.3)
    assert not scan(table, {"amount": "pay", "favorable": "high"}).segments


def test_a_pocket_s_figures_are_set_against_those_of_their_own_half():
    result = scan(applicants())
    (one,) = result.segments
    assert one.gap_elsewhere < one.gap_overall < one.gap.low
    text = " ".join(result.findings())
    assert f"has {one.all_rows:,} rows" in text
    assert f"Everywhere else the gap is {100 * one.gap_elsewhere:.1f} points" in text
