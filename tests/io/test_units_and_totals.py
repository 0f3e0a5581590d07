"""A row of units under the header, and one of totals at the end, are no one's."""

import warnings
from pathlib import Path

import pandas as pd
import pytest

from fairops.errors import FairopsWarning
from fairops.io.reading import read_chunks, read_table

HEADER = ["name", "zip", "pay"]
PEOPLE = [["Smith", 21217, 300], ["Lee", 19002, 410], ["Diaz", 33156, 290], ["Kim", 10001, 500]]


def read(rows, suffix, chunk=None):
    table, path = pd.DataFrame(rows, columns=HEADER, dtype=object), Path(f"t.{suffix}")
    (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
    with warnings.catch_warnings(record=True, action="always") as heard:
        cells = pd.concat(one.cells for one in read_chunks(path, chunk))
    return cells, [one.message.args[0].code for one in heard if one.category is FairopsWarning]


@pytest.mark.parametrize(("suffix", "chunk"), [("csv", None), ("csv", 2), ("xlsx", None)])
@pytest.mark.parametrize("units", [["", "", "USD"], ["-", "-", "-"], ["", "", "(€/hour)"]])
def test_both_are_skipped_with_a_notice(suffix, chunk, units):
    cells, codes = read([units, *PEOPLE, ["Total", "", 1500]], suffix, chunk)
    assert codes == ["units_skipped", "totals_skipped"]
    assert list(cells.index) == [3, 4, 5, 6]
    assert cells["name"].tolist() == [row[0] for row in PEOPLE]
    assert cells["pay"].astype(int).tolist() == [row[2] for row in PEOPLE]


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (["Wu", "", "unknown"], ["Sum", 99501, 520]),
        (["", "NA", "NA"], ["Total", "", 400]),
        (["", "", "about 300"], ["Lopez", "", 1500]),
    ],
)
def test_rows_that_may_be_people_s_are_kept(first, last):
    cells, codes = read([first, *PEOPLE, last], "csv")
    assert (len(cells), codes) == (6, [])


def test_totals_are_found_beside_decimal_commas():
    Path("t.csv").write_text("wer;lohn\na;1.200,50\nb;900,25\nc;1.000,00\nSumme;3.100,75\n")
    with pytest.warns(match="row 5 has the totals"):
        assert read_table("t.csv").numbers.read("lohn").tolist() == [1200.5, 900.25, 1000]
