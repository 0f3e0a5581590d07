"""Tables as CSV, Markdown and LaTeX, in which names stay text."""

from itertools import compress
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from fairops.analysis.html import number
from fairops.analysis.wording import markdown_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # they would be read by a row's \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "–": "--",
        "\n": " ",
        "\r": " ",
    }
)
_LATEX_COLUMNS = 8


def write_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    for suffix, text in (
        ("csv", to_csv(table)),
        ("md", to_markdown(table)),
        ("tex", to_latex(table, name.replace("_", " ").capitalize())),
    ):
        (folder / f"{name}.{suffix}").write_text(text, encoding="utf-8", newline="")


def to_csv(table: pd.DataFrame) -> str:
    """At full precision. A name that a spreadsheet would run as a formula gets an apostrophe."""
    texts = {
        key: column.astype(str).str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for key, column in table.items()
        if not is_numeric_dtype(column)
    }
    return table.assign(**texts).to_csv(index=False, lineterminator="\n")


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
        table = table.drop(columns=flags).assign(flags=raised)
    columns = _printed(table)
    names = [key for key in columns if not is_numeric_dtype(table[key])]
    figures = [key for key in columns if key not in names]
    if "dataset" in names and table["dataset"].nunique() == 1:
        names.remove("dataset")
        caption += f": {columns['dataset'][0]}"
    step = max(_LATEX_COLUMNS - 2 * len(names), 4)
    parts = ["% Needs \\usepackage{booktabs,longtable}\n"]
    for start in range(0, max(len(figures), 1), step):
        chunk = figures[start : start + step]
        keys = [*names, *chunk]
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in line) + " \\\\\n"
            for line in [keys, *zip(*(columns[key] for key in keys), strict=True)]
        )
        parts.append(
            f"{{\\footnotesize\n\\begin{{longtable}}{{{'l' * len(names)}{'r' * len(chunk)}}}\n"
            f"\\caption{{{caption.translate(_LATEX)}}} \\\\\n"
            f"\\toprule\n{header}\\midrule\n\\endfirsthead\n"
            f"\\toprule\n{header}\\midrule\n\\endhead\n"
            f"{''.join(rows)}\\bottomrule\n\\end{{longtable}}}}\n"
        )
    return "\n".join(parts)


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


def mean_text(mean: float, deviation: float) -> str:
    return number(mean) if pd.isna(deviation) else f"{number(mean)} ± {number(deviation)}"
