"""The report's plots, each shown in the page and written to files for a paper."""

import math
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from fairops.features.analyze.equal_fairness import margins, points
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.plots import critical_difference_figure, curve_figure, forest_figure
from fairops.features.analyze.ranks import tested_ranks
from fairops.features.analyze.recommendation import gap_of, loss_of
from fairops.features.analyze.significance import ALPHA
from fairops.features.analyze.sweep_plots import Chart, Curve, all_curves_figure, one_curve_figure
from fairops.features.analyze.sweep_words import metric_text
from fairops.features.analyze.verdicts import (
    AHEAD,
    BEHIND,
    COMPARABLE,
    UNDECIDED,
    Verdict,
    tolerance_in,
)
from fairops.features.benchmark import usefulness_metric
from fairops.metrics import IN_UNITS, METRICS, utility_of
from fairops.render.html import embed
from fairops.render.pdf_fonts import small_fonts
from fairops.render.plot_style import image, model_label, shorten
from fairops.render.trade_off_plot import fairness_axes, trade_off_figure

FIGURES, FORMATS = "figures", ("pdf", "png")
_MOST_LINES = 6


class Gallery:
    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, list[Path]()
        (folder / FIGURES).mkdir()

    def add(self, figure: Figure, name: str, description: str) -> Markup:
        """Write the figure as PDF and PNG, and return it as SVG for the page."""
        stem = re.sub(r"\W+", "-", shorten(name, 80)).strip("-").lower()
        if any(file.stem == stem for file in self.files):
            stem += f"-{len(self.files) // 2}"
        shown = embed(figure, description)  # This draws the ticks' labels, whose fonts follow.
        for kind in FORMATS:
            self.files.append(Path(FIGURES, f"{stem}.{kind}"))
            with small_fonts(figure) if kind == "pdf" else nullcontext():
                (self.folder / self.files[-1]).write_bytes(image(figure, kind))
        return shown


def against_baseline(findings: Findings, gallery: Gallery, people: str) -> list[Markup]:
    """The gap and the errors of each model that competes, per thousand and in one order."""
    advice, results = findings.recommendation, findings.results
    competing = results.leaderboard.contenders
    names = [name for name in findings.featured if competing[name] and name != advice.baseline]
    if not (advice.baseline and names):
        return []
    order = (
        advice.changes[gap := gap_of(results.policy)]
        .loc[names]
        .sort_values("difference", kind="stable")
        .index
    )
    loss = loss_of(results.policy)
    errors = {"cost": "cost of errors", "rmse": "typical error"}.get(loss, "wrong decisions")
    plots = []
    for key, subject in {gap: "the widest gap", loss: errors}.items():
        change = advice.changes[key].loc[order]
        if change["difference"].isna().all():
            continue
        real = np.sign(change["difference"]) * (change["p_adjusted"] < ALPHA)
        factor, unit = (
            (1, results.target.label) if key in IN_UNITS else (1000, f"per 1,000 {people}")
        )
        rows = factor * change[["difference", "ci_low", "ci_high"]]
        tolerance = findings.tolerance if key == loss else None
        within = change["bound"] < (tolerance or np.nan)
        rows["finding"] = np.select(
            [real < 0, within, real > 0], [AHEAD, COMPARABLE, BEHIND], UNDECIDED
        )
        title = f"Change in {subject}"
        axis = f"{shorten(unit, 18)}, from the baseline; left is better"
        limit = tolerance and factor * tolerance
        figure = forest_figure(rows, title, axis, limit, (advice.best, advice.blind))
        plots.append(gallery.add(figure, f"{results.dataset} baseline {key}", title))
    return plots


def behind_best(findings: Findings, verdict: Verdict, gallery: Gallery) -> Markup:
    """Plot the best model's lead over each rival but the collapsed, which would squash it."""
    rivals, title = verdict.rivals, METRICS[verdict.metric].name
    rivals = rivals[
        ~findings.board["collapsed"][rivals.index] & rivals.index.isin(findings.featured)
    ]
    if rivals["difference"].isna().all():
        return Markup()
    axis = f"lead of {model_label(str(verdict.best))}, with its 95% interval"
    bold = [findings.recommendation.best]
    figure = forest_figure(
        rivals, title, axis, tolerance_in(verdict.metric, findings.tolerance), bold
    )
    name = f"{findings.results.dataset} forest {verdict.metric}"
    return gallery.add(figure, name, f"{title}: the {axis}")


def trade_offs(findings: Findings, gallery: Gallery) -> list[Markup]:
    board, results, advice = findings.board, findings.results, findings.recommendation
    utility, plots = utility_of(results.policy), []
    for key in fairness_axes(results.policy):
        chance = board.loc[~board["collapsed"], f"{key}_chance"].median()
        figure = trade_off_figure(board, key, chance, utility, advice.compared)
        description = f"{METRICS[utility].name} against {METRICS[key].word}"
        plots.append(gallery.add(figure, f"{results.dataset} trade-off {key}", description))
    return plots


def sweep_curves(findings: Findings, gallery: Gallery) -> Iterator[list[Markup]]:
    """For each metric that sweeps are compared at: all their curves, and then each one alone."""
    for metric in dict.fromkeys(reading.level.metric for reading in findings.readings):
        chart = _chart(findings, metric)
        if not chart.curves:
            continue
        name, text = f"{findings.results.dataset} sweeps {metric}", chart.fairness_text
        subject = f"{METRICS[chart.utility].name} against {text[0].lower()}{text[1:]}"
        plots = [gallery.add(all_curves_figure(chart), name, f"{subject}, for each sweep")]
        for place, curve in enumerate(chart.curves):
            figure = one_curve_figure(chart, place)
            plots.append(gallery.add(figure, f"{name} {curve.name}", f"{subject}: {curve.name}"))
        yield plots


def _chart(findings: Findings, metric: str) -> Chart:
    results, utility = findings.results, usefulness_metric(findings.results.policy)
    keys = {"fairness": metric, "utility": utility}
    spread = {
        f"{role}_margin": margins(results, key, findings.sweep_tests) for role, key in keys.items()
    }
    curves = [
        Curve(
            sweep.name,
            sweep.setting,
            own.join(pd.DataFrame(spread)).assign(value=list(map(sweep.value_text, own.index))),
            bool(results.models.loc[own.index, "reads_groups"].any()),
        )
        for sweep in findings.sweeps
        if len(own := points(results, sweep.values, metric))
    ]
    baseline = points(results, filter(None, [findings.recommendation.baseline]), metric)
    levels = [one.level.value for one in findings.readings if one.level.metric == metric]
    return Chart(curves, baseline, levels, metric, utility, metric_text(metric))


def curves(results: FoldResults, gallery: Gallery) -> Iterator[Markup]:
    """Plot the training curves: a small figure for each loss of a few related models."""
    trained = results.models[[not results.curves[name].empty for name in results.names]]
    for method, members in trained.groupby("method", sort=False):
        for names in _batches(members):
            tables = {name: results.curves[name] for name in names}
            for loss in dict.fromkeys(key for table in tables.values() for key in table):
                lines = {n: table[loss].dropna() for n, table in tables.items() if loss in table}
                figure = curve_figure(f"{method}: {loss} loss", lines)
                description = f"The {loss} loss of {', '.join(lines)}"
                yield gallery.add(figure, f"{results.dataset} curve {names[0]} {loss}", description)


def _batches(members: pd.DataFrame) -> list[list[str]]:
    """A method with too many models for one figure is split by family."""
    families = [members]
    if len(members) > _MOST_LINES:
        families = [family for _, family in members.groupby("family", sort=False)]
    return [
        list(names)
        for family in families
        for names in np.array_split(family.index.to_numpy(), math.ceil(len(family) / _MOST_LINES))
    ]


def rank_tests(tests: pd.DataFrame, ranks: pd.DataFrame, gallery: Gallery) -> dict[str, dict]:
    """Return Friedman's test of each metric, with its diagram."""
    shown = {}
    for test in tests.to_dict("records"):
        metric = METRICS[test["metric"]]
        means, found = tested_ranks(ranks, metric.key).mean(), test["p_value"] < ALPHA
        outcome = test["critical_difference"], test["p_value"], test["datasets"]
        figure = critical_difference_figure(means, *outcome, metric.name)
        plot = gallery.add(figure, f"ranks {metric.key}", f"Mean ranks by {metric.name}")
        shown[metric.key] = test | {"plot": plot, "significant": found}
    return shown
