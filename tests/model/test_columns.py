import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from fairops.errors import InputError
from fairops.model.columns import Column, select


def test_buckets_include_their_right_edge_after_flooring():
    column = Column("age", "number", edges=(25, 60), floor=True)
    cells = column.categories(pd.Series([25.9, 26, 60, 61, np.nan]))
    assert list(cells) == ["<=25", "(25, 60]", "(25, 60]", ">60", "(missing)"]


def test_renaming_pools_the_rest_and_can_be_repeated():
    column = Column("race", "category", rename=(("B", "Black"),), rest="Not Black")
    once = column.categories(pd.Series(["b", "White", None]))
    assert list(once) == ["Black", "Not Black", "(missing)"]
    assert list(column.categories(pd.Series(once[:2]))) == ["Black", "Not Black"]
    assert Column.from_json(json.loads(json.dumps(asdict(column)))) == column


def test_columns_are_found_in_any_order_and_case_and_a_missing_one_is_named():
    table = pd.DataFrame({"extra": [0], " B": [2], "a": [1]})
    columns = [Column("a", "number"), Column("b", "number")]
    assert [cells.item() for cells in select(table, columns)] == [1, 2]
    with pytest.raises(InputError, match="needs the column 'b'"):
        select(table[["a"]], columns)


def test_a_float32_on_an_edge_stays_in_its_bucket():
    rates = pd.Series([0.1, 0.2, 0.2001], dtype="float32")
    buckets = Column("rate", "number", edges=(0.2,)).categories(rates)
    assert list(buckets) == ["<=0.2", "<=0.2", ">0.2"]
