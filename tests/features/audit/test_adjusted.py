"""`audit --control`, with statsmodels as the oracle."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.genmod.families import Binomial

import fairops
from fairops.errors import InputError
from tests.features.audit.auditing import codes, command, saved, staff

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
CONTROLS = ["job", "grade", "years", "site"]
TERMS, WOMAN = " + ".join(CONTROLS), "I(1.0 * (sex == 'female'))"
PAY = {"amount": "pay", "favorable": "high"}
HIRED = {"prediction": "hired", "favorable": 1, "draws": 100}
ROLES = [{}, {"weight": "weight"}, {"id": "person"}, {"count": "copies"}]
ROLES += [{"weight": "weight", "id": "person", "count": "copies"}]


def audit(table, outcome=PAY, **options):
    return fairops.audit(table, **{"group": "sex", "control": CONTROLS} | outcome | options)


def first(table, outcome=PAY, **options):
    return audit(table, outcome, **options).to_dict()["adjusted"][0]


def as_oracle_sees(table, roles):
    """Return the rows with their copies and weights, and the arguments of clustered errors."""
    table = table.loc[table.index.repeat(table["copies"] if "count" in roles else 1)]
    table = table.reset_index(drop=True).assign(w=lambda t: t["weight"] if "weight" in roles else 1)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": table["person"]}}
    return table, clustered if "id" in roles else {}


@pytest.mark.parametrize("percent", [False, True])
@pytest.mark.parametrize("roles", ROLES)
def test_least_squares_and_its_parts_agree_with_statsmodels(roles, percent):
    found = first(staff(), percent=percent, **roles)
    table, clustered = as_oracle_sees(staff(), roles)
    left = "np.log(pay)" if percent else "pay"
    model = smf.wls(f"{left} ~ {WOMAN} + {TERMS}", table, weights=table["w"])
    fit = model.fit(**clustered or {"cov_type": "HC3"})
    assert (found["group"], found["reference"]) == ("female", "male")
    assert found["coefficient"] == pytest.approx(fit.params[WOMAN], rel=1e-9)
    assert found["standard_error"] == pytest.approx(fit.bse[WOMAN], rel=1e-9)
    men = table[table["sex"] == "male"]
    gap = (
        -np.expm1(fit.params[WOMAN])
        if percent
        else -fit.params[WOMAN] / np.average(men["pay"], weights=men["w"])
    )
    assert found["gap"] == pytest.approx(gap)
    for name in CONTROLS:  # Gelbach's part is the gap in what the control adds to the fit.
        own = [term.startswith(name) for term in fit.params.index]
        part = table.assign(part=model.exog[:, own] @ fit.params[own])
        expected = smf.wls(f"part ~ {WOMAN}", part, weights=table["w"]).fit().params[WOMAN]
        assert found["explained"][name] == pytest.approx(expected, rel=1e-7)
    raw = smf.wls(f"{left} ~ {WOMAN}", table, weights=table["w"]).fit().params[WOMAN]
    assert found["coefficient"] + sum(found["explained"].values()) == pytest.approx(raw)
    if percent:  # The interval is the usual one, or a little wider.
        usual = -np.expm1(fit.conf_int().loc[WOMAN].to_numpy())[::-1]
        assert 0.99 < (found["high"] - found["low"]) / np.ptp(usual) < 1.15
    else:
        assert sum(found["explained_gap"].values()) + gap == pytest.approx(found["raw_gap"])


@pytest.mark.parametrize("roles", ROLES)
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_the_logit_agrees_with_statsmodels(roles):
    found = first(staff(), HIRED, **roles)
    table, clustered = as_oracle_sees(staff(), roles)
    model = smf.glm(f"hired ~ {WOMAN} + {TERMS}", table, family=Binomial(), var_weights=table["w"])
    fit = model.fit(**clustered or {"cov_type": "HC0" if "weight" in roles else "nonrobust"})
    assert found["coefficient"] == pytest.approx(fit.params[WOMAN], abs=1e-7)
    assert found["odds_ratio"] == pytest.approx(np.exp(fit.params[WOMAN]))
    assert found["standard_error"] == pytest.approx(fit.bse[WOMAN], rel=1e-3)
    women = table[table["sex"] == "female"]
    lost = fit.predict(women.assign(sex="male")) - fit.predict(women)
    assert found["gap"] == pytest.approx(np.average(lost, weights=women["w"]), abs=1e-7)


def test_several_groups_and_their_intersections_each_have_a_fit():
    table = staff()
    result = audit(table, group=["sex", "race"], reference=["sex=male", "race=B"], percent=True)
    found = pd.DataFrame(result.to_dict()["adjusted"]).set_index(["column", "group"])
    table["both"] = table["sex"] + " × " + table["race"]
    for column, term in {
        "race": "C(race, Treatment('B'))",
        "sex × race": "C(both, Treatment('male × B'))",
    }.items():
        fit = smf.ols(f"np.log(pay) ~ {term} + {TERMS}", table).fit(cov_type="HC3")
        for group, row in found.loc[column].iterrows():
            expected = fit.params[f"{term}[T.{group}]"], fit.bse[f"{term}[T.{group}]"]
            assert (row["coefficient"], row["standard_error"]) == pytest.approx(expected)
    assert result.metrics["adjusted_gap"] == found.loc[["sex", "race"], "gap"].max()
    assert len(found) == 1 + 2 + 5


def test_low_amounts_are_favorable_where_they_are_prices():
    found = first(staff(), favorable="low", percent=True)
    assert (found["group"], found["gap"]) == ("male", pytest.approx(np.expm1(found["coefficient"])))
    assert found["low"] < found["gap"] < found["high"]


def test_the_only_holder_of_a_title_changes_nothing_and_has_no_counterpart():
    table = staff()
    alone = table[:7].assign(job=[f"chief {n}" for n in range(7)], sex="male", pay=1e6)
    alone.loc[0, ["job", "site"]] = "job 1", "moon"
    before, after = first(table, percent=True), first(pd.concat([table, alone]), percent=True)
    for key in ("coefficient", "standard_error"):
        assert after[key] == pytest.approx(before[key])
    assert (after["no_counterpart"], after["reference_no_counterpart"]) == (0, 7)


def test_a_control_that_others_imply_changes_nothing():
    table = staff().assign(
        unit=lambda t: t["job"].str[-1:] > "4", months=lambda t: 12 * t["years"], one=1
    )
    for outcome in PAY, HIRED:
        plain, more = (
            first(table, outcome),
            first(table, outcome, control=[*CONTROLS, "unit", "months", "one"]),
        )
        for key in ("coefficient", "standard_error", "low"):
            assert more[key] == pytest.approx(plain[key])


def test_two_controls_with_many_categories_agree_with_the_dense_fit():
    table, random = staff(900), np.random.default_rng(1)
    table = table.assign(job=random.integers(70, size=900), site=random.integers(50, size=900))
    fit = smf.ols(f"pay ~ {WOMAN} + C(job) + C(site) + grade + years", table).fit(cov_type="HC3")
    found = first(table, category=["job", "site"])
    assert (found["coefficient"], found["standard_error"]) == pytest.approx(
        (fit.params[WOMAN], fit.bse[WOMAN])
    )


def test_a_code_that_is_read_as_a_quantity_is_pointed_out():
    table = staff().assign(job=lambda t: t["job"].str[4:].astype(int))
    assert codes(audit(table)) == ["control_like_codes"]
    declared = audit(table, category="job")
    assert (codes(declared), declared.to_dict()["controls"]["job"]) == ([], "category")
    assert declared.metrics["adjusted_gap"] == pytest.approx(first(staff())["gap"])


def test_rows_with_an_empty_control_are_counted_by_group():
    table = staff()
    table.loc[:29, "years"], table.loc[20:49, "site"] = np.nan, ""
    result = audit(table)
    assert result.to_dict()["left_out"] == table[:50]["sex"].value_counts().to_dict()
    assert codes(result) == ["dropped_controls"]
    assert result.metrics["adjusted_gap"] == pytest.approx(first(table[50:])["gap"])
    assert result.metrics["mean_gap"] == audit(staff()).metrics["mean_gap"]


def test_under_percent_a_bonus_is_compared_among_those_who_get_any():
    table, options = staff(), {"amount": "bonus", "percent": True, "reference": "sex=male"}
    result = audit(table, **options)
    assert result.metrics["adjusted_gap"] == pytest.approx(
        first(table[table["bonus"] > 0], **options)["gap"]
    )
    assert "bonus of those who get any" in result.findings()[1]


def test_a_group_with_no_one_alike_is_named_and_the_others_are_measured():
    table = staff()
    table.loc[:79, ["sex", "job"]] = [["other", "pilot"], ["unsaid", "pilot"]] * 40
    result = audit(table, reference="sex=male", require="adjusted_gap<=0.2")
    assert result.verdicts()[0].endswith("not checked: 'other' in pay, 'unsaid' in pay.")
    gaps = {one["group"]: one["gap"] for one in result.to_dict()["adjusted"]}
    assert (gaps["other"], gaps["unsaid"]) == (None, None)
    assert 0.05 < gaps["female"] < 0.11
    assert "No one is alike enough to compare 'other', 'unsaid'" in result.findings()[1]


def test_pay_that_follows_the_controls_exactly_has_no_gap():
    result = audit(
        staff().assign(pay=lambda t: 1000.1 * t["grade"] + 30_000), require="adjusted_gap<=0"
    )
    assert (result.passed, result.to_dict()["adjusted"][0]["beyond_chance"]) == (True, False)


def test_a_job_in_which_no_one_is_hired_loses_no_one_a_chance():
    table = staff()
    closed = table[:100].assign(job="closed", hired=0, sex="female")
    before, after = first(table, HIRED), first(pd.concat([table, closed]), HIRED)
    assert after["coefficient"] == pytest.approx(before["coefficient"])
    assert after["gap"] == pytest.approx(before["gap"] * before["rows"] / after["rows"])


@pytest.mark.parametrize("roles", ROLES[:3])
def test_decisions_that_separate_the_groups_are_a_sure_gap(roles):
    table = staff()
    is_woman = table["sex"] == "female"
    shut_out = table.assign(hired=table["hired"] * ~is_woman)
    two_bars = table.assign(hired=(table["years"] > 8 + 3 * is_woman).astype(int))
    passed_over = table["years"][is_woman].between(8, 11, "right").mean()
    as_men = smf.logit(f"hired ~ {TERMS}", table[~is_woman]).fit(disp=0).predict(table[is_woman])
    for rows, gap in (shut_out, as_men.mean()), (two_bars, passed_over):
        result = audit(rows, HIRED, require="adjusted_gap<=0.1", **roles)
        found = result.to_dict()["adjusted"][0]
        assert (found["beyond_chance"], result.passed) == (True, False)
        assert found["low"] < found["gap"] == pytest.approx(gap, abs=0.03)


def test_berkeley():
    """Bickel, Hammel and O'Connell's (1975) admissions, as admitted and refused by department."""
    men = [512, 313, 353, 207, 120, 205, 138, 279, 53, 138, 22, 351]
    women = [89, 19, 17, 8, 202, 391, 131, 244, 94, 299, 24, 317]
    index = pd.MultiIndex.from_product(
        [["m", "f"], [*"ABCDEF"], [1, 0]], names=["sex", "dept", "hired"]
    )
    table = pd.Series(men + women, index, name="n").reset_index()
    flags = ["--prediction=hired", "--favorable=1", "--group=sex", "--count=n", "--by=dept"]
    _, _, result = command(saved(table), *flags, "--control=dept", "--json")
    own = result["conditional_disparities"][0]
    assert (own["group"], round(own["conditional_disparity"], 3)) == ("f", -0.019)
    ratios = own["odds_ratio"], own["conditional_odds_ratio"], result["adjusted"][0]["odds_ratio"]
    assert [1 / ratio for ratio in ratios] == pytest.approx([1.841, 0.905, 0.905], abs=5e-4)
    assert result["periods"][0]["adjusted"][0]["gap"] == pytest.approx(512 / 825 - 89 / 108)
    status, shown, _ = command(
        "t.csv",
        *flags,
        "--control=dept",
        "--require=adjusted_gap<=0.02",
        "--html=a.html",
        "--out=a.csv",
    )
    assert (status, "fails in A (by sex, for 'm' against 'f'" in shown) == (1, True)
    assert "Gap explained by dept, %" in set(pd.read_csv("a.csv")["Figure"])


@pytest.mark.parametrize(
    ("outcome", "control", "message"),
    [
        (PAY, "title", "leave no one to compare by sex"),
        (HIRED, "title", "leave no one to compare by sex"),
        (PAY, "hours", "leave no one to compare by sex"),
        (PAY, "name", "leave no one to compare by sex"),
        (PAY, [f"x{n}" for n in range(50)], "more than 80 rows can bear"),
        (HIRED, [f"x{n}" for n in range(25)], "with the rarer decision, can bear"),
        (HIRED, "points", "always get the same decision"),
        (HIRED, "letter", "always get the same decision"),
        (PAY, "sex", "that is the --group"),
        (PAY, "pay", "what is audited"),
        (PAY, "blank", "No row has a value in each of blank"),
        ({"prediction": "hired"}, "years", "--control needs to know which outcome"),
    ],
)
def test_refusals(outcome, control, message):
    table, random = staff(80), np.random.default_rng(0)
    table = table.assign(
        title=table["sex"] + table["site"],
        hours=20 * (table["sex"] == "male") + random.uniform(10, 20, 80),
        name=[f"person {n}" for n in range(80)],
        points=table["hired"] + random.random(80),
        letter=table["hired"].map({0: "sorry", 1: "welcome"}),
        blank=np.nan,
        **{f"x{n}": random.normal(size=80) for n in range(50)},
    )
    with pytest.raises(InputError, match=message):
        audit(table, outcome, control=control, min_group=10)


def test_one_huge_amount_in_the_reference_makes_no_gap_sure():
    table = staff().assign(bonus=lambda t: 1000 + t["pay"] % 100)
    table.loc[table.index[table["sex"] == "male"][0], "bonus"] = 1e7
    result = audit(table, amount="bonus")
    assert result.metrics["adjusted_gap"] > 0.5
    assert not any(one.gap.is_sure or one.gap.is_borderline for one in result.gaps)
