"""Models that filled their gaps, and only assumed which class is favorable."""

import mlflow.db
import pandas as pd
import pytest

import fairops
from fairops.errors import InputError
from tests.fixtures import assumed, release

KEPT = release.INPUTS.with_name("assumed-d8d9b3c")


@pytest.mark.slow
def test_they_predict_as_they_did_and_need_both_options_for_reasons(tmp_path):
    assumed.unpack(KEPT, tmp_path)
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    for name in ("gaps", "gaps-linear", "select"):
        assert fairops.predict(f"models:/{name}/1", "gaps.csv", "out.csv")["favorable"] is None
        expected = pd.read_csv(KEPT / f"scored-{name}.csv.gz")
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, rtol=1e-12)
    given = {"reasons": 1}
    for option, value in {"favorable": 1, "background": "gaps.csv"}.items():
        with pytest.raises(InputError, match=f"Add --{option}"):
            fairops.predict("models:/gaps/1", "gaps.csv", "out.csv", **given)
        given[option] = value
    fairops.predict("models:/gaps/1", "gaps.csv", "out.csv", **given)
    assert pd.read_csv("out.csv")["reason_1"].mode()[0] == "skill"
