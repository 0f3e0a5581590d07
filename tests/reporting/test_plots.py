import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.image import imread

from fairops.metrics import FAIRNESS
from fairops.reporting.plots import trade_offs
from fairops.reporting.plots.style import COLOURS, save
from fairops.reporting.plots.trade_offs import pareto_front, trade_off_figure, trade_off_png


def board(names, **columns):
    means = dict.fromkeys(("accuracy", *FAIRNESS), 0.85)
    deviations = {f"{key}_std": 0.01 for key in means}
    return pd.DataFrame(means | deviations | {"collapsed": False} | columns, names)


def test_the_pareto_front_keeps_ties_and_drops_the_beaten():
    points = np.array([[0.9, 0.7], [0.8, 0.8], [0.8, 0.8], [0.8, 0.7], [0.7, 0.8]])
    assert list(pareto_front(points)) == [True, True, True, False, False]


def drawn(models, monkeypatch):
    """The figure behind the picture, and the picture."""
    figures = []
    monkeypatch.setattr(trade_offs, "save", lambda f, *to: (figures.append(f), save(f, *to)))
    picture = imread(io.BytesIO(trade_off_png(models)))
    assert picture[..., :3].min() < 0.2 < 0.9 < picture.mean()
    return figures[0], picture


def points(axes):
    return [
        point for marks in axes.findobj(PathCollection) for point in marks.get_offsets().tolist()
    ]


def test_each_model_is_drawn_at_its_figures_in_its_colour(monkeypatch):
    figures = {"accuracy": [0.85, 0.8, 0.78], "dem_disp": [0.7, 0.9, 0.8]}
    models = board(
        ["A", "B", "C"], **figures, disp_eq_odds=[0.6, 0.7, 0.95], disp_eq_opp=[0.9, 0.5, 0.7]
    )
    figure, picture = drawn(models, monkeypatch)
    assert [text.get_text() for text in figure.texts[:6]] == [*"1A2B3C"]
    for axes, key in zip(figure.axes, FAIRNESS, strict=True):
        expected = models[[key, "accuracy"]].to_numpy()
        assert (points(axes), axes.get_xlabel().split()[0]) == (expected.tolist(), key)
        x, y = axes.transData.transform(expected).astype(int).T
        np.testing.assert_allclose(picture[-y - 1, x], to_rgba_array(COLOURS[:3]), atol=0.02)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0.7, 0.85], [0.9, 0.8]]  # the front


@pytest.mark.filterwarnings("error")
def test_a_lone_model_and_undefined_values_are_drawn_as_such(monkeypatch):
    alone, _ = drawn(board(["Constant"], collapsed=True, accuracy_std=np.nan), monkeypatch)
    assert [points(axes) for axes in alone.axes] == [[[0.85, 0.85]]] * 3
    names = [r"$\nope$", "模型"]
    figure, _ = drawn(board(names, dem_disp=np.nan, disp_eq_opp=[np.nan, 0.9]), monkeypatch)
    labels = [[text.get_text() for text in axes.texts] for axes in figure.axes]
    assert labels == [["Undefined for these groups"], ["1", "2"], ["2"]]
    assert points(figure.axes[2]) == [[0.9, 0.85]]
    assert [text.get_text() for text in figure.texts[1:4:2]] == names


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
