"""Tables that become lists of labelled cells where their columns do not fit.

CSS can neither measure a table nor repeat its headings, so both are written into the page. The
patterns read only our own templates' tags, since users' text is escaped.
"""

import re
from html import unescape
from itertools import zip_longest

WIDTHS = (18, 21, 24, 28, 32, 38, 44, 52, 60, 68, 76, 999)
"""The widths in em under which a table may be told to restack."""
_TABLE = re.compile(r'<div class="scroll">\s*(<table.*?</table>)', re.DOTALL)
_ROW = re.compile(r"<tr.*?</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[hd])\b([^>]*)>(.*?)</\1>", re.DOTALL)
_BREAK, _TAG = re.compile(r"</?small[^>]*>|<br>"), re.compile(r"<[^>]*>")
_LETTER, _PADDING = 0.62, 1.0  # in em, for a wide typeface
_PROSE, _LONGEST_WORD = 16, 20  # in letters


def fit_tables(page: str) -> str:
    """Label the cells of each table in a `scroll`, and say there how much room it needs."""
    return _TABLE.sub(lambda found: _fitted(found[1]), page)


def _fitted(table: str) -> str:
    rows = [_CELL.findall(row) for row in _ROW.findall(table)]
    full = [row for row in rows if not any("colspan" in cell[1] for cell in row)]
    columns = zip_longest(*full, fillvalue=("td", "", ""))
    needed = sum(_LETTER * max(_letters(*cell) for cell in set(own)) + _PADDING for own in columns)
    width = next((width for width in WIDTHS if width >= needed), WIDTHS[-1])
    headings = [
        "\n".join(_lines(cell[2])).replace('"', "&#34;") for row in full[:1] for cell in row
    ]

    def labelled(row: re.Match[str]) -> str:
        labels = iter(headings)

        def label(cell: re.Match[str]) -> str:
            text = next(labels, "")
            return f'<td data-label="{text}"{cell[0][3:]}' if cell[1] == "td" else cell[0]

        return _CELL.sub(label, row[0])

    return f'<div class="scroll" data-needs="{width}">{_ROW.sub(labelled, table)}'


def _lines(content: str) -> list[str]:
    lines = (" ".join(_TAG.sub("", part).split()) for part in _BREAK.split(content))
    return [line for line in lines if line]


def _letters(tag: str, attributes: str, content: str) -> int:
    """Count the letters of the widest part of a cell that should stay on one line."""
    first, *small = map(unescape, _lines(content) or [""])
    longest = min(max(map(len, " ".join([first, *small]).split()), default=0), _LONGEST_WORD)
    if tag == "th":
        return longest
    return max(longest, min(len(first), _PROSE) if "text" in attributes else len(first))
