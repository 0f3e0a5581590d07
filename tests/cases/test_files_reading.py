"""Files are read as their makers' libraries mean them, and no encoding is guessed."""

import gzip
from datetime import datetime
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from fairops import load_dataset
from fairops.errors import InputError
from fairops.io.reading import read_chunks, read_table
from fairops.options import Layout
from fairops.yaml_files import read_yaml

TEXTS = {
    "csv": "town,n\n" + "Opole,1\n" * 5000 + "Łódź,2\n",
    "jsonl": '{"town": "Opole"}\n' * 5001 + '{"town": "Łódź"}\n',
    "arff": "@relation r\n@attribute town string\n@data\n" + "Opole\n" * 4998 + "Łódź\n",
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("suffix", TEXTS)
def test_windows_1250_is_refused_with_its_line_and_right_with_the_option(suffix, packed):
    path, content = Path(f"t.{suffix}" + ".gz" * packed), TEXTS[suffix].encode("cp1250")
    path.write_bytes(gzip.compress(content) if packed else content)
    for rows in (None, 1000):
        with pytest.raises(InputError, match=r"line 5002 is not text in UTF-8.*--encoding cp1252"):
            list(read_chunks(path, rows))
    assert read_table(path, Layout(encoding="cp1250")).cells["town"].iloc[-1] == "Łódź"


@pytest.mark.parametrize("given", [None, "cp1252", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_text_is_refused_with_the_option_that_reads_it(encoding, given):
    Path("t.txt").write_bytes("town\tn\nŁódź\t1\n".encode(encoding))
    if given != encoding:
        with pytest.raises(InputError, match=rf"line 1 .*Add --encoding {encoding}\.$"):
            read_table("t.txt", Layout(encoding=given))
    assert list(read_table("t.txt", Layout(encoding=encoding)).cells["town"]) == ["Łódź"]


@pytest.mark.parametrize("given", [None, "utf-8", "cp1252"])
def test_utf_8_with_its_mark_is_never_garbled(given):
    Path("t.csv").write_text("PAR1,n\nŁódź,1\n", "utf-8-sig")
    assert list(read_table("t.csv", Layout(encoding=given)).cells["PAR1"]) == ["Łódź"]


def test_yaml_is_not_guessed_either():
    Path("t.yaml").write_bytes("label: płeć\n".encode("cp1250"))
    with pytest.raises(InputError, match="UTF-8"):
        read_yaml(Path("t.yaml"))


@pytest.mark.parametrize("version", [114, 117])
@pytest.mark.parametrize("kind", ["str", "category"])
def test_old_stata_files_state_no_encoding_and_get_no_guess(version, kind):
    def save(encoding):  # pandas writes Latin-1, which keeps any bytes.
        town = pd.Series(["Łódź".encode(encoding).decode("latin1"), "Opole"], dtype=kind)
        town.to_frame("town").to_stata("t.dta", write_index=False, version=version)

    save("cp1250")
    with pytest.raises(InputError, match="--encoding"):
        read_table("t.dta")
    assert read_table("t.dta", Layout(encoding="cp1250")).cells["town"].iloc[0] == "Łódź"
    save("utf-8")
    assert read_table("t.dta").cells["town"].iloc[0] == "Łódź"


@pytest.mark.parametrize(
    "display", ["%tm", "%tq", "%tw", "%th", "%tmCCYY_Mon", "%tdDD/NN/CCYY", "%tcCCYY-NN-DD_HH"]
)
def test_stata_s_periods_are_the_dates_that_pandas_reads(display):
    counts = pd.DataFrame({"when": [-5, 0, 241, np.nan], "n": 1})
    pyreadstat.write_dta(counts, "t.dta", variable_format={"when": display})
    read, expected = read_table("t.dta").cells["when"], pd.read_stata("t.dta")["when"]
    assert list(read) == list(expected)


def test_int96_times_do_not_wrap_around():
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2024, 5, 6, 7, 8, 9, 123456)]
    pq.write_table(pa.table({"until": times}), "t.parquet", use_deprecated_int96_timestamps=True)
    for rows in (None, 2):
        assert [t for part in read_chunks("t.parquet", rows) for t in part.cells["until"]] == times


def test_a_wide_parquet_file_is_opened_no_more_often_than_a_narrow_one():
    """Opening it takes time for each column, so once a column is quadratic."""
    openings = []
    for width in (2, 200):
        pq.write_table(pa.table({f"c{n}": ["a", "b"] for n in range(width)}), "t.parquet")
        schema = mock.Mock(wraps=pq.ParquetFile.schema_arrow.fget)
        with (
            mock.patch.object(pq.ParquetFile, "schema_arrow", property(schema)),
            mock.patch.object(pq, "ParquetFile", wraps=pq.ParquetFile) as opening,
        ):
            assert read_table("t.parquet").cells.shape == (2, width)
        openings.append((opening.call_count, schema.call_count))
    assert openings[0] == openings[1]
    pq.write_table(pa.table({f"c{n}": ["a"] for n in range(4000)}), "t.parquet")
    with pytest.raises(InputError, match="4,000 columns; the limit is 2,000"):
        read_table("t.parquet")


ARFF = """@relation r % a comment
@attribute pay numeric % in euros
@attribute 'note %' string
@attribute sex {F,M} % as stated
@attribute hired {0,1}
@data % the rows
"""


def test_arff_with_tabs_and_trailing_comments():
    rows = "1\t'5% up'\tF\t1 % it's fine\n2,\t'a\tb' \t M,0%x\n3,'{2}',F,1,{1}\n{0\t4, 1 x}\n"
    Path("t.arff").write_text(ARFF + rows)
    assert read_table("t.arff").cells.to_numpy().tolist() == [
        [1, "5% up", "F", "1"],
        [2, "a\tb", "M", "0"],
        [3, "{2}", "F", "1"],
        [4, "x", "F", "0"],
    ]


@pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
def test_arff_s_row_weights_are_used_or_asked_about():
    rows = "{n},a,F,1,{{2.5}}\n{n},a,M,0\n{{0 {n}, 1 b, 2 M, 3 1}}, {{4}} % sparse\n"
    Path("t.arff").write_text(ARFF + "".join(rows.format(n=n) for n in range(40)))
    roles = {"data": "t.arff", "label": "hired", "group": "sex"}
    with pytest.raises(InputError, match="Add --weight row_weight"):
        load_dataset(**roles)
    loaded = load_dataset(**roles, weight="row_weight")
    assert list(loaded.weights[:3] / loaded.weights[1]) == [2.5, 1, 4]
    assert "row_weight" not in loaded.features
