"""Weights, ids and times: how they are read, and that no split leaks across them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairops import load_dataset
from fairops.data.problem import Problem
from fairops.data.protocols import PROTOCOLS, make_splits
from fairops.data.rows import Roles, Rows
from fairops.data.splits import block_starts, training_part
from fairops.data.tables import open_table
from fairops.errors import FairopsWarning, InputError
from fairops.model.columns import Column
from fairops.options import DataOptions, GroupReading
from tests.commands.work import write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
DAYS = pd.Series(pd.date_range("2023-11-20", periods=60, freq="3D")).sample(frac=1, random_state=0)


def load(table, **options):
    return load_dataset(data=table, label="hired", group="sex", **options)


def nested(dataset, protocol):
    """Each training part with its test part, inner ones too, as problems."""
    everything = Problem.of(dataset, 0, PROTOCOLS[protocol].inner_split)
    for split in make_splits(dataset, protocol)[:5]:
        train = everything.take(split.train, split.seed)
        yield train, everything.take(split.test, 0)
        yield from ((part, train.take(rows, 0)) for part, rows in train.inner_folds(5))


@pytest.mark.parametrize("protocol", ["5x2", "holdout", "fixed"])
def test_no_id_is_on_both_sides_of_any_split(protocol):
    biased_table(300).assign(who=np.random.default_rng(0).integers(0, 70, 300)).to_csv(
        "t.csv", index=False
    )
    roles = {"label": "hired", "group": "sex", "id": "who"}
    own = {"test_split": {"share": 0.3}} if protocol == "fixed" else {}
    dataset = load_dataset(write_yaml("t.yaml", data="t.csv", **roles, **own))
    pairs = list(nested(dataset, protocol))
    assert len(pairs) == 30
    assert all(len(test) and not set(train.ids) & set(test.ids) for train, test in pairs)
    seen = training_part(dataset)
    assert not set(dataset.ids[seen]) & set(np.delete(dataset.ids, seen))
    assert "who" not in dataset.features


def test_a_test_part_that_shares_ids_is_refused():
    biased_table(100).assign(who=range(100)).to_csv("a.csv", index=False)
    biased_table(50).assign(who=range(97, 147)).to_csv("b.csv", index=False)
    roles = {"label": "hired", "group": "sex", "id": "who"}
    with pytest.raises(InputError, match="share 3 ids of 'who'"):
        make_splits(
            load_dataset(write_yaml("t.yaml", data="a.csv", test_data="b.csv", **roles)), "fixed"
        )


@settings(max_examples=10)
@given(st.integers(6, 200), st.floats(0.2, 3), st.booleans())
def test_no_training_row_is_as_late_as_a_test_row(periods, skew, with_ids):
    random = np.random.default_rng(periods)
    times = np.append(range(6), (periods * random.random(394) ** skew).astype(int))
    table = biased_table(400).assign(when=times, who=random.integers(0, 50, 400))
    dataset = load(table, time="when", id="who" if with_ids else None)
    assert all(train.times.max() < test.times.min() for train, test in nested(dataset, "time"))
    splits = make_splits(dataset, "time")
    assert sorted(np.concatenate([splits[0].train, *(s.test for s in splits)])) == list(range(400))
    seen = training_part(dataset)
    assert times[seen].max() < np.delete(times, seen).min()


def test_blocks_are_as_equal_as_the_times_allow():
    shares = np.arange(1, 6) / 6
    assert block_starts(np.arange(600), shares) == [100, 200, 300, 400, 500]
    assert block_starts(np.repeat(range(6), [1, 1, 1, 1, 1, 95]), shares) == [1, 2, 3, 4, 5]
    assert block_starts(np.zeros(9, int), shares) == []


def test_another_protocol_beside_time_says_that_it_leaks():
    with pytest.warns(FairopsWarning, match="'5x2' trains on rows that are as late"):
        make_splits(load(biased_table(60).assign(when=range(60)), time="when"), "5x2")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%Y %H:%M",
        "%Y%m%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y/%m/%d",
        "%d/%m/%y",
        "xlsx",
        "parquet",
    ],
)
def test_dates_give_the_same_order_however_they_are_saved(form):
    table = biased_table(60).assign(day=DAYS.to_numpy())
    if form == "xlsx":
        table.to_excel(file := "t.xlsx", index=False)
    elif form == "parquet":
        table.assign(day=table["day"].dt.date).to_parquet(file := "t.parquet")
    else:
        table.to_csv(file := "t.csv", index=False, date_format=form)
    assert load(file, time="day").times.tolist() == list(DAYS.index)


@pytest.mark.parametrize(
    ("option", "cells", "message"),
    [
        ("weight", [1, -2], r"cannot be negative, but in 'x' row 2 is '-2'"),
        ("weight", [1, None], "'x' has a missing value in 30 rows, starting at row 2"),
        ("weight", ["1", "heavy"], "row 2 is 'heavy'"),
        ("weight", [0, 0], "Every weight in 'x' is zero"),
        ("id", ["a", " "], "'x' has a missing value in 30 rows"),
        ("id", [7, 7], "Every row has the same id"),
        ("time", ["2024-01-31", "2024-02-31"], "Cannot read 'x' as times: row 2 is '2024-02-31'"),
        ("time", ["2024-01-31", None], "missing value"),
        ("time", ["01/02/2024", "02/01/2024"], "may have the day or the month first"),
    ],
)
def test_a_bad_cell_is_named(option, cells, message):
    with pytest.raises(InputError, match=message):
        load(biased_table(60).assign(x=cells * 30), **{option: "x"})


def test_a_row_of_weight_zero_is_as_if_it_were_not_there():
    table = biased_table(60).assign(w=[0, 1, 2.5] * 20)
    with pytest.warns(FairopsWarning, match="Dropped 20 of 60 rows, in which 'w' is 0"):
        weighted = load(table, weight="w")
    assert weighted.digest == load(table[table["w"] > 0], weight="w").digest
    assert weighted.digest != load(table[table["w"] > 0], drop="w").digest


def test_every_field_of_the_rows_follows_each_drop():
    cells = {
        "y": [*"010x1"],
        "g": ["a", "b", "", "a", "b"],
        "w": [0, 2, 3, 4, 5],
        "n": [1, 2, 1, 1, 1],
    }
    options = DataOptions(weight="W", count="n", missing_labels="drop")
    table = open_table(pd.DataFrame(cells), options)
    roles = Roles.find(table, options, "G", "y")
    with pytest.warns(FairopsWarning) as caught:
        rows = Rows.of(table, roles).grouped_as(GroupReading(missing_groups="drop"))
    rows = rows.labelled(Column("y", "category", missing=("x",)), options, allow_one_class=True)
    told = [one.message.args[0].code for one in caught] + [one.code for one in rows.notices]
    assert told == ["dropped_weightless", "dropped_ungrouped", "dropped_unlabelled"]
    assert (list(rows.places), list(rows.table.cells.index)) == ([1, 1, 4], [2, 2, 5])
    assert (list(rows.weights), list(rows.labels)) == ([2, 2, 5], [1, 1, 1])
    assert (list(rows.protected["g"]), rows.target.label) == (["b"] * 3, "y")
