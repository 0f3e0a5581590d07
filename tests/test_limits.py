"""Small files that would take all the memory or time. Each is read in a process with caps."""

import random
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairops
from fairops.errors import InputError
from fairops.io.reading import read_table
from tests.commands.work import benchmark
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
CAP = 15, 1024  # CPU seconds and megabytes
ROLES = ["--label", "hired", "--group", "sex", "--json"]
ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9)
)
MERGES = "a0: &a0 {k: v}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(9)
)
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))
YAML = {
    "aliases": (f"{ALIASES}description: *a9", "limit of 100,000 values"),
    "merges": (MERGES, "limit of 100,000 values"),
    "nested": (f"description: {'[' * 2000}{']' * 2000}", "limit of 32 levels"),
    "nested by aliases": (CHAIN, "limit of 32 levels"),
    "itself": ("models: {A: &a {method: thresholds, base: *a}}", "inside &a itself"),
    "long text": (f"a: &a {'x' * 10**5}\nb: [{'*a, ' * 9000}]", "10,000,000 characters"),
    "large": ("a: b\n" + "#\n" * 2**20, "over 1 MiB"),
}


@pytest.mark.parametrize("case", YAML)
def test_yaml_past_a_limit_is_refused(start, case):
    text, message = YAML[case]
    Path("f.yaml").write_text(text)
    for words in (
        ["datasets", "f.yaml"],
        ["benchmark", "--dataset", "german", "--suite", "f.yaml"],
        ["search", "--dataset", "german", "--grid", "f.yaml"],
    ):
        assert message in start("fairops", *words, cap=(3, 256)).error()


def test_settings_nested_without_end_are_refused_elsewhere_too(start):
    words = ["synthesize", "--dataset", "german", "--out", "o.csv", "--set", f"hidden={'[' * 2000}"]
    assert "32 levels" in start("fairops", *words, cap=(3, 256)).error()
    Path("f.yaml").write_text(f"models: {{A: {'{method: thresholds, base: ' * 20}mlp{'}' * 21}")
    words = ["benchmark", "--dataset", "german", "--suite", "f.yaml", "--jobs", 1]
    assert "nested 5 deep" in start("fairops", *words, cap=(3, 256)).error()
    base = {"method": "thresholds"}
    base["base"] = base
    with pytest.raises(InputError, match="contain itself"):
        fairops.FairClassifier("thresholds", base=base).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("form", ["dictionary", "delta", "fixed width", "constant numbers"])
def test_a_parquet_file_that_unpacks_to_gigabytes_is_refused(empty_store, gate, start, form):
    rows, repeats, options = 1000, 15, {"use_dictionary": True}
    note = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * 100_000])
    if form == "delta":
        options = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}
    note = note.cast(pa.string()).cast(pa.binary(100_000) if form == "fixed width" else pa.string())
    part = pa.Table.from_pandas(biased_table(rows)).append_column("note", note)
    if form == "constant numbers":
        part, repeats = pa.table(dict.fromkeys(["hired", "sex", "skill"], np.ones(10**6))), 60
    with pq.ParquetWriter("t.parquet", part.schema, compression="zstd", **options) as file:
        file.write_table(pa.concat_tables([part] * repeats))
    assert Path("t.parquet").stat().st_size < 2**22
    commands = [["datasets", "--data", "t.parquet", *ROLES]]
    if form == "dictionary":
        uri = benchmark(models="Early")["models"][0]["model_uri"]
        commands += [["predict", uri, "t.parquet", "--out", "o.csv"]]
    for words in commands:
        assert "once unpacked" in start("fairops", *words, cap=CAP).error()


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(name, content))


def test_a_sheet_that_is_styled_to_its_last_row_is_read(start):
    biased_table(20).to_excel("t.xlsx", index=False)
    cells = "".join(f'<c r="{letter}{{0}}" s="0"/>' for letter in "ABCDEF")
    blanks = "".join(map(f'<row r="{{0}}">{cells}</row>'.format, range(22, 2**20 + 1))).encode()
    rewrite("t.xlsx", lambda _, xml: xml.replace(b"</sheetData>", blanks + b"</sheetData>"))
    assert start("fairops", "datasets", "--data", "t.xlsx", *ROLES, cap=CAP).json()["rows"] == 20


def test_a_workbook_that_repeats_one_long_text_is_refused(start):
    """A workbook stores each text once: these 200 kB hold 1.4 GB."""
    biased_table(20).to_excel("t.xlsx", index=False)
    cells = "".join(f'<c r="{letter}{{0}}" t="s"><v>0</v></c>' for letter in "ABCDEF")
    rows = "".join(map(f'<row r="{{0}}">{cells}</row>'.format, range(22, 8000))).encode()
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/long.xml" ContentType="{kind}"/><Default '.encode()
    rewrite("t.xlsx", lambda _, xml: xml.replace(b"</sheetData>", rows + b"</sheetData>"))
    rewrite("t.xlsx", lambda _, xml: xml.replace(b"<Default ", listed, 1))
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    with zipfile.ZipFile("t.xlsx", "a") as book:
        book.writestr("xl/long.xml", f'<sst xmlns="{space}"><si><t>{"x" * 30_000}</t></si></sst>')
    message = start("fairops", "datasets", "--data", "t.xlsx", *ROLES, cap=CAP).error()
    assert "once unpacked" in message


def test_rows_below_styled_blanks_keep_their_numbers():
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2]):
        book.active.append(row)
    for row, column in [*np.ndindex(500, 2), *((0, place) for place in range(200))]:
        book.active.cell(row + 2, column + 1).number_format = "0.0"
    book.active["B400"] = 4
    book.save("t.xlsx")
    assert read_table("t.xlsx").cells["b"].to_dict() == {2: 2, 400: 4}


@pytest.mark.parametrize("cell", ["x", "1,", '"a",', "é;"])
def test_one_giant_line_is_refused(start, cell):
    for megabytes in (12, 200):
        Path("t.csv").write_text(cell * (megabytes * 2**20 // len(cell)), encoding="utf-8")
        message = start("fairops", "datasets", "--data", "t.csv", *ROLES, cap=CAP).error()
        assert "one line for each row" in message or "no rows" in message
    Path("t.csv").unlink()


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_read_or_gets_one_message(name):
    table, chance, refused = biased_table(30), random.Random(0), 0
    (table.to_excel if name == "t.xlsx" else table.to_parquet)(name, index=False)
    whole = Path(name).read_bytes()

    def spoil(content):
        place = chance.randrange(len(content))
        return content[:place] + bytes([chance.choice(b"0a\x00\xff<")]) + content[place + 1 :]

    for trial in range(200):
        Path(name).write_bytes(whole if trial % 2 and name == "t.xlsx" else spoil(whole))
        if trial % 2 and name == "t.xlsx":
            rewrite(name, lambda _, xml: spoil(xml) if chance.random() < 0.3 else xml)
        try:
            read_table(name)
        except InputError:
            refused += 1
    assert refused > 20
