"""One person's rows, in a table that does not say so, never fall on both sides of a split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairops import load_dataset
from fairops.data.checks import policy_doubts
from fairops.data.loading import load_stored
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.errors import InputError
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ROLES = {"label": "hired", "group": "sex"}
NUMBERS = np.random.default_rng(0).choice(900_000, 200, replace=False)


def clients(name="client_no", names=range(1000, 1200), each=10, flipped=0.0):
    """People with a random label each, which nothing but their name tells."""
    random, person = np.random.default_rng(1), np.repeat(np.arange(len(names)), each)
    labels = random.integers(0, 2, len(names))[person] ^ (random.random(len(person)) < flipped)
    columns = {name: np.asarray(names)[person], "amount": random.normal(size=len(person))}
    return pd.DataFrame(columns | {"sex": person % 2, "hired": labels})


def are_kept_together(dataset, person):
    splits = make_splits(dataset, "5x2")
    return all(set(person[split.train]).isdisjoint(person[split.test]) for split in splits)


@pytest.mark.parametrize(
    "table",
    [
        clients(),
        clients("konto", NUMBERS),
        clients("who", [f"P{number}" for number in NUMBERS], each=2),
        clients("candidates_id", flipped=0.1),
        clients("subject", range(60), each=80).sample(frac=1, random_state=0),
        clients().assign(amount=lambda rows: rows["client_no"] ** 0.5 % 0.1),
        clients().assign(hired=lambda rows: rows["client_no"] > 1100),
    ],
    ids=range(7),
)
def test_a_column_that_stands_for_people_is_refused(table):
    name = table.columns[0]
    with pytest.raises(InputError, match=f"--id {name};.* --category {name}") as refusal:
        load_dataset(data=table, **ROLES)
    assert "--time" not in str(refusal.value)
    assert are_kept_together(load_dataset(data=table, **ROLES, id=name), table[name].to_numpy())
    assert name in load_dataset(data=table, **ROLES, category=name).features


def test_an_id_of_visits_does_not_excuse_a_column_of_people():
    with pytest.raises(InputError, match="--id client_no"):
        load_dataset(data=clients().assign(visit=range(2000)), **ROLES, id="visit")


def test_a_dropped_id_keeps_people_together_whom_other_inputs_tell():
    table = clients()
    assert load_dataset(data=table, **ROLES, drop="client_no").ids is None
    table["income"] = np.repeat(NUMBERS / 7, 10)
    loaded = load_dataset(data=table, **ROLES, drop="client_no")
    assert loaded.digest == load_dataset(data=table, **ROLES, id="client_no").digest
    with pytest.raises(InputError, match="Column 'income'"):
        load_dataset(data=table.drop(columns="client_no"), **ROLES)


@pytest.mark.parametrize("seed", range(4))
def test_real_inputs_are_not_taken_for_people(seed):
    random, table = np.random.default_rng(seed), biased_table(2000, seed)
    score, job = random.integers(300, 850, 2000), random.integers(0, 300, 2000)
    table = table.assign(score=score, job=job.astype(str).astype(object) + "j", state=job % 25)
    for labels in (
        score >= 660,
        abs(score - 600) + random.normal(0, 10, 2000) < 90,
        random.random(2000) < random.beta(1.5, 1.5, 300)[job],
        random.random(2000) < 0.01,
        job % 25 % 3 == 0,
    ):
        inputs = table.drop(columns="job") if (labels == (job % 25 % 3 == 0)).all() else table
        assert load_dataset(data=inputs.assign(hired=labels), **ROLES).ids is None


def test_no_name_is_advised_as_a_time():
    table = biased_table(200).assign(candidates_id=range(200), updates_key=NUMBERS)
    told = load_dataset(data=table, **ROLES).warnings
    assert [("identifier" in one, "--time" in one) for one in told] == [(True, False)] * 2


def test_row_numbers_of_a_file_that_is_sorted_by_its_label_are_refused():
    table = biased_table(200).sort_values("hired").assign(row_id=range(200))
    with pytest.raises(InputError, match="--drop row_id"):
        load_dataset(data=table, **ROLES)
    table.to_csv("t.csv", index=False)
    Path("d.yaml").write_text("data: t.csv\ncolumns: {row_id: {kind: number}}")
    assert "row_id" in load_dataset("d.yaml", **ROLES).features


def test_copies_of_a_row_stay_with_it():
    table = pd.concat([biased_table(100)] * 4).assign(row_id=range(400))
    loaded = load_dataset(data=table, **ROLES)
    assert are_kept_together(loaded, table.index.to_numpy())
    assert load_dataset(data=table, **ROLES, **loaded.roles).digest == loaded.digest
    assert load_dataset(data=table, **ROLES, id="row_id").ids.max() == 399

    table.drop(columns="row_id").to_csv("t.csv", index=False)
    Path("d.yaml").write_text("data: t.csv\ntest_split: {share: 0.3}")
    split = load_dataset("d.yaml", **ROLES)
    assert table.index[split.test_rows].value_counts().eq(4).all()
    Path("d.yaml").write_text("data: t.csv\ntest_data: t.csv")
    with pytest.raises(InputError, match="test part holds copies"):
        make_splits(load_dataset("d.yaml", **ROLES), "fixed")


def test_a_stored_benchmark_of_a_table_that_is_now_refused_still_loads_it():
    released = "aa62f073445533c5f07ba5f14b889461"  # by release d8d9b3c
    assert load_stored({"data": clients(), **ROLES}, released).digest == released


def test_a_group_that_is_spelled_in_two_ways_is_one():
    table = biased_table(300).assign(sex=["Non-Hispanic", "Hispanic", "Non Hispanic"] * 100)
    table.loc[2, "sex"] = "Non-Hispanic"
    loaded = load_dataset(data=table, **ROLES)
    assert loaded.groups["sex"].value_counts().to_dict() == {"Non-Hispanic": 200, "Hispanic": 100}
    assert len(load_dataset(data=table, **ROLES, category="sex").intersections) == 3
    distinct = table.assign(sex=["A", "A-", "1-2", "12", "-1", "1"] * 50)
    assert len(load_dataset(data=distinct, **ROLES).intersections) == 6


def test_the_advice_for_a_rare_label_names_both_favorable_classes():
    loaded = load_dataset(data=biased_table(500).assign(hired=[1, *[0] * 49] * 10), **ROLES)
    (advice,) = policy_doubts(Problem.of(loaded), loaded, stated=False)
    assert "--favorable 1 --select 0.020 if" in advice
    assert "--favorable 0 --select 0.980 if" in advice
