"""Bar charts in plain HTML, which fit any width, label every bar and need no matplotlib."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from fairops.render.answer import Tone
from fairops.render.html import render


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    """The value as it is printed beside the bar."""
    interval: tuple[float, float] = (math.nan, math.nan)
    tone: Tone = "plain"


class Mark(NamedTuple):
    """A dashed line across all the bars, such as a limit."""

    value: float
    label: str


def bar_chart(panels: Mapping[str, Sequence[Bar]], mark: Mark | None = None) -> Markup:
    """Draw each panel's bars under its heading, which may be empty, on one scale that holds 0."""
    values = [end for own in panels.values() for bar in own for end in (bar.value, *bar.interval)]
    ends = list(filter(math.isfinite, [0, *values, mark.value if mark else 0]))
    low, span = min(ends), max(ends) - min(ends) or 1

    def between(*two: float) -> str:
        """Return the CSS that spans two values, or nothing if one is undefined."""
        left, width = (min(two) - low) / span, (max(two) - min(two)) / span
        return f"left: {left:.1%}; width: {width:.1%}" if all(map(math.isfinite, two)) else ""

    return Markup(render("bars.html.j2", panels=panels, mark=mark, between=between))
