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
    """Fill a template, such as "audit/page.html.j2". base.html.j2 lists the blocks and classes."""
    return _ENVIRONMENT.get_template(template_name).render(context)


def embed(figure: "Figure", description: str) -> Markup:
    """Return a figure as inline SVG that fills its container.

    Its labels stay text, so the browser draws any script. Figures about 4.4 inches wide with
    9-point labels are legible on a phone.
    """
    from fairops.render.plot_style import image

    svg = image(figure, "svg").decode()
    opening = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg)
    assert opening
    start = Markup('<svg class="plot" role="img" aria-label="{}" viewBox="{}">')
    return start.format(description, opening[1]) + Markup(svg[opening.end() :])
