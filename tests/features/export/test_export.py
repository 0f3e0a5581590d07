"""The command: what it writes, checks, logs and refuses."""

import hashlib
import json
import lzma
import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import mlflow
import mlflow.db
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from fairops.features.export import scorecard_files, steps
from fairops.model import storage
from fairops.model.predictors import Mixture
from tests.commands.stored import store
from tests.features.export.awkward import TREES, awkward, saved
from tests.features.export.running import assert_alike, in_database, in_onnxruntime
from tests.fixtures import archive, release
from tests.support import biased_table

FIXTURES = release.INPUTS.parent


@pytest.fixture(scope="module")
def hiring(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hiring") / "model"
    store(biased_table(300), folder, TREES, label="hired", favorable=1)
    return str(folder)


def run(*words):
    return CliRunner().invoke(app, ["export", *words], catch_exceptions=False)


def codes(result):
    return [notice.code for notice in result.notices]


def test_the_command_writes_the_file_and_reports_its_check(hiring, monkeypatch):
    monkeypatch.setattr(steps, "_CHUNK_ROWS", 70)
    biased_table(200, 1).to_csv("new.csv", index=False, sep=";", decimal=",")
    done = run(hiring, "--format", "sql", "--out", "m.sql", "--check", "new.csv", "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["rows"], result["differing_decisions"]) == (0, 200, 0)
    assert (result["out"], result["format"]) == (str(Path("m.sql").absolute()), "sql")
    assert result["largest_score_difference"] < 1e-12
    assert result["sha256"] == hashlib.sha256(Path("m.sql").read_bytes()).hexdigest()
    assert result["engine"].startswith("SQLite")
    assert "--check" in run(hiring, "--format", "onnx", "--out", "m.onnx").stdout


def with_wide_letters():
    """The model takes these for plain letters, as no engine can. They fill the later rows."""
    rows = biased_table(200, 1)
    wide = rows["club"].map(lambda club: chr(ord(club[0]) + 0xFEE0) + club[1:])
    return rows.assign(club=rows["club"].where(rows.index < 100, wide))


@pytest.mark.parametrize(("format", "out"), [("sql", "m.sql"), ("onnx", "m.onnx")])
def test_a_differing_decision_is_explained_and_replaces_nothing(hiring, format, out, monkeypatch):
    monkeypatch.setattr(steps, "_CHUNK_ROWS", 70)
    with_wide_letters().to_csv("new.csv", index=False)
    Path(out).write_text("the last good one")
    done = run(hiring, "--format", format, "--out", out, "--check=new.csv", "--force", "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["out"], Path(out).read_text()) == (1, None, "the last good one")
    assert sorted(path.name for path in Path().iterdir()) == [out, "new.csv"]

    given = in_onnxruntime(hiring, with_wide_letters())["prediction"]
    differs = given != fairops.predict(hiring, "new.csv")["prediction"]
    assert result["differing_decisions"] == differs.sum() > 0
    (notice,) = result["notices"]
    assert notice["code"] == "export_differs"
    assert f"In row {differs.argmax() + 2}," in notice["text"]
    assert "Its 'club' is '\uff43h" in notice["text"]


def test_the_check_reads_the_scorecard_that_was_written(monkeypatch):
    def rounded(card, *where):
        write(card.round({"points": 3}), *where)

    write, table = scorecard_files.write, awkward(0)
    monkeypatch.setattr(scorecard_files, "write", rounded)
    result = fairops.export(saved(table.network()), "scorecard", "m.csv", check=table.table[:40])
    assert 1e-5 < result.check.largest_score_difference < 1e-2
    assert codes(result) == ["export_scores_differ"]


def test_a_check_for_postgres_says_what_ran_it(hiring):
    rows = biased_table(50).rename(columns={"skill": "Skill"})
    result = fairops.export(hiring, "sql", "m.sql", check=rows, dialect="postgres", table="a.b.c")
    assert result.passed
    assert result.check.engine.endswith("in place of PostgreSQL")
    assert codes(result) == ["export_names_column_otherwise", "checked_by_stand_in"]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize(
    ("table", "written"),
    [("cells", '"cells"'), ("my loans.order", '"my loans"."order"'), ('x."a.b"', '"x"."a.b"')],
)
def test_any_table_can_be_named(hiring, dialect, table, written):
    options = {"dialect": dialect, "table": table}
    assert fairops.export(hiring, "sql", "m.sql", check=biased_table(20), **options).passed
    assert f"FROM {written} AS" in Path("m.sql").read_text()


def test_the_query_makes_a_view_that_scores_only_the_rows_asked_for(hiring):
    fairops.export(hiring, "sql", "m.sql")
    rows = biased_table(5)
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("applicants", database, index_label="id")
        database.execute("UPDATE applicants SET skill = 'stops the query' WHERE id <> 3")
        database.execute(f"CREATE VIEW decided AS {Path('m.sql').read_text()}")
        given = pd.read_sql("SELECT * FROM decided WHERE id = 3", database)
    assert_alike(given, fairops.predict(hiring, rows[3:4]))


def test_a_credit_score_among_the_inputs_keeps_its_name():
    rows = biased_table(200).rename(columns={"skill": "Score"})
    store(rows, "model", TREES, label="hired")
    result = fairops.export("model", "sql", "m.sql", check=rows.assign(prediction=5))
    assert (result.passed, result.outputs) == (True, ["model_score", "model_prediction"])
    assert codes(result) == ["export_output_renamed"] * 2
    expected = fairops.predict("model", rows)
    for given in (in_database("model", rows, "duckdb"), in_onnxruntime("model", rows)):
        assert_alike(given.rename(columns={"model_score": "score"}), expected)


def test_missing_codes_of_the_command_stay_in_the_export(hiring):
    rows = biased_table(100, 1)
    rows.loc[::3, "skill"], rows.loc[::4, "club"] = -9, "?"
    missing = {"missing": ["skill=-9", "?"]}
    expected = fairops.predict(hiring, rows, **missing)
    assert (expected["prediction"] != fairops.predict(hiring, rows)["prediction"]).any()
    assert_alike(in_onnxruntime(hiring, rows, **missing), expected)
    assert fairops.export(hiring, "sql", "m.sql", check=rows, **missing).passed


@pytest.mark.parametrize("held", ["as text", "as a number", "not"])
def test_an_estimator_with_a_cut_for_each_group_reads_the_groups_by_name(held):
    rows = biased_table(300)
    if held == "as a number":
        rows["sex"] = (rows["sex"] == "M").astype(int)
    features = rows.drop(columns=["hired", *["sex"] * (held == "not")])
    fitted = fairops.FairClassifier("thresholds", base=TREES, folds=2)
    fitted.fit(features, rows["hired"], sensitive_features=rows["sex"])
    assert len(set(fitted.model_.rule.thresholds)) == 2
    expected = {
        "score": fitted.predict_proba(features)[:, 1],
        "prediction": fitted.predict(features, sensitive_features=rows["sex"]),
    }
    assert_alike(in_onnxruntime(fitted, rows), expected)
    assert_alike(in_database(fitted, rows, "sqlite"), expected)
    assert fairops.export(fitted, "onnx", "m.onnx", check=rows).check.first_difference is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pmml"}, "Unknown format 'pmml'"),
        ({"dialect": "postgresql"}, "Did you mean 'postgres'"),
        ({"out": "m.txt"}, "ends in .sql"),
        ({"out": "mine.sql"}, "add --force"),
        ({"table": "a..b"}, "no name of a table"),
        ({"table": '"open'}, "no name of a table"),
        ({"format": "onnx", "out": "m.onnx", "table": "t"}, "are for --format sql"),
        ({"format": "scorecard", "out": "rows.csv", "check": "rows.csv"}, "overwrite the input"),
        ({"format": "scorecard", "out": "m.csv"}, "have interactions, as of .* --additive"),
        ({"check": "rows.csv"}, "needs the columns"),
        ({"model_uri": "nowhere"}, "no model folder"),
        ({"model_uri": "."}, "not a model that fairops made"),
        ({"model_uri": fairops.FairClassifier()}, "not fitted"),
        ({"model_uri": LogisticRegression()}, "A LogisticRegression cannot be exported"),
    ],
)
def test_bad_input_is_named_and_changes_no_file(hiring, options, message):
    files = {"mine.sql": "SELECT 1", "rows.csv": "skill,a\n1,2\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        fairops.export(**{"model_uri": hiring, "format": "sql", "out": "m.sql"} | options)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_what_a_format_cannot_hold_is_refused_with_the_one_that_can():
    network = awkward(0).network(3)
    for format, out in {"sql": "m.sql", "scorecard": "m.csv"}.items():
        with pytest.raises(InputError, match=r"network with hidden layers.*--format onnx"):
            fairops.export(saved(network), format, out)
    linear = awkward(0).network()
    mixture = replace(linear, predictor=Mixture([linear.predictor] * 2, np.full(2, 0.5)))
    with pytest.raises(InputError, match=r"mixture.*--format sql"):
        fairops.export(saved(mixture), "scorecard", "m.csv")


def test_names_that_postgres_would_confuse_are_refused():
    rows = biased_table(100).rename(columns={"skill": "é" * 32 + "a", "years": "é" * 32 + "b"})
    store(rows, "model", TREES, label="hired")
    with pytest.raises(InputError, match="63 bytes"):
        fairops.export("model", "sql", "m.sql", dialect="postgres")


def test_a_missing_extra_is_named_and_a_scorecard_needs_none(hiring, monkeypatch):
    monkeypatch.setattr(steps, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'needs onnx, of the extra.*pip install "\.\[export\]"'):
        fairops.export(hiring, "onnx", "m.onnx")
    assert fairops.export(saved(awkward(0).network()), "scorecard", "m.csv").out


@pytest.mark.slow
@pytest.mark.parametrize("kept", ["release-18248cf", "model-format-2", "model-format-3"])
def test_a_version_of_each_format_is_exported_and_logged_beside_it(kept, tmp_path, monkeypatch):
    archive.unpack(FIXTURES / kept, tmp_path, release.INPUTS)
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    client = mlflow.MlflowClient()
    client.set_registered_model_alias("hiring", "live", "1")
    for format, kind in {"onnx": "onnx", "sql": "sql_sqlite"}.items():
        result = fairops.export("models:/hiring@live", format, f"m.{format}", check="hiring.csv")
        assert (result.check.rows, result.check.first_difference) == (120, None)
        tags, run = client.get_model_version("hiring", "1").tags, client.get_run(result.run_id)
        copy = Path(client.download_artifacts(tags[f"fairops.export.{kind}"], f"m.{format}"))
        digest = hashlib.sha256(copy.read_bytes()).hexdigest()
        assert digest == tags[f"fairops.export.{kind}.sha256"] == run.data.tags["fairops.sha256"]
        assert digest == result.sha256
        assert run.data.tags["fairops.model_uri"] == "models:/hiring/1"
        assert (run.info.status, run.data.tags["fairops.checked"]) == ("FINISHED", "true")
    expected = pd.read_csv(FIXTURES / kept / "scored.csv")
    assert_alike(in_onnxruntime("models:/hiring/1", pd.read_csv("hiring.csv")), expected)

    runs = len(client.search_runs(["0"]))
    assert not fairops.export("models:/hiring/1", "sql", "m.sql", check=with_wide_letters()).passed
    assert len(client.search_runs(["0"])) == runs

    def refuse(*_, **__):
        raise MlflowException("Permission denied")

    monkeypatch.setattr(mlflow.MlflowClient, "create_run", refuse)
    result = fairops.export("models:/hiring/1", "sql", "other.sql")
    assert (result.run_id, codes(result)) == (None, ["export_not_logged"])
    assert Path("other.sql").read_bytes() == Path("m.sql").read_bytes()


@pytest.mark.slow
def test_each_kind_of_predictor_that_a_release_stored_is_exported():
    rows = pd.read_csv(release.INPUTS / "hiring.csv")
    for kept in sorted(FIXTURES.glob("*/*.pickle.xz")):
        estimator, then = pickle.loads(lzma.decompress(kept.read_bytes()))
        expected = {"score": then["scores"], "prediction": np.equal(then["decisions"], "yes")}
        assert_alike(in_onnxruntime(estimator, rows), expected)
    for kept in sorted(FIXTURES.glob("model-format-*/*/model.json")):
        folder = saved(storage.load(kept.parent))
        if kept.parent.name == "groups":
            with pytest.raises(InputError, match=r"ThresholdOptimizer .* at random"):
                in_onnxruntime(folder, rows, trust_model=True)
            continue
        own = pd.read_csv(next(kept.parent.glob("rows.csv"), release.INPUTS / "hiring.csv"))
        given = in_database(folder, own, "sqlite", trust_model=True)
        assert_alike(given, pd.read_csv(kept.with_name("scored.csv")))
