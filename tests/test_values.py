import numpy as np
import pandas as pd
import pytest

from fairops.errors import InputError
from fairops.values import as_categories, as_numbers


@pytest.mark.parametrize(
    "spellings",
    [
        ["Male", "Male", " male ", "MALE\u200b", "\uff2d\uff41\uff4c\uff45"],
        ["Zoë", "Zoë", "Zoe\u0308"],
        ["2", 2, 2.0, "2.0"],
    ],
)
def test_spellings_of_one_value_merge_under_the_commonest(spellings):
    cells = as_categories(pd.Series(spellings, dtype=object))
    assert list(cells) == [spellings[0]] * len(spellings)


def test_only_empty_cells_and_stated_texts_are_missing():
    cells = as_categories(pd.Series(["NA", "None", " ", None, "?"]), missing=["?"])
    assert list(cells.isna()) == [False, False, True, True, True]


def test_numbers_from_text():
    np.testing.assert_equal(as_numbers(pd.Series([" 1.5", "", "2"])), [1.5, np.nan, 2])
    np.testing.assert_equal(as_numbers(pd.Series([-999.0, 1]), ["?", "-999"]), [np.nan, 1])
    with pytest.raises(InputError, match=r"'age'.* row 2 is 'inf'"):
        as_numbers(pd.Series([1, np.inf], name="age"))
