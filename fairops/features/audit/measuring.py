"""Measuring an audit's rows, as a whole and in parts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairops.features.audit import figures
from fairops.features.audit.audited import Audited
from fairops.features.audit.conditional import conditional_disparities
from fairops.features.audit.cuts import ties_at
from fairops.features.audit.disparities import error_disparities, selection_disparities
from fairops.features.audit.meanings import meanings
from fairops.features.audit.periods import Piece, period_of, reversals
from fairops.features.audit.result import Audit
from fairops.features.audit.words.parts import disagreements
from fairops.metrics import metric_named
from fairops.metrics.views import Views
from fairops.options import AuditOptions
from fairops.stats.chance import chance_levels
from fairops.stats.effective import selection_counts
from fairops.stats.impact import pair_bounds
from fairops.stats.intervals import audit_intervals

_WITHOUT_LABELS = ["rows", "selection_rate", "selection_rate_low", "selection_rate_high"]


def measure(
    audited: Audited, columns: dict[str, str], options: AuditOptions, subject: str = "predictions"
) -> Audit:
    """Audit the rows as a whole, with no requirement checked. `columns` names them by role."""
    views, rows, has_labels = audited.views, audited.rows, audited.has_labels
    level, scored = options.confidence, rows.scores is not None
    chance = _chance(views, options.draws, options.seed)
    drawn = views if has_labels else replace(views, everyone=replace(rows, scores=None))
    intervals, rates = audit_intervals(drawn, options.draws, level, options.seed)
    disparities = [one for own in views.tables for one in selection_disparities(own, level)]
    if has_labels:
        alone = views.alone.values()
        disparities += [one for own in alone for one in error_disparities(own, level)]
    else:
        intervals, chance = _label_free(intervals), _label_free(chance)
        rates = [own[_WITHOUT_LABELS].reindex(columns=own.columns) for own in rates]
    if rows.costs is not None:
        tables = zip(rates, views.tables, strict=True)
        rates = [table.assign(cost=own.group_means(own.losses)) for table, own in tables]
    written, none = audited.as_written, pd.DataFrame()
    result = Audit(
        subject=subject,
        rows=len(rows.labels),
        columns=columns | ({"prediction": audited.decided_in} if audited.decided_in else {}),
        classes=audited.classes,
        policy=rows.policy,
        cut=audited.cut,
        comparison=rows.groups.comparison,
        options=options,
        scores_run_backward=audited.backward_scores is not None,
        unknown=audited.unknown,
        probable=tuple(rows.groups.probable),
        weighted=figures.metric_values(views.weighted, has_labels) if rows.groups.probable else {},
        collapsed=audited.collapsed,
        metrics=figures.metric_values(views, has_labels),
        intervals=intervals,
        chance=chance,
        groups=figures.by_group(rates[-1], views.crossed.groups),
        marginals=_marginals(views, rates),
        attributes=figures.attribute_tables(views, level),
        rate_gaps=tuple(
            pair_bounds(selection_counts(own), own.groups.judged, level) for own in views.tables
        ),
        disparities=tuple(disparities),
        cuts=figures.cut_table(written) if scored else none,
        calibration=figures.calibration_table(written, level) if scored and has_labels else none,
        warnings=tuple(audited.warnings),
        meanings=tuple(meanings(written, level)) if scored and has_labels else (),
    )
    if result.cutoff and options.above_median:
        return replace(result, ties=ties_at(result.cutoff.value, views))
    return result


def with_parts(result: Audit, audited: Audited, pieces: list[Piece]) -> Audit:
    """Add each period's or site's figures, and warn where they disagree with the whole."""
    if not audited.parts:
        return result
    result = replace(
        result,
        by=audited.parts.column,
        periods_are_ordered=audited.parts.are_ordered,
        periods=tuple(period_of(piece, audited.views, audited.has_labels) for piece in pieces),
    )
    if result.policy.has_direction:
        result = replace(result, conditional=tuple(conditional_disparities(audited.views, pieces)))
    reversed_gaps = reversals(audited.views, pieces, result.disparities, result.confidence)
    return replace(result, warnings=(*disagreements(result, reversed_gaps), *result.warnings))


def _label_free(by_metric: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in by_metric.items() if not metric_named(key).needs_labels}


def _chance(views: Views, draws: int, seed: int) -> dict[str, float]:
    levels = chance_levels(views.crossed, draws=draws, seed=seed)
    if views.crossed is not views.everyone:
        for name, own in views.alone.items():
            key = f"impact_ratio[{name}]"
            levels[key] = chance_levels(own, draws=draws, seed=seed)[key]
    return levels


def _marginals(views: Views, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the rates by each protected column alone, or no rows if there is only one column."""
    alone = views.alone.items() if len(views.alone) > 1 else ()
    keys = [(column, value) for column, own in alone for value in own.groups.names]
    index = pd.MultiIndex.from_tuples(keys, names=["column", "value"])
    return pd.concat(tables).iloc[: len(keys)].set_axis(index)
