import numpy as np
import pandas as pd
import pytest

from fairops.metrics import FAIRNESS, Confusion, Groups, Predictions
from fairops.stats.chance import chance_levels


def test_drawing_on_counts_matches_permuting_the_rows():
    random = np.random.default_rng(0)
    groups = Groups.of(pd.DataFrame({"g": np.repeat(["a", "b", "c"], [300, 60, 40])}))
    labels = (random.random(400) < 0.3).astype(int)
    predictions = (labels + random.normal(0, 0.6, 400) + 0.5 * groups.codes > 0.6).astype(int)
    free, within_labels = [], []
    overall, by_label = (
        ("dem_disp", "selection_ratio", "impact_ratio"),
        ("disp_eq_odds", "disp_eq_opp"),
    )
    for _ in range(1500):
        shuffled = groups.take(random.permutation(400))
        free.append(Predictions(labels, predictions, shuffled).measure(*overall))
        order = np.arange(400)
        for label in (0, 1):
            order[labels == label] = random.permutation(order[labels == label])
        within_labels.append(
            Predictions(labels, predictions, groups.take(order)).measure(*by_label)
        )
    expected = pd.concat([pd.DataFrame(free), pd.DataFrame(within_labels)]).mean().drop("collapsed")
    levels = chance_levels(Predictions(labels, predictions, groups), draws=20_000)
    assert levels.pop("impact_ratio[g]") == levels["impact_ratio"]
    assert levels == pytest.approx(expected.to_dict(), abs=0.006)


def test_a_constant_model_has_no_gap_by_chance():
    everyone = Confusion.of(np.array([[[0, 90], [0, 30]], [[0, 40], [0, 20]]]))
    assert set(chance_levels(everyone).values()) == {1}
    no_one = chance_levels(Confusion.of(everyone.counts[..., ::-1]))
    assert [no_one[key] for key in FAIRNESS] == [1, 1, 1]


def test_an_undefined_gap_has_no_level():
    levels = chance_levels(
        Confusion.of(np.array([[[5, 1], [2, 3]], [[4, 2], [0, 0]], [[0, 0], [0, 0]]]))
    )
    assert 0 < levels["dem_disp"] < 1
    assert np.isnan([levels["disp_eq_opp"], levels["disp_eq_odds"]]).all()


def test_the_seed_decides_the_draws():
    counts = Confusion.of(np.array([[[50, 5], [5, 10]], [[20, 4], [3, 6]]]))
    assert chance_levels(counts, seed=1) == chance_levels(counts, seed=1) != chance_levels(counts)
