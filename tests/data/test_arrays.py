import numpy as np
import pandas as pd
import pytest

from fairops.data.labels import read_labels
from fairops.data.tables import as_series, check_paired
from fairops.errors import InputError
from fairops.estimator.inputs import as_rows
from fairops.io.table import Table
from fairops.model.columns import Column
from fairops.options import ClassOptions


def as_labels(values, positive=None):
    series = as_series(values, "labels")
    column, options = Column("labels", "category"), ClassOptions(positive=positive)
    read = read_labels(Table(series.to_frame()), column, options, pd.DataFrame())
    return read.values, read.classes


@pytest.mark.parametrize(
    ("yes", "no"),
    [("yes", "no"), (True, False), ("TRUE", "FALSE"), (1, 0), (1, -1), (1.0, 0.0), ("+1", "-1")],
)
def test_the_positive_class_is_inferred(yes, no):
    labels, classes = as_labels([no, yes, yes])
    assert list(labels) == [0, 1, 1]
    assert classes == (str(no).removesuffix(".0"), str(yes).removesuffix(".0"))


@pytest.mark.parametrize("pair", [("good", "bad"), (2, 1), (0, -1)])
def test_other_pairs_need_it_named(pair):
    with pytest.raises(InputError, match="--positive"):
        as_labels(pair)
    assert list(as_labels(pair, pair[0])[0]) == [1, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1, 1], "has 1"), ([0, 1, None], "row 3"), ([], "no rows"), (np.eye(2), "one column")],
)
def test_faulty_labels(labels, message):
    with pytest.raises(InputError, match=message):
        as_labels(labels)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "", " "])
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series])
def test_a_missing_group_is_refused_with_its_column_and_count(wrap, missing):
    with pytest.raises(
        InputError, match="'sensitive_features' has a missing value in 1 row: row 5"
    ):
        as_rows(wrap(["a", "a", "b", "b", missing]), "refuse")


def test_several_group_columns_in_any_container():
    rows = [("F", 1), ("M", 2)]
    for values in (
        rows,
        np.array(rows),
        pd.DataFrame(rows, index=[5, 9]),
        {"a": ["F", "M"], "b": [1, 2]},
    ):
        groups = as_rows(values, "refuse").protected
        assert groups.to_numpy().tolist() == [["F", "1"], ["M", "2"]]
        assert list(groups.index) == [0, 1]


def test_rows_must_pair_up():
    with pytest.raises(InputError, match="y has 2, s has 1"):
        check_paired(y=[0, 1], s=["a"], absent=None)
    with pytest.raises(InputError, match="X and s have different indexes"):
        check_paired(X=pd.DataFrame({"a": [0, 1]}), y=[0, 1], s=pd.Series([0, 1], index=[1, 0]))
