"""What `bisg` writes, prints and refuses."""

import json
import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.features.bisg import passes, steps
from fairops.io.reading import read_table
from tests.features.bisg.people import ALL, COLUMNS, drawn
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
PEOPLE = 'id,Last name,ZIP\n007,"Núñez, Jr.",02139\n008,Null,60614\n009,Na,\n010,Nan,\n'
NAMED = {"surname": "last name", "zip": "zip"}


def write(text, name="people.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_command_appends_to_untouched_cells_and_counts_the_matches():
    words = ["bisg", write(PEOPLE), "--surname", "last name", "--zip", "zip", "--out", "out.csv"]
    result = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    out = as_text("out.csv")
    assert list(out) == ["id", "Last name", "ZIP", *COLUMNS, "bisg_used"]
    pd.testing.assert_frame_equal(out.iloc[:, :3], as_text("people.csv"))
    assert out["bisg_used"].tolist() == ["Last name+ZIP", "ZIP", "nothing", "Last name"]
    assert result["used"] == dict.fromkeys(out["bisg_used"], 1)
    assert (result["rows"], result["method"]) == (4, "standard")
    assert result["matched"] == {"Last name": 2, "ZIP": 2}
    assert result["shares"]["asian"] == pytest.approx(out["p_asian"].astype(float).mean())
    assert [one["code"] for one in result["notices"]] == ["few_matched"] * 2 + ["too_few_to_fit"]
    printed = CliRunner().invoke(app, words).output
    assert "Last name+ZIP" in printed
    assert not any(cell in printed + json.dumps(result) for cell in ("Núñez", "Null", "02139"))
    assert sorted(os.listdir()) == ["out.csv", "people.csv"]


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet", "xlsx"])
def test_each_format_holds_the_same_and_keeps_a_zip_codes_zero(suffix):
    expected = fairops.bisg(write(PEOPLE), **NAMED)
    fairops.bisg("people.csv", f"out.{suffix}", **NAMED)
    out = read_table(f"out.{suffix}").cells
    np.testing.assert_allclose(out[COLUMNS].astype(float), expected[COLUMNS], rtol=1e-14)
    assert out["ZIP"].iloc[0] == "02139"


def test_a_dataframe_keeps_its_index_and_headers_and_is_not_changed():
    people = pd.DataFrame({0: ["Lee", "Kim"], " n ": [1.5, 2]}, index=["a", "a"])
    found = fairops.bisg(before := people.copy(), surname=0)
    pd.testing.assert_frame_equal(found.iloc[:, :2], people)
    pd.testing.assert_frame_equal(before, people)


def test_a_header_that_is_a_formula_stays_text():
    fairops.bisg(write("=cmd(),n\nLee,1\n"), "out.csv", surname="=cmd()")
    assert as_text("out.csv")["bisg_used"].item() == "'=cmd()"


def test_its_own_output_gets_new_estimates_and_the_users_columns_stay():
    drawn(3000)[:300].assign(p_male="mine").to_csv("people.csv", index=False)
    fairops.bisg("people.csv", "all.csv", **ALL)
    with pytest.warns(FairopsWarning, match="through bisg before"):
        fairops.bisg("all.csv", "again.csv", surname="last", zip="zip")
    fairops.bisg("people.csv", "once.csv", surname="last", zip="zip")
    assert Path("again.csv").read_bytes() == Path("once.csv").read_bytes()
    assert set(as_text("again.csv")["input_p_male"]) == {"mine"}


def test_a_european_files_numbers_mean_the_same_afterwards():
    write("last;income;rate;debt\nLee;12.345 €;1,250;0,3\nKim;950 €;2;1,5\n")
    fairops.bisg("people.csv", "out.csv", surname="last")
    numbers = read_table("out.csv").numbers
    found = [numbers.read(name).tolist() for name in ("income", "rate", "debt")]
    assert found == [[12345, 950], [1.25, 2], [0.3, 1.5]]


@pytest.fixture
def large(monkeypatch):
    """A file that is treated as one too large to keep in memory."""
    write("A title\n\n" + drawn(3000)[:700].to_csv(index=False))
    fairops.bisg("people.csv", "whole.csv", **ALL)
    monkeypatch.setattr(passes, "CHUNK_ROWS", 300)
    monkeypatch.setattr(passes, "KEPT_BYTES", 0)


def test_a_large_file_is_read_twice_with_the_same_result_and_one_warning(large):
    with pytest.warns(FairopsWarning) as heard:
        fairops.bisg("people.csv", "parts.csv", **ALL)
    assert Path("parts.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert sum("header is row 3" in str(one.message) for one in heard) == 1


def test_a_file_that_changes_between_the_readings_is_refused(large, monkeypatch):
    def swap(_):
        return bool(write(drawn(3000)[700:1400].to_csv(index=False)))

    monkeypatch.setattr(steps, "_can_fit", swap)
    with pytest.raises(InputError, match="changed while"):
        fairops.bisg("people.csv", "parts.csv", **ALL)
    assert not Path("parts.csv").exists()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PEOPLE, {"tract": "id"}, "--zip or --tract, not both"),
        (PEOPLE, {"surname": "Lastname"}, "Did you mean 'Last name'"),
        (PEOPLE, {"first_name": "Last name"}, "--surname and --first-name both name"),
        (PEOPLE, {"out": "people.csv"}, "overwrite the input"),
        (PEOPLE + "011,Okafor, Jr.,02139\n", {}, "row 6: the header has 3 cells"),
        (PEOPLE + "011,Okafor\x07,02139\n", {"out": "out.xlsx"}, "control character"),
        ("Okafor,02139\nLee,60614\n", {}, "looks like a row of data"),
        ("Okafor,Mary\nLee,John\n", {}, "looks like a row of data"),
        ("Last name,ZIP\n" + "Okafor,Boston\n" * 50, {}, "--zip: no cell of 'ZIP' matched"),
    ],
)
def test_bad_input_gets_a_message_that_quotes_no_one(text, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        fairops.bisg(write(text), **{"out": "out.csv"} | NAMED | options)
    assert not any(cell in str(refusal.value) for cell in ("Okafor", "Boston", "Núñez"))
    assert os.listdir() == ["people.csv"]
    assert Path("people.csv").read_text(encoding="utf-8") == text


def test_another_programs_file_is_replaced_only_by_force():
    write("mine", "out.csv")
    with pytest.raises(InputError, match="--force"):
        fairops.bisg(write(PEOPLE), "out.csv", **NAMED)
    assert fairops.bisg("people.csv", "out.csv", force=True, **NAMED).to_dict()["rows"] == 4


def test_the_tutorials_hidden_gap_is_found():
    table, races = runpy.run_path(str(ROOT / "docs/make_names.py"))["invent"](20_000)
    found = fairops.bisg(table, surname="Last name", first_name="First name", zip="ZIP")
    approved = table["decision"] == "approved"
    rates, truth = np.linalg.lstsq(found[COLUMNS], approved)[0], approved.groupby(races).mean()
    assert truth["black"] / truth["white"] < 0.8
    assert rates[1] / rates[0] == pytest.approx(truth["black"] / truth["white"], abs=0.03)
