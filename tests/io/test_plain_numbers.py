"""Arrow's reading of plain numbers is that of the full rules, and so is what it settles."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fairops.errors import InputError
from fairops.io.plain_numbers import PlainFirstReader
from fairops.model.number_reader import Marks, NumberReader

PLAIN = ["1", "-0", "007", "1.234", "-12.345e2", "0.234", "1234.567", "1.5", "1e400", "-9", ""]
ODD = ["NA", "na", " 1.5", "1,5", "1,234", "5%", "+1", ".5", "inf", "\uff11", "1\n", None]
CELLS = st.sampled_from(PLAIN) | st.floats(allow_nan=False).map(repr)


def outcome(kind, cells, delimiter, decimal, settled, missing):
    reader = kind(cells, delimiter, decimal, marks := Marks(dict(settled)))
    try:
        numbers, unread = reader.attempt("x", missing)
    except InputError as error:
        return str(error)
    return np.nan_to_num(numbers, nan=-1e-7).tolist(), unread.tolist(), marks


@settings(max_examples=150, deadline=None)
@given(
    st.lists(CELLS, min_size=1, max_size=3),
    st.lists(st.sampled_from(PLAIN + ODD), max_size=1),
    st.sampled_from([",", ";"]),
    st.sampled_from([None, None, ".", ","]),
    st.sampled_from([{}, {}, {"x": "."}, {"x": ","}]),
    st.sampled_from([(), ("-9",), ("1.5", "x")]),
)
def test_a_long_column_is_read_as_the_full_rules_read_it(
    first, last, delimiter, decimal, settled, missing
):
    cells = pd.DataFrame({"x": first * 600 + last}, dtype="str")
    terms = cells, delimiter, decimal, settled, missing
    assert outcome(PlainFirstReader, *terms) == outcome(NumberReader, *terms)
