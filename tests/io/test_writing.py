from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from fairops.errors import InputError
from fairops.io.writing import SUFFIXES, write_table

TEXTS = ["Asian, other", "<25", "=1+1", "<b>x</b>", "007", 'a "b"\nc', "#N/A"]
FRAME = pd.DataFrame({"=text": TEXTS, "n": range(len(TEXTS))})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pandas_reads_back_what_was_written_in_chunks(suffix):
    path = write_table([FRAME[:2], FRAME[2:]], f"t{suffix}")
    if suffix == ".parquet":
        back = pd.read_parquet(path)
    elif suffix == ".xlsx":
        back = pd.read_excel(path, keep_default_na=False)
    else:
        back = pd.read_csv(path, sep="\t" if "tsv" in suffix else ",", keep_default_na=False)
    pd.testing.assert_frame_equal(back, FRAME)


def test_text_and_long_ids_stay_text_in_a_workbook():
    sheet = openpyxl.load_workbook(write_table(FRAME.assign(id=2**62 + 1), "t.xlsx")).active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert sheet["C2"].value == str(2**62 + 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_and_nothing_else(suffix):
    def chunks():
        yield FRAME
        raise KeyboardInterrupt

    path = Path(f"t{suffix}")
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(chunks(), path, force=True)
    assert {file: file.read_text() for file in Path().iterdir()} == {path: "old"}


@pytest.mark.parametrize(
    ("path", "message"), [("t.doc", "ends in"), ("no/t.csv", "does not exist"), ("t.xlsx", "hold")]
)
def test_refusals(path, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame({"a": ["bell\a"]}), path)
    assert not list(Path().iterdir())
