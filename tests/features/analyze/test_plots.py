import io
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.image import imread

from fairops.features.analyze.plots import cliques, forest_figure
from fairops.metrics import FAIRNESS, METRICS
from fairops.render import trade_off_plot as trade_offs
from fairops.render.pdf_fonts import small_fonts
from fairops.render.plot_style import COLOURS, image
from fairops.render.trade_off_plot import pareto_front, trade_off_figure, trade_off_png


def board(names, **columns):
    means = dict.fromkeys(("accuracy", *FAIRNESS), 0.85)
    deviations = {f"{key}_std": 0.01 for key in means}
    return pd.DataFrame(means | deviations | {"collapsed": False, "method": names} | columns, names)


def test_the_pareto_front_keeps_ties_and_drops_the_beaten():
    points = np.array([[0.9, 0.7], [0.8, 0.8], [0.8, 0.8], [0.8, 0.7], [0.7, 0.8]])
    assert list(pareto_front(points)) == [True, True, True, False, False]


def drawn(models, monkeypatch):
    """The figure behind the picture, and the picture."""
    figures = []
    monkeypatch.setattr(trade_offs, "image", lambda f, kind: figures.append(f) or image(f, kind))
    picture = imread(io.BytesIO(trade_off_png(models)))
    assert picture[..., :3].min() < 0.2 < 0.9 < picture.mean()
    return figures[0], picture


def points(axes):
    return [
        point for marks in axes.findobj(PathCollection) for point in marks.get_offsets().tolist()
    ]


def test_each_model_is_drawn_at_its_figures_in_its_methods_shape_and_colour(monkeypatch):
    figures = {"accuracy": [0.85, 0.8, 0.78], "dem_disp": [0.7, 0.9, 0.8]}
    models = board(
        ["A", "B", "C"], **figures, disp_eq_odds=[0.6, 0.7, 0.95], disp_eq_opp=[0.9, 0.5, 0.7]
    )
    figure, picture = drawn(models, monkeypatch)
    assert len({handle.get_marker() for handle in figure.legends[0].legend_handles}) == 3
    for axes, key in zip(figure.axes, FAIRNESS, strict=True):
        expected = models[[key, "accuracy"]].to_numpy()
        assert (points(axes), axes.get_title("left")) == (expected.tolist(), METRICS[key].name)
        assert {text.get_text() for text in axes.texts} == {*"ABC"}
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
    assert labels == [["Undefined for these groups"], names[::-1], names[1:]]
    assert points(figure.axes[2]) == [[0.9, 0.85]]


def test_what_matters_is_named_legibly_when_25_models_coincide():
    models = board([f"Model{n}" for n in range(25)], method="mlp")
    texts = trade_off_figure(models, "dem_disp", named=["Model7", "Model9"]).axes[0].texts
    assert [text.get_text() for text in texts[:2]] == ["Model7", "Model9"]
    boxes = [text.get_window_extent() for text in texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 7


def test_a_users_classifiers_go_by_their_own_names():
    names = ["Forest", "Mine depth=2", "Mine depth=3", "Net"]
    figure = trade_off_figure(board(names, method=["sklearn"] * 3 + ["mlp"]), "dem_disp")
    assert [text.get_text() for text in figure.legends[0].texts] == ["Forest", "Mine", "mlp"]


def test_a_distant_collapsed_model_is_labelled_instead_of_squashing_the_rest():
    models = board(
        ["A", "B", "Constant"], accuracy=[0.85, 0.84, 0.5], collapsed=[False, False, True]
    )
    axes = trade_off_figure(models, "dem_disp").axes[0]
    assert {text.get_text() for text in axes.texts} == {"A", "B", "Constant: 0.500"}
    assert axes.get_ylim()[0] > 0.8


def test_a_forest_draws_each_interval_on_its_models_row_with_a_shape_for_its_finding():
    figures = {"difference": [1, 2, np.nan], "ci_low": [-1, 1.5, 0], "ci_high": [3, 2.5, 0]}
    findings = ["undecided", "significantly worse", "undecided"]
    rows = pd.DataFrame(figures | {"finding": findings}, [*"ABC"])
    (axes,) = forest_figure(rows, "title", "axis", tolerance=2.2).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["A", "B"]
    assert points(axes) == [[1, 0], [2, 1]]
    drawn = [line.tolist() for own in axes.findobj(LineCollection) for line in own.get_segments()]
    assert drawn == [[[-1, 0], [3, 0]], [[1.5, 1], [2.5, 1]]]
    assert len({len(marks.get_paths()[0]) for marks in axes.findobj(PathCollection)}) == 2
    assert [line.get_xdata()[0] for line in axes.lines] == [0, 2.2]


def test_bars_join_the_longest_runs_of_ranks_within_the_critical_difference():
    assert cliques(np.array([1, 1.5, 2.4, 2.5, 5]), 1) == [(0, 1), (1, 3)]


@pytest.mark.parametrize("name", ["Boosting", "Żółć"])
def test_a_pdf_has_every_letter_whether_or_not_the_small_fonts_do(name, tmp_path):
    figures = {"difference": [1.0], "ci_low": [-1.0], "ci_high": [3.0], "finding": "undecided"}
    figure = forest_figure(pd.DataFrame(figures, [name]), "title", "axis", bold=[name])
    usual = image(figure, "pdf")
    with small_fonts(figure):
        small = image(figure, "pdf")
    assert (len(small) < len(usual)) == name.isascii()
    assert image(figure, "pdf") == usual
    streams = re.findall(rb"stream\n(.*?)\nendstream", small, re.DOTALL)
    mapped = b"".join(own for own in map(zlib.decompress, streams) if b"begincmap" in own)
    assert all(b"%04x" % ord(letter) in mapped.lower() for letter in name)
