"""What each release keyed, promoted and pickled means the same today."""

import json
import lzma
import pickle
from pathlib import Path

import mlflow
import mlflow.db
import numpy as np
import pandas as pd
import pytest

import fairops
from tests.fixtures import archive, release

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


@pytest.fixture(params=sorted(release.INPUTS.parent.glob("release-*")), ids=lambda path: path.name)
def kept(request):
    return request.param


@pytest.mark.parametrize("dataset", release.DATASETS)
def test_digests_run_keys_and_study_names_stay(kept, dataset):
    expected = json.loads((kept / "keys.json").read_text())[dataset]
    assert release.keys(dataset, expected["suites"], expected["studies"]) == expected


@pytest.mark.parametrize("name", release.ESTIMATORS)
def test_a_pickled_estimator_predicts_the_same(kept, name):
    estimator, expected = pickle.loads(lzma.decompress((kept / f"{name}.pickle.xz").read_bytes()))
    for given in map(release.outputs, [estimator, pickle.loads(pickle.dumps(estimator))]):
        np.testing.assert_allclose(given["scores"], expected["scores"], rtol=1e-12)
        assert given["decisions"] == expected["decisions"]
    assert estimator.method_.name == release.ESTIMATORS[name]["method"]


def test_a_promoted_version_predicts_the_same_and_gets_a_successor(kept, tmp_path):
    archive.unpack(kept, tmp_path, release.INPUTS)
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    expected, rows = pd.read_csv(kept / "scored.csv"), pd.read_csv("hiring.csv")
    assert fairops.promote(name="hiring").version == 2
    for uri in ("models:/hiring/1", "models:/hiring/2"):
        fairops.predict(uri, "hiring.csv", Path("scored.csv"))
        for given in (pd.read_csv("scored.csv"), mlflow.pyfunc.load_model(uri).predict(rows)):
            np.testing.assert_allclose(given["score"], expected["score"], rtol=1e-9)
            assert given["prediction"].tolist() == expected["prediction"].tolist()
