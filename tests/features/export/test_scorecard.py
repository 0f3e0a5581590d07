"""A scorecard can be added up by hand, and read in a spreadsheet."""

import csv
import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fairops
from fairops.features.export.words import number_range
from fairops.model.columns import Column
from fairops.model.encoder import CategoryCoding, Encoder, NumberCoding
from fairops.model.fitted import FittedModel, GroupThresholds
from fairops.model.policy import Policy
from fairops.model.predictors import Network
from tests.commands.small_search import INCUMBENT
from tests.features.export.awkward import saved
from tests.support import ROOT

TEXTS = ("=1+1", "'=1+1", "-5 to 0", "007")


def by_input(path):
    rows = defaultdict(list)
    with open(path, encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            rows[row["input"]].append(row)
    return rows


def points_by_hand(rows, cell):
    if rows[0]["category"]:
        fitting = [row for row in rows if row["category"] == str(cell)]
        (row,) = fitting or [row for row in rows if row["category"] == "(other)"]
    else:
        ranges = (row for row in rows if not row["category"])
        (row,) = (r for r in ranges if float(r["from"] or "-inf") < cell <= float(r["to"] or "inf"))
    return float(row["points"])


@pytest.mark.slow
def test_the_scorecard_of_a_certified_model_added_up_by_hand_gives_its_decisions():
    """As in all the tests, the search's candidates have a tenth of the usual trees."""
    monotone = {"PAY_0": "up", "LIMIT_BAL": "down"}
    found = fairops.alternatives(
        "credit", select=0.7, additive=True, monotone=monotone, incumbent=INCUMBENT, jobs=1
    )
    assert found.certified
    uri = fairops.promote(name="credit").model_uri
    people = pd.read_csv(ROOT / "conf/datasets/data/credit.csv.gz")
    assert fairops.export(uri, "scorecard", "card.csv", check=people).check.rows == 30_000

    card = by_input("card.csv")
    (base,), (cutoff,) = card.pop("(base points)"), card.pop("(cutoff)")
    totals = [
        float(base["points"]) + sum(points_by_hand(card[name], person[name]) for name in card)
        for person in people.to_dict("records")
    ]
    expected = fairops.predict(uri, people)
    assert [int(total > float(cutoff["points"])) for total in totals] == list(
        expected["prediction"]
    )
    np.testing.assert_allclose([1 / (1 + math.exp(-t)) for t in totals], expected["score"], 1e-9)
    rising = [float(row["points"]) for row in card["PAY_0"] if not row["category"]]
    assert rising == sorted(rising) != rising[::-1]


@pytest.fixture
def line():
    income = NumberCoding(Column("income", "number", missing=("-1",)), 30, 20, 10, (0.1 + 0.2, 60))
    job = CategoryCoding(Column("@job", "category"), TEXTS, pooled=False)
    network = Network([np.array([[2.0], [1], [2], [3], [4]])], [np.array([0.5])], ["linear"])
    policy = Policy(favorable=0, direction="stated")
    return FittedModel(Encoder((income,), (job,)), network, None, ("paid", "late"), policy)


def test_a_linear_model_has_points_per_unit_between_its_limits(line):
    fairops.export(saved(line), "scorecard", "card.csv")
    card = by_input("card.csv")
    figures = [[row[key] for key in ("from", "to", "points_per_unit")] for row in card["income"]]
    low = "0.30000000000000004"
    assert figures == [["", low, ""], [low, "60.0", "0.2"], ["60.0", "", ""], ["", "", ""]]
    assert [float(row["points"]) for row in card["income"]] == pytest.approx([-3.94, -4, 8, 2])
    assert (card["income"][-1]["category"], card["income"][-1]["codes"]) == ("(missing)", "-1")
    assert "1 (late, adverse) if the total is above" in card["(cutoff)"][0]["when"]
    categories = [row["category"] for row in card["'@job"]]
    assert categories == ["'=1+1", "''=1+1", "'-5 to 0", "007", "(missing)", "(other)"]


def test_a_workbook_keeps_text_as_text_and_every_digit(line):
    fairops.export(saved(line), "scorecard", "card.xlsx")
    sheet, instructions = openpyxl.load_workbook("card.xlsx")
    assert [cell.value for cell in sheet[1]][:5] == ["input", "from", "to", "category", "points"]
    texts = {cell.value: cell.data_type for cell in sheet["D"] if cell.value in TEXTS}
    assert texts == dict.fromkeys(TEXTS, "s")
    assert sheet["C3"].value == 0.1 + 0.2
    assert any("points_per_unit" in cell.value for cell in instructions["A"])


def test_each_group_is_defined_and_has_its_cutoff(line):
    age = Column("age", "number", edges=(">=40",))
    rule = GroupThresholds((age,), (("<40",), (">=40",)), (0.25, 0.75), 0.5)
    fairops.export(saved(replace(line, rule=rule)), "scorecard", "card.csv")
    card = by_input("card.csv")
    groups = {row["when"]: row["group"] for row in card["age"]}
    assert groups == {"under 40": "<40", "at least 40": ">=40", "empty": "(unknown)"}
    cutoffs = {row["group"]: float(row["points"]) for row in card["(cutoff)"]}
    assert cutoffs == pytest.approx({"<40": -math.log(3), ">=40": math.log(3), "": 0}, abs=1e-11)


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (13000.000000000042, 64999.999999999985, "over 13,000 and under 65,000"),
        (-3.6e-12, 1.5, "at least 0 and at most 1.5"),
        (-math.inf, math.inf, "any number"),
    ],
)
def test_a_range_in_words_includes_the_right_ends(low, high, words):
    assert number_range(low, high, largest=1e5) == words
