import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairops import load_dataset
from fairops.data import preparing
from fairops.data.inference import infer_columns
from fairops.errors import FairopsWarning, InputError
from fairops.render.datasets import describe

pytestmark = pytest.mark.filterwarnings("error::fairops.errors.FairopsWarning")
ROLES = {"label": "repaid", "group": "sex"}


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "sex": ["F", "M"] * 100,
            "age": random.integers(18, 70, 200),
            "income": random.uniform(500, 9000, 200).round(2),
            "region": random.choice(["Zürich", "NA", "None"], 200),
            "repaid": random.choice(["yes", "no"], 200),
        }
    )


def load(frame, **options):
    frame.to_csv("loans.csv", index=False)
    return load_dataset(data="loans.csv", **(ROLES | options))


def kinds(columns):
    return {column.name: column.kind for column in columns}


def test_a_table_is_typed_and_described(loans):
    dataset = load(loans)
    assert kinds(dataset.inputs) == {"age": "number", "income": "number", "region": "category"}
    assert dataset.table.astype(object).equals(loans.drop(columns="repaid").astype(object))
    assert list(dataset.labels) == list(loans["repaid"] == "yes")
    assert dataset.min_category_rows == 10
    rate = (loans["repaid"][::2] == "yes").mean()
    assert re.search(rf"positive class 'yes'.*F +100 +{rate:.1%}", describe(dataset), re.DOTALL)


def test_every_format_gives_the_same_dataset(loans):
    loans.loc[3, "income"] = np.nan
    loans.to_parquet("a.parquet")
    loans.to_excel("a.xlsx", index=False)
    loans.to_csv("a.tsv.gz", sep="\t", index=False, na_rep="NA")
    messy = loans.assign(repaid=loans["repaid"].mask(loans.index < 9, loans["repaid"].str.upper()))
    messy.to_csv("a.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    sources = ["a.parquet", "a.xlsx", "a.tsv.gz", "a.csv", loans.set_axis(range(200, 0, -1))]
    digests = {load_dataset(data=data, **ROLES).digest for data in sources}
    assert digests == {load(loans).digest}


def test_the_source_loads_it_again_from_another_folder(loans, monkeypatch):
    dataset = load(loans, group=[" AGE"], edges=["age=30,50"], drop=["Region"], positive="NO")
    assert dataset.groups["age"].value_counts()["<=30"] == (loans["age"] <= 30).sum()
    assert (list(dataset.features), dataset.classes) == (["sex", "income"], ("yes", "no"))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert load_dataset(**json.loads(json.dumps(dataset.source))).digest == dataset.digest
    assert load_dataset(data=loans, **ROLES).source == {}


def test_a_yaml_finds_its_files_beside_itself(loans):
    Path("d").mkdir()
    loans[:150].to_csv("d/a.csv", index=False)
    loans[150:].iloc[:, ::-1].rename(columns=str.upper).to_csv("d/b.csv", index=False)
    Path("d/mine.yaml").write_text(
        "data: a.csv\ntest_data: b.csv\nlabel: repaid\npositive: yes\ngroup: age\n"
        "columns: {age: {edges: [40]}}"
    )
    dataset = load_dataset("d/mine.yaml")
    assert (dataset.name, dataset.classes[1]) == ("mine", "yes")
    assert list(dataset.test_rows) == list(range(150, 200))
    assert list(dataset.table["income"]) == list(loans["income"])
    assert list(dataset.groups["age"] == ">40") == list(loans["age"] > 40)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("lable: x", "Did you mean 'label'"),
        ("columns: {age: {edges: [60, 25]}}", "edges must rise"),
        ("columns: {age: {kind: category, edges: [3]}}", "are for numbers"),
        ("columns: {agee: {edges: [3]}}", "Did you mean 'age'"),
        ("columns: {region: {kind: number}}", "'region' holds numbers, but row"),
        ("rows: 201", "should have 201 complete rows, but has 200"),
    ],
)
def test_a_faulty_yaml(loans, extra, message):
    load(loans)
    Path("d.yaml").write_text(f"data: loans.csv\nlabel: repaid\ngroup: sex\n{extra}")
    with pytest.raises(InputError, match=message):
        load_dataset("d.yaml")


def test_a_renamed_value_that_is_not_there_is_reported(loans):
    load(loans)
    Path("d.yaml").write_text(
        "data: loans.csv\nlabel: repaid\ngroup: sex\ncolumns: {region: {rename: {Zurich: Z}}}"
    )
    with pytest.warns(FairopsWarning, match="lists 'Zurich', which 'region' does not hold"):
        load_dataset("d.yaml")


def test_rows_dropped_by_a_yaml_are_counted(loans):
    with pytest.warns(FairopsWarning, match="give --missing age=-999"):
        load(loans.assign(age=loans["age"].mask(loans.index < 3, -999).astype(float)))
    Path("d.yaml").write_text(
        "data: loans.csv\nlabel: repaid\ngroup: sex\nmissing: -999\ndrop_rows_without: age"
    )
    with pytest.warns(FairopsWarning, match="Dropped 3 of 200 rows"):
        assert list(load_dataset("d.yaml").table["age"]) == list(loans["age"][3:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "repayed"}, "Did you mean 'repaid'"),
        ({"group": "repaid"}, "both the label and a protected column"),
        ({"group": ()}, "at least one --group"),
        ({"group": "age"}, "--edges 'age="),
        ({"group": "age", "edges": "age=99"}, "Every row is in one group"),
        ({"edges": "25,60"}, "should look like"),
        ({"edges": "age=young"}, "valid number"),
        ({"positive": "maybe"}, "not a value of 'repaid'"),
        ({"drop": ["age", "income", "region"]}, "No column is left"),
        ({"missing_groups": "ignore"}, "'refuse', 'drop' or 'group'"),
        ({"dataset": "german"}, "either --dataset"),
    ],
)
def test_faulty_options(loans, options, message):
    with pytest.raises(InputError, match=message):
        load(loans, **options)


def test_three_spellings_of_two_labels_are_refused_and_listed(loans):
    loans["repaid"] = [">50K", "<=50K"] * 99 + [">50K", ">50K."]
    with pytest.raises(InputError, match=r"'<=50K', '>50K', '>50K\.'.* row 201 is '>50K\.'"):
        load(loans, positive=">50K")


def test_missing_groups_are_refused_dropped_or_made_a_group(loans):
    loans.loc[10:49, "sex"] = None
    with pytest.raises(
        InputError, match="'sex' has a missing value in 40 rows, starting at row 12"
    ):
        load(loans)
    with pytest.warns(FairopsWarning, match="Dropped 40 of 200 rows"):
        dropped = load(loans, missing_groups="drop")
    assert list(dropped.table["income"]) == list(loans.dropna()["income"])
    assert list(dropped.labels) == list(loans.dropna()["repaid"] == "yes")
    assert (load(loans, missing_groups="group").groups["sex"] == "(missing)").sum() == 40


def test_text_among_numbers_is_refused_with_its_place(loans):
    loans["income"] = loans["income"].astype(object).mask(loans.index == 6, "about 5")
    with pytest.raises(InputError, match="'income' holds numbers, but row 8 is 'about 5'"):
        load(loans)


def test_codes_and_open_ended_counts_are_categories(loans):
    loans["zip"], loans["children"] = ["02139", "10001"] * 100, [0, 1, 2, 1] * 49 + ["3+"] * 4
    with pytest.warns(FairopsWarning, match=r"row 198 is '3\+', so it is read as categories"):
        found = kinds(load(loans).inputs)
    assert (found["zip"], found["children"]) == ("category", "category")


@pytest.mark.parametrize(
    ("column", "make", "message"),
    [
        ("n", lambda t: t.index + 1000, "'n' looks like an identifier"),
        ("n", lambda t: [f"u{row}" for row in t.index], "'n' looks like an identifier"),
        ("n", lambda t: [f"u{row // 2}" for row in t.index], "same people, give --id 'n'"),
        ("n", lambda t: t["repaid"].map({"yes": "closed", "no": "sued"}), "gives the label away"),
        ("n", lambda t: t["income"].where(t["repaid"] == "no"), "gives the label away"),
        ("n", lambda t: pd.date_range("2024-01-01", periods=200), "holds dates"),
        ("n", lambda t: np.nan, "is empty"),
        ("sex", lambda t: t["sex"].mask(t.index < 4, "X"), r"too small to judge: 'X' \(4\)"),
        ("sex", lambda t: t["sex"].mask(t.index < 40, "M."), "'M' and 'M.' .* two groups"),
    ],
)
def test_warnings(loans, column, make, message):
    with pytest.warns(FairopsWarning, match=message):
        load(loans.assign(**{column: make}))


def test_limits_on_categories_and_groups(monkeypatch):
    rows = np.arange(30_000)
    frame = pd.DataFrame({"sex": rows % 2, "repaid": rows % 7 < 3, "shop": rows % 10_000})
    frame["shop"] = "s" + frame["shop"].astype(str)
    with pytest.warns(FairopsWarning, match="'shop' looks like an identifier"):
        assert load_dataset(data=frame, **ROLES).table["shop"].nunique() == 10_000
    with pytest.raises(InputError, match="201 groups; the limit is 200"):
        load_dataset(data=frame[:201], label="repaid", group="shop")
    monkeypatch.setattr(preparing, "MAX_CATEGORIES", 100)
    with pytest.raises(InputError, match="'shop' has 101 categories; the limit is 100"):
        load_dataset(data=frame[:101], **ROLES)


def test_inference_by_dtype():
    frame = pd.DataFrame({0: [1], "b": [True], "t": ["2"], "c": pd.Categorical([3])})
    assert kinds(infer_columns(frame)) == {"0": "number"} | dict.fromkeys("btc", "category")


def test_a_yaml_names_cells_as_they_are_written(loans):
    load(loans.assign(region=["01", "08", "no", "010"] * 50))
    Path("d.yaml").write_text(
        "{data: loans.csv, label: repaid, group: sex, missing: [010], protected_inputs: no,\n"
        " columns: {region: {rename: {01: a, 08: b, no: c}, rest: z}}}"
    )
    dataset = load_dataset("d.yaml")
    (region,) = [column for column in dataset.inputs if column.name == "region"]
    assert list(region.categories(dataset.table["region"])[:4]) == ["a", "b", "c", "(missing)"]
    assert "sex" not in dataset.features
