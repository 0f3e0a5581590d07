"""What an alternative must show against the incumbent, and the tests of it on some rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from fairops.errors import InputError
from fairops.features.alternatives.margins import Pair, judged_pairs, lower_bound, pair_ratios
from fairops.metrics import (
    Confusion,
    Groups,
    Predictions,
    Target,
    checked_key,
    metric_named,
    objective,
    split_key,
)
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.stats.bootstrap import bootstrap, reweigh

RATIO, TRAIT = "impact_ratio", "other trait"
DRAWS = 2000
_PAIRS, _WEIGHTED = "pairs", "weighted pairs"

Kind = Literal["utility", "ratio", "requirement", "veto"]


@dataclass(frozen=True)
class Terms:
    metric: str = "auc"
    tolerance: float = 0.01
    requirements: tuple[Requirement, ...] = ()
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if objective(self.metric).compares_groups:
            raise InputError(
                f"--metric is how useful a model is, such as auc or accuracy, and {self.metric} "
                f"compares groups. To demand a level of it, use --require."
            )
        if self.tolerance >= metric_named(self.metric).bounds[1] / 2:
            raise InputError(
                f"--tolerance {self.tolerance:g} would let any model pass. It is in the metric's "
                "own units: for one point of AUC or accuracy, give 0.01."
            )
        for need in self.requirements:
            metric = metric_named(need.metric)
            if metric.compares_groups and metric.merit(need.side) < 0:
                raise InputError(
                    f"--require '{need}' asks for a model that is less fair. Turn the sign round."
                )

    def checked(self, columns: list[str], policy: Policy, target: Target) -> "Terms":
        """Refuse terms that data with these protected columns cannot measure."""
        needs = tuple(need.checked(columns, policy, target) for need in self.requirements)
        return replace(
            self, metric=checked_key(self.metric, columns, policy, target), requirements=needs
        )


class Claim(NamedTuple):
    """That a candidate's `value` is better than a `target`, which it is by `margin`."""

    kind: Kind
    about: str
    """The metric, the requirement, or `TRAIT`."""
    value: float
    target: float
    margin: float
    bound: float
    """The margin's one-sided confidence bound. A veto's value and margin are upper bounds too."""
    column: str | None = None
    """For a ratio, the column in which `group`'s selection rate is divided by `versus`'s."""
    group: str | None = None
    versus: str | None = None
    weighted: bool = False
    """Whether it is of probable groups under the weighted estimate, and not the linear one."""

    @property
    def holds(self) -> bool:
        return self.bound > 0


def hold_on_average(claims: Sequence[Claim]) -> bool:
    return all(claim.margin > 0 for claim in claims)


def ratio_to_beat(claims: Sequence[Claim]) -> float:
    return next(claim.target for claim in claims if claim.kind == "ratio")


def side_by_side(incumbent: Predictions, others: Sequence[Predictions]) -> Predictions:
    """Stack several models' predictions as [model, row], with the incumbent first."""
    models = [incumbent, *others]
    scores = np.stack([np.asarray(model.scores, dtype=float) for model in models])
    return replace(incumbent, decisions=np.stack([m.decisions for m in models]), scores=scores)


def lowest_pair(pairs: Sequence[Pair], validated: Confusion) -> Pair:
    """Find the pair of groups with the incumbent's lowest ratio in validation.

    The lowest of several ratios on the tested rows themselves would be too low, and so too easy
    to beat. Any pair fixed beforehand is at least the true lowest, so beating it proves the claim.
    """
    return pairs[int(np.nan_to_num(pair_ratios(validated, pairs), nan=np.inf).argmin())]


def claims_of(
    rows: Predictions, validated: Confusion, terms: Terms, draws: int = DRAWS
) -> list[list[Claim]]:
    """Test each candidate among `side_by_side` rows. `validated` picks the ratio to beat."""
    pairs, needs = judged_pairs(rows.groups), terms.requirements
    keys = dict.fromkeys([terms.metric, *(need.metric for need in needs)])
    # With probable groups, a ratio must hold under either estimate.
    views: dict[str, Callable[[Confusion], Confusion]] = {_PAIRS: lambda counts: counts}
    views |= {_WEIGHTED: attrgetter("weighted")} if rows.groups.probable else {}
    of_pairs = {k: lambda counts, v=v: pair_ratios(v(counts), pairs) for k, v in views.items()}
    drawn = bootstrap([rows], keys, draws, weigh=reweigh, of_pooled=of_pairs)
    seen = {key: rows.value(key) for key in keys} | {
        k: f(rows.confusion) for k, f in of_pairs.items()
    }
    # Each is indexed [..., model, draw], where draw 0 is the rows as they are.
    values = {key: np.concatenate([seen[key][..., None], drawn[key]], -1) for key in seen}
    units = len(rows.labels) if rows.ids is None else len(np.unique(rows.ids))
    lowest = pairs.index(lowest_pair(pairs, validated)) if pairs else None
    bars = {view: np.nan if lowest is None else values[view][lowest, 0] for view in views}

    def claim(
        kind: Kind, about: str, own: np.ndarray, target: Any, side: int = 1, extreme: bool = False
    ) -> Claim:
        margins = side * (own - target)
        bound = lower_bound(margins[0], margins[1:], terms.confidence, units, extreme)
        first = float(own[0]), float(np.ravel(target)[0]), float(margins[0])
        return Claim(kind, about, *first, bound)

    def by_pair(kind: Kind, about: str, key: str, model: int, targets: Any) -> list[Claim]:
        found = [
            _of_pair(claim(kind, about, own[model], targets[view]), pair, rows.groups, view)
            for view in views
            for pair, own in zip(pairs, values[view], strict=True)
            if split_key(key)[1] in (None, pair.column)
        ]
        return found or [
            claim(kind, about, np.full(draws + 1, np.nan), np.ravel(targets[_PAIRS])[0])
        ]

    def of_model(model: int) -> Iterator[Claim]:
        utility, side = values[terms.metric], metric_named(terms.metric).merit(1)
        yield claim(
            "utility", terms.metric, utility[model], utility[0] - side * terms.tolerance, side
        )
        yield from by_pair("ratio", RATIO, RATIO, model, bars)
        for need in needs:
            metric, own = metric_named(need.metric), values[need.metric][model]
            if metric.key == RATIO:
                bounds = dict.fromkeys(views, need.bound)
                yield from by_pair("requirement", str(need), need.metric, model, bounds)
            else:
                extreme = metric.compares_groups
                yield claim("requirement", str(need), own, need.bound, need.side, extreme)

    return [list(of_model(model)) for model in range(1, len(rows.decisions))]


def _of_pair(claim: Claim, pair: Pair, groups: Groups, view: str) -> Claim:
    names = groups.by_column[pair.column].names
    own = claim._replace(column=pair.column, group=names[pair.group], versus=names[pair.versus])
    return own._replace(weighted=view == _WEIGHTED)
