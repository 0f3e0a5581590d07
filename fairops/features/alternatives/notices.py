"""The warnings of `alternatives`."""

import shlex

from fairops.errors import listing, number
from fairops.notices import notice


@notice
def score_far_from_others(score: float) -> str:
    return (
        f"The score {score:g} lies far from all the others. If it is a code for no score, "
        "remove those rows."
    )


@notice
def input_repeats_incumbent(name: str) -> str:
    return (
        f"The input '{name}' all but repeats the incumbent's decisions. If it comes from that "
        "model, the alternatives would depend on it: --drop it."
    )


@notice
def incumbent_refitted(name: str) -> str:
    return (
        f"{name} has learned from these rows, which flatters it. So the incumbent here is its "
        "learner with its settings, fitted again without the rows that it is tested on. To compare "
        "with the very model, give rows that it never saw."
    )


@notice
def scores_may_be_in_sample() -> str:
    return (
        "If the incumbent's scores come from a model that was fitted on these rows, it looks more "
        "useful than it is, and a real alternative can be missed. Use rows that it never saw, or "
        "give its learner as --incumbent."
    )


@notice
def coarse_scores(distinct: int, metric: str) -> str:
    return (
        f"The incumbent's scores have only {distinct} values, which lowers its {metric} and "
        "favours the alternatives. Give finer scores, or compare decisions with --metric accuracy."
    )


@notice
def candidate_not_tested(name: str, reason: str = "It reads a protected column.") -> str:
    return f"'{name}' is not tested. {reason}"


@notice
def candidates_failed(reasons: dict[str, str]) -> str:
    alike: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        alike.setdefault(reason.rstrip("."), []).append(f"“{name}”")
    listed = (f"{listing(names, 8)}: {reason}." for reason, names in alike.items())
    return f"Not every candidate could be tried. {' '.join(listed)}"


@notice
def gap_by_other_trait(trait: str, before: float, after: float, is_certified: bool) -> str:
    other = "the alternative" if is_certified else "the tested candidate"
    change = "is less fair" if after < before else "still has a gap"
    return (
        f"By {trait}, which looks like a protected trait, {other} {change}: its impact ratio is "
        f"{number(after)}, and the incumbent's {number(before)}. To have that raised too, search "
        f"again with --group {shlex.quote(trait)}."
    )


@notice
def few_reserved_rows(groups: list[tuple[str, str, int]]) -> str:
    small = (f"{column} “{group}” ({rows:,})" for column, group, rows in groups)
    return (
        "These groups have too few reserved rows to be judged, so the impact ratio leaves them "
        f"out, and they fail a candidate only on clear evidence: {listing(small, 8)}."
    )


@notice
def alternative_under_four_fifths(ratio: float) -> str:
    return (
        f"The alternative's impact ratio, {number(ratio)}, is still under the 0.8 that the "
        "four-fifths convention takes as a sign of concern."
    )


@notice
def alternative_selects_other_share(before: float, after: float) -> str:
    return (
        f"On the reserved rows the alternative selects {after:.1%} and the incumbent "
        f"{before:.1%}. Selecting more raises an impact ratio by itself: compare with care."
    )


@notice
def alternative_fails_combined_group(group: str, ratio: float) -> str:
    return (
        f"Among combined groups, for which the certificate proves nothing, “{group}” have an "
        f"impact ratio of {number(ratio)} under the alternative."
    )


@notice
def alternative_fails_small_group(evidence: str) -> str:
    return f"Not every group reaches an impact ratio of 0.8: {evidence}."


@notice
def alternative_lowers_ratio(column: str, before: float, after: float) -> str:
    return (
        f"By {column} alone the impact ratio falls, from {number(before)} to {number(after)}. "
        "The certificate is about the lowest over the columns."
    )


@notice
def alternative_leans_on_proxy(column: str, proxy: str) -> str:
    return (
        f"The alternative narrows the gap by {column} partly through {proxy}, which reveals "
        f"{column}. That can open a gap by {proxy}: if it is a protected trait too, add it as a "
        "--group, or --drop it."
    )
