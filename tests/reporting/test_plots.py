import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from fairops.metrics import FAIRNESS
from fairops.reporting.plots.trade_offs import pareto_front, trade_off_figure, trade_off_png


def board(names, **columns):
    means = dict.fromkeys(("accuracy", *FAIRNESS), 0.85)
    deviations = {f"{key}_std": 0.01 for key in means}
    return pd.DataFrame(means | deviations | {"collapsed": False} | columns, names)


def test_the_pareto_front_keeps_ties_and_drops_the_beaten():
    points = np.array([[0.9, 0.7], [0.8, 0.8], [0.8, 0.8], [0.8, 0.7], [0.7, 0.8]])
    assert list(pareto_front(points)) == [True, True, True, False, False]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "models",
    [
        board(["Constant"], collapsed=True, accuracy_std=np.nan),
        board([r"$\nope$", "模型"], dem_disp=np.nan, disp_eq_opp=[np.nan, 0.9]),
    ],
    ids=["alone", "undefined values and awkward names"],
)
def test_the_picture_is_drawn(models):
    picture = imread(io.BytesIO(trade_off_png(models)))
    assert picture[..., :3].min() < 0.2 < 0.9 < picture.mean()


def test_labels_stay_apart_when_25_models_coincide():
    figure = trade_off_figure(board([f"M{n}" for n in range(25)]), "dem_disp")
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 25


def test_a_distant_collapsed_model_is_labelled_instead_of_squashing_the_rest():
    models = board(
        ["A", "B", "Constant"], accuracy=[0.85, 0.84, 0.5], collapsed=[False, False, True]
    )
    axes = trade_off_figure(models, "dem_disp").axes[0]
    assert [text.get_text() for text in axes.texts] == ["1", "2", "3: 0.500"]
    assert axes.get_ylim()[0] > 0.8
