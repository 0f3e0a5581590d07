"""Every adjusted gap of an audit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairops.data.rows import Rows
from fairops.features.audit import notices
from fairops.features.audit.alike.controls import Controls, likely_codes, unmatched
from fairops.features.audit.alike.copies import refuse_copies
from fairops.features.audit.alike.figures import Adjusted, Alike, Scale
from fairops.features.audit.alike.fitting import Fitted, NoComparison, fit
from fairops.features.audit.comparing import Compared, Scope
from fairops.options import AuditOptions


def adjust(
    rows: Rows,
    scopes: Sequence[Scope],
    names: Sequence[str],
    options: AuditOptions,
    withheld: Sequence[Sequence[int]] = (),
) -> tuple[Alike, list[str]]:
    """Fit each scope on the controls that are named, and return what to warn of too.

    `withheld` says for each scope which groups' means may not be shown. The controls are refused
    only if they leave nothing to compare in the whole, by any protected column.
    """
    controls = Controls.read(rows, names, options)
    found, warnings, faults = list[Adjusted](), list(controls.warnings), []
    others: dict[str, list[Compared]] = {}
    for place, scope in enumerate(scopes):
        if set(names) <= set(scope.rows.groups.columns):
            continue
        if scope.part is None and len(scope.rows.groups.columns) == 1:
            refuse_copies(scope.rows, controls, rows, options)
        hidden = withheld[place] if withheld else [0] * len(scope.rows.groups)
        gaps, codes, fault = _gaps(scope, controls, hidden, options)
        found += gaps
        for name, other in scope.other_estimates().items():
            own = _gaps(other, controls, hidden, options)[0]
            others.setdefault(name, []).extend(one.compared for one in own)
        if scope.part is None and len(scope.rows.groups.columns) == 1:
            warnings += map(notices.control_like_codes, codes)
            faults += [(scope.rows.name, fault)] if fault else []
    if faults and not any(one.gap.is_defined for one in found if one.part is None):
        raise faults[0][1]
    warnings += [notices.nothing_alike(name, str(fault)) for name, fault in faults]
    kinds = {one.name: "number" if one.is_number else "category" for one in controls.terms}
    return Alike(tuple(found), kinds, controls.left_out, others), list(dict.fromkeys(warnings))


def _gaps(
    scope: Scope, controls: Controls, hidden: Sequence[int], options: AuditOptions
) -> tuple[list[Adjusted], Iterator[str], NoComparison | None]:
    """Return a scope's gaps, the controls that act like codes, and why nothing was fitted."""
    reference, groups, in_logs = scope.reference, scope.rows.groups, bool(options.percent)
    raw = scope.rows.take(scope.rows.values != 0) if in_logs else scope.rows
    rows = raw.take(controls.complete[raw.places])
    terms, sizes = controls.of(rows), rows.groups.sizes
    heads = (
        replace(rows, groups=rows.groups.weighted, weights=None).stacked
        if groups.probable
        else rows
    )
    alone = np.zeros((len(groups), 2), int)
    if len(heads):
        alone = unmatched(heads, controls.of(heads) if groups.probable else terms, reference)
    fitted, fault = Fitted({}, np.zeros(0)), None
    try:
        matched = (alone[:, 0] < sizes) & (np.arange(len(groups)) != reference)
        fitted = fit(replace(scope, rows=rows), controls, terms, matched, in_logs)
    except NoComparison as error:
        fault = error
    # A fit's mean beside the raw one would give that of the few rows that the fit leaves out. So
    # would the whole's fit less the other parts', which is why a part counts any as few.
    lost = raw.take(~controls.complete[raw.places]).people
    lacks_few = (
        (lost > 0) & ((lost < options.min_shown) | bool(scope.part)) & (options.min_shown > 1)
    )
    paid = rows.take(rows.values != 0).people
    is_few = (paid > 0) & (paid < options.min_shown)
    is_hidden = (np.array(hidden, bool) | is_few) & (not rows.is_rate)
    scale: Scale = "log-odds" if rows.is_rate else "logarithm" if in_logs else "amount"
    gaps = [
        Adjusted(
            outcome=rows.name,
            columns=tuple(groups.columns),
            part=scope.part,
            group=groups.names[at],
            reference=groups.names[reference],
            scale=scale,
            side=0 if rows.is_rate else rows.side,
            judged=bool(rows.groups.judged[[at, reference]].all()),
            rows=(int(sizes[at]), int(sizes[reference])),
            unmatched=(int(alone[at, 0]), int(alone[at, 1])),
            of_recipients=len(raw) < len(scope.rows),
            raw_gap=float(raw.gap(raw.means[at], raw.means[reference])),
            withheld=bool(is_hidden[[at, reference]].any()),
            leaves_out_few=bool(scale == "amount" and lacks_few[[at, reference]].any()),
            is_estimated=bool(groups.probable),
            leaves_out=bool(lost[[at, reference]].any()),
            **fitted.figures.get(at, {}),
        )
        for at in scope.others
    ]
    return gaps, likely_codes(terms, fitted.residuals), fault
