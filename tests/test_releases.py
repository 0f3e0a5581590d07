"""What each release keyed, promoted and pickled means the same today."""

import json
import lzma
import pickle
import re
from pathlib import Path

import mlflow
import mlflow.db
import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.model import storage, upgrades
from tests.fixtures import archive, model_format, release

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def each(name, *patterns):
    folder = release.INPUTS.parent
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return pytest.mark.parametrize(name, paths, ids=[str(p.relative_to(folder)) for p in paths])


@each("kept", "release-*")
@pytest.mark.parametrize("dataset", release.DATASETS)
def test_digests_run_keys_and_study_names_stay(kept, dataset):
    expected = json.loads((kept / "keys.json").read_text())[dataset]
    found = release.keys(dataset, expected["suites"], expected["studies"])
    assert release.flat(found) == release.flat(expected) | release.repinned()[dataset]


def test_only_the_keys_of_methods_that_train_anew_are_pinned_again():
    anew = "FairBoosting|Reweighing|Reductions|Auto"
    allowed = (
        rf"suites/frontier/(key|models/({anew}).*)|studies/(reweighing|reductions|auto)"
        r"|suites/dissertation/(key|models/LAFTR.*)|holdout"
    )
    moved = release.repinned()
    # Its favorable class changed, which is part of every key, but not of its rows or splits.
    assert [place for place in moved.pop("compas") if re.search("digest|files|splits", place)] == []
    pinned = [place for keys in moved.values() for place in keys]
    assert [place for place in pinned if not re.fullmatch(allowed, place)] == []


@each("kept", "*/*.pickle.xz")
def test_a_pickled_estimator_predicts_the_same(kept):
    estimator, expected = pickle.loads(lzma.decompress(kept.read_bytes()))
    for given in map(release.outputs, [estimator, pickle.loads(pickle.dumps(estimator))]):
        np.testing.assert_allclose(given["scores"], expected["scores"], rtol=1e-12)
        assert given["decisions"] == expected["decisions"]
    assert estimator.method_.name == release.ESTIMATORS[kept.name.split(".")[0]]["method"]


@each("kept", "release-*", "model-format-*")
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


def test_a_benchmark_under_a_policy_keeps_its_key_and_its_comparison(tmp_path):
    archive.unpack(release.INPUTS.with_name("model-format-2"), tmp_path, release.INPUTS)
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    repeat = fairops.benchmark(**model_format.BENCHMARK, reference="sex=M")
    assert (repeat.trained, str(repeat.policy)) == (0, "select 30%")
    groups = fairops.analyze().impact_ratios.set_index(["model", "group"]).loc["Trees"]
    assert groups["reference"].to_dict() == {"F": False, "M": True}


@each("kept", "model-format-*/*/model.json")
def test_a_saved_predictor_scores_the_same(kept):
    rows = next(kept.parent.glob("rows.csv"), release.INPUTS / "hiring.csv")
    given = storage.load(kept.parent).predict(pd.read_csv(rows))
    pd.testing.assert_frame_equal(given, pd.read_csv(kept.with_name("scored.csv")), rtol=1e-9)
    assert json.loads(kept.read_text())["format"] == int(kept.parent.parent.name.split("-")[-1])


def test_upgraded_models_of_every_format_have_the_keys_of_the_present_one():
    folder = release.INPUTS.with_name(f"model-format-{storage.FORMAT}")
    today = json.loads((folder / "groups" / "model.json").read_text())
    oldest = {key: today[key] for key in ("encoder", "predictor", "rule")} | {"format": 1}
    assert upgrades.upgraded(today) == today
    assert upgrades.upgraded(oldest).keys() == today.keys()
    assert upgrades.upgraded(oldest)["policy"]["direction"] == "assumed"
