"""A closer look at decisions: among people who are alike, and in pockets."""

from dataclasses import replace

from fairops.features.audit.audited import Audited
from fairops.features.audit.comparing import Levels, scopes
from fairops.features.audit.gap_gates import gap_keys, worst_bounds, worst_gaps
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.periods import Piece, narrowed
from fairops.features.audit.result import Audit
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.views import Views
from fairops.stats.rates import jointly


def look_closer(result: Audit, audited: Audited, inputs: Inputs) -> Audit:
    """Add the adjusted gaps and the scan, as far as the options ask for them."""
    options, rows = result.options, audited.source
    if rows is None or not (inputs.controls or options.scan):
        return result
    # A plain audit starts sooner without these.
    from fairops.features.audit.alike.adjusting import adjust
    from fairops.features.audit.scan.scanning import scan

    selected = Outcomes.selected(result.columns.get("prediction", "decision"), audited.rows)
    # The raw gap of each table is a question too.
    levels = Levels.of(options.confidence, 2 * len(audited.views.tables))
    parts = audited.parts if inputs.controls else None
    each = list(scopes(selected, audited.drops_missing, parts, options.min_group, levels))
    if inputs.controls:
        alike, warnings = adjust(rows, each, inputs.controls, options)
        keys, gaps = gap_keys(["adjusted_gap"], result.protected), [a.compared for a in alike.gaps]
        result = replace(
            result,
            alike=alike,
            other_gaps=alike.others,
            metrics=result.metrics | worst_gaps(keys, gaps),
            intervals=result.intervals | {key: worst_bounds(key, gaps) for key in keys},
            periods=tuple(
                replace(one, metrics=one.metrics | worst_gaps(keys, gaps, one.name))
                for one in result.periods
            ),
            warnings=(*result.warnings, *warnings),
        )
    if options.scan:
        result = replace(
            result, scan=scan(rows, each, inputs, options, audited.parts, audited.rows)
        )
    return result


def pockets(result: Audit, whole: Views) -> list[Piece]:
    """Return the confirmed segments as a gate takes them: by the rows that did not find them."""
    if not (result.scan and result.segments):
        return []
    level = jointly(result.confidence, result.scan.tested * len(whole.tables))
    return [
        Piece(one.name, narrowed(whole, one.places, result.min_group), level)
        for one in result.segments
    ]
