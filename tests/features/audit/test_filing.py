"""The sheet of figures to file."""

import pandas as pd
import pytest

import fairops
from tests.features.audit.auditing import staff

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ALL = ["pay+bonus", "pay", "bonus", "hourly"]


def payroll():
    return staff(1500).assign(hourly=lambda t: t["pay"] / (1700 + 50 * t["grade"]))


def sheets(table, amount=ALL, **options):
    result = fairops.audit(table, amount=amount, favorable="high", group="sex", **options)
    return pd.read_excel(result.to_spreadsheet("a.xlsx"), None)


def item(sheet, start):
    return sheet[sheet["Item"].str.startswith(start)]


def test_the_first_sheet_has_each_item_once_and_from_the_right_amount():
    table = payroll().assign(total=lambda t: t["pay"] + t["bonus"])
    book = sheets(table, ALL[::-1], by="site")
    assert list(book) == ["To file", "All figures"]
    for start, rows, name, average in [
        ("EU 9(1)(a)", table, "total", "mean"),
        ("EU 9(1)(b)", table, "bonus", "mean"),
        ("EU 9(1)(c)", table, "total", "median"),
        ("UK Mean gender pay gap in hourly", table, "hourly", "mean"),
        ("UK Median gender pay gap in bonus", table[table["bonus"] > 0], "bonus", "median"),
    ]:
        own = rows.groupby("sex")[name].agg(average)
        expected = pytest.approx(100 * (1 - own["female"] / own["male"]), abs=1e-4)
        assert item(book["To file"], start)["Value"].tolist() == [expected]
        assert book["All figures"]["Asked for by"].str.contains(start, regex=False).sum() == 1
    assert [len(item(book["To file"], f"EU 9(1)({letter})")) for letter in "efg"] == [2, 8, 6]
    assert item(book["To file"], "EU 9(1)(f)")["Note"].str.contains("in proportion").all()


@pytest.mark.parametrize(
    ("amount", "lacking"),
    [(["pay", "bonus"], "EU 9(1)(a)"), (["pay"], "UK Mean"), (ALL, "EU 9(1)(g)")],
)
def test_an_item_that_was_not_audited_is_not_filled_from_another_amount(amount, lacking):
    rows = item(sheets(payroll(), amount)["To file"], lacking)
    assert rows["Value"].isna().all()
    assert rows["Note"].str.startswith("Not audited. Give").all()


def test_a_gap_that_is_a_share_of_women_s_pay_is_not_offered_for_filing():
    table = payroll().replace({"sex": {"male": "female", "female": "male"}})
    (row,) = item(sheets(table)["To file"], "EU 9(1)(a)").to_dict("records")
    assert (pd.isna(row["Value"]), "--reference sex=male" in row["Note"]) == (True, True)
    assert item(sheets(table, reference="sex=male")["To file"], "EU 9(1)(a)")["Value"].item() < 0


def test_a_withheld_cell_says_why_and_how_to_show_it():
    table = payroll()
    table.loc[table.groupby("sex").head(2).index, "site"] = "board"
    for sheet in sheets(table, by="site").values():
        notes = sheet["Note"][sheet["Note"].str.startswith("Withheld", na=False)]
        assert len(notes)
        assert notes.str.contains("fewer than 5 people.*--min-shown 1").all()


def test_an_amount_that_is_not_pay_has_nothing_to_file():
    assert list(sheets(payroll().assign(limit=lambda t: t["pay"]), "limit")) == ["All figures"]
