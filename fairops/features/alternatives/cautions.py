"""What a reader of a search's answer must know too."""

from collections.abc import Iterator

import numpy as np

from fairops.features.alternatives import notices
from fairops.features.alternatives.changes import offsets
from fairops.features.alternatives.claims import RATIO
from fairops.features.alternatives.review import Review
from fairops.features.alternatives.words import metric_name
from fairops.features.audit import is_under
from fairops.metrics import FOUR_FIFTHS, Predictions, metric_named
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.stats.contradictions import contradiction

_FEW_SCORES, _NOTABLE_FALL, _NOTABLE_OFFSET, _REVEALING = 20, 0.02, 0.25, 0.6
_NOTABLE_TRAIT_FALL = 0.05


def cautions(review: Review) -> list[str]:
    """List a certificate's warnings, but for the count of looks, which later searches raise."""
    failed = [notices.candidates_failed(review.failed)] if review.failed else []
    return model_cautions(review) + failed


def model_cautions(review: Review) -> list[str]:
    """List those that bear on the data and the chosen model, and so belong on its card."""
    found = [*review.dataset.warnings]
    verdict, given, metric = review.verdict, review.given, review.terms.metric
    if given:
        if not (given.in_use and given.in_use.is_checked):
            found.append(notices.scores_may_be_in_sample())
        elif given.in_use.is_refitted:
            found.append(notices.incumbent_refitted(given.name))
        distinct = len(np.unique(given.values))
        if distinct < _FEW_SCORES and metric_named(metric).needs_scores:
            found.append(notices.coarse_scores(distinct, metric_name(metric)))
    for trait, ratios in review.other_traits.items():
        before, after = ratios.values()
        if is_under(min(before, after)) or after < before - _NOTABLE_TRAIT_FALL:
            found.append(notices.gap_by_other_trait(trait, before, after, bool(verdict.chosen)))
    small = [
        (column, groups.names[code], int(groups.sizes[code]))
        for column, groups in verdict.incumbent.groups.by_column.items()
        for code in np.flatnonzero(~groups.judged & groups.are_clear)
    ]
    if small:
        found.append(notices.few_reserved_rows(small))
    if verdict.chosen:
        found += [*_of_rates(verdict.incumbent, verdict.chosen.rows), *_of_proxies(review)]
    return found


def _of_rates(incumbent: Predictions, chosen: Predictions) -> Iterator[str]:
    if is_under(ratio := float(chosen.value(RATIO))):
        yield notices.alternative_under_four_fifths(ratio)
    before, after = (float(own.value("selection_rate")) for own in (incumbent, chosen))
    if Policy(select=before).misses(after):
        yield notices.alternative_selects_other_share(round(before, 3), round(after, 3))
    if not is_under(ratio):
        crossed = chosen.confusion.of_judged(chosen.confusion.lower_ratios)
        if is_under(lowest := float(np.fmin.reduce(crossed))):
            name = incumbent.groups.names[int(np.nanargmin(crossed))]
            yield notices.alternative_fails_combined_group(name, lowest)
        elif small := contradiction(Requirement(RATIO, ">=", FOUR_FIFTHS), chosen):
            yield notices.alternative_fails_small_group(str(small))
    for column in incumbent.groups.columns:
        before, after = (float(own.value(f"{RATIO}[{column}]")) for own in (incumbent, chosen))
        if after < before - _NOTABLE_FALL:
            yield notices.alternative_lowers_ratio(column, before, after)


def _of_proxies(review: Review) -> Iterator[str]:
    """A model that may not read the group can still favour it through an input that reveals it."""
    aucs = review.proxies.set_index(["column", "input"])["auc"]
    for column, gap in review.gaps[1].items():
        before = offsets(review.gaps[0][column], review.dataset.favorable) if review.gaps[0] else {}
        for name, part in offsets(gap, review.dataset.favorable).items():
            is_new = part > max(_NOTABLE_OFFSET, 2 * before.get(name, 0))
            is_new &= name not in review.verdict.traits  # Those were tested.
            if is_new and aucs.get((column, name), 0) >= _REVEALING:
                yield notices.alternative_leans_on_proxy(column, name)
