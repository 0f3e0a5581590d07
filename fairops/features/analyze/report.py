"""The report: one HTML file, and its tables and figures beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.features.analyze import conclusions, figures
from fairops.features.analyze.figures import Gallery
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.p_value_maps import heat_map
from fairops.features.analyze.plots.critical_difference import critical_difference_figure
from fairops.features.analyze.policies import EFFICIENCIES
from fairops.features.analyze.ranks import FEWEST_DATASETS, tested_ranks
from fairops.features.analyze.significance import ALPHA, TESTS, title_of
from fairops.features.analyze.summary import Summary, margin_text, per_thousand
from fairops.features.benchmark import (
    OF_PAPERS,
    PAPERS_NOTE,
    best_of,
    by_title,
    contenders,
    headline_metrics,
    is_shown,
    name_of,
)
from fairops.metrics import FAIRNESS, FU_SCORES, GAP, METRICS, utility_of
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.exports import write_table
from fairops.render.html import render
from fairops.render.text import mean_text, p_text

REPORT, TABLES = "report.html", "tables"
_MOST_SUBGROUP_MAPS = 12
_GROUP_RATES = {
    "selection_rate": None,
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "auc": "AUC",
    "fn_fp_ratio": "False negatives per false positive",
}


def write_report(
    folder: Path, findings: Sequence[Findings], tables: Mapping[str, pd.DataFrame], command: str
) -> list[Path]:
    """Returns the figures' files, relative to the folder."""
    (folder / TABLES).mkdir()
    gallery = Gallery(folder)
    for name, table in tables.items():
        write_table(table, folder / TABLES, name)
    page = render(
        "analyze/page.html.j2",
        sections=[_section(one, gallery) for one in findings],
        ranks=_ranks(tables["ranks"]),
        friedman=_friedman(tables["friedman"], tables["ranks"], gallery),
        fewest_datasets=FEWEST_DATASETS,
        left_out=tables["left_out"].to_dict("records"),
        table_names=list(tables),
        command=command,
        fairness=FAIRNESS,
        fu_scores=FU_SCORES,
        efficiencies=EFFICIENCIES,
        mean_text=mean_text,
        name_of=name_of,
        of_papers=OF_PAPERS,
        papers_note=PAPERS_NOTE,
        p_text=p_text,
        per_thousand=per_thousand,
        margin_text=margin_text,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")
    return gallery.files


def _section(findings: Findings, gallery: Gallery) -> dict[str, Any]:
    board, results, summary = findings.board, findings.results, Summary(findings)
    headline = headline_metrics(results.policy, results.config["groups"])
    tested = [key for key in results.tested_keys if is_shown(key, results.policy)]
    details = [key for key in tested if key not in headline]
    metrics = [*(verdict.metric for verdict in findings.verdicts), *tested]
    return {
        "findings": findings,
        "dataset": results.dataset,
        "summary": summary,
        "advice": findings.recommendation,
        "promote": summary.command,
        "against_baseline": figures.against_baseline(findings, gallery, summary.people),
        "forests": [figures.behind_best(findings, one, gallery) for one in findings.verdicts],
        "scope": conclusions.scope(findings),
        "decision": conclusions.decision(findings),
        "headline": by_title(headline),
        "details": by_title(details, with_gap=False),
        "contenders": contenders(board).to_dict(),
        "utility": METRICS[utility_of(results.policy)],
        "impact": _impact(findings),
        "conclusions": conclusions.conclusions(findings),
        "method": conclusions.method(findings),
        "legend": flag_legend(board),
        "flags": flags_of(board),
        "board": board.to_dict("index"),
        "best": {key: best_of(board, key) for key in (GAP, *headline, *details)},
        "trade_offs": figures.trade_offs(findings, gallery),
        "test_titles": {name: title_of(name, results.protocol) for name in TESTS},
        "metric_maps": _heat_maps(findings.comparisons, "metric", metrics, results.names),
        **_subgroups(findings),
        "policies": dict(list(findings.policies.groupby("policy", sort=False))),
        "curves": figures.curves(findings, gallery),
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
    groups, names, policy = findings.groups, findings.results.names, findings.results.policy
    sizes = groups.drop_duplicates("subgroup").set_index("subgroup")[["rows", "positives"]]
    mapped = list(sizes.index[sizes.index.isin(sizes.nlargest(_MOST_SUBGROUP_MAPS, "rows").index)])
    wide = groups.pivot(index="model", columns="subgroup")
    return {
        "group_sizes": sizes.to_dict("index"),
        "group_rates": {
            title or name_of(key, policy): wide[key].loc[names, sizes.index]
            for key, title in _GROUP_RATES.items()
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
    for metric in ranks["metric"].unique():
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


def _friedman(tests: pd.DataFrame, ranks: pd.DataFrame, gallery: Gallery) -> dict[str, Any]:
    """By metric: the test and its diagram."""
    shown = {}
    for test in tests.to_dict("records"):
        metric = METRICS[test["metric"]]
        means, found = tested_ranks(ranks, metric.key).mean(), test["p_value"] < ALPHA
        outcome = test["critical_difference"], test["p_value"], test["datasets"]
        figure = critical_difference_figure(means, *outcome, metric.name)
        plot = gallery.add(figure, f"ranks {metric.key}", f"Mean ranks by {metric.name}")
        shown[metric.key] = test | {"plot": plot, "significant": found}
    return shown
