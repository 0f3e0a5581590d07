"""A search for alternatives in plain sentences. They give no legal verdict."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairops.errors import counted, listing, number
from fairops.features.alternatives.changes import offsets
from fairops.features.alternatives.claims import RATIO, Claim, Terms
from fairops.features.alternatives.review import Review
from fairops.features.alternatives.sequence import POWER, Tried
from fairops.features.audit import is_under
from fairops.metrics import Predictions, metric_named, split_key
from fairops.metrics.requirements import Requirement
from fairops.model.policy import Policy
from fairops.stats.contradictions import contradiction

IN_SAMPLE = (
    "If the incumbent's scores come from a model that was fitted on these rows, it looks more "
    "useful than it is, and a real alternative can be missed. Use rows that it never saw, or "
    "give its learner as --incumbent."
)
_FOUR_FIFTHS = Requirement(RATIO, ">=", 0.8)
_FEW_SCORES, _NOTABLE_FALL, _NOTABLE_OFFSET, _REVEALING = 20, 0.02, 0.25, 0.6


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def share(value: float) -> str:
    """Rounded as the same figure is in a table, where it is a fraction."""
    return f"{round(float(value), 3):.1%}"


def metric_name(key: str) -> str:
    """As it reads inside a sentence."""
    name, column = metric_named(key).name, split_key(key)[1]
    name = name if name.startswith(("AUC", "FU", "Brier")) else name.lower()
    return f"{name} by {column}" if column else name


def _within_tolerance(terms: Terms) -> str:
    moves = "falls" if metric_named(terms.metric).higher_is_better else "rises"
    return f"its {metric_name(terms.metric)} {moves} by less than {terms.tolerance:g}"


def demands(terms: Terms) -> str:
    """What is claimed of an alternative."""
    others = f", and it meets {listing(terms.requirements)}" * bool(terms.requirements)
    useful = f"{_within_tolerance(terms)}, if at all"
    return f"its impact ratio is higher than the incumbent's, and {useful}{others}"


def _compared(terms: Terms, before: dict[str, float], after: dict[str, float]) -> str:
    ratio, utility = (
        f"{number(after[key])} against the incumbent's {number(before[key])}"
        for key in (RATIO, terms.metric)
    )
    utility = utility.replace("the incumbent's ", "")
    return f"impact ratio is {ratio}, and its {metric_name(terms.metric)} {utility}"


def answer(review: Review) -> list[str]:
    """Three sentences: what was found, the evidence, and what follows."""
    verdict, terms = review.verdict, review.terms
    tried, shown = counted(len(verdict.ranking.candidates), "candidate"), verdict.shown
    evidence = f"None of the {tried} could be tested: each failed, or selected another share."
    if shown:
        keys = RATIO, terms.metric, "selection_rate"
        before, after = verdict.incumbent.measure(*keys), shown.rows.measure(*keys)
        rows = f"On {review.reserved_rows:,} reserved rows that the search never saw"
        evidence = (
            f"{rows}, its {_compared(terms, before, after)}, while it selects "
            f"{share(after['selection_rate'])} of them against {share(before['selection_rate'])}."
        )
    if verdict.chosen:
        return [
            f"A less discriminatory alternative is certified: “{verdict.chosen.tried.name}”.",
            evidence,
            f"With {percent(terms.confidence)} confidence, {demands(terms)}.",
        ]
    if shown:
        evidence = (
            f"Of {tried}, “{shown.tried.name}” was the likeliest to pass, but "
            f"{review.reserved_rows:,} reserved rows do not show that "
            f"{_failures(shown.claims, terms)}: there its {_compared(terms, before, after)}."
        )
        if verdict.bar is None:
            evidence = (
                f"No protected column has two groups with {review.audit.min_group:,} of the "
                f"{review.reserved_rows:,} reserved rows, so none of the {tried} could pass."
            )
    if verdict.outcome == "none found":
        return [
            "No less discriminatory alternative was found.",
            evidence,
            "That does not prove that there is none: other methods, inputs or a wider tolerance "
            "may give one.",
        ]
    needed = verdict.rows_needed(review.rows)
    return [
        "There are too few rows to tell whether a less discriminatory alternative exists"
        + (
            f": it would take roughly {needed:,}, and there are {review.rows:,}." if needed else "."
        ),
        evidence,
        _hope(review),
    ]


def _hope(review: Review) -> str:
    promising = [one for one in review.verdict.ranking.eligible if one.is_promising]
    if not promising:
        return (
            "So few rows could not certify even a model that lost nothing, so this is no evidence "
            "that the incumbent is the best available."
        )
    before, best = review.incumbent.metrics[RATIO], max(one.metrics[RATIO] for one in promising)
    return (
        f"In validation, {counted(len(promising), 'candidate')} met the claims on average, with an "
        f"impact ratio of up to {number(best)} against {number(before)}, but that may be luck."
    )


def _failures(claims: Sequence[Claim], terms: Terms) -> str:
    words = {
        "utility": _within_tolerance(terms),
        "ratio": "its impact ratio is higher",
    }

    def failure(claim: Claim) -> str:
        if claim.kind != "veto":
            return words.get(claim.kind, f"it meets {claim.about}")
        what = words["ratio"] if claim.about == RATIO else f"it meets {claim.about}"
        return f"{what} for “{claim.group}” too, where it is at most {number(claim.value)}"

    return ", or that ".join(dict.fromkeys(failure(c) for c in claims if not c.holds))


class ClaimRow(NamedTuple):
    claim: str
    measured: str
    bound: str
    needed: str
    holds: bool


def claim_rows(claims: Sequence[Claim], terms: Terms) -> list[ClaimRow]:
    """Of the pairs of groups in a protected column, only the one that came nearest to failing."""
    nearest: dict[tuple[str, str, str | None], Claim] = {}
    for claim in claims:
        known = nearest.setdefault(key := (claim.kind, claim.about, claim.column), claim)
        if not (claim.bound >= known.bound or math.isnan(known.bound)):
            nearest[key] = claim
    return [_claim_row(claim, terms) for claim in nearest.values()]


def _claim_row(claim: Claim, terms: Terms) -> ClaimRow:
    pair = f"{claim.column}: “{claim.group}” over “{claim.versus}”" if claim.column else ""
    # What is shown is `start` plus the margin, turned round where lower is better.
    side, start, sign = 1, 0.0, "+"
    if claim.kind == "utility":
        side = metric_named(claim.about).merit(1)
        text, start = f"Change in {metric_name(claim.about)}", -side * terms.tolerance
    elif claim.kind == "ratio":
        own = f"{pair} ({number(claim.value)})" if pair else "The impact ratio"
        text = f"{own} minus the ratio to beat ({number(claim.target)})"
    elif claim.kind == "veto":
        about = "A higher impact ratio" if claim.about == RATIO else claim.about
        text, start, sign = f"{about}, {pair}, at best", claim.target, ""
        claim = claim._replace(margin=math.nan)
    else:
        side = Requirement.parse(claim.about).side
        text, start, sign = f"{claim.about}{', ' * bool(pair)}{pair}", claim.target, ""
    digits = 6 if abs(claim.bound) < 1e-4 else 4  # or it would seem to equal what is needed
    measured, bound = (
        "–" if math.isnan(value) else f"{start + side * value:{sign}.{digits}f}".replace("-", "−")
        for value in (claim.margin, claim.bound)
    )
    needed = f"{'above' if side > 0 else 'below'} {start:zg}".replace("-", "−")
    return ClaimRow(text, measured, bound, needed, claim.holds)


def fate(review: Review, tried: Tried) -> str:
    """What became of a candidate."""
    verdict = review.verdict
    if tested := next((one for one in verdict.tested if one.tried is tried), None):
        return "certified" if tested is verdict.chosen else "passed" if tested.passed else "failed"
    if tried.excluded:
        return tried.excluded
    return "on the front" if tried in verdict.ranking.front else ""


def cautions(review: Review) -> list[str]:
    """What a reader of the answer must know too. The count of looks is given apart."""
    found = [*review.dataset.warnings, *_of_scores(review), *_unjudged(review.verdict.incumbent)]
    chosen, incumbent = review.verdict.chosen, review.verdict.incumbent
    if not chosen:
        return found
    if is_under(ratio := float(chosen.rows.value(RATIO))):
        found.append(
            f"The alternative's impact ratio, {number(ratio)}, is still under the 0.8 that the "
            "four-fifths convention takes as a sign of concern."
        )
    before, after = (float(own.value("selection_rate")) for own in (incumbent, chosen.rows))
    if Policy(select=before).misses(after):
        found.append(
            f"On the reserved rows the alternative selects {share(after)} and the incumbent "
            f"{share(before)}. Selecting more raises an impact ratio by itself: compare with care."
        )
    crossed = chosen.rows.confusion.of_judged(chosen.rows.confusion.lower_ratios)
    if not is_under(ratio) and is_under(lowest := float(np.fmin.reduce(crossed))):
        name = incumbent.groups.names[int(np.nanargmin(crossed))]
        found.append(
            f"Among combined groups, for which the certificate proves nothing, “{name}” have an "
            f"impact ratio of {number(lowest)} under the alternative."
        )
    elif not is_under(ratio) and (small := contradiction(_FOUR_FIFTHS, chosen.rows)):
        found.append(f"Not every group reaches an impact ratio of 0.8: {small}.")
    for column in incumbent.groups.columns:
        before, after = (float(own.value(f"{RATIO}[{column}]")) for own in (incumbent, chosen.rows))
        if after < before - _NOTABLE_FALL:
            found.append(
                f"By {column} alone the impact ratio falls, from {number(before)} to "
                f"{number(after)}. The certificate is about the lowest over the columns."
            )
    return [*found, *_offsets(review)]


def _offsets(review: Review) -> Iterator[str]:
    """A model that may not read the group can still favour it through an input that reveals it."""
    aucs = review.proxies.set_index(["column", "input"])["auc"]
    for column, gap in review.gaps[1].items():
        before = offsets(review.gaps[0][column], review.dataset.favorable) if review.gaps[0] else {}
        for name, part in offsets(gap, review.dataset.favorable).items():
            is_new = part > max(_NOTABLE_OFFSET, 2 * before.get(name, 0))
            if is_new and aucs.get((column, name), 0) >= _REVEALING:
                yield (
                    f"The alternative narrows the gap by {column} partly through {name}, which "
                    f"reveals {column}. That can open a gap by {name}: if it is a "
                    "protected trait too, add it as a --group, or --drop it."
                )


def _of_scores(review: Review) -> Iterator[str]:
    if review.given:
        yield IN_SAMPLE
        if review.given.distinct < _FEW_SCORES and metric_named(review.terms.metric).needs_scores:
            yield (
                f"The incumbent's scores have only {review.given.distinct} values, which lowers "
                f"its {metric_name(review.terms.metric)} and favours the alternatives. Give finer "
                "scores, or compare decisions with --metric accuracy."
            )


def _unjudged(rows: Predictions) -> Iterator[str]:
    small = [
        f"{column} “{groups.names[code]}” ({groups.sizes[code]:,})"
        for column, groups in rows.groups.by_column.items()
        for code in np.flatnonzero(~groups.judged)
    ]
    if small:
        yield (
            "These groups have too few reserved rows to be judged, so the impact ratio leaves them "
            f"out, and they fail a candidate only on clear evidence: {listing(small, 8)}."
        )


def assumptions(review: Review) -> list[str]:
    roles, level = review.dataset.roles, percent(review.terms.confidence)
    units = f"values of {roles['id']}" if "id" in roles else "rows"
    found = [
        f"The reserved {units} are independent of one another, and like those that the model will "
        "decide on." + " They are the latest, so this speaks of that period." * ("time" in roles),
        "The candidates, their cuts and the order of the tests were fixed before the reserved "
        "rows were read, and the tests stop at the first failure. So each test can be at the full "
        f"{level}, however many candidates were tried.",
        "The bounds come from a paired bootstrap, and are approximate where a group has few rows.",
        "It holds for this fitted model and its cut. A refit is another model.",
        "Only the claims are certified. The measured gain is an estimate, and flatters the chosen "
        "model a little, since it was the last to pass.",
    ]
    if not review.given:
        found.append(
            "The incumbent was fitted here, on the same rows as the candidates. To compare with "
            "the very model that is in use, give its scores as --incumbent-score."
        )
    return found


def limits(review: Review) -> list[str]:
    groups = review.verdict.incumbent.groups.by_column
    columns = [column for column, own in groups.items() if own.judged.sum() > 1] or list(groups)
    meaning = f"a higher impact ratio by {columns[0]}"
    if columns[1:]:
        meaning = (
            f"that the lowest of the impact ratios by {' and by '.join(columns)} rises. Another of "
            "them may fall, and nothing is proved for combined groups"
        )
    found = [
        f"“Less discriminatory” means {meaning}. Other traits were not examined, and other "
        "measures of fairness may worsen.",
        "The outcomes are taken as true. If they carry past bias, or are known only for those who "
        "were once selected, both models and this test inherit that.",
        "Only the listed candidates were tried, on the inputs that the table has.",
        "No candidate reads a protected column to decide, but fair boosting and reweighing use "
        "the groups in training, and a model may narrow a gap by leaning on inputs that "
        "reveal the group. Some uses forbid either.",
        "Fair boosting moves scores near its cut, so its scores are less reliable as "
        "probabilities, and its gain does not carry over to another cut.",
        "This is statistical evidence and no legal verdict. Whether the tolerance is reasonable "
        "is for the reader to judge.",
    ]
    if review.verdict.growth_needed:
        found.append(
            f"The rows that it would take are those for an {POWER:.0%} chance of a certificate, if "
            "validation's figures hold. From a small table, that can be off several times over."
        )
    if review.is_tuned:
        found.append(
            "Fair boosting's default settings were chosen on this bundled dataset, some reserved "
            "rows included, which flatters it a little here."
        )
    return found
