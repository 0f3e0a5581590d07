"""A decision with ordered tiers, audited as a yes or a no at each boundary between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairops.errors import InputError, listing
from fairops.features.audit.inputs import Inputs
from fairops.features.audit.result import Audit
from fairops.options import AuditOptions
from fairops.stats.rates import jointly
from fairops.values import as_categories, places_among, widened


def at_boundaries(inputs: Inputs, options: AuditOptions) -> Iterator[tuple[str, AuditOptions]]:
    """Yield each tier but the worst, with the options under which it or a better one is favorable.

    The boundaries' intervals hold together.
    """
    if not inputs.prediction:
        raise InputError("--tiers orders the values of --prediction. Give that too.")
    for name in ("favorable", "positive", "negative"):
        if getattr(options, name):
            raise InputError(f"--tiers already says which decisions are good. Leave --{name} out.")
    tiers, used = list(options.tiers), set[int]()
    if len(set(places_among(tiers, tiers))) < len(tiers):
        raise InputError(f"--tiers names a tier twice: {listing(tiers)}.")
    for column in filter(None, (inputs.prediction, inputs.label)):
        cells = widened(inputs.table.cells[column])
        values = list(as_categories(cells, options.missing_in(column)).categories)
        if -1 in (places := places_among(tiers, values)):
            raise InputError(
                f"'{values[places.index(-1)]}' in '{column}' is not one of the --tiers. List every "
                f"value, from the worst for a person to the best: {listing(values)}."
            )
        used = set(places)  # The label's, if there is one, name the classes.
    if len(tiers := [tier for place, tier in enumerate(tiers) if place in used]) < 2:
        raise InputError("--tiers needs two tiers that have rows, with commas between them.")
    level = jointly(options.confidence, len(tiers) - 1)
    for place in range(1, len(tiers)):
        good, bad = tuple(tiers[place:]), tuple(tiers[:place])
        classes = {"favorable": good, "positive": good, "negative": bad, "confidence": level}
        yield tiers[place], options.model_copy(update=classes)


def joined(boundaries: Sequence[Audit]) -> Audit:
    """Return the boundary with the lowest impact ratio, holding them all and all their verdicts."""

    def ratio(audit: Audit) -> float:
        return value if not math.isnan(value := audit.metrics["impact_ratio"]) else math.inf

    verdicts = (
        replace(verdict, where=f"for {one.tier_text}")
        for one in boundaries
        for verdict in one.requirements
    )
    warnings = dict.fromkeys(warning for one in boundaries for warning in one.warnings)
    return replace(
        min(boundaries, key=ratio),
        boundaries=tuple(boundaries),
        requirements=tuple(verdicts),
        warnings=tuple(warnings),
    )
