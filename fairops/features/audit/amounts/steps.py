"""An audit of amounts, from top to bottom."""

from collections.abc import Sequence
from dataclasses import replace

from fairops.features.audit.alike.adjusting import adjust
from fairops.features.audit.amounts.figures import RAW_GAPS
from fairops.features.audit.amounts.measuring import measure_amount, measure_gaps
from fairops.features.audit.amounts.privacy import withheld
from fairops.features.audit.amounts.reading import read_amounts
from fairops.features.audit.amounts.result import AmountAudit
from fairops.features.audit.comparing import Compared, Levels, Scope, scopes
from fairops.features.audit.estimated import gap_verdict
from fairops.features.audit.gap_gates import checked, gap_keys, worst_bounds, worst_gaps
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.scan.scanning import scan
from fairops.metrics.gaps import audit_metric
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.requirements import parse_requirements
from fairops.options import AuditOptions


def audit_amounts(inputs: Inputs, options: AuditOptions, subject: str) -> AmountAudit:
    names = [*inputs.roles.groups, *inputs.roles.probable, *inputs.amounts]
    needs = [checked(need, names) for need in parse_requirements(options.require, audit_metric)]
    read = read_amounts(inputs, options)
    levels = Levels.of(options.confidence, _questions(read.outcomes, bool(inputs.controls)))

    def scopes_of(drops_missing: bool) -> list[Scope]:
        given = drops_missing, read.parts, options.min_group, levels
        return [scope for own in read.outcomes for scope in scopes(own, *given)]

    each = scopes_of(read.drops_missing)
    with_missing = scopes_of(False) if read.drops_missing else each
    hidden = withheld(each, with_missing, read, options.min_shown)
    has_zeros = {own.name: not own.values.all() for own in read.outcomes}
    tables = tuple(
        measure_amount(scope, own, has_zeros[scope.rows.name], options.min_shown)
        for scope, own in zip(each, hidden, strict=True)
    )
    others: dict[str, list[Compared]] = {}
    for scope, own in zip(each, hidden, strict=True):
        for name, other in scope.other_estimates().items():
            others.setdefault(name, []).extend(measure_gaps(other, own).gaps())
    alike, warnings = None, list[str]()
    if inputs.controls:
        alike, warnings = adjust(read.rows, each, inputs.controls, options, hidden)
        others = {name: own + alike.others.get(name, []) for name, own in others.items()}
    parts = read.parts
    result = AmountAudit(
        subject=subject,
        rows=len(read.rows),
        columns=inputs.columns,
        comparison=read.outcomes[0].groups.comparison,
        options=options,
        unknown=read.rows.unknown,
        metrics={},
        intervals={},
        warnings=(*read.warnings, *warnings),
        by=inputs.by,
        alike=alike,
        probable=tuple(inputs.roles.probable),
        other_gaps=others,
        scan=scan(read.rows, each, inputs, options, parts) if options.scan else None,
        tables=tables,
        parts=parts.sizes if parts else {},
        parts_are_ordered=bool(parts and parts.are_ordered),
    )
    keys, gaps = gap_keys([*RAW_GAPS, *["adjusted_gap"] * bool(alike)], names), result.gaps
    return replace(
        result,
        metrics=worst_gaps(keys, gaps),
        intervals={key: worst_bounds(key, gaps) for key in keys},
        requirements=tuple(gap_verdict(need, gaps, others, list(result.parts)) for need in needs),
    )


def _questions(outcomes: Sequence[Outcomes], is_adjusted: bool) -> int:
    """Count the gaps that the whole is tested for, each between all the groups of one table."""
    groups = outcomes[0].groups
    tables = len(groups.columns) + (len(groups.columns) > 1 and not groups.are_separate)
    # Where some get none, there are also who gets any, and the mean and median of those who do.
    return tables * sum(2 + is_adjusted + 3 * (not own.values.all()) for own in outcomes)
