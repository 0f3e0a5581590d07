"""Results as a notebook shows them: a heading, a short table and a few notes."""

from collections.abc import Iterable
from html import escape

import pandas as pd

from fairops.errors import number

_MOST_ROWS = 30


def short_table(heading: str, table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    """Return HTML in which names stay text: the classes keep MathJax off their dollar signs."""
    cells = table.to_html(max_rows=_MOST_ROWS, float_format=number, na_rep="–", border=0)
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes if note)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>'
        f"{cells if len(table) else ''}{paragraphs}</div>"
    )
