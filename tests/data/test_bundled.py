import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.model_selection import train_test_split

from fairops import load_dataset
from fairops.config import CONF
from fairops.render.datasets import describe

FILES = CONF / "datasets" / "data"


@cache
def load(name):
    with warnings.catch_warnings(action="error"):
        return load_dataset(name)


@pytest.mark.parametrize(
    ("name", "rows", "positives", "groups", "protected_inputs", "test_rows"),
    [
        ("titanic", 889, 340, 2, True, None),
        ("german", 1000, 700, 2, True, None),
        ("adult_sex", 45_222, 11_208, 2, True, None),
        ("adult_race", 45_222, 11_208, 5, True, None),
        ("adult", 48_842, 11_687, 4, False, 16_281),
        ("compas", 7214, 3471, 4, False, 2165),
        ("credit", 30_000, 6636, 4, False, None),
    ],
)
def test_published_counts(name, rows, positives, groups, protected_inputs, test_rows):
    dataset = load(name)
    assert (len(dataset.features), dataset.labels.sum()) == (rows, positives)
    assert len(dataset.groups.drop_duplicates()) == groups
    assert all((column in dataset.features) == protected_inputs for column in dataset.groups)
    assert (None if dataset.test_rows is None else len(dataset.test_rows)) == test_rows
    assert dataset.source == {"dataset": name}
    assert max(map(len, describe(dataset).splitlines())) <= 80


def test_adult_has_the_dissertations_112_features():
    dataset = load("adult_sex")
    widths = [
        len(c.categories(dataset.table[c.name]).categories) if c.is_categorical else 1
        for c in dataset.inputs
    ]
    assert sum(widths) == 112
    assert dataset.files_digest == load("adult").files_digest
    assert len({load(name).digest for name in ("adult", "adult_sex", "adult_race")}) == 3


def test_adults_test_part_is_its_test_file_cell_for_cell():
    dataset = load("adult")
    file = pd.read_csv(FILES / "adult.test.gz", header=None, skiprows=1, skipinitialspace=True)
    assert dataset.classes == ("<=50K", ">50K")
    assert (dataset.table.iloc[dataset.test_rows].to_numpy() == file.iloc[:, :-1].to_numpy()).all()
    assert (dataset.labels.to_numpy()[dataset.test_rows] == (file[14] == ">50K.")).all()
    assert ((dataset.groups["race"] == "Black") == (dataset.table["race"] == "Black")).all()


def test_compas_is_split_as_scikit_learn_splits_it():
    _, test = train_test_split(np.arange(7214), test_size=0.3, random_state=42)
    assert list(load("compas").test_rows) == sorted(test)


def test_titanic_keeps_raw_ages_and_buckets_them_as_pandas_does():
    file = pd.read_csv(FILES / "titanic.csv.gz").dropna(subset="embarked")
    dataset = load("titanic")
    np.testing.assert_equal(dataset.table["age"].to_numpy(), file["age"].to_numpy())
    age = next(column for column in dataset.inputs if column.name == "age")
    expected = pd.cut(np.floor(file["age"]), [-1, 2, 12, 18, 25, 35, 45, 55, 65, 75, 80])
    codes = age.categories(dataset.table["age"]).codes
    assert list(codes) == list(expected.cat.codes.replace(-1, 10))


def test_credit_favours_no_default_and_protects_the_young():
    credit = load("credit")
    assert (credit.classes[credit.favorable], (credit.groups["AGE"] == "<=24").sum()) == ("0", 2685)
    assert [c.name for c in credit.inputs if c.is_categorical] == ["EDUCATION", "MARRIAGE"]
    assert "ID" not in credit.features


def test_acs_income_reads_codes_as_categories_and_leaves_the_index_out(tmp_path):
    """On made-up rows in the form of the download."""
    written = yaml.safe_load((CONF / "datasets" / "acs_income.yaml").read_text())
    codes, numbers = ["POBP", "OCCP", "RELP", "COW", "MAR"], ["SCHL", "WKHP", "AGEP"]
    rows = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (240, 8)), columns=codes + numbers)
    rows = rows.astype(float).assign(SEX=[1.0, 2.0] * 120, RAC1P=[0, 1, 5] * 80)
    rows.assign(PINCP=[0] * 140 + [1] * 100).rename_axis("index").sample(
        frac=1, random_state=0
    ).to_parquet(written["data"])
    del written["download"], written["rows"]
    (tmp_path / "acs.yaml").write_text(yaml.safe_dump(written))
    acs = load_dataset("acs.yaml")
    assert {c.name: c.is_categorical for c in acs.inputs} == {
        c: c in codes for c in codes + numbers
    }
    assert acs.groups.value_counts()["female", "Black"] == 40
