"""Tables that become lists of labelled cells where their columns do not fit.

CSS can neither measure a table nor repeat its headings, so both are written into the page. The
patterns read only our own templates' tags, since users' text is escaped.
"""

import re
from html import unescape
from itertools import zip_longest

WIDTHS = (20, 24, 27, 31, 36, 42, 50, 58, 66, 70, 76, 96, 110, 999)
"""The widths in em under which a table may be told to restack."""
_TABLE = re.compile(r'<div class="scroll">\s*(<table.*?</table>)', re.DOTALL)
_ROW = re.compile(r"<tr.*?</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[hd])\b([^>]*)>(.*?)</\1>", re.DOTALL)
_BREAK, _TAG = re.compile(r"</?small[^>]*>|<br>"), re.compile(r"<[^>]*>")
_SPACES = re.compile(r"\s+", re.ASCII)
_LETTER, _PADDING = 0.62, 1.0  # in em, for a wide typeface
_SMALL = 0.85
_MOST_LINES = 4  # of a row's heading
_PROSE = 16  # letters in the narrowest line of a sentence


def fit_tables(page: str) -> str:
    """Label the cells of each table in a `scroll`, and say there how much room it needs."""
    return _TABLE.sub(lambda found: _fitted(found[1]), page)


def _fitted(table: str) -> str:
    rows = [_CELL.findall(row) for row in _ROW.findall(table)]
    full = [row for row in rows if not any("colspan" in cell[1] for cell in row)]
    columns = zip_longest(*full, fillvalue=("td", "", ""))
    has_prose = '<td class="text' in table
    letters = [max(_letters(has_prose, *cell) for cell in set(own)) for own in columns]
    needed = _LETTER * sum(letters) + _PADDING * len(letters)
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
    lines = (_SPACES.sub(" ", _TAG.sub("", part)).strip() for part in _BREAK.split(content))
    return [line for line in lines if line]


def _letters(beside_prose: bool, tag: str, attributes: str, content: str) -> float:
    """Count the letters of the widest part of a cell that stays on one line, as in frame.css."""
    first, *small = map(unescape, _lines(content) or [""])
    longest = max(_longest_word(first), _SMALL * _longest_word(" ".join(small)))
    if 'scope="row"' in attributes:
        return max(longest, min(len(first) / _MOST_LINES, 2 * _PROSE))
    if tag == "th" or not beside_prose:
        return longest
    return max(longest, min(len(first), _PROSE) if "text" in attributes else len(first))


def _longest_word(text: str) -> int:
    return max(map(len, text.split(" ")))
