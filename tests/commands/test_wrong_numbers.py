"""Inputs that could give a wrong figure, or a misleading one, without a word."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.config import CONF, shipped
from fairops.errors import FairopsWarning, InputError
from tests.commands.stored import store
from tests.commands.work import children, write_yaml
from tests.fixtures import archive, release
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ROLES = {"label": "hired", "group": "sex"}
ONE_FOLDER = [HealthCheck.function_scoped_fixture]
SPELLINGS = [
    (0, 1),
    (1, 2),
    (-1, 1),
    (0.0, 1.0),
    (False, True),
    ("no", "yes"),
    ("N", "Y"),
    ("good", "bad"),
    ("00", "01"),
    ("<=50K", ">50K"),
]


def benchmark(data, **options):
    suite = write_yaml("one.yaml", models={"Plain": {"method": "sklearn"}})
    given = ROLES | {"suite": suite, "protocol": "holdout", "jobs": 1} | options
    return fairops.benchmark(data=data, **given)


def stored(table, **options):
    """Return the folder of a model, which is much quicker to make than a benchmark's."""
    store(table, "model", {"method": "boosting", "trees": 10}, label="hired", **options)
    return "model"


def warnings_of(call, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always", category=FairopsWarning) as caught:
        call(*arguments, **options)
    return " ".join(str(one.message) for one in caught if one.category is FairopsWarning)


def save(table, name):
    writers = {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}
    writers[Path(name).suffix](name, index=False)
    return name


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("classes", SPELLINGS, ids=str)
@pytest.mark.slow
def test_predicted_label_audits_to_the_models_own_accuracy(empty_store, classes, positive):
    table = biased_table(120)
    table["hired"] = np.array(classes)[table["hired"]]
    source = save(table, "t.parquet" if isinstance(classes[0], float) else "t.csv")
    model = benchmark(source, positive=classes[positive]).models[0]
    client = empty_store.client
    tested = pd.read_parquet(client.download_artifacts(model.run_id, "predictions.parquet"))
    own = client.get_metric_history(model.run_id, "fold/accuracy")[0].value
    options = ROLES | {"positive": classes[positive], "draws": 100}

    @settings(max_examples=3, suppress_health_check=ONE_FOLDER)
    @given(*[st.sampled_from([".csv", ".parquet", ".xlsx"])] * 2, st.randoms())
    def check(read, written, random):
        rows = tested.query("fold == 0")["row"].tolist()
        random.shuffle(rows)
        out = f"scored{written}"
        fairops.predict(model.model_uri, save(table.iloc[rows], f"rows{read}"), out)
        for columns in ({"prediction": "predicted_label"}, {"score": "score"}):
            assert fairops.audit(out, **options, **columns).metrics["accuracy"] == pytest.approx(
                own
            )
        try:
            accuracy = fairops.audit(out, **options, prediction="prediction").metrics["accuracy"]
        except InputError as refusal:
            accuracy = own if "--prediction predicted_label" in str(refusal) else None
        assert accuracy == pytest.approx(own)

    check()


def test_a_column_that_is_coded_the_other_way_is_refused(empty_store):
    model = stored(save(biased_table(200), "t.csv"), positive=0)
    fairops.predict(model, "t.csv", "once.csv")
    fairops.predict(model, "once.csv", "twice.csv")
    with pytest.raises(InputError, match="Give --prediction predicted_label"):
        fairops.audit("once.csv", **ROLES, positive=0, prediction="prediction")
    with pytest.raises(InputError, match="Give --prediction input_predicted_label"):
        fairops.audit("twice.csv", **ROLES, positive=0, prediction="input_prediction")
    with pytest.raises(InputError, match=r"high for '0'.* Give --positive 0"):
        fairops.audit("once.csv", **ROLES, score="score")


@pytest.mark.parametrize("recoded", [{0: "rejected", 1: "taken"}, {0: 1, 1: 0}], ids=str)
def test_labels_recoded_since_training_do_not_invert_an_audit(empty_store, recoded):
    fairops.predict(stored(save(biased_table(200), "t.csv"), positive=0), "t.csv", "scored.csv")
    scored = pd.read_csv("scored.csv")
    accuracy = (scored["hired"] == scored["predicted_label"]).mean()
    file = save(scored.assign(hired=scored["hired"].map(recoded)), "recoded.csv")
    options = ROLES | {"positive": recoded[0], "draws": 100}
    with pytest.raises(InputError, match=r"recoded since .* give --prediction prediction"):
        fairops.audit(file, **options, prediction="predicted_label")
    for columns in ({"prediction": "prediction", "score": "score"}, {"score": "score"}):
        result = fairops.audit(file, **options, **columns)
        assert (result.metrics["accuracy"], result.warnings) == (pytest.approx(accuracy), ())


def test_copied_rows_are_reported_in_an_audit():
    table = biased_table(300).assign(p=lambda rows: rows["skill"] > 0)
    options = ROLES | {"prediction": "p", "draws": 100}
    (found,) = fairops.audit(save(pd.concat([table] * 4), "copies.csv"), **options).warnings
    assert (found.code, found.values) == ("copied_audit_rows", {"copies": 900, "rows": 1200})
    assert found.startswith("75.0% of the rows (900 of 1,200) are copies")
    for columns in (table.columns, ["hired", "sex", "p"], ["hired", "sex", "p", "years", "club"]):
        assert fairops.audit(save(table[columns], "t.csv"), **options).warnings == ()


def test_an_older_model_has_predicted_label_only_if_it_stored_its_classes(tmp_path):
    archive.unpack(release.INPUTS.with_name("release-18248cf"), tmp_path, release.INPUTS)
    fairops.predict("models:/hiring/1", "hiring.csv", "promoted.csv")
    scored = pd.read_csv("promoted.csv")
    assert (scored["predicted_label"] == 1 - scored["prediction"]).all()
    uri = fairops.benchmark(**archive.FINISHED, positive=0, models="Cut").models[0].model_uri
    assert "does not store its labels" in warnings_of(fairops.predict, uri, "hiring.csv", "o.csv")
    assert "predicted_label" not in pd.read_csv("o.csv")


@pytest.mark.parametrize("kind", ["float32", "float16", "Float32", "float32[pyarrow]"])
def test_narrow_scores_at_the_threshold_are_not_selected(kind):
    table = pd.DataFrame({"p": [0.9, 0.3, 0.3, 0.3, 0.9, 0.9, 0.9, 0.9], "s": list("aaaabbbb")})
    table = table.assign(y=[1, 0] * 4).astype({"p": kind})
    columns = {"label": "y", "group": "s", "score": "p"}
    from_file = fairops.audit(save(table, "t.parquet"), **columns, threshold=0.3, favorable=1)
    given = {"groups": table["s"], "scores": table["p"], "threshold": np.float32(0.3)}
    for result in (from_file, fairops.audit(table["y"], **given, favorable=1)):
        assert (result.metrics["selection_ratio"], result.threshold) == (0.25, 0.3)


HUNDREDTHS = st.integers(0, 100).map(lambda number: number / 100)


@pytest.mark.slow
@settings(max_examples=15, suppress_health_check=ONE_FOLDER)
@given(
    st.lists(
        st.tuples(st.booleans(), HUNDREDTHS, HUNDREDTHS, st.sampled_from([0.1, 0.7])), min_size=6
    ),
    st.sampled_from(SPELLINGS),
    st.data(),
)
def test_a_table_gives_the_same_audit_in_every_format(rows, classes, data):
    table = pd.DataFrame([(False, 0.5, 0, 0.1), (True, 0.5, 1, 0.7), *rows], columns=[*"ypst"])
    if roc_auc_score(table["y"], table["p"]) < 0.5:  # Scores that run backward are refused.
        table["y"] = ~table["y"]
    table["y"] = np.array(classes)[table["y"].astype(int)]
    cut, edge = (data.draw(st.sampled_from(table[name].tolist())) for name in "ps")
    options = {"positive": classes[1], "threshold": cut, "edges": {"s": [edge]}, "draws": 100}
    options["favorable"] = classes[1]
    narrow = table.astype(dict.fromkeys("pst", "float32"))
    files = [
        *(save(table, f"t.{s}") for s in ("csv", "parquet", "xlsx")),
        save(narrow, "n.parquet"),
    ]
    audits = [fairops.audit(f, label="y", group=["s", "t"], score="p", **options) for f in files]
    audits += [
        fairops.audit(t["y"], groups=t[["s", "t"]], scores=t["p"], **options)
        for t in (table, narrow)
    ]
    assert audits[0].groups["selection_rate"] @ audits[0].groups["rows"] == pytest.approx(
        (table["p"] > cut).sum()
    )
    # Only the spelling of the class may differ: 1.0 in one format is 1 in another.
    printed = [
        json.dumps(one.to_dict() | dict.fromkeys(["positive", "favorable", "warnings"])).replace(
            f"y = {one.favorable} ", ""
        )
        for one in audits
    ]
    assert len(set(printed)) == 1


@pytest.mark.parametrize("trained", ["float32", "float64"])
def test_trees_score_a_row_alike_as_float32_and_float64(trained):
    random = np.random.default_rng(0)
    rates = pd.DataFrame({"rate": random.normal(5, 1, 6000).round(2)})
    labels = random.random(6000) < (rates["rate"] - 2) / 6
    model = fairops.FairClassifier("boosting", trees=20).fit(rates.astype(trained), labels)
    narrow, wide = (model.predict_proba(rates.astype(kind)) for kind in ("float32", "float64"))
    np.testing.assert_array_equal(narrow, wide)


@pytest.mark.slow
def test_copied_rows_are_reported_up_to_the_card(empty_store):
    table = biased_table(60).assign(hired=np.random.default_rng(1).integers(0, 2, 60))
    source = save(pd.concat([table] * 8).assign(row_id=range(480)), "t.csv")
    share = "87.5% of the rows (420 of 480) are copies"
    assert share in warnings_of(benchmark, source, drop=None)
    assert share in fairops.analyze().report.read_text(encoding="utf-8")
    assert share in fairops.promote(name="copied").card


@pytest.mark.parametrize(
    "name", sorted(set(shipped("datasets")) - {"lsac", "acs_income", "adult_race", "mortgages"})
)
def test_the_bundled_tables_hold_no_copies_or_outliers_to_speak_of(name):
    own = Path("own.yaml")
    Path("data").symlink_to(CONF / "datasets" / "data")
    own.write_text((CONF / "datasets" / f"{name}.yaml").read_text())
    assert not re.search("copies|far outside", warnings_of(fairops.load_dataset, own))


def test_a_table_of_few_coarse_columns_holds_no_copies():
    table = biased_table(3000)[["club", "city", "sex", "hired"]]
    for labels in (table["hired"], table["club"] == "chess"):
        found = warnings_of(fairops.load_dataset, data=table.assign(hired=labels), **ROLES)
        assert "copies" not in found


@pytest.mark.parametrize("cell", [1e20, 999999999, -1e300])
@pytest.mark.parametrize("method", ["boosting", "sklearn"])
@pytest.mark.slow
def test_one_huge_cell_is_named_and_erases_no_column(cell, method):
    table, unseen = biased_table(1500), biased_table(1500, seed=1)
    spoiled = table.copy()
    spoiled.loc[40, "skill"] = cell
    found = warnings_of(fairops.load_dataset, data=save(spoiled, "t.csv"), **ROLES)
    assert f"'skill', row 42 is {cell:.15g}" in found

    def area(rows):
        model = fairops.FairClassifier(method)
        found = warnings_of(model.fit, rows.drop(columns="hired"), rows["hired"])
        assert ("'skill', row 41" in found) == (rows is spoiled)
        return roc_auc_score(unseen["hired"], model.predict_proba(unseen)[:, 1])

    assert area(spoiled) > area(table) - 0.01


def test_a_column_of_mostly_zeros_keeps_its_amounts():
    gains = np.r_[np.zeros(560), 1, np.linspace(2000, 90_000, 39)]
    assert not warnings_of(fairops.load_dataset, data=biased_table().assign(gain=gains), **ROLES)


def test_a_huge_cell_among_rows_to_score_is_named(empty_store):
    table = biased_table(120)
    uri = stored(table)
    table.loc[3, "years"] = 999999999
    assert "row 5 is '999999999'" in warnings_of(
        fairops.predict, uri, save(table, "t.csv"), "o.csv"
    )


def amounts(cells):
    table = biased_table(40).assign(pay=[*cells, *map(str, range(100, 140 - len(cells)))])
    return fairops.load_dataset(data=save(table, "t.csv"), **ROLES).table["pay"][: len(cells)]


def test_a_sign_inside_a_number_is_its_decimal_mark():
    cells = ["12€50", "12 € 5", "-3€25", "1 234€50", "(7%)", "-€2"]
    assert list(amounts(cells)) == [12.5, 12.5, -3.25, 1234.5, -0.07, -2]


@pytest.mark.parametrize("cell", ["12€500", "1%2", "1€2€3", "10²", "1e$5"])
def test_other_signs_inside_a_number_are_refused(cell):
    with pytest.raises(InputError, match=re.escape(f"row 2 is '{cell}'")):
        amounts([cell])


def test_a_setting_on_the_command_line_reads_as_in_a_file(monkeypatch):
    def stop(generator, _):
        raise InputError(f"{generator.steps} steps of {generator.batch_size}")

    monkeypatch.setattr("fairops.methods._gan.generative.Generative.check", stop)
    for typed, message in [
        (["steps=0100", "batch_size=+010"], "100 steps of 10"),
        (["steps=1:30"], "valid integer"),
        (["steps=10", "steps=20"], "twice"),
    ]:
        words = [word for setting in typed for word in ("--set", setting)]
        ran = CliRunner().invoke(app, ["synthesize", "--dataset=german", "--out=o.csv", *words])
        assert message in str(ran.exception)


@pytest.mark.parametrize("place", ["dataset", "data"])
@pytest.mark.parametrize("command", ["benchmark", "search", "synthesize"])
def test_options_beside_a_loaded_dataset_are_refused(command, place):
    loaded = fairops.load_dataset(data=biased_table(40), **ROLES)
    for options in ({"drop": "skill"}, {"positive": 0}, {"group": "club"}, {"epoch": 1}):
        with pytest.raises(InputError, match=r"loaded already|Did you mean|Unknown argument"):
            getattr(fairops, command)(**{place: loaded}, **options, epochs=1)


def test_no_other_argument_is_ignored(empty_store):
    table = save(biased_table(60), "t.csv")
    assert benchmark(fairops.load_dataset(data=table, **ROLES)).trained == 2
    assert "--epochs has no effect" in warnings_of(benchmark, table, epochs=3)
    assert "`sheet` has no effect" in warnings_of(benchmark, table, sheet="A")
    for options in ({"beside": True}, {"edges": "hired=0,1"}, {"edges": ["years=5", "years=9"]}):
        with pytest.raises(InputError, match=r"--beside|--edges"):
            benchmark(table, **options)
    with pytest.raises(InputError, match="either --epochs or --set"):
        fairops.synthesize("german", settings={"steps": 5}, epochs=1)


@pytest.mark.parametrize("mark", ["?", "NA", "N/A", "null"])
def test_a_group_that_looks_missing_is_reported(mark):
    table = biased_table(200)
    table.loc[:39, "sex"] = mark
    save(table, "t.csv")
    said, audit = f"'{mark}' in 'sex' counts as a group", {"prediction": "hired", **ROLES}
    assert said in warnings_of(fairops.load_dataset, data="t.csv", **ROLES)
    assert said in warnings_of(fairops.audit, "t.csv", **audit)
    model = fairops.FairClassifier("sklearn")
    assert said in warnings_of(
        model.fit, table[["skill"]], table["hired"], sensitive_features=table["sex"]
    )
    assert len(fairops.audit("t.csv", **audit).groups) == 3

    words = ["--label=hired", "--group=sex", "--missing", mark, "--missing-groups=drop", "--json"]
    for command in (["datasets", "--data=t.csv"], ["audit", "t.csv", "--prediction=hired"]):
        result = json.loads(CliRunner().invoke(app, [*command, *words]).stdout)
        assert (result["rows"], len(result["groups"])) == (160, 2)


@pytest.mark.parametrize("out", ["o.csv", "o.tsv.gz"])
def test_a_lone_carriage_return_stays_in_its_cell(empty_store, out):
    table = biased_table(60)
    uri = stored(table)
    notes = ["one\rtwo", "plain", "a\r\nb"]
    table[:3].assign(note=notes).to_csv("in.csv", index=False, lineterminator="\r\n")
    fairops.predict(uri, "in.csv", out, chunk_rows=2)
    back = pd.read_csv(out, sep=",\t"["tsv" in out])
    assert back["note"].tolist() == notes


@pytest.mark.parametrize("name", ["score", "rows"])
@pytest.mark.slow
def test_protected_columns_may_have_any_names(empty_store, name):
    groups = [name, f"group_{name}"]
    table = biased_table(200).rename(columns=dict(zip(["sex", "club"], groups, strict=True)))
    result = benchmark(save(table, "t.csv"), group=groups)
    assert [run.info.status for run in children(result.run_id)] == ["FINISHED"] * 2
    assert f"{name}=F × group_{name}=choir" in set(fairops.analyze().groups["subgroup"])
    assert "F × choir" in fairops.promote(name="named").card
