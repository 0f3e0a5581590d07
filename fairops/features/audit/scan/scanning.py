"""A scan from top to bottom: split the rows, search one half, and confirm on the other."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairops.data.rows import Rows
from fairops.errors import InputError
from fairops.features.audit import disparities as kinds
from fairops.features.audit.comparing import Scope
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.parts import Parts
from fairops.features.audit.scan.conditions import FEWEST, Binned, of_categories, read_column
from fairops.features.audit.scan.confirming import Trial
from fairops.features.audit.scan.figures import AMOUNT, Scan, Segment
from fairops.features.audit.scan.searching import MAX_SCANNED_GROUPS, Search
from fairops.metrics import Predictions
from fairops.metrics.outcomes import Outcomes
from fairops.options import AuditOptions
from fairops.stats.p_values import holm
from fairops.stats.rates import jointly

# A pocket that is too faint to be found in one half is often clear enough there to be confirmed.
# So the halves also swap roles, unless the rows are so many that one way suffices.
_FEW_ROWS = 200_000


def scan(
    rows: Rows,
    scopes: Sequence[Scope],
    inputs: Inputs,
    options: AuditOptions,
    parts: Parts | None,
    decided: Predictions | None = None,
) -> Scan:
    """Scan the whole by each protected column. `decided` is given unless it is of amounts."""
    columns = list(_columns(rows, inputs, options, parts))
    people = np.arange(len(rows)) if rows.ids is None else rows.ids
    is_searched = (np.random.default_rng(options.seed).random(people.max() + 1) < 0.5)[people]
    halves = [is_searched, ~is_searched][: 1 + (len(rows) <= _FEW_ROWS)]
    labels = decided.labels if decided and inputs.label else None
    trials = [
        trial
        for scope in scopes
        if scope.part is None and len(scope.rows.groups.columns) == 1
        for half in halves
        for trial in _trials(scope, columns, half, labels, options.min_shown)
    ]
    p_values, risk = holm(np.array([one.p_value for one in trials])), 1 - options.confidence
    held = [(one, p) for one, p in zip(trials, p_values, strict=True) if p <= risk]
    held.sort(key=lambda pair: -pair[0].candidate._replace(z=_on_both(pair[0])).merit)
    kept: list[tuple[Trial, float]] = []
    for one, p in held:
        # A segment that only overlaps a stronger one has nothing to add.
        rest = one
        for other, _ in kept:
            rest = rest.without(other) if _is_same_gap(one, other) else rest
        if rest is one or rest.p_value <= risk / len(trials):
            kept.append((one, float(p)))
    level = jointly(options.confidence, max(len(kept), 1))
    wholes = {(own.rows.name, *own.rows.groups.columns): own.rows for own in scopes if not own.part}
    segments = tuple(
        _segment(one, p, level, wholes[one.rows.name, *one.rows.groups.columns], len(rows), decided)
        for one, p in kept
    )
    alone = inputs.roles.groups if len(inputs.roles.groups) == 1 else ()
    return Scan(segments, tuple(c.column for c in columns if c.column not in alone), len(trials))


def _columns(
    rows: Rows, inputs: Inputs, options: AuditOptions, parts: Parts | None
) -> Iterator[Binned]:
    names = [name for name in inputs.scanned if not parts or name != parts.column]
    found = [read_column(rows.table, name, options) for name in names]
    if parts:
        found.append(of_categories(parts.column, parts.codes, parts.names))
    if not found and rows.protected.shape[1] < 2:
        raise InputError(
            "--scan searches the table's other columns, and there are none. Keep some in the "
            "table; with arrays, give them as scan=."
        )
    for name, cells in rows.protected.items():
        found.append(of_categories(str(name), cells.cat.codes.to_numpy(), cells.cat.categories))
    return filter(None, found)


def _trials(
    scope: Scope,
    columns: list[Binned],
    is_searched: np.ndarray,
    labels: np.ndarray | None,
    fewest: int,
) -> Iterator[Trial]:
    rows, groups = scope.rows, scope.rows.groups
    large = [at for at in scope.others if groups.judged[at] and groups.sizes[at] >= 4 * FEWEST]
    large = sorted(large, key=lambda at: -groups.sizes[at])[:MAX_SCANNED_GROUPS]
    others = [one for one in columns if one.column not in groups.columns]
    seen, unseen = rows.take(is_searched[rows.places]), rows.take(~is_searched[rows.places])
    if not (large and others and len(seen) and len(unseen)):
        return
    search = Search(
        seen, None if labels is None else labels[seen.places], scope.reference, large, others
    )
    for found in search.candidates():
        own = unseen
        if labels is not None and found.among is not None:
            own = unseen.take(labels[unseen.places] == found.among)
        yield Trial(found, own, scope.reference, fewest)


def _on_both(trial: Trial) -> float:
    return (trial.z + trial.candidate.z) / 2**0.5


def _is_same_gap(one: Trial, other: Trial) -> bool:
    def about(trial: Trial) -> tuple[object, ...]:
        found = trial.candidate
        return trial.rows.name, trial.rows.groups.columns, found.among, found.group

    return about(one) == about(other)


def _kind(among: int | None, decided: Predictions | None) -> str:
    if decided is None:
        return AMOUNT
    policy = decided.policy
    named = kinds.SELECTION, kinds.WRONGLY_REFUSED, kinds.WRONGLY_SELECTED
    neutral = kinds.POSITIVE_DECISION, kinds.FALSE_NEGATIVE, kinds.FALSE_POSITIVE
    place = 0 if among is None else 1 if among == policy.favorable else 2
    return (named if policy.has_direction else neutral)[place]


def _segment(
    trial: Trial, p: float, level: float, whole: Outcomes, rows: int, decided: Predictions | None
) -> Segment:
    found, cells, groups = trial.candidate, trial.cells, trial.rows.groups
    kind, means = _kind(found.among, decided), cells.means
    worse, better = (1, 0) if found.way * cells.side > 0 else (0, 1)
    gap, elsewhere = trial.gap(worse, better, level), cells.gap(means[worse + 2], means[better + 2])
    overall = cells.gap(trial.overall[worse], trial.overall[better])
    # As in a disparity, the group that is named first meets an error more often.
    if kind in (kinds.WRONGLY_REFUSED, kinds.FALSE_NEGATIVE):
        means = 1 - means
    elif kind not in (AMOUNT, kinds.SELECTION):
        worse, better = better, worse
    pair = found.group, trial.reference
    names = [groups.names[at] for at in pair]
    return Segment(
        conditions=tuple((one.binned.column, one.text) for one in found.conditions),
        kind=kind,
        outcome=cells.name,
        column=groups.columns[0],
        group=names[worse],
        versus=names[better],
        side=0 if cells.is_rate else cells.side,
        rate=float(means[worse]),
        versus_rate=float(means[better]),
        gap=gap,
        rates_elsewhere=(float(means[worse + 2]), float(means[better + 2])),
        gap_elsewhere=float(elsewhere),
        gap_overall=float(overall),
        p_value=p,
        all_rows=int(found.holds(np.arange(rows)).sum()),
        group_rows=int(found.holds(whole.places[whole.groups.share_in(pair[worse])]).sum()),
        places=trial.rows.places[trial.inside],
    )
