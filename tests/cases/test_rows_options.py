"""Classes of several values, codes for gaps, the sides of edges, and rows that stand for many."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from fairops import load_dataset
from fairops.cli import app
from fairops.cli.project import translate
from fairops.data.classes import favoring
from fairops.data.inference import missing_code_doubt
from fairops.data.labels import read_decisions
from fairops.data.loading import load_stored
from fairops.data.protocols import make_splits
from fairops.errors import InputError
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.render.datasets import describe, outline
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
CASES = Path(__file__).parent
ROLES = {"label": "hired", "group": "sex"}
CODES = {"data": CASES / "special_codes.csv", "label": "ok", "group": "sex"}
GRADED = biased_table(200).assign(hired=list("ABCD") * 50)
# Admitted and rejected men, then women, in the six departments of Bickel et al. (1975).
ADMISSIONS = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391]
ADMISSIONS += [138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]
BERKELEY = pd.DataFrame(
    {"hired": [1, 0] * 12, "sex": list("MMFF") * 6, "dept": np.repeat(list("ABCDEF"), 4)}
).assign(Freq=ADMISSIONS)


def shown(*words):
    ran = CliRunner().invoke(app, ["datasets", "--json", *words], catch_exceptions=False)
    return json.loads(ran.stdout)


def from_yaml(table, text, **options):
    table.to_csv("t.csv", index=False)
    Path("d.yaml").write_text(f"data: t.csv\nlabel: hired\n{text}")
    return load_dataset("d.yaml", **options)


@pytest.mark.parametrize(
    ("options", "classes", "favorable"),
    [
        ({"positive": ["B", "a"], "negative": "rest"}, ("not (A or B)", "A or B"), None),
        (
            {"positive": ["A", "B"], "negative": ["C", "D"], "favorable": "A"},
            ("C or D", "A or B"),
            1,
        ),
        ({"positive": ["A", "B"], "favorable": ["C", "D"]}, ("C or D", "A or B"), 0),
        ({"favorable": ("A", "B"), "negative": "rest"}, ("not (A or B)", "A or B"), 1),
        ({"positive": ["A", "B", "C"], "favorable": "D"}, ("D", "A or B or C"), 0),
        ({"positive": "A", "negative": ["B", "C"]}, ("B or C", "A"), None),
        ({"positive": "A or B", "negative": "C or D"}, ("C or D", "A or B"), None),
    ],
    ids=range(7),
)
def test_repeated_values_make_one_class(options, classes, favorable):
    loaded = load_dataset(data=GRADED, **ROLES, **options)
    assert loaded.classes == classes
    assert favorable == (None if loaded.direction == "unknown" else loaded.favorable)
    kept = GRADED["hired"][(GRADED["hired"] != "D") | (classes[0] != "B or C")]
    assert loaded.labels.tolist() == kept.isin(classes[1].split(" or ")).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": ["A", "B"]}, "--positive A --positive B with --negative rest"),
        ({"positive": ["A", "E"], "negative": "rest"}, "'E' is not a value"),
        ({"positive": ["A", "B"], "negative": ["B", "C"]}, "'B' cannot be both"),
        ({"positive": ["A", "B"], "negative": "rest", "favorable": ["B", "C"]}, "both classes"),
    ],
    ids=range(4),
)
def test_classes_that_are_in_doubt_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(data=GRADED, **ROLES, **options)


def test_a_class_is_the_same_on_the_command_line_in_yaml_and_in_mlflow_run():
    loaded = from_yaml(GRADED, "group: sex\npositive: [A, B]\nnegative: rest")
    typed = ["--positive=A", "--positive=B", "--negative=rest"]
    assert shown("--data=t.csv", "--label=hired", "--group=sex", *typed)["digest"] == loaded.digest
    words = ["benchmark", "--positive", "A,B", "--negative", "rest", "--favorable", '["A, B"]']
    words += ["--reference", "age=(25, 60],sex=F", "--edges", "age=>=25,60"]
    others = ["--favorable=A, B", "--reference=age=(25, 60]", "--reference=sex=F"]
    assert translate(app, words, Path())[1:] == [*typed, *others, "--edges=age=>=25,60"]


def test_a_single_value_is_stored_as_a_text_and_may_hold_a_comma():
    table = GRADED.assign(hired=["yes, at once", "no"] * 100)
    loaded = from_yaml(table, "group: sex", positive=["yes, at once"], favorable=("no",))
    assert (loaded.source["positive"], loaded.source["favorable"]) == ("yes, at once", "no")


def test_any_value_of_a_class_names_it_in_decisions_and_for_a_model():
    classes, members = ("C or D", "A or B"), (("C", "D"), ("A", "B"))
    decided = pd.Series(["a", "D", "A or B", "C", "B"], name="decided")
    assert read_decisions(decided, classes, members).tolist() == [1, 0, 1, 0, 1]
    policy = favoring(FittedModel(Encoder((), ()), None, classes=classes), ["C", "D"]).policy
    assert (policy.favorable, policy.direction) == (0, "stated")


def test_every_option_that_takes_one_value_refuses_two():
    tried = 0
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            flag = option.opts[0]
            if flag.startswith("--") and not (option.multiple or option.is_flag):
                with pytest.raises(InputError, match=f"{flag} takes one value"):
                    command.make_context(name, [flag, "1", f"{flag}=2"])
                tried += 1
    assert tried > 100


def test_a_code_is_a_gap_in_its_own_column_alone():
    raw, missing = pd.read_csv(CODES["data"]), {"Months_Since_Late": [-7, -8], "debt_ratio": 999}
    loaded = load_dataset(**CODES, missing=missing)
    assert loaded.table.isna().sum().to_dict() == {
        "sex": 0,
        "months_since_late": (raw["months_since_late"] < 0).sum(),
        "debt_ratio": (raw["debt_ratio"] == 999).sum(),
        "balance": 0,
    }
    assert loaded.warnings == ()
    # A model keeps its columns, and so reads the codes in new rows as it did in training.
    encoder = Encoder.fit(loaded.table, loaded.inputs)
    encoder = Encoder.from_json(json.loads(json.dumps(encoder.to_json())))
    np.testing.assert_array_equal(encoder.encode(raw).numbers, encoder.encode(loaded.table).numbers)


def test_missing_names_a_column_and_a_value_that_exist():
    with pytest.raises(InputError, match="Did you mean 'months_since_late'"):
        load_dataset(**CODES, missing="month_since_late=-7")
    with pytest.raises(InputError, match="once for each value"):
        load_dataset(**CODES, missing="months_since_late=-7,-8")
    told = load_dataset(**CODES, missing=["balance=999", "?", "debt_ratio=999.0", "-7"]).warnings
    absent = [sentence.partition(",")[0] for sentence in told if "No cell" in sentence]
    assert absent == ["No cell of 'balance' is '999'", "No cell is '?'"]


@pytest.mark.parametrize(
    ("cell", "given"), [("<=5", "<=5"), ("n=0", "n=0"), ("n=0", "city=n=0"), ("=", "=")]
)
def test_a_missing_value_may_hold_an_equals_sign(cell, given):
    table = biased_table(100).replace("north", cell)
    cells = load_dataset(data=table, **ROLES, missing=given).table["city"]
    assert cells.isna().tolist() == (table["city"] == cell).tolist()


def test_codes_apply_to_groups_and_labels():
    table = biased_table(200).astype({"hired": object})
    table.loc[:9, "sex"], table.loc[10:14, "hired"], table.loc[20:, "city"] = "X", "X", "X"
    drop = {"missing_groups": "drop", "missing_labels": "drop"}
    loaded = load_dataset(data=table, **ROLES, missing=["sex=X", "hired=X"], **drop)
    assert (len(loaded.labels), (loaded.table["city"] == "X").sum()) == (185, 180)


def test_spikes_are_pointed_out_and_negative_amounts_are_not():
    late, ratio = load_dataset(**CODES).warnings
    assert late.endswith("--missing months_since_late=-8 --missing months_since_late=-7.")
    assert ratio.endswith("give --missing debt_ratio=999.")


@pytest.mark.parametrize(
    ("amounts", "codes", "are_told"),
    [
        (range(60), [-1] * 90, True),
        (range(18, 91), [99] * 30, True),
        (range(1, 6), [8, 9] * 15, True),
        (range(-30, 40), [-999] * 8, True),
        (range(300, 851), [9998, 9999] * 9, True),
        (range(60), [500] * 20, True),
        (range(-3, 40), [], False),
        (range(1, 99), [99] * 40, False),
        (range(500, 900), [0] * 200, False),
        (range(900), [-120, -35], False),
        ([-1, 0, 1], [], False),
        ([12, 24, 36, 48, 60, 84], [], False),
    ],
    ids=range(12),
)
def test_what_counts_as_a_spike(amounts, codes, are_told):
    numbers = np.append(np.random.default_rng(0).choice(amounts, 600), codes).astype(float)
    told = missing_code_doubt("x", numbers) or ""
    assert told.count("--missing") == len(set(codes)) * are_told


@pytest.mark.parametrize(
    ("edges", "sizes"),
    [
        ("age=>=40", {"<40": 22, ">=40": 28}),
        ("age=<40", {"<40": 22, ">=40": 28}),
        ("age=40", {"<=40": 23, ">40": 27}),
        ({"age": [">=25", ">=60"]}, {"<25": 7, "[25, 60)": 35, ">=60": 8}),
        ("age = 25, ≥60", {"<=25": 8, "(25, 60)": 34, ">=60": 8}),
        ({"age": ">=25,60"}, {"<25": 7, "[25, 60]": 36, ">60": 7}),
    ],
    ids=range(6),
)
def test_an_edge_can_open_the_upper_group(edges, sizes):
    table = biased_table(50).assign(age=range(18, 68))
    groups = load_dataset(data=table, label="hired", group="age", edges=edges).intersections
    assert list(zip(groups.names, groups.sizes, strict=True)) == list(sizes.items())


def test_upper_edges_in_yaml_for_the_label_and_as_the_reference():
    table = pd.read_csv(CASES / "boundaries.csv")
    table = table.assign(hired=table.pop("credit_score"), other=np.arange(len(table)) % 3)
    rules = 'columns: {age: {edges: [">=40"]}}\nedges: {hired: ">=660"}\nreference: {age: ">=40"}'
    loaded = from_yaml(table, f"group: age\n{rules}")
    assert (loaded.classes, loaded.intersections.reference) == (("<660", ">=660"), 1)
    counts = loaded.labels.groupby(loaded.groups["age"]).agg(["sum", "size"])
    assert sorted(counts.to_numpy().tolist()) == [[45, 60], [75, 120]]
    assert loaded.digest != load_dataset("d.yaml", edges="hired=660").digest
    with pytest.raises(InputError, match="in quotation marks"):
        from_yaml(table, "group: age\nedges: {age: [>=40]}")


def test_a_float32_at_an_upper_edge_is_in_the_upper_group():
    table = biased_table(90).assign(share=np.float32([0.6, 0.7, 0.8] * 30))
    loaded = load_dataset(data=table, label="hired", group="share", edges="share=>=0.7")
    assert loaded.intersections.sizes.tolist() == [30, 60]


@pytest.mark.parametrize(
    "edges", ["years>=9", "years=>=9,>=9", "years=9,>=9", "years=>=", "years=nan"]
)
def test_edges_that_say_nothing_clear_are_refused(edges):
    with pytest.raises(InputError, match="--edges"):
        load_dataset(data=biased_table(50), **ROLES, edges=edges)


def test_a_table_of_counts_is_the_table_of_its_people():
    unseen = pd.DataFrame({"hired": [1], "sex": "X", "dept": "A", "Freq": 0})
    loaded = from_yaml(pd.concat([BERKELEY, unseen]), "group: sex\ncount: Freq")
    people = BERKELEY.loc[BERKELEY.index.repeat(ADMISSIONS)].drop(columns="Freq")
    assert loaded.digest == load_dataset(data=people, **ROLES).digest
    rates = loaded.labels.groupby(loaded.groups["sex"]).mean()
    assert (len(loaded.labels), round(rates["F"] / rates["M"], 2)) == (4526, 0.68)
    assert (loaded.warnings, loaded.ids) == ((), None)
    assert "--count Freq" in load_dataset(data=BERKELEY, **ROLES, weight="Freq").warnings[0]


def test_rows_of_totals_among_counts_are_refused():
    margins = BERKELEY.groupby(["hired", "sex"], as_index=False)["Freq"].sum().assign(dept="Total")
    with pytest.raises(InputError, match="totals, such as row 25"):
        load_dataset(data=pd.concat([BERKELEY, margins]), **ROLES, count="Freq")
    assert (
        len(load_dataset(data=BERKELEY.replace("A", "All"), **ROLES, count="Freq").labels) == 4526
    )


def test_a_surveys_whole_weights_do_not_point_to_count():
    table = biased_table(300).assign(w=np.random.default_rng(0).integers(50, 400, 300))
    assert load_dataset(data=table, **ROLES, weight="w").warnings == ()


def test_a_counted_row_that_is_like_no_other_stays_on_one_side():
    loaded = load_dataset(data=biased_table(200).assign(n=5), **ROLES, count="n")
    assert (len(loaded.labels), loaded.warnings) == (1000, ())
    for split in make_splits(loaded, "5x2"):
        assert set(split.train // 5).isdisjoint(split.test // 5)


@pytest.mark.parametrize(
    ("count", "message"),
    [(-1, "row 24 is '-1"), (2.5, "--weight"), (np.nan, "missing value"), (1e300, "limit")],
)
def test_counts_are_whole_and_within_limits(count, message):
    with pytest.raises(InputError, match=message):
        load_dataset(data=BERKELEY.assign(Freq=[*ADMISSIONS[1:], count]), **ROLES, count="Freq")


def test_adverse_becomes_favorable():
    table = biased_table(100)
    loaded = from_yaml(table, "group: sex\nadverse: 1")
    assert (loaded.favorable, loaded.direction) == (0, "stated")
    assert load_dataset("d.yaml", favorable=1).favorable == 1
    for text, message in ("adverse: 2", "not a value"), ("adverse: 1\nfavorable: 1", "same class"):
        with pytest.raises(InputError, match=message):
            from_yaml(table, f"group: sex\n{text}")


def test_what_a_yaml_says_of_its_classes_is_not_said_of_others():
    for options in ({}, {"label": "IS_RECID"}, {"positive": 0}, {"positive": 0, "negative": 1}):
        loaded = load_dataset("compas", **options)
        assert (loaded.classes[loaded.favorable], loaded.direction) == ("0", "stated")
    for options in ({"label": "c_charge_degree", "positive": "F"}, {"edges": "is_recid=0"}):
        assert load_dataset("compas", **options).direction == "unknown"
    graded = "group: sex\npositive: A\nnegative: rest\nfavorable: A"
    assert from_yaml(GRADED, graded).direction == "stated"
    assert from_yaml(GRADED, graded, positive="B").direction == "unknown"
    table = biased_table(100).assign(kept=[0, 1] * 50)
    other = from_yaml(table, "group: sex\npositive: 0\nfavorable: 0", label="kept")
    assert (other.classes, other.direction) == (("0", "1"), "unknown")


def test_an_unknown_direction_is_worded_neutrally():
    loaded = load_dataset(data=biased_table(100), **ROLES)
    text = " ".join(describe(loaded).split())
    assert "not stated. For impact ratios, add --favorable 0 if hired = 0 is good" in text
    assert ("selected" in text, outline(loaded)["favorable"]) == (False, None)


def test_a_stored_result_loads_its_table_as_it_was_read_then():
    source = {**CODES, "missing": ["months_since_late=-7"]}
    with warnings.catch_warnings(action="ignore"):
        now = load_dataset(**source)
    assert load_stored(source, now.digest).digest == now.digest
    released = (
        "27c33788afa0e809454ea162365450b4"  # Release d8d9b3c took the option for a plain value.
    )
    assert load_stored(source, released).digest == released != now.digest
