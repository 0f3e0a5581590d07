"""Self-contained HTML pages: no script, and nothing fetched."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fairops import __version__
from fairops.errors import number
from fairops.metrics import METRICS, metric_named
from fairops.render.text import direction_note, exact_percent, mean_text, p_text, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# A <title> would show neither on a touch nor for a keyboard.
_TIP = Markup(
    '<g class="tip" tabindex="0"><circle cx="{x:.1f}" cy="{y:.1f}" r="6"/>'
    '<text x="{x:.1f}" y="{y:.1f}" dy="-9" text-anchor="{side}">{text}</text></g>'
)
_HERE = Path(__file__).parent
_ENVIRONMENT = Environment(
    loader=FileSystemLoader([_HERE / "templates", _HERE.parent / "features"]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "number": number,
    "thousands": "{:,.0f}".format,
    "percent": percent,
    "exact_percent": exact_percent,
}
_ENVIRONMENT.globals.update(
    version=__version__,
    metrics=METRICS,
    metric_named=metric_named,
    direction=direction_note,
    mean_text=mean_text,
    p_text=p_text,
)


def render(template_name: str, **context: Any) -> str:
    """Fill a template, such as "audit/page.html.j2". A whole page goes through `frame.page`."""
    return _ENVIRONMENT.get_template(template_name).render(context)


def embed(figure: "Figure", description: str) -> Markup:
    """Return a figure as inline SVG that fills its container.

    Its labels stay text, so the browser draws any script. Figures about 4.4 inches wide with
    9-point labels are legible on a phone.
    """
    from fairops.render.plot_style import Tips, image

    svg = image(figure, "svg").decode()
    opening = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg)
    assert opening
    start = Markup('<svg class="plot" role="img" aria-label="{}" viewBox="{}">')
    width, height = figure.get_size_inches() * 72
    tips = Markup().join(
        _TIP.format(x=x, y=height - y, side="end" if x > width / 2 else "start", text=text)
        for own in figure.findobj(Tips)
        for x, y, text in own.placed()
    )
    drawn = Markup(svg[opening.end() : svg.rindex("</svg>")])
    return start.format(description, opening[1]) + drawn + tips + Markup("</svg>")
