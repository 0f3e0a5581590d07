import csv
import gzip
import re
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairops.errors import FairopsWarning, InputError
from fairops.io import delimited
from fairops.io.reading import read_chunks, read_table
from fairops.options import Layout
from fairops.values import as_categories

CLEAN = "city,pay,ok\nZürich,1234.5,yes\nNA,7,no\nNone,,yes\n"
SEMICOLONS = "city;pay;ok\nZürich;1.234,5;yes\nNA;7;no\nNone;;yes\n"
# No timestamp: these bytes name a test, and every pytest worker must collect the same names.
ZIPPED = gzip.compress(CLEAN.encode(), mtime=0)


def save(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def assert_is_the_clean_table(table):
    assert len(table.cells.columns) == 3
    assert list(as_categories(table.cells[table.find("city")])) == ["Zürich", "NA", "None"]
    np.testing.assert_equal(table.numbers.read(table.find("pay")).to_numpy(), [1234.5, 7, np.nan])


FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "gzip": ZIPPED,
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaces": CLEAN.replace("1234.5", '"1,234.5"').replace(',"', ', "').replace("pay", " PAY "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "marker": CLEAN.replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    assert_is_the_clean_table(read_table(save(FORMS[form])))


@pytest.mark.parametrize("title", ["Loans", "Loans,,", "Loans, by city", "Made,2024\nBy,me"])
def test_a_title_is_skipped_with_a_warning(title):
    with pytest.warns(FairopsWarning, match="the header is row"):
        assert_is_the_clean_table(read_table(save(f"{title}\n\n{CLEAN}")))


def test_a_header_that_lacks_a_name_is_still_the_header():
    assert list(read_table(save("a,b,c,\n1,2,3,4\n5,6,7,8\n")).cells) == [*"abc", "column 4"]
    assert list(read_table(save(",a,b\n0,2,3\n1,6,7\n")).cells) == ["column 1", "a", "b"]


CELLS = st.sampled_from(["", " ", "a", "é ", "1.5", "NA", "a,b", "a;b", 'say "x"', "two\nlines"])


@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3) | st.just([]), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_rows_deep_in_a_file_come_back_with_their_numbers(odd, delimiter, quoting):
    rows = [["a", "b", "c"], *[["1", "2", "3"]] * 195, *odd, *[["4", "5", "6"]] * 120]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    expected = {n: row for n, row in enumerate(rows[1:], 2) if "".join(row).strip()}
    with mock.patch.object(delimited, "_BLOCK_CELLS", 1):  # Blocks then end among the odd rows.
        cells = read_table("t.csv").cells
    assert dict(zip(cells.index, cells.to_numpy().tolist(), strict=True)) == expected


@pytest.mark.parametrize(
    ("fault", "message"), [('1,"x\n2,y\n3,"z\n', "row 302: a quot"), ("1\n", "row 302")]
)
def test_a_fault_deep_in_a_file_is_found(fault, message, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CELLS", 1)
    with pytest.raises(InputError, match=message):
        read_table(save("a,b\n" + "1,2\n" * 300 + fault + "4,w\n"))


def test_workbook_with_a_cover_sheet_a_title_and_a_margin():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    rows = [["Loans"], [], ["city", "pay", "ok"], ["Zürich", 1234.5, 1], ["NA", "7", 0], ["None"]]
    for row in rows:
        sheet.append([None, *row])
    book.save("t.xlsx")
    with pytest.warns(FairopsWarning, match="the header is row 3"):
        table = read_table("t.xlsx")
    assert_is_the_clean_table(table)
    assert list(table.cells.index) == [4, 5, 6]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_table("t.xlsx", Layout(sheet="date"))


def test_parquet_keeps_long_ids_exact_and_leaves_out_a_stored_index():
    ids = pd.array([2**62 + 1, None], dtype="Int64")
    pd.DataFrame({"id": ids, "x": [1.5, 2]}, index=[7, 3]).to_parquet("t.parquet", index=True)
    cells = read_table("t.parquet").cells
    assert list(cells) == ["id", "x"]
    assert cells["id"].iloc[0] == 2**62 + 1


@pytest.mark.parametrize(
    ("delimiter", "cells", "numbers"),
    [
        (",", ['"1,234"', "5"], [1234, 5]),
        (",", ["1.234", "5"], [1.234, 5]),
        (",", ['"0,25"', '"1,234"'], [0.25, 1.234]),
        (";", ["1.234", "0.5"], [1.234, 0.5]),
        (";", ["1.234", "1.234.567"], [1234, 1234567]),
        (";", ["1\u202f234,5", "1'000", "12,50-"], [1234.5, 1000, -12.5]),
        (";", ["$5.25", "(3)", "−2", "7 %", "1e-3"], [5.25, -3, -2, 0.07, 0.001]),
        (";", ["12,34,567.5", "\uff11\uff12"], [1234567.5, 12]),
    ],
)
def test_numbers(delimiter, cells, numbers):
    text = "".join(f"{cell}{delimiter}x\n" for cell in ["n", *cells])
    assert list(read_table(save(text)).numbers.read("n")) == pytest.approx(numbers)


def test_an_ambiguous_number_is_settled_by_another_column_or_the_user_or_refused():
    assert list(read_table(save("n;m\n5;0,5\n1.234;2\n")).numbers.read("n")) == [5, 1234]
    file = save("n;m\n5;a\n\n1.234;b\n")
    with pytest.raises(InputError, match=r"'n', row 4 is '1.234'.* 1.234 or 1234.*--decimal"):
        read_table(file).numbers.read("n")
    assert list(read_table(file, Layout(decimal=",")).numbers.read("n")) == [5, 1234]
    with pytest.raises(InputError, match="--decimal"):
        read_table(save('n,choices\n1.234,"1,2"\n')).numbers.read("n")


def test_mixed_decimal_marks_are_refused():
    with pytest.raises(InputError, match="row 4 is '2,5'"):
        read_table(save("n;m\n0.5;a\n1.5;a\n2,5;a\n")).numbers.read("n")


def test_chunks_number_their_rows_and_share_the_decimal_mark():
    chunks = read_chunks(save("n;m\n0,5;a\n2;a\n\n1,234;a\n"), 2)
    assert [chunk.numbers.read("n").to_dict() for chunk in chunks] == [{2: 0.5, 3: 2}, {5: 1.234}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "row 4 ('5, 6, 7'): the header has 2 cells, but this row has 3"),
        ("a,b\n1,2\n3\n", "row 3"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "row 2: a quotation mark is not closed"),
        (ZIPPED[:-12], "damaged"),
        (b"PK\x03\x04 cut short", "damaged or cut off"),
        (b"PAR1\x15 cut short", "not a readable Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "not text"),
        (",".join(map(str, range(2001))), "2,001 columns; the limit is 2,000"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(save(content))


def test_a_path_that_is_no_table():
    for path, message in (
        ("absent.csv", "does not exist"),
        (".", "folder"),
        (save("", "t.ods"), "Save"),
    ):
        with pytest.raises(InputError, match=message):
            read_table(path)


def test_the_size_limit_counts_unpacked_bytes_and_spares_chunked_reading(monkeypatch):
    monkeypatch.setattr("fairops.limits.MAX_BYTES", 1000)
    file = save(gzip.compress(b"a,b\n" + b"1,2\n" * 1000))
    with pytest.raises(InputError, match="once unpacked"):
        read_table(file)
    assert sum(len(chunk.cells) for chunk in read_chunks(file, 300)) == 1000


def test_a_formula_is_read_by_its_saved_result_or_refused():
    pd.DataFrame({"a": [1, 2], "b": [3, "=1+1"]}).to_excel("t.xlsx", index=False)
    with pytest.raises(InputError, match=r"Cell B3 .* no saved result"):
        read_table("t.xlsx")
    for kind, result, expected in (("n", "2", 2), ("str", "", np.nan)):
        cell = f'<c r="B3" t="{kind}"><f>1+1</f><v>{result}</v></c>'.encode()
        with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("saved.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb'<c r="B3".*?</c>', cell, old.read(name)))
        np.testing.assert_equal(
            read_table("saved.xlsx").numbers.read("b").to_numpy(), [3, expected]
        )
