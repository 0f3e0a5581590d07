"""Columns of text as LaTeX tables that fit the paper."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

Columns = Mapping[str, Sequence[str]]

_PREAMBLE = "% Needs \\usepackage{booktabs,longtable}\n"
# A table wider than the text spills into both margins, not off the right edge.
_STYLE = (
    r"\footnotesize\setlength{\tabcolsep}{3pt}"
    r"\setlength{\LTleft}{0pt plus 1fill minus 1fill}\setlength{\LTright}{\LTleft}"
)
_PAGE_POINTS = 540
_GAP_POINTS = 6
_LINE_LENGTHS = (30, 24, 18, 12, 8)

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # they would be read by a row's \\
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "–": "--",
    }
)
# TeX would join -- into a dash, and ,, into a quotation mark.
_INSIDE_LIGATURE = re.compile(r"(?<=[-,–])(?=[-,–])")


@lru_cache(4096)
def _escaped(text: str) -> str:
    pieces = _INSIDE_LIGATURE.split(unicodedata.normalize("NFC", text))
    return r"\/".join(piece.translate(_ESCAPES) for piece in pieces)


@lru_cache(4096)
def _letter_points(letter: str) -> float:
    """Return a letter's width in Computer Modern at 8 points, rounded up."""
    if letter in " .,:;-_ijlft()[]":
        return 3.2
    if letter in "MW" or unicodedata.east_asian_width(letter) in "WF":
        return 8.8
    if letter in "mw%&#@+=<>" or letter.isupper() or not letter.isascii():
        return 6.7
    return 4.3 if letter.isdigit() or letter in "acegorsz" else 4.8


def _column_points(lines: Iterable[str]) -> float:
    return _GAP_POINTS + max(sum(map(_letter_points, line)) for line in set(lines))


def _wrapped(names: Columns, room: float) -> tuple[dict[str, list[str]], float]:
    """Each name as lines, as long as the room allows, and the width of all the columns."""
    for length in _LINE_LENGTHS:
        lines = {
            name: textwrap.wrap(name, length, break_on_hyphens=False)
            for cells in names.values()
            for name in set(cells)
        }
        points = sum(
            _column_points([key, *(line for name in set(cells) for line in lines[name])])
            for key, cells in names.items()
        )
        if points <= room:
            break
    return lines, points


def _name_cell(lines: Sequence[str]) -> str:
    text = r" \\ ".join(map(_escaped, lines))
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}\end{{tabular}}" if lines[1:] else text


def _parts(widths: Mapping[str, float], room: float) -> Iterator[list[str]]:
    part: list[str] = []
    for key, points in widths.items():
        if part and points + sum(widths[other] for other in part) > room:
            yield part
            part = []
        part.append(key)
    yield part


def longtables(names: Columns, figures: Columns, caption: str) -> str:
    """Return as many tables as the figures need, each with all the columns of names."""
    widths = {key: _column_points([key, *cells]) for key, cells in figures.items()}
    lines, taken = _wrapped(names, _PAGE_POINTS - max(widths.values(), default=0))
    typeset = {name: _name_cell(own) for name, own in lines.items()}
    columns = {key: [typeset[name] for name in cells] for key, cells in names.items()}
    for key, cells in figures.items():
        columns[key] = [_escaped(f"−{c[1:]}" if c.startswith("-") else c) for c in cells]
    tables = [_PREAMBLE]
    for part in _parts(widths, _PAGE_POINTS - taken):
        keys = [*names, *part]
        header, *rows = (
            " & ".join(line) + " \\\\\n"
            for line in [map(_escaped, keys), *zip(*(columns[key] for key in keys), strict=True)]
        )
        tables.append(
            f"{{{_STYLE}\n\\begin{{longtable}}{{{'l' * len(names)}{'r' * len(part)}}}\n"
            f"\\caption{{{_escaped(caption)}}} \\\\\n"
            f"\\toprule\n{header}\\midrule\n\\endfirsthead\n"
            f"\\toprule\n{header}\\midrule\n\\endhead\n"
            f"{''.join(rows)}\\bottomrule\n\\end{{longtable}}}}\n"
        )
    return "\n".join(tables)
