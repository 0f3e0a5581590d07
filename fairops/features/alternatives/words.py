"""A search for alternatives in plain sentences. They give no legal verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fairops.errors import counted, listing, number
from fairops.features.alternatives.claims import RATIO, TRAIT, Claim, Terms
from fairops.features.alternatives.ranking import POWER, Tried
from fairops.features.alternatives.review import Review
from fairops.features.alternatives.traits import ROOM
from fairops.metrics import metric_named, split_key
from fairops.metrics.requirements import Requirement
from fairops.render.constraints import constraint_sentences
from fairops.render.text import decision_text, exact_percent, policy_text
from fairops.tracking import schema


def share(value: float) -> str:
    """Format a percentage, rounded as the same figure is in a table, where it is a fraction."""
    return f"{round(float(value), 3):.1%}"


def metric_name(key: str) -> str:
    """Name a metric as it reads inside a sentence."""
    name, column = metric_named(key).name, split_key(key)[1]
    name = name if name.startswith(("AUC", "FU", "Brier")) else name.lower()
    return f"{name} by {column}" if column else name


def _within_tolerance(terms: Terms) -> str:
    moves = "falls" if metric_named(terms.metric).higher_is_better else "rises"
    return f"its {metric_name(terms.metric)} {moves} by less than {terms.tolerance:g}"


def demands(terms: Terms) -> str:
    """Say what an alternative must show."""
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


def decision(review: Review) -> str:
    """Say how the incumbent decides."""
    data, policy = review.dataset, review.verdict.incumbent.policy
    label = data.target.label
    text = decision_text(policy, label, data.classes, data.roles, data.comparison)
    if (given := review.given) and (given.cutoff or given.decisions is not None):
        own = "The incumbent makes its own decisions"
        if given.cutoff:
            own = f"The incumbent selects those with a score {given.cutoff.words}"
        return text.replace(policy_text(policy, label, data.classes), own, 1)
    text = text.replace("Each model", "The incumbent", 1)
    return text.replace("A score above", "The incumbent's score above", 1)


def rule(review: Review) -> str | None:
    """Say how the certified model decides, if there is one."""
    if not review.model:
        return None
    target, policy = review.dataset.target, review.model.policy
    return (
        f"Its score runs from 0 to 1, and one above {policy.threshold:g} decides {target.label} = "
        f"{target.classes[1]}. That cut was set to select {review.share:.1%}; "
        f"{policy.meaning(target.label, target.classes)}."
    )


def constraints(review: Review) -> list[str]:
    target = review.dataset.target
    return constraint_sentences(review.constraints, target.label, target.classes[1])


def reach(review: Review) -> str:
    """Say how far the front reached, and at what price."""
    if not (end := review.reach):
        return ""
    before, terms = review.incumbent.metrics[RATIO], review.terms
    if end.impact_ratio <= before:
        return (
            f"In validation no candidate passed the incumbent's impact ratio of {number(before)}."
        )
    errors = round(end.errors_added_per_1000)
    return (
        f"In validation the fairest candidate reached an impact ratio of "
        f"{number(end.impact_ratio)} against {number(before)}, with its "
        f"{metric_name(terms.metric)} {'lower' if end.utility_change < 0 else 'higher'} by "
        f"{number(abs(end.utility_change))} (the tolerance is {terms.tolerance:g}) and "
        f"{abs(errors)} {'fewer' if errors < 0 else 'more'} wrong decisions in 1,000."
    )


def of_stored_model(role: str) -> str:
    return (
        f"The {role} model of a search for alternatives, fitted to the searched rows. Its metrics "
        f"are of the reserved rows. The evidence is {schema.REPORT}, among its run's artifacts."
    )


def unfinished(remaining: int) -> str:
    return (
        f"The search is unfinished, with {counted(remaining, 'trial')} left, and has not read "
        "the reserved rows. The same command continues."
    )


def answer(review: Review) -> list[str]:
    """Return three sentences: what was found, the evidence, and what follows."""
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
        if columns := verdict.incumbent.groups.probable:
            low, high = (
                float(own.weighted.value(RATIO)) for own in (verdict.incumbent, shown.rows)
            )
            evidence += (
                f" As {listing(columns)} is estimated, the ratios may lie as far as {number(high)} "
                f"against {number(low)}, by the weighted estimate; a certificate needs both."
            )
    if verdict.chosen:
        return [
            f"A less discriminatory alternative is certified: “{verdict.chosen.tried.name}”.",
            evidence,
            f"With {exact_percent(terms.confidence)} confidence, {demands(terms)}.",
        ]
    if shown:
        evidence = (
            f"Of {tried}, “{shown.tried.name}” was the likeliest to pass, but "
            f"{review.reserved_rows:,} reserved rows do not show that "
            f"{failures(shown.claims, terms)}: there its {_compared(terms, before, after)}."
        )
        if verdict.bar is None:
            evidence = (
                f"No protected column has two groups with {review.audit.min_group:,} of the "
                f"{review.reserved_rows:,} reserved rows, so none of the {tried} could pass."
            )
    if verdict.outcome == "none found":
        return [
            "No less discriminatory alternative was found within the tolerance, though other "
            "methods or inputs may give one.",
            evidence,
            reach(review) or "That does not prove that there is none.",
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
    if not promising and review.verdict.is_near_miss:
        return "There it is good enough on average, but that may be luck."
    if not promising:
        return (
            "So few rows might well fail even a model that lost nothing, so this is no evidence "
            "that the incumbent is the best available."
        )
    before, best = review.incumbent.metrics[RATIO], max(one.metrics[RATIO] for one in promising)
    return (
        f"In validation, {counted(len(promising), 'candidate')} met the claims on average, with an "
        f"impact ratio of up to {number(best)} against {number(before)}, but that may be luck."
    )


def failures(claims: Sequence[Claim], terms: Terms) -> str:
    words = {
        "utility": _within_tolerance(terms),
        "ratio": "its impact ratio is higher",
    }

    def failure(claim: Claim) -> str:
        if claim.kind != "veto":
            return words.get(claim.kind, f"it meets {claim.about}")
        if claim.about == TRAIT:
            return (
                f"it opens no gap by {claim.column}, where “{claim.group}” have an impact ratio of "
                f"at most {number(claim.value)}"
            )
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
    """Tabulate claims. Of a column's pairs of groups, only the nearest to failing is shown."""
    nearest: dict[tuple[str, str, str | None, bool], Claim] = {}
    for claim in claims:
        known = nearest.setdefault(
            key := (claim.kind, claim.about, claim.column, claim.weighted), claim
        )
        if not (claim.bound >= known.bound or math.isnan(known.bound)):
            nearest[key] = claim
    return [_claim_row(claim, terms) for claim in nearest.values()]


def _claim_row(claim: Claim, terms: Terms) -> ClaimRow:
    pair = f"{claim.column}: “{claim.group}” over “{claim.versus}”" if claim.column else ""
    pair += ", by the weighted estimate" * claim.weighted
    # What is shown is `start` plus the margin, turned round where lower is better.
    side, start, sign = 1, 0.0, "+"
    if claim.kind == "utility":
        side = metric_named(claim.about).merit(1)
        text, start = f"Change in {metric_name(claim.about)}", -side * terms.tolerance
    elif claim.kind == "ratio":
        own = f"{pair} ({number(claim.value)})" if pair else "The impact ratio"
        text = f"{own} minus the ratio to beat ({number(claim.target)})"
    elif claim.kind == "veto":
        about = {RATIO: "A higher impact ratio", TRAIT: "No new gap"}.get(claim.about, claim.about)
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
    """Say what became of a candidate."""
    verdict = review.verdict
    if tested := next((one for one in verdict.tested if one.tried is tried), None):
        return "certified" if tested is verdict.chosen else "passed" if tested.passed else "failed"
    if tried.excluded:
        return tried.excluded
    if opened := [claim.column for claim in tried.claims if claim.about == TRAIT]:
        return f"opens a gap by {listing(opened)}"
    return "on the front" if tried in verdict.ranking.front else ""


def assumptions(review: Review) -> list[str]:
    roles, level = review.dataset.roles, exact_percent(review.terms.confidence)
    units = f"values of {roles['id']}" if "id" in roles else "rows"
    found = [
        f"The reserved {units} are independent of one another, and like those that the model will "
        "decide on." + " They are the latest, so this speaks of that period." * ("time" in roles),
        "The candidates, their cuts and the order of the tests were fixed before the reserved "
        "rows were read, and the tests stop at the first failure. So each test can be at the full "
        f"{level}, however many candidates were tried.",
        "The bounds come from a paired bootstrap, and are approximate where a group has few rows.",
        "It holds for this fitted model and its cut. A refit is another model.",
    ]
    if review.verdict.chosen:
        found.append(
            "Only the claims are certified. The measured gain is an estimate, and flatters the "
            "chosen model a little, since it was the last to pass."
        )
    if not review.given:
        found.append(
            "The incumbent was fitted here, on the same rows as the candidates. To compare with "
            "the very model that is in use, give it as --incumbent, or its scores as "
            "--incumbent-score."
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
    others = "Other traits were not examined"
    if traits := list(review.verdict.traits):
        others = (
            f"By {listing(traits)}, a candidate fails only if its impact ratio is clearly more "
            f"than {ROOM:g} under both the incumbent's there and the ratio to beat. No other "
            "trait was examined"
        )
    found = [
        f"“Less discriminatory” means {meaning}. {others}, and other measures of fairness may "
        "worsen.",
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
