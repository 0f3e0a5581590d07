"""The frame of every page: title, answer, contents, folded sections and how to repeat it.

A feature's template extends "frame.html.j2", which lists its blocks and classes.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from fairops.render.answer import Answer
from fairops.render.html import render
from fairops.render.narrow_tables import WIDTHS, fit_tables

_SECTION = Markup(
    '<details class="section"{open}><summary><h2>{title}</h2><span class="hint">{hint}</span>'
    '</summary><div class="body" id="{anchor}">{body}</div></details>'
)


class Plot(NamedTuple):
    """The one picture that shows an answer."""

    title: str
    picture: Markup
    """It comes from `bars.bar_chart`, or from `html.embed` for a matplotlib figure."""
    caption: str = ""


class _Sections:
    """Folds a template's `{% call section(title, hint) %}`, and lists it for the contents."""

    def __init__(self) -> None:
        self.titles: dict[str, str] = {}

    def __call__(
        self, title: str, hint: str = "", unfolded: bool = False, *, caller: Callable[[], str]
    ) -> Markup:
        if not (body := caller()).strip():
            return Markup()
        anchor = f"section-{len(self.titles) + 1}"
        self.titles[anchor] = title
        opened = " open" * unfolded
        return _SECTION.format(open=opened, title=title, hint=hint, anchor=anchor, body=body)


def page(
    template_name: str,
    title: str,
    answer: Answer,
    plot: Plot | None = None,
    commands: Sequence[str] = (),
    **context: Any,
) -> str:
    """Fill a template that extends the frame. The `commands` repeat the result."""
    framing = {"title": title, "answer": answer, "plot": plot, "commands": commands}
    html = render(template_name, **framing, section=_Sections(), table_widths=WIDTHS, **context)
    return fit_tables(html)
