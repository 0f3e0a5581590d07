import csv
import io

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt

from fairops.render.exports import to_csv, to_latex, to_markdown
from tests.features.analyze.made_up import AWKWARD_NAMES


def test_csv_keeps_names_and_full_precision_but_runs_no_formula():
    table = pd.DataFrame({"group": [*AWKWARD_NAMES, "@x"], "difference": -1 / 3})
    rows = list(csv.DictReader(io.StringIO(to_csv(table))))
    assert [row["group"] for row in rows] == [
        "Asian, other",
        "<25",
        ">25",
        "'=1+1",
        "<b>x</b>",
        "'@x",
    ]
    assert {float(row["difference"]) for row in rows} == {-1 / 3}


def test_markdown_renders_every_name_as_text():
    names = [
        *AWKWARD_NAMES,
        "a|b",
        "*x*",
        "_x_",
        "__x__",
        "a_b",
        "[x](y)",
        "`x`",
        "a\\",
        "&amp;",
        "~~x~~",
    ]
    text = to_markdown(pd.DataFrame({"group": names, "tpr": 0.5}))
    cells = [token.children for token in MarkdownIt("js-default").parse(text) if token.children]
    assert {piece.type for cell in cells for piece in cell} == {"text"}
    assert ["".join(piece.content for piece in cell) for cell in cells[2::2]] == names


def test_latex_escapes_names_and_joins_deviations():
    names = ["a_b & 5% $x^2$", r"\input{x}", "[1] <25 #~"]
    text = to_latex(
        pd.DataFrame(
            {"model": names, "auc": [0.5, 0.25, np.nan], "auc_std": [0.01, np.nan, np.nan]}
        ),
        "A_b",
    )
    assert r"a\_b \& 5\% \$x\textasciicircum{}2\$ & 0.500 $\pm$ 0.010 \\" in text
    assert r"\textbackslash{}input\{x\} & 0.250 \\" in text
    assert r"{[}1{]} \textless{}25 \#\textasciitilde{} & -- \\" in text
    assert r"\caption{A\_b}" in text


def test_a_wide_latex_table_is_split_without_losing_a_column():
    flags = {"collapsed": [False], "optimistic": [True]}
    table = pd.DataFrame({"model": ["A"]} | flags | {f"m{n}": [n + 0.5] for n in range(40)})
    text = to_latex(table, "Wide")
    assert text.count(r"\begin{longtable}") == text.count("\nA & optimistic & ") == 3
    assert all(f" {n + 0.5:.4f} " in text for n in range(40))
