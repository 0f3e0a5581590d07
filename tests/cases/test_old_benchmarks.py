"""Benchmarks of release d8d9b3c open and promote, and say what they only assumed."""

import mlflow.db
import pytest

import fairops
from fairops.errors import FairopsWarning, InputError
from fairops.features.analyze.summary import Summary
from tests.fixtures import assumed, release

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


@pytest.fixture
def ids(tmp_path):
    found = assumed.unpack(release.INPUTS.with_name("assumed-d8d9b3c"), tmp_path)
    mlflow.db.upgrade.callback(f"sqlite:///{tmp_path}/mlflow.db")
    return found


@pytest.mark.slow
def test_an_assumed_class_stays_and_is_said_until_it_is_stated(ids):
    for name, label in {"compas": "is_recid", "adverse": "hired", "select": "hired"}.items():
        (findings,), said = fairops.analyze(ids[name]).findings, f"only assumed that {label} = 1"
        promotion = fairops.promote(ids[name], name="m")
        assert said in Summary(findings).answer.caveats[0]
        assert said in promotion.card
        assert (promotion.model, promotion.favorable) == (findings.recommendation.best, "1")
        assert 0 < promotion.metrics["impact_ratio"] <= 1
    with pytest.raises(InputError, match="--select needs to know"):
        fairops.benchmark(**assumed.BENCHMARKS["select"])
    repeat = fairops.benchmark(**assumed.BENCHMARKS["select"], favorable=1)
    assert (repeat.run_id, repeat.trained) == (ids["select"], 0)
    assert "only assumed" not in fairops.promote(name="m").card


def test_a_guessed_encoding_and_filled_gaps_still_promote(ids):
    with pytest.raises(InputError, match="--encoding"):
        fairops.promote(ids["polish"], name="m")
    # The release guessed it, and the benchmark is of the letters as it read them.
    assert fairops.promote(ids["polish"], name="m", encoding="cp1252").version == 1
    with pytest.warns(FairopsWarning, match="The way Trees trains has changed"):
        card = fairops.promote(ids["gaps"], name="m", model="Trees").card
    assert "trains has changed" in card
    assert "what an empty cell means in years" in card
