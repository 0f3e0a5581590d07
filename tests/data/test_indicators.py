import numpy as np
import pandas as pd
import pytest
import yaml

from fairops import load_dataset
from fairops.config import CONF
from fairops.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FLAGS = {"Black": [1, 0, 0, 1, None, 1], "white": [0, 1, 0, 1, None, None]}


def load(rule="{from: {black: B, white: W}}", more="missing_groups: group", **columns):
    rows = pd.DataFrame(FLAGS | columns).iloc[np.arange(120) % 6]
    rng = np.random.default_rng(0)
    rows.assign(x=rng.normal(size=120), y=rng.integers(0, 2, 120)).to_csv("t.csv", index=False)
    with open("t.yaml", "w") as file:
        file.write(f"data: t.csv\nlabel: y\ngroup: race\ncolumns: {{race: {rule}}}\n{more}")
    return load_dataset("t.yaml")


def test_a_row_has_a_group_if_it_is_marked_for_just_one():
    dataset = load()
    assert list(dataset.groups["race"][:6]) == ["B", "W", *["(missing)"] * 3, "B"]
    assert list(dataset.features) == ["x"]
    for dropping in ("missing_groups: drop", "drop_rows_without: race"):
        assert load(more=dropping).groups["race"].value_counts().to_dict() == {"B": 40, "W": 20}


def test_columns_may_share_a_category_and_say_yes_or_true():
    rule = "{from: {black: B, other: B, white: W}}"
    dataset = load(rule, other=["yes", "no", "TRUE", "false", "NA", ""])
    assert list(dataset.groups["race"][:4]) == ["B", "W", "B", "(missing)"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"more": ""}, "'race' has a missing value in 60 rows, starting at row 4"),
        ({"rule": "{from: {blak: B, white: W}}"}, "columns.race.from: Unknown column 'blak'"),
        ({"rule": "{from: [black, white]}"}, "give each 0/1 column its category"),
        ({"rule": "{from: {black: , white: W}}"}, "give each 0/1 column its category"),
        ({"rule": "{from: {black: B}}"}, "two columns or more"),
        ({"rule": "{from: {black: B, white: W}, edges: [1]}"}, "makes categories"),
        ({"white": [0, 1, 2, 0, 0, 0]}, "'white' should hold 0 or 1, but row 4 is '2'"),
        ({"Race": list("abcabc")}, "has a column 'race' already"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(InputError, match=message):
        load(**given)


def test_mortgages_reads_no_protected_trait_whichever_is_the_group(tmp_path):
    """On made-up rows in the form of the download."""
    written = yaml.safe_load((CONF / "datasets" / "mortgages.yaml").read_text())
    rng = np.random.default_rng(0)
    traits = ["black asian white amind hipac", "hispanic non_hispanic", "male female"]
    flags = [pd.get_dummies(rng.choice(t.split(), 300)) for t in [*traits, "agegte62 agelt62"]]
    rows = pd.concat(flags, axis=1).astype(float).assign(income_std=rng.normal(size=300))
    rows.assign(high_priced=rng.integers(0, 2, 300)).to_csv(written["data"], index_label="row_id")
    del written["download"], written["rows"]
    (tmp_path / "hmda.yaml").write_text(yaml.safe_dump(written))
    by_race, by_sex = load_dataset("hmda.yaml"), load_dataset("hmda.yaml", group="sex")
    assert list(by_race.features) == list(by_sex.features) == ["income_std"]
    assert set(by_race.groups["race"]) == {"Asian", "Black", "White"}
    assert len(by_race.labels) == rows[["black", "asian", "white"]].sum().sum()
