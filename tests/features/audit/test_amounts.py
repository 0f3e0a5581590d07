"""`audit --amount`, against pandas and against tables that are small enough to work by hand."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fairops
from fairops.errors import InputError
from tests.browser import browsing, clipped
from tests.features.audit.auditing import by_name, codes, command, saved, staff

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
PAY = {"amount": "pay", "favorable": "high", "group": "sex"}
WORDS = ["--amount=pay", "--favorable=high", "--group=sex"]


def audit(table, **options):
    return fairops.audit(table, **PAY | options)


def of(**amounts):
    """Make a table from each group's amounts."""
    rows = [(name, value) for name, values in amounts.items() for value in values]
    return pd.DataFrame(rows, columns=["sex", "pay"])


@pytest.mark.parametrize("role", [None, "count", "weight"])
def test_the_figures_are_those_of_pandas_on_the_repeated_rows(role):
    table = staff()
    repeated = table.loc[table.index.repeat(table["copies"] if role else 1)]
    options = {role: "copies"} if role else {}
    result = audit(table, amount=["pay", "bonus"], group=["sex", "race"], **options).to_dict()
    assert [one["columns"] for one in result["amounts"]] == [["sex"], ["race"], ["sex", "race"]] * 2
    for found in result["amounts"]:
        values, names = (
            repeated[found["amount"]],
            repeated[found["columns"]].agg(" × ".join, axis=1),
        )
        every, some = (
            own.groupby(names.loc[keep].to_numpy())
            for own, keep in [(values, slice(None)), (values[values > 0], values > 0)]
        )
        best = every.mean().idxmax()
        assert " × ".join(found["reference"].values()) == best
        for name, row in by_name(found).items():
            assert row["receiving"] == pytest.approx(some.size()[name] / every.size()[name])
            for figures, grouped in (row, every), (row["recipients"], some):
                for key in ("mean", "median"):
                    own, reference = grouped.agg(key)[[name, best]]
                    gap = pytest.approx(1 - own / reference) if reference else None
                    assert (figures[key], figures[f"{key}_gap"]) == (pytest.approx(own), gap)
    alone = [one for one in result["amounts"] if len(one["columns"]) == 1]
    worst = max(row["mean_gap"] for one in alone for row in one["groups"])
    assert result["metrics"]["mean_gap"] == worst > result["metrics"]["mean_gap[pay]"]


def test_ties_at_a_quarter_s_boundary_are_split_in_proportion():
    # Ranked: f1 | the six 2s, of which two are f | m3. A quarter holds two people.
    table = of(f=[1, 2, 2], m=[2, 2, 2, 2, 3])
    groups = by_name(audit(table, min_group=1).to_dict()["amounts"][0])
    assert groups["f"]["quarters"] == pytest.approx([2 / 3, 1 / 3, 1 / 3, 1 / 6])
    assert groups["m"]["quarters"] == pytest.approx([1 / 3, 2 / 3, 2 / 3, 5 / 6])


@pytest.mark.parametrize(
    ("options", "reference", "gap"),
    [
        ({}, "m", 0.2),
        ({"favorable": "low"}, "f", 0.25),
        ({"reference": "sex=f"}, "f", -0.25),
        ({"reference": "sex=m", "favorable": "low"}, "m", -0.2),
    ],
)
def test_a_gap_above_zero_is_against_the_group(options, reference, gap):
    result = audit(of(f=[7, 8, 9] * 20, m=[9, 10, 11] * 20, x=[50] * 6), **options)
    assert result.to_dict()["amounts"][0]["reference"] == {"sex": reference}
    assert result.metrics["mean_gap"] == result.metrics["median_gap"] == pytest.approx(gap)
    low, high = result.intervals["mean_gap"]
    assert low < gap < high


def test_a_person_s_repeated_rows_do_not_narrow_the_intervals():
    once = staff(200).assign(person=range(200))
    copied = pd.concat([once] * 5)
    for key in ("mean_gap", "median_gap"):
        plain, known, unknown = (
            np.ptp(result.intervals[key])
            for result in (audit(once), audit(copied, id="person"), audit(copied))
        )
        assert known == pytest.approx(plain, rel=0.1)
        assert unknown < 0.7 * plain


def test_a_file_a_frame_and_arrays_give_the_same():
    table = staff()
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    roles = {"weight": "weight", "id": "person", "by": "site"}
    named = {"amount": ["pay", "bonus"], "control": ["job", "years"], **roles}
    arrays = {key: table[name] for key, name in named.items()}
    arrays["sample_weight"] = arrays.pop("weight")
    results = [
        audit("t.csv", **named).to_dict(),
        audit(table, **named).to_dict(),
        fairops.audit(groups=table["sex"], favorable="high", **arrays).to_dict(),
    ]
    assert results[0] == results[1] == results[2]
    flags = ["--amount=bonus", "--control=job", "--control=years", "--json"]
    printed = command("t.csv", *WORDS, *flags, *(f"--{k}={v}" for k, v in roles.items()))[2]
    assert printed == results[0]


def test_each_part_is_measured_against_the_whole_s_reference():
    table = staff(1200)
    table.loc[(table["site"] == "west") & (table["sex"] == "female"), "pay"] *= 1.5
    means = table.pivot_table("pay", "site", "sex")
    result = audit(table, by="site", reference="sex=male")
    gaps = {one["period"]: one["metrics"]["mean_gap"] for one in result.to_dict()["periods"]}
    assert gaps == pytest.approx((1 - means["female"] / means["male"]).to_dict())
    assert "higher for 'female'" in result.findings()[-1]


def test_an_empty_amount_is_refused_until_it_is_called_none_or_unknown():
    table = staff()
    gaps = table.assign(bonus=table["bonus"].replace(0, np.nan))
    with pytest.raises(InputError, match="--missing-amounts 'bonus=zero'"):
        audit(gaps, amount="bonus")
    whole = audit(table, amount="bonus").to_dict()["amounts"]
    assert audit(gaps, amount="bonus", missing_amounts="zero").to_dict()["amounts"] == whole
    dropped = audit(gaps, amount=["bonus", "pay"], missing_amounts="bonus=drop")
    women = dropped.groups.xs("female", level="group").droplevel("columns")
    assert women.loc["bonus", "mean"] == pytest.approx(whole[0]["groups"][0]["recipients"]["mean"])
    assert women.loc["pay", "rows"] == (table["sex"] == "female").sum()
    lost = table.loc[table["sex"] == "female", "bonus"].eq(0)
    assert f"female {lost.sum()} of {len(lost)}" in dropped.warnings[0]


def test_a_row_that_lacks_one_protected_column_counts_in_the_other():
    table = staff()
    table.loc[:99, "race"] = None
    rows = audit(table, group=["sex", "race"], missing_groups="drop").groups["rows"]
    assert rows.groupby("columns").sum().to_dict() == {"sex": 600, "race": 500, "sex × race": 500}


def test_a_code_for_unknown_is_pointed_out_without_naming_anyone_s_amount():
    table = staff()
    table.loc[:19, "pay"] = -9
    result = audit(table)
    assert codes(result) == ["code_among_amounts"]
    assert f"{table['pay'].max():g}" not in result.notices[0]


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (of(f=[96, 98] * 20, m=[99, 101] * 20), {}, None),
        (of(f=[89, 91] * 20, m=[99, 101] * 20), {}, "(it is 0.1)"),
        (of(f=[99, 101] * 20, m=[99, 101] * 20, x=[59, 61] * 5), {}, "for 'x' against"),
        (of(f=[99, 101] * 20, m=[99, 101] * 20, x=[30, 150] * 3), {}, None),
        (of(f=[119, 121] * 20, m=[99, 101] * 20), {"reference": "sex=m"}, "'m' against 'f'"),
        (of(f=[99] * 9, m=[100] * 9), {}, "undefined"),
    ],
)
def test_a_gate_catches_the_whole_a_small_group_and_the_reference(table, options, reason):
    result = audit(table, require="mean_gap<=0.05", **options)
    assert result.passed == (reason is None)
    assert (reason or "Met") in result.verdicts()[0]


def test_a_gate_fails_in_a_part_and_may_name_one_amount():
    table = of(f=[99, 101] * 100, m=[99, 101] * 100).assign(site=([*"aaaaaaaabb"]) * 40, fee=10)
    table.loc[(table["sex"] == "f") & (table["site"] == "b"), "pay"] -= 15
    flags = [*WORDS, "--amount=fee", "--by=site", "--json"]
    status, _, printed = command(saved(table), *flags, "--require=median_gap<=0.05")
    assert (status, printed["requirements"][0]["unmet_in"]) == (1, ["b"])
    assert command("t.csv", *flags, "--require=median_gap[Fee]<=0.05")[0] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favorable": None}, "--favorable high if a high pay"),
        ({"amount": "job"}, "holds numbers, but row 1"),
        ({"amount": "pay+bonsu"}, "Did you mean 'bonus'"),
        ({"amount": "debt", "percent": True, "control": "job"}, "none may be negative"),
        ({"amount": "debt"}, "is not above 0"),
        ({"prediction": "hired"}, "--prediction is about decisions"),
        ({"threshold": 0}, "--threshold is about decisions"),
        ({"require": "impact_ratio>=0.8"}, "bound mean_gap"),
        ({"require": "mean_gap<=5"}, "give 0.05"),
        ({"require": "adjusted_gap<=0.05"}, "Give --control"),
        ({"require": "mean_gap[age]<=0.05"}, "Unknown protected column or amount"),
        ({"missing_amounts": "years=zero"}, "takes drop or zero"),
        ({"group": "firm"}, "no gap is defined"),
        ({"drop": "job"}, "--scan"),
        ({"amount": None, "prediction": "hired", "percent": True}, "--percent is about amounts"),
        ({"amount": None, "prediction": "hired", "require": "mean_gap<0.1"}, "with --amount"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        audit(staff(100).assign(debt=-1, firm="ours"), **options)


def test_one_command_gives_the_figures_of_the_eu_s_and_the_uk_s_reports():
    table = staff(1500).replace({"site": {"west": "=1+1"}})
    table["total"] = table["pay"] + table["bonus"]
    flags = ["--amount=pay+bonus", *WORDS, "--amount=bonus", "--reference=sex=male", "--by=site"]
    for name in ("a.csv", "a.xlsx"):
        assert command(saved(table), *flags, f"--out={name}")[0] == 0
    sheet = pd.read_excel("a.xlsx", "All figures")
    sheet = sheet.set_index(["Outcome", "Part", "Figure", "Group"]).sort_index()

    def gap(rows, name, average):
        own = rows.groupby("sex")[name].agg(average)
        return 100 * (1 - own["female"] / own["male"])

    is_woman, total, paid = table["sex"] == "female", "pay + bonus", table[table["bonus"] > 0]
    highest = table.nlargest(len(table) // 4, "total")["sex"].eq("female").mean()
    north = table[table["site"] == "north"]
    for key, item, value in [
        ((total, "(all)", "Mean gap, %"), "(a)", gap(table, "total", "mean")),
        (("bonus", "(all)", "Mean gap, %"), "(b)", gap(table, "bonus", "mean")),
        ((total, "(all)", "Median gap, %"), "(c)", gap(table, "total", "median")),
        (("bonus", "(all)", "Median gap, %"), "(d)", gap(table, "bonus", "median")),
        (("bonus", "(all)", "Get any, %"), "(e)", 100 * table["bonus"][is_woman].gt(0).mean()),
        ((total, "(all)", "Share of the highest quarter, %"), "(f)", 100 * highest),
        (("pay", "north", "Mean gap, %"), "(g)", gap(north, "pay", "mean")),
        (("bonus", "north", "Mean gap, %"), "(g)", gap(north, "bonus", "mean")),
        (
            ("bonus", "(all)", "Mean gap among those who get any, %"),
            "UK",
            gap(paid, "bonus", "mean"),
        ),
    ]:
        row = sheet.loc[(*key, "female")]
        assert (row["Value"], item in row["Asked for by"]) == (pytest.approx(value, abs=1e-4), True)
    cells = [cell for row in openpyxl.load_workbook("a.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert "'=1+1" in set(pd.read_csv("a.csv")["Part"])
    with pytest.raises(InputError, match="overwrite the input"):
        command("t.csv", *flags, "--out=t.csv")


@pytest.mark.slow
def test_the_page_opens_with_the_answer_and_fits_a_phone():
    table = staff(1500).replace({"site": {"west": "<b>$x$</b>"}})
    options = {"amount": ["pay", "bonus"], "control": ["grade", "job"], "percent": True}
    result = audit(table, group=["sex", "race"], by="site", scan=True, **options)
    adjusted = result.to_dict()["adjusted"][0]
    parts = result.adjusted[0].breakdown.rounded()
    share = parts.explained / parts.whole
    with browsing(result.to_html("a.html")) as page:
        first, _, left = page.locator(".key-figure").all_inner_texts()
        assert f"{result.metrics['mean_gap[pay]']:.1%}" in first
        assert all(text in left for text in (f"{share:.0%} of", f"{adjusted['gap']:.1%}"))
        assert clipped(page) == []
        text = page.inner_text("main")
    assert "<b>$x$</b>" in text
    assert "nan" not in text.replace("%", " ").split()
    json.dumps(result.to_dict(), allow_nan=False)
    assert "female" in result._repr_html_()
    assert Path("a.html").read_text(encoding="utf-8").count("<svg") >= 8


@pytest.mark.parametrize("favorable", ["high", "low"])
def test_no_range_goes_past_getting_nothing(favorable):
    table = staff(150).assign(bonus=lambda t: t["bonus"] * np.where(t["sex"] == "male", 1, 0.3))
    options = {"amount": "bonus", "favorable": favorable, "reference": "sex=male"}
    result = audit(table, by="site", control="grade", min_group=10, **options)
    side = 1 if favorable == "high" else -1
    ends = [side * end for one in result.gaps if side * one.gap.value <= 1 for end in one.gap[1:]]
    assert np.nanmax(ends) == 1


def test_a_gap_that_is_narrower_in_every_part_is_given_its_reason():
    table = staff(3000)
    assert "'female' are more often where pay is low" in " ".join(
        audit(table, by="grade").findings()
    )
    assert "Each is narrower" not in " ".join(audit(table, by="site").findings())
