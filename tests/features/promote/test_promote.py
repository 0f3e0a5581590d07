import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import fairops
from fairops.cli import app, main
from fairops.errors import FairopsWarning, InputError, RunError
from fairops.methods.base import Failure
from fairops.methods.constant import Constant
from fairops.methods.own_classifier import OwnClassifier
from fairops.model.predictors import Constant as ConstantScore
from fairops.tracking import schema
from tests.commands.work import logged_models, runs
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore:It reads the protected column")
TABLE = biased_table().replace({"F": "<b>x</b>", "M": "=1+1 | *y*"})
COLUMNS = {"label": "hired", "group": "sex"}
MODELS = {
    "Linear": {"method": "sklearn"},
    "Stumps": {"method": "reweighing", "trees": 4, "learning_rate": 0.3},
    "Cut": {"method": "thresholds", "base": "sklearn", "folds": 2},
}


def run_benchmark(folder, models=MODELS, **data):
    (folder / "suite.yaml").write_text(yaml.safe_dump({"models": models}, sort_keys=False))
    return fairops.benchmark(suite=folder / "suite.yaml", protocol="holdout", jobs=1, **data)


@pytest.fixture(scope="module")
def hiring(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hiring")
    uri = f"sqlite:///{folder / 'mlflow.db'}"
    TABLE.to_parquet(folder / "hiring.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        result = run_benchmark(folder, data="hiring.parquet", **COLUMNS)
    return SimpleNamespace(folder=folder, uri=uri, id=result.run_id, board=result.leaderboard)


@pytest.fixture
def client(hiring, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", hiring.uri)
    return mlflow.MlflowClient(hiring.uri)


@pytest.fixture
def promote(hiring, client):
    """Whatever it raises, it has registered nothing."""

    def run(**options):
        before = len(client.search_model_versions())
        try:
            return fairops.promote(hiring.id, **{"name": "hiring"} | options)
        except (InputError, RunError):
            assert len(client.search_model_versions()) == before
            raise

    return run


@pytest.mark.slow
def test_the_registered_model_is_the_refit_on_all_rows(promote, client):
    first, second = (promote(name="twice", model=model) for model in ("Linear", "Cut"))
    assert (first.model_uri, second.model_uri) == ("models:/twice/1", "models:/twice/2")
    own = fairops.FairClassifier(**MODELS["Cut"], min_category_rows=10)
    rows = TABLE.drop(columns=["hired", "sex"])
    own.fit(rows, TABLE["hired"], sensitive_features=TABLE["sex"])
    expected = own.predict(rows, sensitive_features=TABLE["sex"])
    assert second.refit_metrics["accuracy"] == (expected == TABLE["hired"]).mean()

    client.set_registered_model_alias("twice", "live", "2")
    TABLE.to_csv("new.csv", index=False)
    (logged,) = logged_models(second.run_id)
    named = ("models:/twice@live", "models:/twice/latest", f"runs:/{second.run_id}/model")
    for uri in (second.model_uri, logged.model_uri, *named):
        fairops.predict(uri, "new.csv", "out.csv")
        for scored in (pd.read_csv("out.csv"), mlflow.pyfunc.load_model(uri).predict(TABLE)):
            np.testing.assert_allclose(scored["score"], own.predict_proba(rows)[:, 1])
            np.testing.assert_array_equal(scored["prediction"], expected)
    for uri in (
        "models:/twice/9",
        "models:/twice/Staging",
        "models:/thrice/1",
        "models:/twice",
        "runs:/0/model",
        "twice",
    ):
        with pytest.raises(InputError, match="Give models:/NAME/VERSION"):
            fairops.predict(uri, "new.csv", "out.csv")


def test_the_choice_follows_the_means_and_is_never_collapsed(hiring, promote):
    board = hiring.board
    assert (board["dem_disp"].idxmax(), board["accuracy"].idxmax()) == ("Constant", "Linear")
    assert promote(maximize="dem_disp").model == "Cut"
    assert promote().reason == "the recommended model, of 3"
    assert promote(maximize="dem_disp", unaware=True).model == "Stumps"
    bound = board.loc["Linear", "dem_disp"] + 1e-6
    allowed = board[~board["collapsed"] & (board["dem_disp"] >= bound)]
    assert promote(require=f"dem_disp>={bound}").model == allowed["accuracy"].idxmax()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "Constant"}, InputError, "Constant is collapsed"),
        ({"model": "Lineer"}, InputError, "Did you mean 'Linear'"),
        ({"model": "Cut", "unaware": True}, InputError, "reads a protected column"),
        ({"model": "Cut", "maximize": "auc"}, InputError, "not both"),
        ({"maximize": "acuracy"}, InputError, "Did you mean 'accuracy'"),
        ({"require": "dem_disp"}, InputError, "should look like"),
        ({"name": "a/b"}, InputError, "cannot name"),
        ({"name": "a@b"}, InputError, "cannot name"),
        ({"require": "dem_disp>=1"}, RunError, r"The nearest:\n  Cut misses dem_disp>=1 \(it has"),
        ({"model": "Linear", "require": "auc>0.999"}, RunError, "Linear does not meet"),
    ],
)
def test_refusals(promote, options, error, message):
    with pytest.raises(error, match=message):
        promote(**options)


def test_the_command_prints_json_and_exits_1_on_an_unmet_requirement(hiring, client, monkeypatch):
    command = ["promote", hiring.id, "--name", "my model", "--model", "Linear"]
    printed = json.loads(CliRunner().invoke(app, [*command, "--json", "--card", "c.md"]).stdout)
    assert (printed["model"], printed["model_uri"]) == ("Linear", "models:/my model/1")
    assert Path("c.md").read_text(encoding="utf-8") == printed["card"]
    assert mlflow.pyfunc.load_model(printed["model_uri"]).metadata.metadata["label"] == "hired"
    monkeypatch.setattr("sys.argv", ["fairops", *command, "--require", "accuracy>=0.999"])
    monkeypatch.setenv("MLFLOW_LOGGING_LEVEL", "ERROR")
    with pytest.raises(SystemExit, match="1"):
        main()


def test_the_card_gives_the_benchmarks_figures_and_flags(hiring, promote, client):
    promotion = promote(maximize="dem_disp")
    assert [(n.code, n.values) for n in promotion.notices] == [
        ("reads_protected", {"columns": ["sex"]})
    ]
    card, measured = promotion.card, hiring.board.loc["Cut"]
    assert "Cross-validated (best of 3)" in card
    assert f"(`auc`) | {measured['auc']:.3f} ± {measured['auc_std']:.3f} |" in card
    assert "reads the protected column sex" in card
    assert "optimistic" not in card

    version = client.get_model_version("hiring", str(promotion.version))
    stored = client.download_artifacts(version.tags[schema.MODEL_RUN], schema.GROUP_RATES)
    rates = pd.read_json(stored, orient="split").iloc[0]
    stored = client.download_artifacts(version.tags[schema.MODEL_RUN], schema.PREDICTIONS)
    tested = pd.read_parquet(stored).query("sex == '<b>x</b>'")
    cells = [r"sex: \<b\>x\</b\>", tested["row"].nunique()]
    cells += [f"{rates[key]:.3f}" for key in ("selection_rate", "tpr", "fpr", "auc")]
    assert f"| {' | '.join(map(str, cells))} |" in card
    assert r"| sex: =1+1 \| \*y\* |" in card

    assert version.description.partition("\n\n")[2].startswith(card[: card.index("## Limits")])
    assert (version.tags[schema.READS_GROUPS], version.tags[schema.BEST_OF]) == ("true", "3")
    run = client.get_run(version.run_id)
    assert (run.info.status, run.data.tags[schema.KIND]) == ("FINISHED", "promotion")
    assert run.data.metrics["cv/auc"] == measured["auc"]
    folder = Path(mlflow.artifacts.download_artifacts(promotion.model_uri, dst_path="model"))
    assert (folder / schema.CARD).read_text(encoding="utf-8") == card


@pytest.mark.slow
def test_a_model_that_does_not_beat_the_constant_says_so(empty_store, promote, monkeypatch):
    note = "does not beat giving everyone the same answer"
    assert note not in promote().card
    monkeypatch.setenv("MLFLOW_TRACKING_URI", empty_store.uri)
    board = run_benchmark(Path(), {"Linear": MODELS["Linear"]}, dataset="german").leaderboard
    own, constant = board["fu_dem_disp"]
    assert board["accuracy"].idxmax() == "Linear"
    with pytest.warns(FairopsWarning, match=rf"{note} in fu_dem_disp .{own:.3f} .* {constant:.3f}"):
        promotion = fairops.promote(name="german")
    (logged,) = logged_models(promotion.run_id)
    assert note in promotion.card
    assert note in logged.tags[schema.DESCRIPTION]


def test_the_optimistic_flag_reaches_the_card_and_the_version(hiring, promote, client):
    model_run = client.search_runs("0", "run_name = 'Stumps'")[-1].info.run_id
    client.set_tag(model_run, schema.OPTIMISTIC, "true")
    try:
        with pytest.warns(FairopsWarning):
            promotion = promote(model="Stumps")
    finally:
        client.set_tag(model_run, schema.OPTIMISTIC, "false")
    assert "optimistic_figures" in [notice.code for notice in promotion.notices]
    assert "Its figures are optimistic" in promotion.card
    assert "best of" not in promotion.card
    version = client.get_model_version("hiring", str(promotion.version))
    assert version.tags[schema.OPTIMISTIC] == "true"


def test_a_refit_that_misses_a_requirement_on_its_own_rows_says_so(hiring, promote):
    bound = hiring.board.loc["Stumps", "auc"]
    with pytest.warns(FairopsWarning, match="on its own training rows the refit misses auc<="):
        assert "the refit misses" in promote(model="Stumps", require=f"auc<={bound + 1e-9}").card


def with_score(value):
    def fit_one(_, problem):
        fit = Constant().fit_one(problem)
        return replace(fit, model=replace(fit.model, predictor=ConstantScore(value)))

    return fit_one


@pytest.mark.parametrize(
    ("fit_one", "message"),
    [
        (with_score(0.1), "Linear collapsed: it decides for the positive class in 0.0%"),
        (with_score(np.nan), "not finite"),
        (lambda *_: Failure("It diverged."), "failed on all rows. It diverged."),
    ],
)
def test_a_bad_refit_is_not_registered(promote, monkeypatch, fit_one, message):
    monkeypatch.setattr(OwnClassifier, "fit_one", fit_one)
    with pytest.raises(RunError, match=message):
        promote(model="Linear")


def test_changed_data_is_refused_and_moved_data_is_found(hiring, promote):
    original = hiring.folder / "hiring.parquet"
    shutil.move(original, "moved.parquet")
    try:
        with pytest.raises(InputError, match="give its new place as --data"):
            promote()
        TABLE.assign(years=TABLE["years"].mask(TABLE.index == 5, 99)).to_parquet(original)
        with pytest.raises(InputError, match="has changed since benchmark"):
            promote()
        assert promote(data="moved.parquet", model="Linear").model == "Linear"
    finally:
        shutil.move("moved.parquet", original)


@pytest.mark.slow
def test_a_dataframe_and_a_method_that_chooses(empty_store):
    auto = {"method": "auto", "folds": 2, "candidates": [MODELS["Linear"], MODELS["Cut"]]}
    result = run_benchmark(Path(), {"Auto": auto}, data=TABLE, **COLUMNS)
    with pytest.raises(InputError, match="came from a DataFrame"):
        fairops.promote(result.run_id, name="chosen")
    promotion = fairops.promote(result.run_id, name="chosen", data=TABLE)
    assert 'The refit chose: {"method": "thresholds"' in promotion.card
    scored = mlflow.pyfunc.load_model(promotion.model_uri).predict(TABLE)
    assert (scored["prediction"] == TABLE["hired"]).mean() == promotion.refit_metrics["accuracy"]


@pytest.mark.slow
def test_a_card_does_not_call_training_seeds_folds(tmp_path, empty_store):
    TABLE.to_parquet("hiring.parquet")
    (tmp_path / "d.yaml").write_text(
        "{data: hiring.parquet, label: hired, group: sex, test_split: {}}"
    )
    (tmp_path / "suite.yaml").write_text("models: {Linear: {method: sklearn}}")
    fairops.benchmark("d.yaml", suite="suite.yaml", protocol="fixed", jobs=1)
    card = fairops.promote(name="hiring", model="Linear").card
    assert "over the 10 training seeds on one test set" in card
    assert "over 10 training seeds" in runs("model")[0].data.tags[schema.DESCRIPTION]
    assert "ross-valid" not in card
