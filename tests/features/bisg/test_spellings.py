"""Names as people type them, and places as spreadsheets save them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairops
from fairops.errors import FairopsWarning
from fairops.features.bisg import census
from fairops.features.bisg.names import match_first_names, match_surnames
from fairops.features.bisg.places import match_tracts, match_zip_codes
from tests.features.bisg.people import COLUMNS

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

SURNAMES = {
    "SMITH": [" smith ", "Smith Jr.", "SMITH, III", "Smith,Jr", "Smith M.D.", "Dr. J. Smith"],
    "MUNOZ": ["Muñoz", "Mun\u0303oz", "\uff2dunoz", "Mu\u200bnoz\xa0", "Muñoz y Qxzq"],
    "NGUYEN": ["Nguyễn", "Qxzq-Nguyen", "Nguyen–Washington", "Nguyen (Smith)"],
    "OBRIEN": ["O'Brien", "O’Brien", "O Brien", "O\xb4Brien", "o`brien", "O'Brien-Washington"],
    "DELACRUZ": ["de la Cruz", "De La Cruz Washington", "Dela Cruz"],
    "WASHINGTON": ["de la Washington", "Van Washington", "Washington Le"],
    "GARCIALOPEZ": ["García-López", "Garcia Lopez"],
    "VANDYKE": ["Van Dyke"],
    "STJOHN": ["St. John"],
    "MCDONALD": ["Mc Donald"],
    "WEISS": ["Weiß"],
    "SORENSEN": ["Sørensen"],
    "DANG": ["Đặng"],
    "YILMAZ": ["Y\u0131lmaz"],
    "LE": ["Le", "Lê", "Le Jr"],
    "DO": ["Do", "Đỗ"],
    "NAN": ["Nan", "nan"],
    "TRUE": ["True"],
    "JUNIOR": ["Junior"],
    "unlisted": ["Qxzq", "Mu?oz", "Mu\ufffdoz", "12345", "李李"],
    "empty": ["", " ", "-", "N/A", "Unknown", "not provided"],
}
FIRST_NAMES = {
    "JOHN": ["John A.", "J. John", "Mr John", "John Washington", "john jr"],
    "MARYANN": ["Mary Ann", "Mary-Ann"],
    "JOSE": ["José"],
    "DANDRE": ["D'Andre"],
    "unlisted": ["Qxzq"],
    "empty": ["J", "J.", "J. R.", "Mrs", "FNU"],
}
ZIP_CODES = {
    2139: ["02139", "2139", "2139.0", "02139-4307", "021394307", "21394307", "21394307.0"],
    601: ["601", "00601 1234", "6011234", "601-1234", "601.000", "601,0"],
    60614: [" 60614\xa0", "'60614", '="60614"', "60,614", "IL 60614", "60614–1234", "60614-"],
    "unlisted": ["00000", "99999", "K1A 0B1", "213943", "2139.5", "-2139", "2.13943E+07", "9" * 30],
    "empty": ["", " "],
}
TRACTS = {
    6037101110: [
        *("06037101110", "6037101110", "6037101110.0", "1400000US06037101110", "6,037,101,110"),
        *("06-037-1011.10", "06 037 101110", "060371011.10", "6.03710111E+09"),
        *("060371011101", "60371011101", "060371011101005", "60371011101005"),
    ],
    "unlisted": ["1011.10", "101110", "6.03711E+09", "02139"],
}


@pytest.mark.parametrize(
    ("match", "table", "spellings"),
    [
        (match_surnames, lambda: census.names("surnames"), SURNAMES),
        (match_first_names, lambda: census.names("first_names"), FIRST_NAMES),
        (match_zip_codes, lambda: census.places("zip_areas"), ZIP_CODES),
        (match_tracts, lambda: census.places("tracts"), TRACTS),
    ],
)
def test_each_spelling_finds_its_row(match, table, spellings):
    expected = {text: key for key, texts in spellings.items() for text in texts}
    keys = [*table().keys.to_pylist(), "unlisted", "empty"]
    rows = match(pa.array(expected, pa.large_string()))
    assert {text: keys[row] for text, row in zip(expected, rows, strict=True)} == expected


@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([2139, 606141234, None], dtype="Int64"),
        pd.Series([2139.0, 606141234.0, np.nan]),
        pd.Series([2139, "60614-1234", None], dtype=object),
        pd.Series(["02139", "60614", None], dtype="category"),
    ],
)
def test_a_column_of_any_type_gives_the_same(cells):
    texts = pd.DataFrame({"last": "True", "zip": ["02139", "60614", ""]})
    found = fairops.bisg(pd.DataFrame({"last": True, "zip": cells}), surname="last", zip="zip")
    expected = fairops.bisg(texts, surname="last", zip="zip")
    pd.testing.assert_frame_equal(found[COLUMNS], expected[COLUMNS])
    assert found["bisg_used"].tolist() == ["last+zip", "last+zip", "last"]
    assert found["zip"].equals(cells)


def test_nan_is_a_name_unless_too_many_have_it():
    assert fairops.bisg(pd.DataFrame({"s": ["Nan"]}), surname="s")["p_asian"].item() > 0.6
    with pytest.warns(FairopsWarning, match="NaN in 12 rows"):
        found = fairops.bisg(pd.DataFrame({"s": ["Smith"] * 50 + ["nan"] * 12}), surname="s")
    assert found["bisg_used"].tolist() == ["s"] * 50 + ["nothing"] * 12


def test_missing_names_a_text_that_is_no_name():
    people = pd.DataFrame({"s": ["TEST", "Lee"], "z": "02139"})
    found = fairops.bisg(people, surname="s", zip="z", missing="s=test")
    assert found["bisg_used"].tolist() == ["z", "s+z"]
