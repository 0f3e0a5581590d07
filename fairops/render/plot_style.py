"""What all plots share: their style, their colours and labels that do not overlap."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

INK, MUTED = "#1c2330", "#667085"
# Okabe and Ito's (2008) colours, the palest darkened to be legible as text, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#c2609a", "#b57d00", "#2f9bd0"),
    *("#6a3d9a", "#8c564b", "#7a8b00"),
)
SHAPES = "os^DvP<>*hp"
FONT_SIZE = 9.5
WIDTH, DPI = 4.4, 300
"""A figure's width in inches is legible on a phone, and as one column of a paper."""
_BACKING = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names with dollar signs are not formulas
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairops",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": FONT_SIZE,
    "figure.titlesize": FONT_SIZE + 1,
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


class Tips(Artist):
    """What a page shows when a reader points at a plot's points. Files leave it out."""

    def __init__(self, axes: Axes, points: np.ndarray, texts: Sequence[str]) -> None:
        super().__init__()
        self.points, self.texts = points, texts
        axes.add_artist(self)

    def placed(self) -> Iterator[tuple[float, float, str]]:
        """Give each text with its point, in points from the figure's lower left corner."""
        spots = self.get_transform().transform(self.points) * 72 / self.figure.dpi
        return ((x, y, text) for (x, y), text in zip(spots, self.texts, strict=True))


def style() -> AbstractContextManager[None]:
    """The context in which to build a figure."""
    return matplotlib.rc_context(_STYLE)


@contextmanager
def panel(
    title: str = "", *, left: float, width: float, below: float, body: float, above: float = 0.36
) -> Iterator[tuple[Figure, Axes]]:
    """Build a figure with one plot, in the shared style.

    `left` and `width` are shares of the figure's width. The plot is `body` inches high, between
    margins of `below` and `above` inches.
    """
    height = below + body + above
    with style():
        figure = Figure(figsize=(WIDTH, height), dpi=DPI)
        axes = figure.add_axes((left, below / height, width, body / height))
        if title:
            figure.suptitle(title, x=0.01, y=1 - 0.08 / height, ha="left")
        yield figure, axes


def legend_below(figure: Figure, *entries: Any, ncols: int = 2, **options: Any) -> None:
    """Put a legend at the foot of a figure. The arguments are those of `Figure.legend`."""
    figure.legend(
        *entries, loc="lower center", ncols=ncols, borderaxespad=0, labelspacing=0.3, **options
    )


def image(figure: Figure, kind: str) -> bytes:
    """Return a figure as `png`, `pdf` or `svg`, with all its labels as plain text and no date."""
    file = io.BytesIO()
    omitted = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",)}
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        for text in figure.findobj(Text):
            text.set_parse_math(False)
        # Packing a PNG harder takes as long as drawing it, to save a fifth.
        packing: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
        metadata = dict.fromkeys(omitted.get(kind, ()))
        figure.savefig(file, format=kind, metadata=metadata, **packing)
    return file.getvalue()


def shorten(name: str, most: int) -> str:
    """Cut the middle of a long name, since related models differ at the end of their names."""
    if len(name) <= most:
        return name
    return f"{name[: most // 2]}…{name[-(most - most // 2 - 1) :]}"


def model_label(name: str, most: int = 20) -> str:
    """Shorten a model's name. A member of a sweep first loses the name of its setting."""
    return shorten(re.sub(r" [\w.]+=", " ", name) if len(name) > most else name, most)


def label_points(axes: Axes, points: np.ndarray, labels: Mapping[int, str]) -> None:
    """Put each label at the nearest free spot, with a line to its row's point. Set the limits
    first."""
    scale = 72 / axes.figure.dpi
    anchors = axes.transData.transform(points) * scale
    low, high = axes.bbox.get_points() * scale
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False) + np.pi / 4
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = np.concatenate([radius * ring for radius in range(7, 170, 4)])
    toward, boxes = offsets / abs(offsets).max(1, keepdims=True), np.empty((0, 4))
    taken = np.array([[*anchor, 5, 5] for anchor in anchors])  # centres and half sizes, in points
    to_data = axes.transData.inverted().transform
    leaders = []
    for row, label in labels.items():
        anchor, half = anchors[row], np.array([0.32 * len(label) + 0.2, 0.65]) * FONT_SIZE
        spots = anchor + offsets + half * toward
        clashes = (abs(spots[:, None] - taken[:, :2]) < taken[:, 2:] + half).all(2).sum(1)
        ways = np.linspace(anchor, spots - half * toward, 10)[..., None, :]
        crossed = (abs(ways - boxes[:, :2]) < boxes[:, 2:]).all(-1).any(0).sum(1)
        outside = ((spots - half < low) | (spots + half > high)).any(1)
        spot = spots[np.argmin(2 * clashes + crossed + 2 * len(taken) * outside)]
        taken, boxes = (np.vstack([known, [*spot, *half]]) for known in (taken, boxes))
        x, y = to_data(spot / scale)
        axes.text(x, y, label, color=INK, ha="center", va="center_baseline", bbox=_BACKING)
        edge = spot + (anchor - spot) / max((abs(anchor - spot) / half).max(), 1)
        taken = np.vstack([taken, [[*on, 1, 1] for on in np.linspace(anchor, edge, 12)]])
        leaders.append(to_data(np.array([anchor, edge]) / scale))
    lines = LineCollection(leaders, colors=INK, linewidths=0.45, zorder=2.5)
    axes.add_collection(lines, autolim=False)
