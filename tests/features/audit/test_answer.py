"""The answer that an audit opens with: what was found, what it costs, and how sure that is."""

import json
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from tests.browser import DESKTOP, PHONE, bottom_of, browsing, clipped
from tests.features.audit.auditing import command, from_counts, saved, staff
from tests.features.audit.test_probabilities import DECIDED, ESTIMATED, lender
from tests.features.audit.test_scan import applicants

HIRED, PAY = {"prediction": "hired", "favorable": 1}, {"amount": "pay", "favorable": "high"}
pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def answer(table, **options):
    return fairops.audit(table, draws=100, **options).answered.answer


def test_the_cost_is_how_many_more_would_be_selected_at_the_other_rate():
    found = answer(from_counts({"a": (600, 1000), "b": (200, 500)}), group="group", **HIRED)
    ratio, cost, gap = found.figures
    assert "'b' get the favorable decision less often than 'a': 40.0% against 60.0%" in found.line
    assert (ratio.value, cost.value, gap.value) == ("0.67", "100", "20.0")
    reach = 500 * 1.96 * (0.24 / 1000 + 0.24 / 500) ** 0.5
    bounds = [int(word) for word in cost.interval.split() if word.isdigit()]
    assert bounds == pytest.approx([100 - reach, 100 + reach], abs=1.5)
    assert found.sureness.startswith("Clear.")


def test_a_gap_within_chance_is_not_called_one():
    found = answer(from_counts({"a": (30, 50), "b": (25, 50)}), group="group", **HIRED)
    assert "no clear gap" in found.line
    assert found.sureness.startswith("Not sure.")
    assert "but not surely" in found.figures[0].note
    assert (found.figures[1].label, "none and" in found.figures[1].interval) == (
        "What it may cost 'b'",
        True,
    )


@pytest.mark.parametrize(("favorable", "behind"), [("high", "female"), ("low", "male")])
def test_an_amount_s_cost_falls_on_whoever_is_behind(favorable, behind):
    table = staff(1500)
    cost = answer(
        table, group="sex", amount="pay", favorable=favorable, reference="sex=male"
    ).figures[1]
    each = np.ptp(table.groupby("sex")["pay"].mean().to_numpy())
    assert (cost.label, cost.value) == (f"What it costs '{behind}'", f"{each:,.0f}")
    assert f"{each * (table['sex'] == behind).sum() / 1e6:.3g} million in all" in cost.note


def test_a_few_people_s_amounts_are_in_no_answer():
    table = staff(300).assign(sex=["other"] * 2 + ["male"] * 298)
    table.loc[:1, "pay"] = 1234
    page = fairops.audit(table, group="sex", **PAY).to_html("a.html").read_text(encoding="utf-8")
    assert "too few people to show a gap" in page
    assert "1,234" not in page


def test_a_site_s_gap_leads_where_the_whole_hides_it():
    counts = {
        ("a", "x"): (300, 400),
        ("b", "x"): (200, 400),
        ("a", "y"): (800, 1600),
        ("b", "y"): (900, 1600),
    }
    found = answer(from_counts(counts, ["group", "site"]), group="group", by="site", **HIRED)
    assert found.line.endswith("the widest clear gap is in x.")
    assert [one.value for one in found.figures[:2]] == ["0.67", "100"]
    assert found.sureness.startswith("Clear only in x")


def test_a_pocket_counts_its_own_people():
    table = applicants()
    (one,) = fairops.audit(table, group="sex", scan=True, draws=100, **HIRED).segments
    assert one.where == "branch is 'east' and age is over 50"
    assert one.group_rows == len(table.query("branch == 'east' and age > 50 and sex == @one.group"))


def test_estimated_groups_lead_with_the_range_under_every_assumption():
    result = fairops.audit(lender(3000)[0], **DECIDED, **ESTIMATED)
    own = next(one for one in result.to_dict()["ranges"] if one["group"] == "black")
    found = result.answered.answer
    assert found.figures[0].value == f"{own['range_low']:.2f}–{own['range_high']:.2f}"
    assert any("It is estimated" in caveat for caveat in found.caveats)


def test_what_could_change_the_decision_stays_in_sight():
    table = from_counts({"a": (995, 1000), "b": (997, 1000), "c": (3, 3)})
    caveats = answer(table, group="group", require="impact_ratio>=0.999", **HIRED).caveats
    assert caveats[0] == "The requirement impact_ratio>=0.999 is not met."
    assert caveats[-1] == "Too few to judge: 'c'."


def test_the_terminal_opens_with_the_answer_and_keeps_the_rest_for_details():
    words = ["audit", saved(staff()), "--group=sex", "--prediction=hired", "--favorable=1"]
    brief, full = (CliRunner().invoke(app, words + own).stdout for own in ([], ["--details"]))
    assert brief.startswith("By sex, 'female' get the favorable decision less often")
    assert len(brief.splitlines()) < 25
    assert ("selection_ratio" in brief, "selection_ratio" in full) == (False, True)


@pytest.mark.parametrize(
    "flags",
    [
        "--amount pay+bonus --favorable high --control grade --percent --reference sex=male",
        "--prediction grade --tiers 0,1,2,3,4 --by site --group years --edges 'years=>=8,12'",
        "--label hired --score pay --favorable 1 --cost 5:weight --id person --missing site=west",
    ],
)
def test_the_page_s_command_repeats_the_audit(flags):
    *_, first = command(
        saved(staff()), "--group=sex", *shlex.split(flags), "--html=a.html", "--json"
    )
    line = unescape(Path("a.html").read_text(encoding="utf-8").split("<pre>")[1].split("</pre>")[0])
    again = CliRunner().invoke(app, [*shlex.split(line)[1:], "--json"], catch_exceptions=False)
    assert json.loads(again.stdout) == first | {"report": None}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scores", "estimated", "pocket"])
def test_the_first_screen_has_the_answer_and_nothing_is_clipped(kind):
    long = staff(1500).replace({"race": {"A": "Native Hawaiian or Other Pacific Islander"}})
    scored = {"label": "hired", "score": "pay", "cutoff": ">=35000", "favorable": 1, "by": "job"}
    table, options = {
        "scores": (long, scored | {"group": ["sex", "race"]}),
        "estimated": (lender(1500)[0], DECIDED | ESTIMATED),
        "pocket": (applicants(), HIRED | {"group": "sex", "scan": True, "control": "age"}),
    }[kind]
    with browsing(fairops.audit(table, **options).to_html("a.html")) as page:
        assert bottom_of(page, ".shown", DESKTOP) < 900
        assert bottom_of(page, ".sureness", PHONE) < 812
        assert clipped(page) == []
        assert len(page.requested) == 1
