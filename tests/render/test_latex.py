"""The LaTeX tables as pdflatex prints them."""

import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from fairops.features.analyze.findings import Findings, all_tables
from fairops.render.exports import to_latex
from fairops.tracking.reading import LeftOut
from tests.features.analyze.made_up import AWKWARD_NAMES, made_up_results

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("pdflatex") and shutil.which("pdftotext")),
        reason="needs pdflatex, booktabs and pdftotext",
    ),
]
MARGIN_POINTS = 20


def printed(tables):
    """The PDF's lines, and its words' boxes, in a plain article."""
    body = "".join(to_latex(table, name) for name, table in tables.items())
    Path("paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,longtable}\n"
        f"\\begin{{document}}\n{body}\\end{{document}}\n",
        encoding="utf-8",
    )
    for _ in range(2):  # longtable learns its columns' widths in the first pass.
        command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
    return [
        subprocess.check_output(["pdftotext", form, "paper.pdf", "-"], encoding="utf-8")
        for form in ("-layout", "-bbox")
    ]


def test_every_table_stays_on_the_paper():
    models = {f"LAFTR4EqOdds-{weight}": (0.6, 1 - weight) for weight in (0.2, 0.5, 0.7, 1.0)}
    models["A model whose name goes on and on, " + "W" * 40] = (1, 0)
    groups = {"race": ["Amer-Indian-Eskimo", "Native Hawaiian or Other Pacific Islander"]}
    results = made_up_results(models, groups=groups, optimistic=True, reads_groups=True)
    tables = all_tables([Findings(results)], [LeftOut("Broken", "f" * 32, "FAILED: why " * 30)])
    text, boxes = printed(tables)
    paper = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    edges = [float(x) for x in re.findall(r'x(?:Min|Max)="([-\d.]+)"', boxes)]
    assert MARGIN_POINTS < min(edges) < max(edges) < paper - MARGIN_POINTS
    for value in tables["verdicts"].p_adjusted.dropna():
        assert (f"{value:.1e}" if value < 1e-4 else f"{value:.4f}") in text


def test_names_are_printed_as_they_are_written():
    names = [*AWKWARD_NAMES, "a--b", "a,,b", "!`x", 'say "x"', "it's", "[1]", "*", "5% & #1"]
    names += [r"\input{x}", "Rene\u0301e"]
    text, _ = printed(
        {"Names": pd.DataFrame({"group": [*names, "one\x7ftwo"], "difference": -0.5})}
    )
    rows = re.findall(r"^\s*(.*?)\s+−0\.5000$", unicodedata.normalize("NFC", text), re.MULTILINE)
    assert rows == [*(unicodedata.normalize("NFC", name) for name in names), "one two"]
