"""Every format, encoding and delimiter gives the same dataset, and damage gives one message."""

import csv
import os
import random
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from fairops import load_dataset
from fairops.errors import InputError
from fairops.io.reading import read_chunks, read_table
from fairops.options import Layout
from tests.io.writers import PACKERS, WRITERS, arff, pack, write
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ROLES = {"label": "hired", "group": "sex"}
WORDS = {
    "utf-8": ["✓", "✗", "男性", "żółw"],
    "utf-8-sig": ["✓", "Zürich"],
    "utf-16": ["男性", "Zürich"],
    "utf-16-be": ["Zürich"],
    "cp1252": ["Zürich", "€uro"],
    "cp1250": ["mężczyzna", "Łódź"],
    "cp1251": ["мужчина", "женщина"],
    "shift_jis": ["男性", "ポイント", "表"],  # whose second bytes include | and \
}
AWKWARD = ["a, b", "a;b", "x|y", "two words", 'say "x"', "NA", "None"]


def random_table(seed, words):
    chance = np.random.default_rng(seed)
    rows = int(chance.integers(4, 25))
    frame = pd.DataFrame(
        {
            "pay": (chance.normal(size=rows) * 10.0 ** chance.integers(0, 6)).round(2),
            "years": chance.integers(-3, 4, rows),
            "town": [words[0], *chance.choice([*words, *AWKWARD], rows - 1)],
            "sex": ["F", "M", *chance.choice(["F", "M"], rows - 2)],
            "hired": [0, 1, *chance.integers(0, 2, rows - 2)],
        }
    )
    for name in ("pay", "town"):
        frame.loc[2:, name] = frame[name][2:].mask(chance.random(rows - 2) < 0.2)
    return frame[chance.permutation(frame.columns)]


def assert_same(file, frame, **options):
    read = load_dataset(data=file, **ROLES, **options)
    cells = read.table.assign(hired=read.labels)[frame.columns]
    assert cells.astype(object).fillna("").equals(frame.astype(object).fillna(""))
    assert read.digest == load_dataset(data=frame, **ROLES).digest


def seeds(case, count):
    """FAIROPS_SEEDS multiplies their number."""
    count *= int(os.environ.get("FAIROPS_SEEDS", "1"))
    return [zlib.crc32(f"{case} {place}".encode()) for place in range(count)]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_random_table_is_the_same_dataset_in_every_format(suffix):
    for seed in seeds(suffix, 2):
        frame = random_table(seed, WORDS["utf-8"])
        assert_same(pack(write(frame, suffix), [None, *PACKERS][seed % 5]), frame)


@pytest.mark.parametrize("delimiter", ",;\t| :")
@pytest.mark.parametrize("encoding", WORDS)
def test_and_in_every_encoding_with_every_delimiter(encoding, delimiter):
    for seed in seeds(encoding + delimiter, 1):
        frame, chance = random_table(seed, WORDS[encoding]), random.Random(seed)
        quoted, named = delimiter == " " or chance.random() < 0.5, chance.random() < 0.5
        how = {"quoting": csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL, "header": named}
        frame.to_csv("t.txt", sep=delimiter, index=False, encoding=encoding, **how)
        options = {"encoding": encoding} if not encoding.startswith("utf-8") else {}
        options |= {} if named else {"columns": list(frame)}
        options |= {"delimiter": ":"} if delimiter == ":" else {}
        assert_same(pack("t.txt", chance.choice([None, *PACKERS])), frame, **options)


def test_the_sas_files_of_these_tests_are_such_as_pandas_reads_too():
    frame = biased_table(9)
    theirs = pd.read_sas(write(frame, "sas7bdat"), encoding="utf-8")
    assert theirs.to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize("suffix", [*WRITERS, *(f"csv.{packer}" for packer in PACKERS)])
def test_a_damaged_or_cut_off_file_gets_one_message(suffix):
    kind, _, packer = suffix.partition(".")
    path, chance = Path(pack(write(biased_table(20), kind), packer)), random.Random(0)
    whole, clean = path.read_bytes(), read_table(path).cells
    count = len(seeds(suffix, 2 if "sav" in suffix else 12))  # SPSS takes a process a file.
    cuts = [whole[: chance.randrange(len(whole))] for _ in range(count)]
    spoiled = []
    for place in chance.choices(range(len(whole)), k=count):
        spoiled.append(whole[:place] + chance.randbytes(4) + whole[place + 4 :])
    messages = []
    for content in cuts + spoiled:
        path.write_bytes(content)
        try:
            cells = read_table(path).cells
        except InputError as error:
            messages.append(str(error))
            continue
        # Only a format that states no length can be cut unnoticed.
        if content in cuts and suffix not in ("csv", "jsonl", "arff", "xpt"):
            assert cells.equals(clean)
    assert len(messages) >= count * 2 // 3
    assert all(path.name in message and "\n" not in message for message in messages)


@pytest.mark.parametrize("packer", [None, "gz", "zip"])
@pytest.mark.parametrize("suffix", sorted(WRITERS.keys() - {"zsav"}))
def test_the_size_limit_holds_for_every_format_and_archive(suffix, packer, monkeypatch):
    file = pack(write(biased_table(40), suffix), packer)
    monkeypatch.setattr("fairops.limits.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="once unpacked"):
        read_table(file)
    if suffix != "csv":
        with pytest.raises(InputError, match="once unpacked"):
            list(read_chunks(file, 10**6 if suffix != "parquet" else None))


def test_a_small_file_that_leaves_most_cells_out_is_measured_with_them(monkeypatch):
    names = [f"c{place}" for place in range(200)]
    Path("t.jsonl").write_text("".join(f'{{"{name}": 1}}\n' for name in names))
    declared = "".join(f"@attribute {name} real\n" for name in names)
    Path("t.arff").write_text(f"@relation r\n{declared}@data\n" + "{0 1}\n" * 200)
    pyreadstat.write_sav(pd.DataFrame(0.0, range(200), names), "t.zsav", compress=True)
    monkeypatch.setattr("fairops.limits.MAX_BYTES", 100_000)
    for file in ("t.jsonl", "t.arff", "t.zsav"):
        assert Path(file).stat().st_size < 20_000
        with pytest.raises(InputError, match="once unpacked"):
            read_table(file)


@pytest.mark.parametrize("suffix", ["jsonl", "arff", "dta", "sav", "xpt"])
def test_the_limit_on_columns_holds(suffix, monkeypatch):
    monkeypatch.setattr("fairops.values.MAX_COLUMNS", 5)
    with pytest.raises(InputError, match="has 6 columns; the limit is 5"):
        read_table(write(biased_table(5), suffix))


def test_damage_that_would_end_the_spss_reader_s_process():
    path = Path("t.sav")
    pyreadstat.write_sav(
        biased_table(20), path, variable_value_labels={"hired": {0: "no", 1: "yes"}}
    )
    path.write_bytes(path.read_bytes().replace(b"CLUB    \2\0\0\0\5", b"CLUB    \2\0\0\0\xff"))
    with pytest.raises(InputError, match=r"t\.sav.* damaged"):
        read_table(path)


def test_a_zip_may_hold_descriptions_beside_its_one_table():
    with zipfile.ZipFile("t.zip", "w") as archive:
        for name in ("d/", "__MACOSX/d/._a.data", "d/README.txt", "d/a.names", "d/a.data"):
            archive.writestr(name, "x,y\n1,2\n" * (name != "d/"))
    assert read_table("t.zip").cells.to_numpy().tolist() == [["1", "2"]]
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("d/a.test", "x,y\n3,4\n")
    with pytest.raises(InputError, match=r"should hold one table, but holds d/a.data, d/a.test\."):
        read_table("t.zip")


@pytest.mark.parametrize(
    ("kind", "name"),
    [("csv", "t.xls"), ("csv", "t.dta"), ("csv", "t.csv.gz"), ("xlsx", "t.csv"), ("parquet", "t")],
)
def test_the_content_outranks_a_wrong_suffix(kind, name):
    Path(write(biased_table(5), kind)).rename(name)
    assert list(read_table(name).cells["sex"]) == list(biased_table(5)["sex"])
    biased_table(5).to_csv("t.xls", sep="\t", encoding="utf-16")
    assert list(read_table("t.xls", Layout(encoding="utf-16")).cells["sex"]) == list(
        biased_table(5)["sex"]
    )


@pytest.mark.parametrize("save", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_become_categories_but_a_labelled_gap_leaves_amounts_amounts(save):
    frame = pd.DataFrame({"sex": [1, 2] * 15, "region": [1, 2, 3] * 10, "hired": [0, 0, 1] * 10})
    frame["pay"] = [-9, *range(1010, 1300, 10)]
    labels = {"sex": {1: "male", 2: "female"}, "hired": {0: "no", 1: "yes"}}
    labels |= {"region": {1: "10", 2: "20", 3: "30"}, "pay": {-9: "Refused"}}
    file = f"t.{save.__name__[-3:]}"
    save(frame, file, variable_value_labels=labels)
    with pytest.raises(InputError, match=r"'pay' holds numbers, but row 1 is 'Refused'.*--missing"):
        load_dataset(data=file, **ROLES)
    for missing in ("Refused", -9):
        dataset = load_dataset(data=file, **ROLES, missing=missing)
        assert [column.kind for column in dataset.inputs] == ["category", "number"]
        assert (list(dataset.groups["sex"][:2]), dataset.classes[1]) == (["male", "female"], "yes")
        np.testing.assert_equal(dataset.table["pay"][:2].to_numpy(), [np.nan, 1010])


def test_stata_s_floats_and_older_encodings():
    frame = pd.DataFrame({"score": np.float32([0.3, 0.9]), "town": ["mê¿czyzna", "x"]})
    frame.to_stata("t.dta", write_index=False, version=114)  # those bytes are Polish in cp1250
    cells = read_table("t.dta", Layout(encoding="cp1250")).cells
    assert (cells["score"].dtype, cells["town"].iloc[0]) == (np.float32, "mężczyzna")


def test_arff_as_weka_writes_it():
    Path("t.arff").write_text(
        "@relation 'a b'\n@attribute 'due date' date \"yyyy-MM-dd\"\n@ATTRIBUTE\tn\tINTEGER\n"
        "@attribute code {1,2}\n@attribute note string\n@data\n2024-01-31,1.5,2,'x, y'\n"
        "% a comment\n{0 2024-02-01, 3 z}\n?,?,?,?\n"
    )
    cells = read_table("t.arff").cells
    assert cells.astype(object).fillna("").to_numpy().tolist() == [
        ["2024-01-31", 1.5, "2", "x, y"],
        ["2024-02-01", 0, "1", "z"],
        [""] * 4,
    ]
    assert (cells.columns[0], cells["code"].dtype) == ("due date", "category")
    arff(pd.DataFrame({"town": ["Łódź"]}), "t.arff", "cp1250")
    assert read_table("t.arff", Layout(encoding="cp1250")).cells["town"].iloc[0] == "Łódź"


def test_json_lines_keep_text_as_text_and_long_ids_exact():
    Path("t.jsonl").write_text(
        f'{{"id": {2**62 + 1}, "zip": "02139"}}\n\n{{"day": "2024-01-31", "id": null}}\n'
    )
    cells = read_table("t.jsonl").cells
    assert (cells.at[1, "id"], cells.at[1, "zip"]) == (2**62 + 1, "02139")
    assert cells.at[3, "day"] == "2024-01-31"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": ', "line 2 is not one whole JSON object"),
        ("t.jsonl", '{"a": 1}\n{"a": [1]}', "line 2: 'a' holds a list"),
        ("t.jsonl", "[" * 10**5, "line 1 is not one whole JSON object"),
        (
            "t.arff",
            "@relation r\n@attribute a {x}\n@data\nx\n'1%d'\n",
            "line 5 is not valid ARFF",
        ),
        ("t.arff", "@relation r\n@attribute a real\n@data\n1,2\n", "line 4 is not valid ARFF"),
    ],
    ids=range(5),
)
def test_a_bad_line_is_named(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(name)
