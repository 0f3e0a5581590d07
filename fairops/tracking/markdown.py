"""Markdown as MLflow's UI needs it, for the descriptions of runs, models and versions."""

import re

_LONGEST = 5000
# Its converter shows some backslashes, and makes links and emoji of @name, URLs and :words:.
_MARKS = re.compile(r"\\(\W|_)|`[^`\n]*`|(@|:(?=\S)|(?<=www)\.)", re.IGNORECASE)
_RULE = re.compile(r"(\| *:?-+:? *)+\|")
# It draws tables with no padding or margin, and trims spaces unless an invisible mark leads them.
_INVISIBLE = "\u2060"
_PADDING = _INVISIBLE + "\u2007" * 2  # spaces that no line breaks at


def description(markdown: str, rest: str = "", room: int = 0) -> str:
    """Adapt Markdown to the UI, and `cut` it."""
    text = "\n".join(map(_line, markdown.split("\n"))).replace("|\n\n", f"|\n\n{_INVISIBLE}\n\n")
    return cut(text, rest, room)


def cut(text: str, rest: str = "", room: int = 0) -> str:
    """Cut text that leaves less than `room` under MLflow's limit, and end it with `rest`."""
    if len(text) <= _LONGEST - room:
        return text
    ending = f"\n\n… {rest}".rstrip()
    start = text[: _LONGEST - room - len(ending)].rpartition("\n")[0]
    return re.sub(r"(\n+#[^\n]*)?\s*\Z", "", start, count=1) + ending


def _line(line: str) -> str:
    if _RULE.fullmatch(line):
        return "|---" * (line.count("|") - 1) + "|"
    line = _MARKS.sub(_as_entity, line)
    if not line.startswith("|"):
        return line
    cells = [cell.strip() for cell in line.split("|")[1:-1]]
    return f"|{f'|{_PADDING}'.join(cells)}|"


def _as_entity(found: re.Match[str]) -> str:
    mark = found[1] or found[2]
    return f"&#{ord(mark)};" if mark else found[0]
