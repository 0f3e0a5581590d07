"""Self-contained HTML pages: no script, and nothing fetched."""

import io
import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairops import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def number(value: float | None, digits: int = 3) -> str:
    """A figure for people to read; a dash where it is undefined."""
    return "–" if value is None or math.isnan(value) else f"{value:z.{digits}f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairops.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "thousands": "{:,.0f}".format}
    environment.globals["version"] = __version__
    return environment


def render(template_name: str, **context: Any) -> str:
    """Fill a file of templates/. Pages extend base.html.j2, which lists its blocks and classes."""
    return _environment().get_template(template_name).render(context)


def embed(figure: "Figure", description: str) -> Markup:
    """A figure as inline SVG that fills its container.

    Its labels stay text, so the browser draws any script. Figures about 4.4 inches wide with
    9-point labels are legible on a phone.
    """
    from fairops.reporting.plots.style import save

    buffer = io.BytesIO()
    save(figure, buffer, "svg")
    opening = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg := buffer.getvalue().decode())
    assert opening
    start = Markup('<svg class="plot" role="img" aria-label="{}" viewBox="{}">')
    return start.format(description, opening[1]) + Markup(svg[opening.end() :])
