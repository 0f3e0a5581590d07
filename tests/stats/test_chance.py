import numpy as np
import pandas as pd
import pytest

from fairops.metrics import Groups, confusion, evaluate
from fairops.stats.chance import chance_levels


def test_drawing_on_counts_matches_permuting_the_rows():
    random = np.random.default_rng(0)
    groups = Groups.of(pd.DataFrame({"g": np.repeat(["a", "b", "c"], [300, 60, 40])}))
    labels = (random.random(400) < 0.3).astype(int)
    predictions = (labels + random.normal(0, 0.6, 400) + 0.5 * groups.codes > 0.6).astype(int)
    free, within_labels = [], []
    for _ in range(1500):
        free.append(evaluate(labels, predictions, groups.take(random.permutation(400))))
        order = np.arange(400)
        for label in (0, 1):
            order[labels == label] = random.permutation(order[labels == label])
        within_labels.append(evaluate(labels, predictions, groups.take(order)))
    expected = pd.DataFrame(within_labels).mean()[["disp_eq_odds", "disp_eq_opp"]].to_dict()
    expected["dem_disp"] = pd.DataFrame(free)["dem_disp"].mean()
    levels = chance_levels(confusion(labels, predictions, groups), draws=20_000)
    assert levels == pytest.approx(expected, abs=0.006)


def test_a_constant_model_has_no_gap_by_chance():
    assert set(chance_levels(np.array([[[9, 0], [3, 0]], [[4, 0], [2, 0]]])).values()) == {1}


def test_an_undefined_gap_has_no_level():
    levels = chance_levels(np.array([[[5, 1], [2, 3]], [[4, 2], [0, 0]], [[0, 0], [0, 0]]]))
    assert 0 < levels["dem_disp"] < 1
    assert np.isnan([levels["disp_eq_opp"], levels["disp_eq_odds"]]).all()


def test_the_seed_decides_the_draws():
    counts = np.array([[[50, 5], [5, 10]], [[20, 4], [3, 6]]])
    assert chance_levels(counts, seed=1) == chance_levels(counts, seed=1) != chance_levels(counts)
