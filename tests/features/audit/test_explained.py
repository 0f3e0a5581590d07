"""What may explain a gap, and that its parts add up as they are shown."""

import re

import numpy as np
import pytest

import fairops
from fairops.errors import InputError
from fairops.features.audit.gap_plots import waterfall
from fairops.features.audit.grids import alike_grids
from fairops.features.audit.words.alike import explanation
from tests.features.audit.auditing import staff

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
PAY = {"amount": "pay", "favorable": "high", "group": "sex"}
HIRED = {"prediction": "hired", "favorable": 1, "group": "sex", "draws": 100}
COPIES = {
    "by the hour": lambda t: (t["pay"] / 1950).round(2),
    "in thousands": lambda t: (t["pay"] / 1000).round(),
    "its logarithm": lambda t: np.log(t["pay"]),
    "its rank": lambda t: t["pay"].rank(ascending=False),
    "last year's": lambda t: t["pay"] / (1.01 + t["copies"] / 100),
    "with typing errors": lambda t: t["pay"].mask(t.index % 50 == 0, 1),
}


@pytest.mark.parametrize("rows", [80, 3000])
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_of_the_amount_is_refused_by_name(copy, rows):
    table = staff(rows).assign(other=COPIES[copy])
    with pytest.raises(InputError, match="'other' all but repeats pay"):
        fairops.audit(table, control=["grade", "other"], require="adjusted_gap<=0.05", **PAY)


def test_a_copy_of_a_sum_s_main_term_is_refused_too():
    table = staff().assign(hourly=COPIES["by the hour"])
    with pytest.raises(InputError, match="'hourly' all but repeats pay"):
        fairops.audit(table, control="hourly", **PAY | {"amount": "pay+bonus"})
    assert fairops.audit(table, control="hourly", **PAY | {"amount": "bonus"}).adjusted


@pytest.mark.parametrize("gap", [0, 0.06])
@pytest.mark.parametrize("control", ["grade", "title", "hours"])
def test_a_fixed_scale_may_determine_pay(control, gap):
    table = staff().assign(title=lambda t: "g" + t["grade"].astype(str))
    table["hours"] = 20 + 5 * table["grade"]
    table["pay"] = 1000 * table["hours"] * (1 - gap * (table["sex"] == "female"))
    result = fairops.audit(table, control=control, percent=True, **PAY)
    assert result.metrics["adjusted_gap"] == pytest.approx(gap, abs=0.005)
    if gap:  # With none, pay by the hour is just another name for the step.
        with pytest.raises(InputError, match="all but repeats"):
            fairops.audit(table.assign(hourly=table["pay"] / 1950), control="hourly", **PAY)


def test_a_quantity_that_is_paid_at_two_rates_is_no_copy():
    table = staff().assign(sales=np.random.default_rng(0).lognormal(10, 1, 600))
    table["pay"] = table["sales"] * np.where(table["sex"] == "female", 0.097, 0.1)
    result = fairops.audit(table, control="sales", reference="sex=male", **PAY)
    assert result.metrics["adjusted_gap"] > 0.02


@pytest.mark.parametrize("kind", [float, str])
def test_a_copy_of_the_decision_is_refused_despite_a_few_exceptions(kind):
    table = staff()
    table["offer"] = ((table["hired"] + (table.index % 100 == 0)) % 2).astype(kind)
    with pytest.raises(InputError, match="alike in 'offer' nearly always get the same decision"):
        fairops.audit(
            table, control=["grade", "offer"], category=["offer"] * (kind is str), **HIRED
        )


def tenths(text):
    return [round(10 * float(own.replace("−", "-"))) for own in re.findall(r"−?\d+\.\d", text)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        PAY,
        PAY | {"percent": True},
        PAY | {"percent": True, "amount": "bonus", "reference": "sex=female"},
        HIRED,
    ],
)
def test_the_parts_add_up_in_the_sentence_the_table_and_the_waterfall(options, seed):
    table = staff(400, seed)
    table.loc[: 40 * (seed % 2) - 1, "years"] = np.nan
    (one,) = fairops.audit(table, control=["grade", "job", "years"], **options).adjusted
    whole, explained, *rest = tenths(explanation(one))
    assert (sum(rest[:3]), sum(rest)) == (explained, whole)
    assert (whole, rest[-1]) == tuple(
        tenths(f"{one.raw_gap:.1%} {one.gap.value:.1%}".replace("-", "−"))
    )
    assert tenths(" ".join(own.get_text() for own in waterfall(one).axes[0].texts)) == [
        whole,
        *rest,
    ]
    (grid,) = alike_grids([one], None)
    assert tenths(" ".join(grid.rows[0]))[:-2] == [whole, explained, *rest[3:]]


def test_a_wider_spread_is_not_put_down_to_a_control():
    table, random = staff(4000), np.random.default_rng(0)
    table["pay"] = random.lognormal(10, np.where(table["sex"] == "male", 0.8, 0.1))
    (one,) = fairops.audit(table, control="site", percent=True, **PAY).adjusted
    assert abs(one.breakdown.explained) < 0.005 < 0.2 < one.breakdown.remainder
    assert "more spread out in one group" in explanation(one)


def test_an_audit_of_decisions_does_not_speak_of_jobs():
    table = staff().assign(
        site=lambda t: t["site"].mask((t.index < 40) & (t["sex"] == "male"), "x")
    )
    text = " ".join(fairops.audit(table, control=["site", "years"], **HIRED).findings())
    assert "no counterpart" in text
    assert not re.search("job|promotion", text)
