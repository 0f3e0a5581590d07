import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairops.model import storage
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.model.predictors import Constant

# Scores with ties, a label and a weight.
ROWS = st.lists(st.tuples(st.integers(-3, 6), st.integers(0, 1), st.integers(1, 4)), min_size=1)


def every_cut(scores):
    return [scores > cut for cut in (-np.inf, *np.unique(scores))]


def test_a_share_is_cut_on_the_training_scores():
    scores, labels = np.random.default_rng(0).random(1000), np.zeros(1000, int)
    policy = Policy(select=0.2).fit(scores, labels)
    assert (policy.decide(scores).sum(), str(policy)) == (200, "select 20%")
    assert replace(policy, favorable=0).fit(scores, labels).decide(scores).sum() == 800
    assert Policy().fit(scores, labels).decide(np.array([0.5, 0.51])).tolist() == [0, 1]


@given(ROWS, st.floats(0.01, 0.99), st.integers(0, 1))
def test_no_other_cut_selects_a_nearer_share(rows, share, favorable):
    scores, labels, weights = np.array(rows).T
    policy = Policy(select=share, favorable=favorable).fit(scores, labels, weights)
    shares = [np.average(cut == favorable, weights=weights) for cut in every_cut(scores)]
    assert policy.selected(policy.decide(scores), weights) == pytest.approx(policy.reached)
    assert abs(policy.reached - share) == pytest.approx(min(abs(np.array(shares) - share)))


@given(ROWS, st.integers(1, 9), st.integers(1, 9))
def test_no_other_cut_costs_less(rows, false_positive, false_negative):
    scores, labels, weights = np.array(rows).T
    costs = np.where(labels, false_negative, false_positive) * weights
    decided = (
        Policy(cost=(false_positive, false_negative)).fit(scores, labels, weights).decide(scores)
    )
    assert costs @ (decided != labels) == min(costs @ (cut != labels) for cut in every_cut(scores))


def test_neighbouring_floats_are_cut_apart():
    low = np.nextafter(0.3, 1)
    for scores in (np.array([0.3, low]), np.array([low, np.nextafter(low, 1)])):
        assert Policy(select=0.5).fit(scores, np.zeros(2, int)).decide(scores).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("policy", "decision"),
    [(Policy(), 0), (Policy(0.2), 1), (Policy(0.2, cost=(1.0, 5.0), favorable=0), 1)],
)
def test_a_saved_model_decides_by_its_own_policy(tmp_path, policy, decision):
    storage.save(FittedModel(Encoder((), ()), Constant(0.3), policy=policy), tmp_path)
    loaded = storage.load(tmp_path)
    assert (loaded.policy, loaded.decide(pd.DataFrame(index=[0]))[1]) == (policy, [decision])
    assert json.loads((tmp_path / "model.json").read_text())["format"] == storage.FORMAT
