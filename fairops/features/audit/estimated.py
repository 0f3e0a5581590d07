"""An audit of groups that are estimated: what it may read, what it warns of, and its gates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairops.data.names import bisg_columns
from fairops.data.probabilities import probable_notices
from fairops.errors import InputError
from fairops.features.audit import notices
from fairops.features.audit.comparing import Compared
from fairops.features.audit.gap_gates import verdict
from fairops.features.audit.gates import Gate, Verdict
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.periods import Piece
from fairops.metrics.outcomes import Outcomes
from fairops.metrics.probable import WEIGHTED_ESTIMATE, WITHIN_PLACES
from fairops.metrics.requirements import Requirement
from fairops.options import AuditOptions
from fairops.stats.bends import Bends
from fairops.stats.intervals import column_intervals

AMONG_NEIGHBOURS = "the estimate within places"
"""A gate takes it as it does a part: names alone say so little that it fails only beyond chance."""


def check_estimated(inputs: Inputs, options: AuditOptions) -> None:
    """Refuse what cannot be done with probabilities, or would show a name or a place."""
    if not inputs.roles.probable:
        return
    if options.scan:
        raise InputError(
            "--scan needs each row's true group: with --probabilities, a pocket may only be where "
            "names and places mislead. Leave it out, and look at a likely pocket with --by."
        )
    chances = inputs.roles.of_chances
    private = chances | bisg_columns(inputs.table, chances)
    named = {f"--{role}": [name] for role, name in inputs.columns.items() if role != "id"}
    named |= {"--group": list(inputs.roles.groups), "--control": list(inputs.controls)}
    named |= {"--amount": [name for own in inputs.amounts.values() for name in own]}
    named |= {"--by": [inputs.by] if inputs.by else []}
    for flag, names in named.items():
        for name in private.intersection(names):
            what = "a probability of a group" if name in chances else "part of bisg's estimate"
            raise InputError(f"'{name}' is {what}, so it cannot be the {flag}. Choose another.")


def estimate_notices(outcomes: Sequence[Outcomes]) -> Iterator[str]:
    """Say what the figures assume, and where these rows show that it does not hold."""
    yield from probable_notices(outcomes[0].groups)
    for rows in outcomes:
        for column in rows.groups.probable:
            if Bends.of(replace(rows, groups=rows.groups.by_column[column])).bear_on(rows.values):
                yield notices.places_bear_on(rows.name, column)


def worse(linear: Verdict, weighted: Verdict) -> Verdict:
    """Return the verdict that fails, or else the one that is nearer to failing."""
    is_worse = linear.need.side * (linear.value - weighted.value) > 1e-9
    if (weighted.met, not is_worse) >= (linear.met, True):
        return linear
    return replace(weighted, estimate=WEIGHTED_ESTIMATE)


def decision_verdicts(
    gate: Gate, needs: Sequence[Requirement], weighted: Mapping[str, float]
) -> Iterator[Verdict]:
    """Judge bounds on decisions by every estimate. `weighted` has that estimate's metrics."""
    whole, rows = gate.whole, gate.whole.everyone
    if not (needs and rows.groups.probable):
        return gate.verdicts(needs)
    if within := rows.groups.other_estimates(rows.weights).get(WITHIN_PLACES):
        own = replace(whole, everyone=replace(rows, groups=within))
        gate = replace(gate, pockets=[Piece(AMONG_NEIGHBOURS, own, gate.confidence)])
    other = replace(
        gate,
        whole=whole.weighted,
        metrics=weighted,
        intervals=column_intervals(whole.weighted, gate.draws, gate.confidence, gate.seed),
        pieces=[piece._replace(rows=piece.rows.weighted) for piece in gate.pieces],
    )
    return map(worse, gate.verdicts(needs), other.verdicts(needs))


def gap_verdict(
    need: Requirement,
    gaps: Sequence[Compared],
    others: Mapping[str, Sequence[Compared]],
    parts: Sequence[str],
) -> Verdict:
    """Judge a bound on gaps by every estimate. `others` has those of the estimated groups."""
    within = [one._replace(part=AMONG_NEIGHBOURS) for one in others.get(WITHIN_PLACES, ())]
    found = verdict(need, [*gaps, *(one for one in within if one.judged)], parts)
    if WEIGHTED_ESTIMATE not in others:
        return found
    weighted = others[WEIGHTED_ESTIMATE]
    estimated = {one.columns for one in weighted}
    known = [one for one in gaps if one.columns not in estimated]
    return worse(found, verdict(need, [*known, *weighted], parts))
