"""The report: one HTML file, and its tables and figures beside it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fairops.features.analyze import conclusions, figures, sweep_words
from fairops.features.analyze.amounts import spreads, summary_of
from fairops.features.analyze.figures import Gallery
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.first_plot import across_datasets, groups_plot
from fairops.features.analyze.key_figures import margin_text, per_thousand
from fairops.features.analyze.policies import EFFICIENCIES
from fairops.features.analyze.ranks import FEWEST_DATASETS
from fairops.features.analyze.significance import ALPHA, title_of
from fairops.features.benchmark import stored_decision_text
from fairops.metrics import FAIRNESS, FU_SCORES, METRICS, utility_of
from fairops.metrics.definitions import Metric, metric_named
from fairops.render import frame, metric_layout
from fairops.render.constraints import constraint_sentences
from fairops.render.descriptions import flag_legend, flags_of
from fairops.render.exports import write_table
from fairops.tracking.reading import constraints_of

REPORT, TABLES = "report.html", "tables"
_MOST_SUBGROUP_MAPS = 12


def write_report(
    folder: Path, findings: Sequence[Findings], tables: Mapping[str, pd.DataFrame], command: str
) -> tuple[str, list[Path]]:
    """Fill the folder. Return the page, and the figures' files relative to the folder."""
    (folder / TABLES).mkdir()
    gallery = Gallery(folder)
    for name, table in tables.items():
        write_table(table, folder / TABLES, name)
    datasets = [_section(one, gallery) for one in findings]
    answer, plot = datasets[0]["answer"], datasets[0]["plot"]
    if len(datasets) > 1:
        answer, plot = across_datasets([one["summary"] for one in datasets], tables["ranks"])
    commands = [own["command"] for one in findings for own in one.results.configs.values()]
    page = frame.page(
        "analyze/page.html.j2",
        f"Which model to use: {', '.join(one.results.dataset for one in findings)}",
        answer,
        plot,
        [*commands, command],
        datasets=datasets,
        tables=tables,
        friedman=figures.rank_tests(tables["friedman"], tables["ranks"], gallery),
        fewest_datasets=FEWEST_DATASETS,
        fairness=[*FAIRNESS, *FU_SCORES],
        efficiencies=EFFICIENCIES,
        layout=metric_layout,
        sweep_words=sweep_words,
        heat_map=heat_map,
        title_of=title_of,
        per_thousand=per_thousand,
        margin_text=margin_text,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")
    return page, gallery.files


def _section(findings: Findings, gallery: Gallery) -> dict[str, Any]:
    """Return what the templates of one dataset know as `s`."""
    board, results, summary = findings.board, findings.results, summary_of(findings)
    headline = metric_layout.headline_metrics(results.policy, results.config["groups"])
    tested = [key for key in results.tested_keys if metric_layout.is_shown(key, results.policy)]
    sizes = findings.groups.drop_duplicates("subgroup").set_index("subgroup")
    largest = sizes.nlargest(0 if results.policy.is_amount else _MOST_SUBGROUP_MAPS, "rows").index
    return {
        "findings": findings,
        "dataset": results.dataset,
        "summary": summary,
        "answer": replace(summary.answer, caveats=[*summary.answer.caveats, *results.warnings]),
        "plot": groups_plot(summary),
        "warnings": [one for one in findings.warnings() if one not in results.warnings],
        "advice": findings.recommendation,
        "sweep_curves": list(figures.sweep_curves(findings, gallery)),
        "against_baseline": figures.against_baseline(findings, gallery, summary.people),
        "spreads": list(spreads(findings, gallery)),
        "forests": [figures.behind_best(findings, one, gallery) for one in findings.verdicts],
        "trade_offs": figures.trade_offs(findings, gallery),
        "curves": list(figures.curves(results, gallery)),
        "decision": stored_decision_text(results.config),
        "constraints": {
            run_id: constraint_sentences(constraints_of(own), own["label"], results.target.positive)
            for run_id, own in results.configs.items()
        },
        "headline": headline,
        "details": [key for key in tested if key not in headline],
        "utility": METRICS[utility_of(results.policy)],
        "conclusions": conclusions.conclusions(findings),
        "method": conclusions.method(findings),
        "legend": flag_legend(board),
        "flags": flags_of(board),
        "board": board.to_dict("index"),
        "group_sizes": sizes.to_dict("index"),
        "mapped_metrics": dict.fromkeys([*(one.metric for one in findings.verdicts), *tested]),
        "mapped_subgroups": [name for name in sizes.index if name in largest],
    }


class Cell(NamedTuple):
    text: str = ""
    shade: str = "self"
    """A CSS class: `up` or `down` with a strength of 1 to 3, `mixed`, or none."""
    difference: float = math.nan


def heat_map(pairs: pd.DataFrame, names: list[str]) -> list[list[Cell]]:
    """Lay out one test's rows of comparisons: adjusted p above the diagonal, raw p below."""
    position = {name: index for index, name in enumerate(names)}
    cells = [[Cell()] * len(names) for _ in names]
    columns = ("a", "b", "metric", "difference", "p_value", "p_adjusted", "conflict")
    for a, b, key, lead, raw, adjusted, conflict in zip(
        *(pairs[c].tolist() for c in columns), strict=True
    ):
        cells[position[a]][position[b]] = _cell(adjusted, lead, conflict, metric_named(key))
        cells[position[b]][position[a]] = _cell(raw, -lead, conflict, metric_named(key))
    return cells


def _cell(p: float, lead: float, conflict: bool, metric: Metric) -> Cell:
    if math.isnan(p):
        return Cell("–", "", lead)
    text = "<.001" if p < 0.001 else "1" if p > 0.9995 else f"{p:.3f}"[1:]
    strength = sum(p < level for level in (ALPHA, 0.01, 0.001))
    if not strength:
        return Cell(text, "", lead)
    if conflict or lead == 0:
        return Cell(f"{text}?", "mixed", lead)
    return Cell(text, f"{'up' if metric.merit(lead) > 0 else 'down'}{strength}", lead)
