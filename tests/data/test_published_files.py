"""Small tables in the forms in which the field's standard ones are published."""

import csv
import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import fairops
from fairops import load_dataset
from fairops.cli import app
from fairops.cli.project import translate
from fairops.config import CONF
from fairops.errors import FairopsWarning, InputError
from fairops.render.commands import command_line
from tests.commands.work import write_yaml
from tests.io.writers import xls
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("error::fairops.errors.FairopsWarning")
ROLES = {"label": "hired", "group": "sex"}
PEOPLE = biased_table(120).round(3)


def load(data="t.csv", **options):
    return load_dataset(data=data, **ROLES | options)


def is_people(dataset):
    return dataset.digest == load(PEOPLE).digest


def refused(pattern):
    return pytest.raises(InputError, match=pattern)


def warned(pattern):
    return pytest.warns(FairopsWarning, match=pattern)


def test_utf_8_that_is_mostly_symbols():
    Path("t.csv").write_text("y,p,s\n" + "✓,✓,F\n✗,✗,F\n" * 20, encoding="utf-8")
    with warnings.catch_warnings(record=True, action="always") as said:
        result = fairops.audit(
            "t.csv", label="y", prediction="p", group="s", positive="✓", draws=100
        )
    assert (result.positive, result.metrics["accuracy"]) == ("✓", 1)
    assert not [one for one in said if "read as" in str(one.message)]


@pytest.mark.parametrize(
    ("encoding", "man"), [("cp1250", "mężczyzna"), ("cp1251", "мужчина"), ("shift_jis", "男性")]
)
def test_other_encodings_are_right_with_the_option_and_never_garbled_silently(encoding, man):
    PEOPLE.replace({"M": man}).to_csv("t.csv", index=False, encoding=encoding)
    assert set(load(encoding=encoding).groups["sex"]) == {"F", man}
    with refused(r"line \d+ is not text in UTF-8.*--encoding"):
        load()


def test_a_repeated_name_is_refused_only_if_it_is_asked_for_and_its_copies_differ():
    pd.concat([PEOPLE, PEOPLE[["years", "sex", "hired"]]], axis=1).to_csv("t.csv", index=False)
    with warned(r"repeats a column's name.* years \(column 7\), sex \(column 8\)"):
        assert is_people(load())
    with warned("repeats a column's name"):
        assert "hired" not in load(label="hired (column 9)").features
    other = PEOPLE["club"].mask(PEOPLE.index == 4, "golf")
    pd.concat([PEOPLE, other], axis=1).to_csv("t.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        assert list(load().features)[-1] == "club (column 7)"
        assert list(load(drop="club").features) == ["skill", "years", "city"]
        assert load(group="club (column 7)").groups.iloc[4, 0] == "golf"
        with refused("Two columns are named 'club', and they differ, first in row 6"):
            load(group="club")


@pytest.mark.parametrize("between", [" ", "   ", ", "])
def test_no_header(between):
    rows = PEOPLE.astype(str).agg(between.join, axis=1)
    Path("t.data").write_text("".join(f"{' ' * (between == '   ')}{row}\n" for row in rows))
    assert is_people(load("t.data", columns=",".join(PEOPLE)))
    with refused(r"Unknown column 'hired'.* The first row \(.*\) looks like data.* --columns"):
        load("t.data")
    with refused("row 1 .*--columns has 5 cells, but this row has 6"):
        load("t.data", columns=list(PEOPLE)[:5])
    *_, sex, hired = PEOPLE.iloc[0]
    with warned("looks like data"):
        load("t.data", label=hired, group=sex)


def test_names_that_are_years_or_positions_are_no_data():
    for names in (range(6), range(2019, 2025)):
        PEOPLE.set_axis(names, axis=1).to_csv("t.csv", index=False)
        assert len(load(label=names[5], group=names[4]).labels) == len(PEOPLE)


def test_uci_s_own_adult_file_loads_from_the_command_line():
    names = "age,work,fnlwgt,edu,years,marital,job,family,race,sex,gain,loss,hours,country,income"
    words = ["datasets", "--data", str(CONF / "datasets/data/adult.data.gz"), "--columns", names]
    words += ["--missing", "?", "--label", "income", "--positive", ">50K", "--group", "sex"]
    words += ["--missing", "gain=99999"]
    read = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    assert (read["rows"], [group["rows"] for group in read["groups"]]) == (32561, [10771, 21790])


@pytest.mark.parametrize("name", ["t.csv", "t.xls"])
def test_two_header_rows(name):
    above = ["X1", "X2", "X3", "X4", "X5", "Y"]
    Path("t.csv").write_text(",".join(above) + "\n" + PEOPLE.to_csv(index=False))
    xls(PEOPLE, "t.xls", [above])
    assert is_people(load(name, header=2))
    assert is_people(load_dataset(write_yaml("d.yaml", data=name, header_row=2, **ROLES)))
    assert list(load(name, header=2, columns=above, label="Y", group="X5").features) == above[:4]
    for roles in (ROLES, {"label": "Y", "group": "X5"}, {"label": None}):
        with refused(r"Row 2 \(skill, years.* give --header 2"):
            load(name, **roles)
    with refused(r"row 500 \(--header\) is empty"):
        load(name, header=500)


@pytest.mark.parametrize("sep", [" ", "\t", ","])
def test_r_s_row_names_are_no_input(sep):
    named = PEOPLE.set_axis([str(row) for row in range(1, len(PEOPLE) + 1)])
    as_r = {"sep": sep, "quoting": csv.QUOTE_NONNUMERIC}
    named.to_csv("t.csv", index_label=False, **as_r)  # write.table
    with warned("the header is one cell short, as R writes it"):
        assert is_people(load())
    named.set_axis([f"Lee, {row}" for row in named.index]).to_csv("t.csv", **as_r)  # write.csv
    with warned("taken for row names"):
        assert is_people(load())
    assert is_people(load(drop="column 1"))


def test_an_unnamed_first_column_that_names_no_rows_stays_an_input():
    for first in ("skill", "city"):
        PEOPLE.set_index(first).rename_axis(None).to_csv("t.csv")
        assert load().inputs[0].name == "column 1"
    PEOPLE.set_index("city").to_csv("t.csv", index_label=False)
    with refused("the header has 5 cells, but this row has 6"):
        load()


STAYS = PEOPLE.assign(hired=["<30", ">30", "NO", "NO"] * 30)


def test_a_label_of_three_values():
    with refused("has 3: '<30', '>30', 'NO'.*--negative rest"):
        load(STAYS, positive="<30")
    rest = load(STAYS, positive="<30", negative="rest")
    assert (list(rest.labels), rest.classes) == ([1, 0, 0, 0] * 30, ("not <30", "<30"))
    lost = STAYS["hired"].eq(">30").groupby(STAYS["sex"]).agg(["sum", "size"]).loc["F"]
    with warned(
        f"Dropped 30 of 120 rows, in which 'hired' is '>30'.*F {lost['sum']} of {lost['size']}"
    ):
        two = load(STAYS, positive="<30", negative="no")
    assert two.digest == load(STAYS[STAYS["hired"] != ">30"], positive="<30").digest
    assert two.warnings[0].startswith("Dropped 30")  # so that the report and the card say it
    assert load(PEOPLE, negative=1).classes == ("1", "0")
    for options, message in (
        ({"negative": "rest"}, "Give --positive"),
        ({"positive": "<30", "negative": "never"}, "negative class 'never' is not a value"),
        ({"positive": "NO", "negative": "NO"}, "cannot be both"),
    ):
        with refused(message):
            load(STAYS, **options)


def test_edges_cut_a_numeric_label():
    grades = PEOPLE.assign(hired=np.arange(120) % 20)
    with refused("Cut it, for example with --edges hired=9"):
        load(grades)
    cut = load(grades, edges="hired=9")
    assert (list(cut.labels), cut.classes) == (list(grades["hired"] > 9), ("<=9", ">9"))
    assert list(load(grades, edges="hired=9", positive="<=9").labels) == list(1 - cut.labels)
    with refused("Give one edge"):
        load(grades, edges="hired=9,15")


def test_empty_labels_are_dropped_and_counted_by_group():
    gaps = PEOPLE.assign(sex=["F", "M"] * 60)
    gaps["hired"] = gaps["hired"].mask(gaps.index.isin([0, 2, 4, 5]))
    with refused("missing value in 4 rows.*--missing-labels drop"):
        load(gaps)
    with warned("Dropped 4 of 120 rows, in which 'hired' is missing: F 3 of 60, M 1 of 60"):
        assert load(gaps, missing_labels="drop").digest == load(gaps.dropna()).digest
    gaps.to_csv("t.csv", index=False, na_rep="NA")
    with refused("give --missing NA --missing-labels drop"):
        load()


def test_missing_codes_and_categories_need_no_yaml():
    coded = PEOPLE.assign(city=[11, 12, 13, -9] * 30, club=PEOPLE["club"].replace("choir", "?"))
    coded.assign(years=[-9, *PEOPLE["years"][1:]]).to_csv("t.csv", index=False)
    dataset = load(missing=["?", -9], category="City")
    assert [column.kind for column in dataset.inputs] == ["number"] * 2 + ["category"] * 2
    assert list(dataset.table.isna().sum()[:4]) == [0, 1, (coded["club"] == "?").sum(), 30]
    rules = {"city": {"kind": "category"}}
    written = write_yaml("d.yaml", data="t.csv", missing=["?", -9], columns=rules, **ROLES)
    assert load_dataset(written).digest == dataset.digest


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables(convert):
    frame = PEOPLE.assign(city=PEOPLE["city"].astype("category").mask(PEOPLE.index < 3))
    assert load(convert(frame)).digest == load(frame).digest
    table = convert(PEOPLE)
    with warned("decisions equal the labels"):
        result, plain = (
            fairops.audit(own["hired"], own["hired"], groups, draws=100)
            for own, groups in ((table, table.select(["sex"])), (PEOPLE, PEOPLE[["sex"]]))
        )
    assert result.metrics == pytest.approx(plain.metrics, nan_ok=True)
    assert list(result.protected) == ["sex"]


AMOUNTS = np.random.default_rng(0).choice(np.arange(1000, 90_000), 120, replace=False)


@pytest.mark.parametrize(
    ("name", "cells", "advice"),
    [
        ("income", AMOUNTS, None),
        ("income", np.sort(AMOUNTS), None),
        ("body_mass_index", AMOUNTS / 1000, None),
        ("price index", AMOUNTS, None),
        ("weight", [f"{amount / 1000} kg" for amount in AMOUNTS], "write them as plain numbers"),
        ("zip", [f"{amount // 10:05}" for amount in AMOUNTS], "if they are codes, merge them"),
        ("job_code", AMOUNTS % 30, "give --category 'job_code'"),
        ("branch_id", AMOUNTS % 30, "give --category 'branch_id'"),
    ],
    ids=range(8),
)
def test_no_measurement_is_called_an_identifier(name, cells, advice):
    with warnings.catch_warnings(record=True, action="always"):
        said = load(PEOPLE.assign(**{name: cells})).warnings
    assert [advice in one and "--drop" not in one for one in said] == [True] * bool(advice)


def test_a_nul_byte_is_refused_with_its_line():
    for rows, line in ((PEOPLE[:3], 3), (pd.concat([PEOPLE] * 3), 300)):
        lines = rows.replace("north", "Łódź").to_csv(index=False).splitlines()
        lines[line - 1] += "\0"
        Path("t.csv").write_text("\n".join(lines), encoding="utf-8")
        with refused(f"t.csv, line {line} holds a NUL byte"):
            load()


def test_yaml_with_a_no_break_space_or_an_empty_key():
    PEOPLE.to_csv("t.csv", index=False)
    text = "data: t.csv\nlabel: hired\ngroup: sex\ndescription:\ndrop:\ncolumns:\n  city: {}\n"
    Path("d.yaml").write_text(text)
    assert is_people(load_dataset("d.yaml"))
    for line, old in ((7, "  city"), (2, " hired")):
        Path("d.yaml").write_text(text.replace(old, old.replace(" ", "\xa0")), encoding="utf-8")
        with refused(f"d.yaml, line {line} has a no-break space"):
            load_dataset("d.yaml")


def test_likely_columns_are_listed_for_a_missing_or_misspelled_role():
    PEOPLE.to_csv("t.csv", index=False)
    labels, groups = (
        re.escape("--label: 'hired' (0, 1), 'club'"),
        re.escape("--group: 'sex' (F, M)"),
    )
    for roles, message in (
        ({"label": None, "group": None}, f"{labels}.*{groups}"),
        ({"label": "outcome"}, f"Unknown column 'outcome'.*{labels}"),
        ({"group": "gender"}, f"Unknown column 'gender'.*{groups}"),
    ):
        with refused(message):
            load(**roles)
    for words in (["audit", "t.csv", "--prediction", "hired"], ["explain", "models:/m/1", "t.csv"]):
        assert re.search(groups, str(CliRunner().invoke(app, words).exception))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "--encoding: 'klingon' is not a known encoding"),
        ({"encoding": "hex"}, "not a known encoding"),
        ({"delimiter": "::"}, "--delimiter: give one character"),
        ({"header": 0}, "--header: "),
        ({"category": "cty"}, "Did you mean 'city'"),
        ({"category": "years", "edges": "years=3"}, "are for numbers, not categories"),
    ],
)
def test_faulty_options(options, message):
    with refused(message):
        load(PEOPLE, **options)


def test_an_option_that_a_format_has_no_use_for_is_reported():
    PEOPLE.to_parquet("t.parquet")
    with warned("`delimiter` has no effect on t.parquet"):
        assert is_people(load("t.parquet", delimiter=";"))


def test_every_way_of_giving_the_options_loads_the_same_dataset():
    warnings.filterwarnings("ignore", "Dropped 3 of 120 rows")
    rows = STAYS.assign(hired=STAYS["hired"].mask(STAYS.index < 3, "-"), city="Łódź")
    Path("t.txt").write_text("X\n" + rows.to_csv(sep=":", index=False), encoding="cp1250")
    given = {"encoding": "cp1250", "delimiter": ":", "missing": "-", "category": "b"}
    given |= {"label": "f", "group": "e", "positive": "<30", "negative": "rest"}
    given |= {"missing_labels": "drop", "data": "t.txt"}
    dataset = load_dataset(header=2, columns=[*"abcdef"], **given)
    assert (len(dataset.labels), set(dataset.table["d"])) == (117, {"Łódź"})
    written = write_yaml("d.yaml", header_row=2, header=[*"abcdef"], **given)
    stored = json.loads(json.dumps(dataset.source))
    assert load_dataset(written).digest == load_dataset(**stored).digest == dataset.digest
    assert load_dataset(written, header=2, columns="a,b,c,d,e,f").digest == dataset.digest
    parameters = given | {"header": "2", "columns": "a,b,c,d,e,f"}
    words = [word for key, value in parameters.items() for word in (f"--{key}", value)]
    for typed in (
        translate(app, ["datasets", *words], Path.cwd()),
        command_line("datasets", stored).removeprefix("fairops "),
    ):
        assert f"{len(dataset.labels)} rows" in CliRunner().invoke(app, typed).stdout


def test_rest_does_not_swallow_another_spelling_or_an_unknown_outcome():
    stopped = PEOPLE.assign(hired=["yes", "no", "yes.", "no."] * 30)
    with refused("rename") as error:
        load(stopped, positive="yes", negative="rest")
    stopped.to_csv("t.csv", index=False)
    advice = re.search("columns: .*}", str(error.value))[0]
    Path("d.yaml").write_text(f"data: t.csv\nlabel: hired\ngroup: sex\n{advice}")
    assert list(load_dataset("d.yaml").labels) == [1, 0] * 60
    with warned("give --missing NA --missing-labels drop"):
        load(PEOPLE.assign(hired=["yes", "no", "NA"] * 40), negative="rest")


@pytest.mark.parametrize("role", [{}, {"label": "years"}, {"group": "years"}])
def test_minus_nine_alone_below_zero_is_doubted(role):
    coded = PEOPLE.assign(years=PEOPLE["years"].mask(PEOPLE.index < 10, -9))
    options = role | ({"edges": "years=10"} if role else {})
    with warned("give --missing years=-9"):
        load(coded, **options)
    assert load(coded.assign(years=PEOPLE["years"] - 9), **options).warnings == ()


def test_a_rows_number_under_the_yaml_key_header_is_pointed_to_header_row():
    with refused("`header_row`"):
        load_dataset(write_yaml("d.yaml", data="t.csv", header=2, **ROLES))
