"""A gate never passes beside a finding that contradicts it, and no part fails by chance."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.features.audit import plots
from tests.features.audit.auditing import by_name, command, from_counts, saved

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
GATE = "impact_ratio>=0.8"
LARGE = {"A": (300, 400), "B": (300, 400)}
CROSSED = {("F", "x"): (60, 200), ("F", "y"): (140, 200)}
CROSSED |= {("M", "x"): (140, 200), ("M", "y"): (60, 200)}


def audited(table, require=GATE, group="group", **options):
    options = {"prediction": "hired", "favorable": 1, "draws": 100} | options
    return fairops.audit(saved(table), group=group, require=require, **options)


@pytest.mark.parametrize(("small", "status"), [((0, 29), 1), ((1, 3), 0), ((29, 29), 0)])
def test_a_small_group_fails_only_when_its_whole_interval_is_under(small, status):
    words = ["--group=group", "--prediction=hired", "--favorable=1", f"--require={GATE}", "--json"]
    found, said, printed = command(saved(from_counts(LARGE | {"C": small})), *words)
    assert (found, printed["passed"], printed["metrics"]["impact_ratio"]) == (status, not status, 1)
    assert (by_name(printed["attributes"][0])["C"]["impact_ratio_high"] < 0.8) == bool(status)
    assert ("for 'C' against 'A'" in said) == bool(status)
    assert printed["findings"][0].startswith("By group: 'C' get") == bool(status)
    assert ("too small to decide it: 'C' by group (0.44, 3 rows)." in said) == (small == (1, 3))


@pytest.mark.parametrize(
    ("require", "named"),
    [
        ("impact_ratio[group]>=0.8", True),
        ("selection_ratio>=0.8", True),
        ("impact_ratio>=0.4", False),
        ("impact_ratio[half]>=0.8", False),
        ("impact_ratio<=1", False),
        ("selection_rate>=0.5", False),
    ],
)
def test_a_met_gate_names_a_small_group_only_if_its_ratio_is_under_that_bound(require, named):
    table = from_counts(LARGE | {"C": (1, 3)})
    result = audited(table.assign(half=table.index % 2), require, ["group", "half"])
    assert result.passed
    assert ("too small to decide it: 'C' by group (0.44" in result.verdicts()[0]) == named


@pytest.mark.parametrize(
    "require",
    [
        "selection_ratio>=0.8",
        "dem_disp>=0.8",
        "dem_disp[group]>=0.8",
        "disp_eq_opp>=0.8",
        "disp_eq_odds>=0.8",
        "fu_dem_disp>=0.75",
        "fu_eq_opp>=0.75",
    ],
)
def test_a_small_group_fails_a_bound_on_any_gap(require):
    def passes(small):
        table = from_counts(LARGE | {"C": small})
        able = table["hired"].where(table["group"] != "C", table.index % 10 > 0).astype(int)
        result = audited(table.assign(able=able), require, label="able")
        assert result.metrics[require.partition(">")[0]] > 0.95
        return result.passed

    assert (passes((0, 29)), passes((1, 3))) == (False, True)


def test_intersections_fail_a_gate_unless_the_columns_are_taken_alone():
    table, both = from_counts(CROSSED, ("sex", "race")), ["sex", "race"]
    result = audited(table, group=both)
    assert (result.metrics["impact_ratio"], result.passed) == (1, False)
    assert "by sex × race, for 'F × x' against 'F × y'" in result.verdicts()[0]
    assert result.findings()[2].startswith("By sex × race: 'F × x' get")
    assert audited(table, group=both, separately=True).passed
    assert audited(table, ["impact_ratio[sex]>=0.8", "impact_ratio[race]>=0.8"], both).passed


def test_a_column_fails_a_gap_that_its_small_intersections_leave_out():
    counts = {(sex, race): (75, 100) for sex in "FM" for race in "xy"}
    counts |= {("F", "z"): (12, 29), ("M", "z"): (12, 29)}
    result = audited(from_counts(counts, ("sex", "race")), "dem_disp>=0.9", ["sex", "race"])
    assert (result.metrics["dem_disp"], result.passed) == (1, False)


def test_a_reference_that_is_selected_least_does_not_pass():
    result = audited(from_counts({"a": (60, 200), "b": (120, 200)}), reference="group=a")
    (table,) = result.to_dict()["attributes"]
    assert (result.metrics["impact_ratio"], table["impact_ratio"]) == (0.5, 0.5)
    assert (result.passed, result.four_fifths) == (False, False)
    assert by_name(table)["b"]["impact_ratio"] == 2
    inverse = [1 / by_name(table)["b"][f"impact_ratio_{end}"] for end in ("high", "low")]
    assert list(result.intervals["impact_ratio"]) == pytest.approx(inverse)


@pytest.mark.parametrize(("selected", "allowing"), [(100, ">=0.9"), (0, "<=0.1")])
@pytest.mark.parametrize("label", [None, "able", "always"])
def test_collapsed_decisions_fail_unless_their_share_is_allowed(selected, allowing, label):
    table = from_counts({"a": (selected, 100), "b": (selected, 100)}, always=1)
    table, gate = table.assign(able=table.index % 2), "dem_disp>=0.9"
    result = audited(table, [gate, GATE], label=label)
    assert len(result.unmet) == 2
    assert "collapsed" in result.verdicts()[0]
    assert audited(table, [gate, f"selection_rate{allowing}"], label=label).passed


def year(worst=(40, 80)):
    """Months whose ratios stray under 0.8 no further than chance takes them, and then `worst`."""
    women = [(40 + step, 80) for step in (-10, 10, -9, 9, -4, 4, -2, 2, 0, 1, -1)] + [worst]
    months = (from_counts({"F": own, "M": (40, 80)}, month=at + 1) for at, own in enumerate(women))
    return pd.concat(months)


@pytest.mark.parametrize("require", [GATE, "dem_disp>=0.9", "selection_rate>=0.45"])
def test_a_part_fails_only_beyond_chance(require):
    assert audited(year(), require, by="month").passed
    printed = audited(year((2, 80)), require, by="month").to_dict()
    key, _, bound = require.partition(">=")
    assert printed["metrics"][key] > float(bound)
    assert (printed["passed"], printed["requirements"][0]["unmet_in"]) == (False, ["12"])


def test_a_part_of_small_groups_can_fail():
    site = from_counts({"F": (0, 25), "M": (25, 25)}, month=13)
    assert not audited(pd.concat([year(), site]), by="month").passed


def test_a_part_fails_a_bound_on_scores_only_beyond_chance():
    random = np.random.default_rng(0)
    groups, parts, scores = (
        random.choice(["a", "b"], 1920),
        np.arange(1920) % 12,
        random.random(1920),
    )
    options = {"groups": groups, "by": parts, "favorable": "high", "require": "smd<=0.2"}
    fair = fairops.audit(scores=scores, **options, draws=100)
    assert fair.passed
    assert max(period.metrics["smd"] for period in fair.periods) > 0.2
    lowered = np.where((parts == 3) & (groups == "b"), scores / 4, scores)
    assert list(fairops.audit(scores=lowered, **options, draws=100).requirements[0].unmet_in) == [
        "3"
    ]


@pytest.mark.parametrize(("worst", "named"), [((22, 80), []), ((10, 80), ["12"])])
def test_the_sentence_on_the_parts_agrees_with_the_chart(worst, named):
    result = audited(year(worst), by="month")
    lines = plots.ratios_in_parts(result, 0).axes[0].collections[0].get_segments()
    assert [str(int(line[0, 0]) + 1) for line in lines if line[:, 1].max() < 1] == named
    assert ("beyond chance in 12" in result.findings()[1]) == bool(named)


def test_a_logged_audit_shows_whether_its_gate_failed(empty_store):
    empty_store.client.create_registered_model("m")
    empty_store.client.create_model_version("m", str(Path.cwd()))
    table, seen = from_counts({"a": (60, 200), "b": (120, 200)}), []
    for require in ((), "impact_ratio>=0.4", GATE):
        run = empty_store.get_run(audited(table, require, log="models:/m/1").run_id)
        seen.append((run.info.status, run.data.tags.get("fairops.passed")))
    assert seen == [("FINISHED", None), ("FINISHED", "true"), ("FAILED", "false")]
    assert json.loads(empty_store.artifact(run, "audit.json"))["passed"] is False
