"""No person's row reaches a tracking server, unless it is shared."""

import io
import json
import re
import stat
import zipfile
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fairops
from fairops.data.problem import Problem
from fairops.data.summarizing import for_storing
from fairops.errors import FairopsWarning, InputError
from fairops.methods.own_classifier import OwnClassifier
from fairops.tracking.kept import holds_rows
from fairops.tracking.store import Store
from tests.commands.small_search import INCUMBENT
from tests.commands.work import write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

TABLE = biased_table(900).assign(who=np.arange(900) // 2)
DATA = {"data": "hiring.csv", "label": "hired", "favorable": 1, "group": "sex", "id": "who"}
BENCHMARK = DATA | {"suite": "suite.yaml", "jobs": 1}
SEARCH = DATA | {"select": 0.5, "tolerance": 0.2, "incumbent": INCUMBENT, "grid": "grid.yaml"}
NEIGHBOURS = {"method": "sklearn", "classifier": "sklearn.neighbors.KNeighborsClassifier"}


def use(patch, server, folder):
    patch.chdir(folder)
    patch.setenv("MLFLOW_TRACKING_URI", server)
    patch.setenv("MLFLOW_EXPERIMENT_NAME", "private rows")
    patch.setenv("FAIROPS_ROWS", str(folder / "rows"))


@pytest.fixture(scope="module")
def made(mlflow_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    with pytest.MonkeyPatch.context() as patch:
        use(patch, mlflow_server, folder)
        patch.setattr("fairops.features.analyze.figures.FORMATS", ())
        TABLE.to_csv("hiring.csv", index=False)
        write_yaml("suite.yaml", models={"Trees": INCUMBENT, "Neighbours": NEIGHBOURS})
        write_yaml("grid.yaml", leaves=[2])
        measured = fairops.benchmark(**BENCHMARK)
        analysis = fairops.analyze(measured.run_id)
        promotion = fairops.promote(measured.run_id, name="private", model="Trees")
        found = fairops.alternatives(**SEARCH, jobs=1)
        fairops.predict(promotion.model_uri, "hiring.csv", "scored.csv")
        columns = {"label": "hired", "group": "sex", "prediction": "prediction", "score": "score"}
        fairops.audit("scored.csv", favorable=1, log=promotion.model_uri, draws=100, **columns)
    return SimpleNamespace(
        folder=folder, measured=measured, analysis=analysis, promotion=promotion, found=found
    )


@pytest.fixture
def here(made, mlflow_server, monkeypatch):
    use(monkeypatch, mlflow_server, made.folder)
    return made


@pytest.fixture
def elsewhere(here, monkeypatch, tmp_path):
    monkeypatch.setenv("FAIROPS_ROWS", str(tmp_path / "a colleague's"))
    return here


def longest_list(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max([len(value) if isinstance(value, list) else 0, *map(longest_list, parts)])


def files_with_rows(here, target):
    """The names of the server's files that hold people's scores or inputs, and those of all."""
    place = mlflow.get_experiment_by_name("private rows").artifact_location
    files = Path(mlflow.artifacts.download_artifacts(place, dst_path=str(target))).rglob("*")
    scores = [pd.read_parquet(path)["score"] for path in here.folder.glob("rows/*/p*.parquet")]
    values = np.unique(
        np.concatenate([TABLE["skill"], pd.read_csv("scored.csv")["score"], *scores])
    )
    texts = {f"{abs(value):.12f}"[:9].encode() for value in values}

    def has_rows(path):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            return len(pd.read_parquet(path)) >= 100
        if path.suffix == ".npz":
            with zipfile.ZipFile(io.BytesIO(content)) as arrays:
                return any(b"_fit_X" in arrays.read(name) for name in arrays.namelist())
        if path.suffix == ".json" and longest_list(json.loads(content)) >= 250:
            return True
        return len(texts & set(re.findall(rb"\d\.\d{7}", content))) >= 20

    files = [path for path in files if path.is_file()]
    return {path.name for path in files if has_rows(path)}, {path.name for path in files}


def test_no_artifact_holds_a_row_and_those_here_are_private(here, tmp_path):
    leaked, names = files_with_rows(here, tmp_path)
    assert {"counts.json", "certificate.json", "audit.html", "arrays.npz", "folds.csv"} < names
    assert leaked == set()
    kept = [here.folder / "rows", *(here.folder / "rows").rglob("*")]
    assert {"predictions.parquet", "rows.parquet", "reserved.parquet"} < {p.name for p in kept}
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600, 0o700}
    assert here.analysis.findings[0].results.has_rows


def test_a_model_that_holds_its_rows_stays_here_and_is_not_registered(here):
    (uri,) = (model.model_uri for model in here.measured.models if model.name == "Neighbours")
    assert len(mlflow.pyfunc.load_model(uri).predict(TABLE)) == len(TABLE)
    with pytest.raises(InputError, match=r"keeps training rows.* --share-rows"):
        fairops.promote(here.measured.run_id, name="neighbours", model="Neighbours")
    assert not Store.open().client.search_model_versions("name = 'neighbours'")


def test_another_machine_chooses_the_same_and_says_what_is_missing(elsewhere, tmp_path):
    with pytest.warns(FairopsWarning, match="--share-rows"):
        analysis = fairops.analyze(elsewhere.measured.run_id, out=tmp_path / "report")
    for name in ("leaderboard", "recommendation"):
        pd.testing.assert_frame_equal(analysis.tables[name], elsewhere.analysis.tables[name])
    promotion = fairops.promote(elsewhere.measured.run_id, name="private", model="Trees")
    assert json.dumps(promotion.metrics) == json.dumps(elsewhere.promotion.metrics)
    assert fairops.promote(elsewhere.found.run_id, name="private").certified


def test_another_machine_trains_nothing_and_has_nothing_to_share(elsewhere):
    again = fairops.benchmark(**BENCHMARK, share_rows=True)
    assert "rows_not_shared" in [notice["code"] for notice in again.to_dict()["notices"]]
    assert again.trained == 0
    assert [m.run_id for m in again.models] == [m.run_id for m in elsewhere.measured.models]


def test_rows_that_are_cut_short_here_are_made_again(here):
    given = BENCHMARK | {"models": "Trees", "protocol": "holdout"}
    victim = here.folder / "rows" / fairops.benchmark(**given).models[0].run_id
    (victim / "predictions.parquet").write_bytes(b"PAR1")
    with pytest.warns(FairopsWarning, match="cut short on this machine"):
        assert fairops.benchmark(**given).trained == 1
    assert not victim.exists()


def test_a_repeat_with_share_rows_adds_them(here, monkeypatch, tmp_path):
    assert fairops.benchmark(**BENCHMARK, share_rows=True).trained == 0
    monkeypatch.setenv("FAIROPS_SHARE_ROWS", "1")
    assert fairops.alternatives(**SEARCH, jobs=1).trained == 0
    tables = {f"{name}.parquet" for name in ("predictions", "rows", "train_quantiles", "reserved")}
    assert files_with_rows(here, tmp_path)[0] == tables | {"arrays.npz"}
    monkeypatch.setenv("FAIROPS_ROWS", str(tmp_path / "a colleague's"))
    analysis = fairops.analyze(here.measured.run_id, out=tmp_path / "report")
    pd.testing.assert_frame_equal(analysis.comparisons, here.analysis.comparisons)
    assert fairops.promote(here.measured.run_id, name="neighbours", model="Neighbours").version == 1


def test_a_database_server_is_no_local_store(databases, gate, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", databases[0])
    fairops.benchmark(**BENCHMARK | {"id": None, "models": "Early", "protocol": "holdout"})
    assert list(tmp_path.glob("mlruns/**/counts.json"))
    assert not list(tmp_path.glob("mlruns/**/*.parquet"))


class Memory(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.notes = np.unique(y), {"seen": X}
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("classifier", "expected"),
    [
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), True),
        (CalibratedClassifierCV(SVC(), cv=2), True),
        (ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=2), True),
        (Memory(), True),
        (make_pipeline(StandardScaler(), LogisticRegression()), False),
        (RandomForestClassifier(20), False),
        (HistGradientBoostingClassifier(max_iter=20), False),
        (LGBMClassifier(n_estimators=5, verbose=-1), False),
        (MLPClassifier((100, 50), max_iter=2), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_which_classifiers_hold_their_rows(classifier, expected):
    dataset = fairops.load_dataset(data=biased_table(200), label="hired", group="sex")
    fit = OwnClassifier(classifier=classifier).fit_one(rows := Problem.of(dataset, 0))
    assert holds_rows(for_storing(fit.model, rows, dataset.classes)) == expected
