"""Tables as CSV, Markdown and LaTeX, in which names stay text."""

from itertools import compress
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from fairops.errors import number
from fairops.io.writing import csv_text, kept_text
from fairops.render.latex import longtables
from fairops.render.text import markdown_text, mean_text

_CAPTION_COLUMNS = ("dataset", "metric", "test")


def write_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    for suffix, text in (
        ("csv", to_csv(table)),
        ("md", to_markdown(table)),
        ("tex", to_latex(table, name.replace("_", " ").capitalize())),
    ):
        (folder / f"{name}.{suffix}").write_text(text, encoding="utf-8", newline="")


def to_csv(table: pd.DataFrame) -> str:
    """Keep full precision. A name that a spreadsheet would run as a formula gets an apostrophe."""
    safe = table.assign(**{str(key): kept_text(column) for key, column in table.items()})
    return csv_text(safe, header=kept_text(table.columns.to_series()).tolist())


def to_markdown(table: pd.DataFrame) -> str:
    columns = _printed(table)
    rule = ["--:" if is_numeric_dtype(table[key]) else ":--" for key in columns]
    cells = [
        values if is_numeric_dtype(table[key]) else map(markdown_text, values)
        for key, values in columns.items()
    ]
    lines = [map(markdown_text, columns), rule, *zip(*cells, strict=True)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def to_latex(table: pd.DataFrame, caption: str) -> str:
    """A wide table becomes several, each with the columns of names and the flags that are set."""
    table = table.drop(columns=["method", "run_id"], errors="ignore")
    if flags := [key for key in table.columns if is_bool_dtype(table[key])]:
        raised = [", ".join(compress(flags, row)) for row in table[flags].to_numpy()]
        table = table.drop(columns=flags).assign(**{"flags": raised} if any(raised) else {})
    columns = _printed(table)
    shared = [key for key in _CAPTION_COLUMNS if len(set(columns.get(key, ()))) == 1]
    if shared:
        caption += ": " + ", ".join(columns.pop(key)[0] for key in shared)
    figures = {key: cells for key, cells in columns.items() if is_numeric_dtype(table[key])}
    names = {key: cells for key, cells in columns.items() if key not in figures}
    return longtables(names, figures, caption)


def _printed(table: pd.DataFrame) -> dict[str, list[str]]:
    """Cells for people: rounded, and with each `<key>_std` joined to its mean."""
    columns = {}
    for key in table.columns:
        values = table[key].tolist()
        if key.endswith("_std"):
            continue
        if is_bool_dtype(table[key]):
            columns[key] = ["yes" if value else "no" for value in values]
        elif not is_float_dtype(table[key]):
            columns[key] = [str(value) for value in values]
        elif key.startswith("p_"):
            columns[key] = [
                f"{value:.1e}" if value < 1e-4 else number(value, 4) for value in values
            ]
        elif f"{key}_std" in table:
            columns[key] = list(map(mean_text, values, table[f"{key}_std"]))
        else:
            digits = 1 if key in ("rows", "positives") else 4
            columns[key] = [number(value, digits) for value in values]
    return columns
