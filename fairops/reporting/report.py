"""The report: one HTML file, and its tables beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.analysis.findings import Findings
from fairops.analysis.leaderboard import best_value, contenders
from fairops.analysis.policies import EFFICIENCIES
from fairops.analysis.ranks import RANKED
from fairops.analysis.significance import TESTS, title_of
from fairops.metrics import FAIRNESS, FU_SCORES, METRICS, utility_of
from fairops.reporting import conclusions
from fairops.reporting.exports import write_table
from fairops.reporting.html import embed, render
from fairops.reporting.leaderboard import headline_metrics, mark_legend, marked_names
from fairops.reporting.p_value_maps import heat_map
from fairops.reporting.plots.curves import curve_figures
from fairops.reporting.plots.trade_offs import fairness_axes, model_colours, trade_off_figure
from fairops.reporting.text import markdown_text, mean_text, p_text

REPORT, TABLES = "report.html", "tables"
_MOST_SUBGROUP_MAPS = 12
_GROUP_RATES = {
    "selection_rate": "Selection rate",
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "auc": "AUC",
    "fn_fp_ratio": "False negatives per false positive",
}


def write_report(
    folder: Path, findings: Sequence[Findings], tables: Mapping[str, pd.DataFrame], command: str
) -> None:
    (folder / TABLES).mkdir()
    for name, table in tables.items():
        write_table(table, folder / TABLES, name)
    page = render(
        "report.html.j2",
        sections=[_section(one) for one in findings],
        ranks=_ranks(tables["ranks"]),
        left_out=tables["left_out"].to_dict("records"),
        table_names=list(tables),
        command=command,
        fairness=FAIRNESS,
        fu_scores=FU_SCORES,
        efficiencies=EFFICIENCIES,
        mean_text=mean_text,
        p_text=p_text,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def summary_markdown(findings: Sequence[Findings]) -> str:
    """The verdicts alone, for the run's description."""
    lines = []
    for one in findings:
        lines += [f"### {markdown_text(conclusions.scope(one))}", ""]
        lines += [markdown_text(conclusions.decision(one)), ""]
        lines += [f"> {markdown_text(warning)}\n" for warning in one.results.warnings]
        for question, best, sentences in conclusions.conclusions(one):
            lines.append(f"- **{question}: {markdown_text(best)}**")
            lines += [f"  - {markdown_text(sentence)}" for sentence in sentences]
        lines += ["", markdown_text("; ".join(mark_legend(one.board))), ""]
        lines += [markdown_text(conclusions.method(one)), ""]
    return "\n".join(lines)


def _section(findings: Findings) -> dict[str, Any]:
    board, results = findings.board, findings.results
    standing, axes = board[~board["collapsed"]], fairness_axes(results.policy)
    chance = {key: standing[f"{key}_chance"].median() for key in axes}
    headline = headline_metrics(results.policy, results.config["groups"])
    details = [key for key in results.tested_keys if key not in headline]
    marked, utility = marked_names(board), utility_of(results.policy)
    metrics = [*(verdict.metric for verdict in findings.verdicts), *results.tested_keys]
    return {
        "findings": findings,
        "dataset": results.dataset,
        "scope": conclusions.scope(findings),
        "decision": conclusions.decision(findings),
        "headline": headline,
        "details": details,
        "contenders": contenders(board).to_dict(),
        "utility": METRICS[utility],
        "impact": _impact(findings),
        "conclusions": conclusions.conclusions(findings),
        "method": conclusions.method(findings),
        "legend": mark_legend(board),
        "marked": marked,
        "board": board.to_dict("index"),
        "best": {key: best_value(board, key) for key in (*headline, *details)},
        "colours": model_colours(board),
        "trade_offs": [
            embed(
                trade_off_figure(board, key, chance[key], utility),
                f"{METRICS[utility].name} against {key}",
            )
            for key in axes
        ],
        "test_titles": {name: title_of(name, results.protocol) for name in TESTS},
        "metric_maps": _heat_maps(findings.comparisons, "metric", metrics, results.names),
        **_subgroups(findings),
        "policies": dict(list(findings.policies.groupby("policy", sort=False))),
        "curves": [embed(figure, description) for description, figure in curve_figures(results)],
        "published": {
            source: _published_rows(rows)
            for source, rows in findings.published.table.groupby("source", sort=False)
        },
    }


def _heat_maps(
    comparisons: pd.DataFrame, column: str, wanted: Sequence[str], names: list[str]
) -> dict[str, dict[str, Any]]:
    """By the value in `column`, then by test."""
    maps: dict[str, dict[str, Any]] = {key: {} for key in wanted}
    for (key, test), pairs in comparisons.groupby([column, "test"], sort=False):
        if key in maps:
            maps[key][test] = heat_map(pairs, names)
    return maps


def _subgroups(findings: Findings) -> dict[str, Any]:
    groups, names = findings.groups, findings.results.names
    sizes = groups.drop_duplicates("subgroup").set_index("subgroup")[["rows", "positives"]]
    mapped = list(sizes.index[sizes.index.isin(sizes.nlargest(_MOST_SUBGROUP_MAPS, "rows").index)])
    wide = groups.pivot(index="model", columns="subgroup")
    return {
        "group_sizes": sizes.to_dict("index"),
        "group_rates": {
            title: wide[key].loc[names, sizes.index] for key, title in _GROUP_RATES.items()
        },
        "subgroup_maps": _heat_maps(findings.subgroup_comparisons, "subgroup", mapped, names),
    }


def _impact(findings: Findings) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """By protected column, then by model: a cell for each group."""
    return {
        column: {
            model: cells.to_dict("records") for model, cells in rows.groupby("model", sort=False)
        }
        for column, rows in findings.impact_ratios.groupby("column", sort=False)
    }


def _published_rows(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By model, then by metric."""
    return {
        model: cells.set_index("metric").to_dict("index")
        for model, cells in rows.groupby("model", sort=False)
    }


def _ranks(ranks: pd.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """By metric: one entry a model, best first."""
    overview = {}
    for metric in RANKED:
        rows = ranks[ranks["metric"] == metric].sort_values("mean_rank", kind="stable")
        if len(rows):
            overview[metric] = [
                {
                    "model": model,
                    "mean_rank": cells["mean_rank"].iloc[0],
                    "datasets": cells.set_index("dataset").to_dict("index"),
                }
                for model, cells in rows.groupby("model", sort=False)
            ]
    return overview
