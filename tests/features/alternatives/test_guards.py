"""A search for alternatives: its cutoff, its folder, its looks, and what may contradict it."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.data.cutoff import Cutoff
from fairops.data.likeness import are_alike, table_mark
from fairops.data.problem import Problem
from fairops.errors import FairopsWarning, InputError, UnmetError
from fairops.features.alternatives.claims import Terms
from fairops.features.alternatives.incumbent import Scores
from fairops.features.alternatives.ranking import Ranking, Tried, judged
from fairops.features.alternatives.verdict import Verdict
from fairops.features.alternatives.words import claim_rows
from fairops.metrics import Comparison, Groups, Predictions
from fairops.metrics.requirements import parse_requirements
from tests.commands.small_search import INCUMBENT
from tests.commands.work import write_yaml
from tests.fixtures import assumed
from tests.support import ROOT, biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ROLES = {"label": "hired", "favorable": 1, "group": "sex"}


def search(data, **options):
    given = ROLES | {"select": 0.4, "incumbent": INCUMBENT, "tolerance": 0.2, "jobs": 1}
    given |= {"grid": write_yaml("grid.yaml", leaves=[2])}
    return fairops.alternatives(data=data, **given | options)


def credit(rows=400):
    table = biased_table(rows)
    points = (660 + 40 * table.pop("skill")).round(-1)
    return table.assign(default=1 - table.pop("hired"), points=points)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("rule", [">=660", ">660", "<=0.3", "<0.3"])
def test_a_cutoffs_ties_do_not_depend_on_how_the_label_is_coded(rule, positive):
    table = credit()
    table["risk"] = ((990 - table["points"]) / 1100).round(2)
    column = "points" if ">" in rule else "risk"
    expected = table.eval(f"{column} {rule}")
    assert (table[column] == float(rule.strip("<>="))).any()
    roles = {"label": "default", "favorable": 0, "positive": positive, "group": "sex"}
    dataset = fairops.load_dataset(data=table.astype({"risk": "float32"}), **roles)
    scores, dataset = Scores.split_from(dataset, column, Cutoff.parse(rule))
    rows = Problem.of(dataset, 0)
    decided = scores.fitted(np.arange(len(table)), rows, dataset, True).on(rows)
    assert list(decided.decisions == dataset.favorable) == list(expected)
    assert decided.value("auc") > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 660}, r"read backward.* --cutoff '>=6.0', or give --positive 0"),
        ({"select": 0.7}, "read backward"),
        ({"cutoff": "<=660"}, "Turn its sign round"),
        ({"cutoff": "660"}, "as in '>=660'"),
        ({"cutoff": ">=660", "incumbent_score": "coded"}, "9999 in 'coded' lies far"),
        ({"cutoff": ">=1", "incumbent_score": "approved"}, "only two values.* --metric accuracy"),
    ],
)
def test_scores_that_would_mislead_are_refused(options, message):
    table = credit()
    table["coded"] = table["points"].mask(table.index < 40, 9999)
    table["approved"] = table["points"] // 660
    given = {"label": "default", "favorable": 0, "group": "sex", "incumbent_score": "points"}
    with pytest.raises(InputError, match=message):
        fairops.alternatives(data=table, **given | options)
    assert os.listdir() == []


def test_a_folder_that_cannot_take_the_document_is_refused_before_the_search(tmp_path):
    table = biased_table(300)
    Path("out").mkdir()
    Path("out/certificate.json").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        search(table, out="out")
    table.to_csv("hiring.csv", index=False)
    os.link("hiring.csv", "out/report.html")
    with pytest.raises(InputError, match="overwrite the input"):
        search("hiring.csv", out="out", force=True)
    assert not list(Path().glob("*.db"))
    # Permissions would not stop root.
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "ro", "tmpfs", "out"]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        with pytest.raises(InputError, match="not writable"):
            search(table, out="out")
    finally:
        subprocess.run(["umount", "--lazy", tmp_path / "out"], check=True)
    assert not list(Path().glob("*.db"))


def test_a_table_is_known_again_in_any_order_and_format():
    def mark(table, **options):
        return table_mark(fairops.load_dataset(data=table, **ROLES | options))

    table = biased_table(300)
    other = table.sample(frac=1, random_state=0).iloc[:, ::-1].rename(columns={"city": "town"})
    other.to_excel("other.xlsx", index=False)
    other.astype({"skill": "float32", "club": "category"}).to_parquet("other.parquet")
    changed = {"group": "years", "edges": "years=10", "drop": ["skill", "club"], "positive": 0}
    for same in (mark("other.xlsx"), mark("other.parquet"), mark(other, **changed)):
        assert are_alike(mark(table), same)
    strangers = biased_table(300, 1).assign(hired=table["hired"], sex=table["sex"])
    assert not are_alike(mark(table), mark(strangers))


@pytest.mark.slow
def test_a_sorted_table_adds_to_the_looks_of_this_release_and_the_last(tmp_path):
    old = assumed.unpack(ROOT / "tests/fixtures/assumed-d8d9b3c", tmp_path)["alternatives"]
    with pytest.raises(UnmetError, match="certified no model"):
        fairops.promote(old, name="old")
    table = pd.read_csv("gaps.csv")
    first, second = (search(table.sort_values(column)) for column in ("skill", "years"))
    assert (first.looks, second.looks) == (2, 3)
    assert old in second.report.read_text()

    again = search(table.sort_values("skill"))
    assert (again.trained, again.looks) == (0, 3)
    assert "2 different searches" not in again.report.read_text()
    assert json.loads(again.report.with_name("certificate.json").read_text())["looks"] == 3
    assert search(table, trials=1).report is None
    assert not list(again.report.parent.glob("[!.]*"))


@pytest.mark.slow
def test_an_older_certified_model_says_that_its_class_was_assumed(empty_store):
    biased_table(1500).to_csv("hiring.csv", index=False)
    stated = write_yaml("hiring.yaml", data="hiring.csv", **ROLES)
    found = search(None, dataset=stated, **dict.fromkeys(ROLES))
    assert "assumed" not in fairops.promote(name="new").card
    (file,) = Path("mlruns/0", found.run_id).glob("artifacts/model/**/model.json")
    file.write_text(file.read_text().replace(', "direction": "stated"', " " * 30))
    with pytest.warns(FairopsWarning, match="only assumed that hired = 1 is good"):
        assert "only assumed" in fairops.promote(name="old").card


def decided(cells, **comparison):
    """From each group's rows and how many of them are selected."""
    keys = pd.DataFrame([name.split() for name, (rows, _) in cells.items() for _ in range(rows)])
    chosen = np.concatenate([np.arange(rows) < selected for rows, selected in cells.values()])
    labels = (np.arange(len(keys)) % 2).astype(np.int8)
    groups = Groups.of(keys.rename(columns=str), Comparison(**comparison))
    scores = labels + np.cos(np.arange(len(keys))) + chosen / 100
    return Predictions(labels, chosen.astype(np.int8), groups, scores)


def passes(before, after, require=(), **comparison):
    incumbent, own = decided(before, **comparison), decided(after, **comparison)
    terms = Terms(requirements=tuple(parse_requirements(require)))
    tried = replace(judged(Tried(1, "", ""), own, incumbent, {}, terms), excluded=None)
    verdict = Verdict.of(Ranking([tried], terms, 1), incumbent, incumbent, [(tried, own)])
    assert tried.is_promising == bool(verdict.chosen)
    assert all(row.holds for row in claim_rows(verdict.shown.claims, terms)) == bool(verdict.chosen)
    return bool(verdict.chosen)


UNEVEN, EVEN = {"a": (800, 700), "b": (800, 500)}, {"a": (800, 600), "b": (800, 600)}


def test_a_small_group_that_is_shut_out_fails_a_certificate():
    assert not passes(UNEVEN | {"c": (29, 22)}, EVEN | {"c": (29, 0)})
    assert passes(UNEVEN | {"c": (3, 3)}, EVEN | {"c": (3, 1)})
    assert not passes(UNEVEN | {"c": (29, 0)}, EVEN | {"c": (29, 0)})
    # It gains, so the lowest ratio rises, but it meets no bound.
    both = UNEVEN | {"c": (29, 0)}, EVEN | {"c": (29, 6)}
    assert passes(*both)
    assert not passes(*both, "impact_ratio>=0.8")


def test_intersections_that_part_fail_a_certificate():
    before = {"F x": (500, 200), "F y": (500, 200), "M x": (500, 300), "M y": (500, 300)}
    after = {"F x": (500, 150), "F y": (500, 350), "M x": (500, 350), "M y": (500, 150)}
    assert not passes(before, after)
    assert passes(before, after, "impact_ratio>=0.8", separately=True)
    assert passes(before, dict.fromkeys(before, (500, 250)), "impact_ratio>=0.8")


def test_a_reference_that_is_selected_least_is_no_way_to_pass():
    worse = {"a": (800, 750), "b": (800, 450)}
    assert not passes(UNEVEN, worse, reference={"0": "b"})
    assert passes(UNEVEN, EVEN, reference={"0": "b"})
