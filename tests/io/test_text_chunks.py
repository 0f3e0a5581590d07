"""A table of text is written by Arrow, in the bytes that the csv module gives."""

from pathlib import Path

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fairops.io.writing import csv_text, write_table

CELLS = st.none() | st.text('a é,;"\t\n', max_size=4) | st.just("\r")


@settings(max_examples=25)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from([",", "\t"]), st.integers(1, 2)
)
def test_text_is_written_as_the_csv_module_writes_it(rows, delimiter, width):
    table = pd.DataFrame(rows, columns=["a,b", "c"], dtype="str").iloc[:, :width]
    path = write_table(table, "out.csv" if delimiter == "," else "out.tsv")
    assert Path(path).read_bytes() == csv_text(table, sep=delimiter).encode()
