"""Which rows and groups an audit counts, and that its numbers agree with each other."""

from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.errors import InputError
from fairops.io.writing import json_text
from tests.features.audit.auditing import CASES, by_name, command, from_counts, saved
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
# Bickel, Hammel and O'Connell (1975): admitted and rejected men, then women, in six departments.
BERKELEY = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391]
BERKELEY += [138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]


def audited(table, group="group", **options):
    options = {"prediction": "hired", "favorable": 1, "draws": 100} | options
    return fairops.audit(saved(table), group=group, **options)


def test_a_table_of_counts_is_audited_as_its_people():
    cells = [[*"ABCDEF"], ["Male", "Female"], ["Admitted", "Rejected"]]
    table = pd.MultiIndex.from_product(cells, names=["Dept", "Gender", "Admit"]).to_frame()
    roles = {"group": "Gender", "prediction": "Admit", "favorable": "Admitted"}
    result = audited(table.assign(Freq=BERKELEY), **roles, count="Freq", by="Dept")
    assert (result.rows, round(result.metrics["impact_ratio"], 2)) == (4526, 0.68)
    assert (result.disparities[0].group, result.disparities[0].high < 0.8) == ("Female", True)
    people = audited(table.iloc[np.repeat(range(24), BERKELEY)], **roles, by="Dept")
    assert (result.findings(), result.warnings) == (people.findings(), people.warnings)
    arrays = {"predictions": table["Admit"], "groups": table["Gender"], "favorable": "Admitted"}
    assert fairops.audit(**arrays, count=BERKELEY).findings()[0] == result.findings()[0]
    assert (
        "--count Freq" in audited(table.assign(Freq=BERKELEY), **roles, weight="Freq").warnings[0]
    )
    assert "--count" in fairops.audit(**arrays, sample_weight=BERKELEY).warnings[0]


def test_each_table_keeps_every_row_that_has_its_own_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"sex": random.choice(["F", "M", ""], 900, p=[0.45, 0.45, 0.1])})
    table["race"] = random.choice(["x", "y", ""], 900)
    table["s"] = random.random(900) ** np.where((table["race"] == "") & (table["sex"] == "F"), 3, 1)
    table = table.assign(y=random.random(900) < table["s"], site=table.index % 2)
    options = {"label": "y", "score": "s", "prediction": None, "missing_groups": "drop"}
    both = audited(table, ["sex", "race"], **options, by="site")
    known = table[["sex", "race"]] != ""
    assert (both.rows, both.groups["rows"].sum()) == (
        known.any(axis=1).sum(),
        known.all(axis=1).sum(),
    )
    right = (table["s"] > 0.5) == table["y"]
    assert both.metrics["accuracy"] == pytest.approx(right[known.any(axis=1)].mean())
    for place, column in enumerate(["sex", "race"]):
        alone = audited(table, column, **options, by="site")
        pd.testing.assert_frame_equal(both.attributes[place], alone.attributes[0])
        assert both.marginals.loc[column].to_numpy() == pytest.approx(alone.groups.to_numpy())
        for key in (key for key in alone.metrics if key.endswith("]")):
            assert (both.metrics[key], both.intervals[key]) == (
                alone.metrics[key],
                alone.intervals[key],
            )
            assert both.periods[1].metrics[key] == alone.periods[1].metrics[key]
    assert both.metrics["impact_ratio"] == both.metrics["impact_ratio[sex]"]


def test_a_column_that_was_not_recorded_in_a_part_leaves_the_other_measured():
    table = from_counts({"F": (20, 100), "M": (60, 100)}, ["sex"], race=["x", "y"] * 100)
    table = pd.concat([table.assign(year=1, race=None), table.assign(year=2)], ignore_index=True)
    table = table.assign(s=0.2 + 0.6 * table["hired"], person=table.index // 2)
    options = {"label": "hired", "score": "s", "id": "person", "missing_groups": "drop"}
    result = audited(table, ["race", "sex"], **options, by="year", require="smd<=0.1")
    ratios = [result.periods[0].metrics[f"impact_ratio[{name}]"] for name in ("sex", "race")]
    assert ratios == pytest.approx([1 / 3, np.nan], nan_ok=True)
    assert list(result.requirements[0].unmet_in) == ["1", "2"]


def test_a_mistyped_cell_decides_no_gap_and_widens_no_interval():
    counts = {"F": (72, 150), "M": (78, 149)}
    clean, mistyped = (audited(from_counts(counts | more)) for more in ({}, {"Mm": (1, 1)}))
    for key in ("dem_disp", "selection_ratio", "impact_ratio"):
        assert mistyped.metrics[key] == clean.metrics[key]
        assert mistyped.intervals[key] == clean.intervals[key]
    assert mistyped.attributes[0].loc["Mm", "rows"] == 1


@pytest.mark.parametrize("name", ["Unknown", ""])
def test_a_group_that_is_not_known_is_shown_and_leads_nothing(name):
    table = from_counts({"F": (180, 400), "M": (200, 400), name: (360, 400)})
    table["site"] = table.index % 2
    result = audited(table, missing_groups="group", by="site", require="impact_ratio>=0.8")
    printed = result.to_dict()
    assert by_name(printed["attributes"][0])[name or "(missing)"]["impact_ratio"] == 1.8
    for part in (printed, *printed["periods"]):
        assert (part["attributes"][0]["reference"], part["disparities"]) == ({"group": "M"}, [])
    assert result.passed
    assert result.intervals["impact_ratio"][1] > result.metrics["impact_ratio"] == 0.9


def test_two_percent_is_a_share_of_all_rows_and_a_smaller_group_is_still_listed():
    table = from_counts({"a": (200, 400), "b": (180, 381), "few": (8, 19), "": (100, 200)})
    words = ["--group=group", "--prediction=hired", "--favorable=1", "--missing-groups=drop"]
    _, said, _ = command(saved(table), *words, "--min-group=2%", "--html=a.html")
    assert "with under 20 rows" in said
    assert "few (few) 19 0.421" in said
    assert "42.1%<small>8 of 19</small>" in Path("a.html").read_text(encoding="utf-8")
    assert audited(table, missing_groups="drop", min_group="2%").metrics["impact_ratio"] > 0.9


def test_the_lowest_ratio_is_named_beside_the_significant_one():
    finding = audited(
        from_counts({"a": (2500, 5000), "b": (2200, 5000), "c": (12, 32)})
    ).findings()[0]
    assert finding.startswith("By group: 'b' get the favorable decision less often than 'a'")
    assert "'c', 0.75 of 'a', but chance may explain it" in finding


def test_errors_ratios_and_shortfalls_all_go_by_the_reference():
    table = from_counts({"a": (360, 400), "b": (300, 400), "c": (260, 400)}, able=1)
    plain, result = (audited(table, label="able", reference=own) for own in (None, "group=b"))
    assert {(one.group, one.versus) for one in plain.disparities if one.is_error} == {("c", "a")}
    assert {(one.group, one.versus) for one in result.disparities if one.is_error} == {("b", "a")}
    assert (plain.four_fifths, result.four_fifths) == (False, True)
    assert result.metrics["impact_ratio"] == pytest.approx(300 / 360)


def test_whole_weights_give_the_shortfall_of_repeated_rows():
    table = from_counts({"a": (120, 200), "b": (60, 200)})
    table["w"] = 1 + table.index % 3 + 2 * table["hired"]
    weighted, repeated = (
        audited(table, weight="w"),
        audited(table.loc[table.index.repeat(table["w"])]),
    )
    short = repeated.attributes[0].loc["b", "shortfall"]
    assert weighted.attributes[0].loc["b", "shortfall"] == pytest.approx(short)
    assert f"about {short:.0f} more" in weighted.findings()[0]


def test_ties_at_the_median_are_counted_both_ways():
    words = ["--group=sex", "--score=stars", "--above-median", "--favorable=high", "--json"]
    printed = command(CASES / "stars.csv", *words)[2]
    assert printed["metrics"]["impact_ratio"] == pytest.approx(30 / 46)
    assert printed["ties"] == {"rows": 69, "impact_ratios": {"sex": pytest.approx(70 / 75)}}
    assert "69 of the 200 scores are tied" in printed["findings"][0]
    assert "0.933 instead of 0.652" in printed["findings"][0]


def test_repeated_values_make_one_class():
    results = ["hired", "offered", "rejected", "withdrew"]
    table = pd.DataFrame({"sex": np.repeat(["F", "M"], 100)})
    table["result"] = np.repeat(results * 2, [10, 20, 60, 10, 30, 30, 35, 5])
    words = [
        "--group=sex",
        "--prediction=result",
        "--favorable=hired",
        "--favorable=offered",
        "--json",
    ]
    for negatives, ratio in ((["rest"], 30 / 60), (["rejected"], (30 / 90) / (60 / 95))):
        printed = command(saved(table), *words, *(f"--negative={n}" for n in negatives))[2]
        assert printed["metrics"]["impact_ratio"] == pytest.approx(ratio)
    roles = {"label": "result", "prediction": "result", "positive": results[:2], "group": "sex"}
    result = audited(table, **roles, negative=results[2:], favorable=results[2:])
    assert result.metrics["impact_ratio"] == pytest.approx(40 / 70)


def test_a_missing_code_holds_for_its_own_column():
    table = pd.DataFrame({"age": [-7, *range(20, 80)] * 2, "points": [*range(-30, 31)] * 2})
    options = {"score": "points", "cutoff": ">=0", "prediction": None, "favorable": None}
    options |= {"group": "age", "edges": "age=>=40", "missing_groups": "drop"}
    result = audited(table, **options, missing=["age=-7", "age=999"])
    assert (result.rows, result.unknown) == (120, {"age": 2})
    assert "No cell of 'age' is '999'" in result.warnings[0]
    with pytest.raises(InputError, match="Unknown column 'agee'"):
        audited(table, **options, missing="agee=-7")
    spiked = table.assign(age=table["age"].abs(), points=[-99] * 10 + [*range(112)])
    assert "-99" in " ".join(audited(spiked, **options).warnings)


def test_a_page_replaces_only_our_own():
    words = [CASES / "declined.csv", "--group=group", "--prediction=declined", "--html=a.html"]
    Path("a.html").write_text("my notes")
    with pytest.raises(InputError, match="--force"):
        command(*words)
    assert Path("a.html").read_text() == "my notes"
    assert [command(*words, *force)[0] for force in (["--force"], [])] == [0, 0]
    Path("input.html").symlink_to(saved(from_counts({"a": (1, 2)})))
    with pytest.raises(InputError, match="the input"):
        command("t.csv", *words[1:3], "--html=input.html", "--force")


def test_a_logged_audit_uploads_no_persons_row(mlflow_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    client, random = mlflow.MlflowClient(mlflow_server), np.random.default_rng(0)
    model = f"runs:/{client.create_run('0').info.run_id}/model"
    table = pd.DataFrame({"group": ["a", "b"] * 200 + ["alone"], "s": random.random(401)})
    table.loc[400, "s"] = 0.987654321
    table = table.assign(
        name=[f"person{row}" for row in table.index], y=table["s"] > random.random(401)
    )
    options = {"label": "y", "score": "s", "prediction": None, "threshold": 0.5, "id": "name"}
    result = audited(table, **options, log=model)
    assert 0.987654321 in result.calibration["score"].tolist()
    files = sorted(Path(client.download_artifacts(result.run_id, "", ".")).glob("audit.*"))
    assert [file.name for file in files] == [
        one.path for one in client.list_artifacts(result.run_id)
    ]
    stored = str(client.get_run(result.run_id)) + "".join(file.read_text() for file in files)
    assert "person4" not in stored
    assert "0.98765" not in stored


def test_a_file_a_data_frame_and_arrays_are_audited_alike():
    table = biased_table(200).assign(p=lambda rows: rows["skill"] > 0, n=[1, 2] * 100)
    table["day"] = pd.date_range("2024-01-01", periods=200).astype(str)
    given, options = table.copy(), {"favorable": 1, "draws": 100, "missing": "?"}
    named = {"label": "hired", "prediction": "p", "group": "sex", "count": "n", **options}
    arrays = {"count": table["n"], "by": table["day"], "period": "quarter", **options}
    first, *others = (
        fairops.audit(saved(table), **named, by="day:quarter"),
        fairops.audit(data=table, **named, by="day", period="quarter"),
        fairops.audit(table["hired"], table["p"], table["sex"], **arrays),
    )
    assert (first.rows, len(first.periods)) == (300, 3)
    assert all(json_text(one.to_dict()) == json_text(first.to_dict()) for one in others)
    assert "unused_missing" in [one["code"] for one in first.to_dict()["notices"]]
    pd.testing.assert_frame_equal(table, given)


def test_arrays_and_named_columns_do_not_mix():
    table = biased_table(40)
    with pytest.raises(InputError, match="`sample_weight` is for arrays"):
        fairops.audit(data=table, prediction="hired", group="sex", sample_weight=table["years"])
    with pytest.raises(InputError, match="`weight` names a column of `data`"):
        fairops.audit(predictions=table["hired"], groups=table["sex"], weight="years")


def test_arrays_of_one_name_stay_apart():
    table = biased_table(200)
    decided = table["hired"].mask(table.index < 20, 1 - table["hired"])
    result = fairops.audit(table["hired"], decided, table["sex"], draws=100)
    assert result.metrics["accuracy"] == pytest.approx(0.9)
    assert result.columns == {"label": "hired", "prediction": "hired (predictions)"}
