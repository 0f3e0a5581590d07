"""An audit in plain sentences. They name conventions, and give no legal verdict."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from fairops.analysis.disparities import SELECTION, WRONGLY_REFUSED, Disparity
from fairops.analysis.recommendation import FOUR_FIFTHS
from fairops.analysis.requirements import Requirement
from fairops.errors import counted, listing
from fairops.reporting.text import markdown_text

if TYPE_CHECKING:
    from fairops.reporting.audit import Audit

_UNDER = Requirement("impact_ratio", "<", FOUR_FIFTHS)
_CONVENTION = "the 0.8 that the four-fifths convention takes as a sign of concern"


def is_under(ratio: float) -> bool:
    return _UNDER.is_met({"impact_ratio": ratio})


def ratio_text(ratio: float) -> str:
    """Never rounded up to 0.8 or to 1 from below."""
    for digits in range(2, 7):
        shown = round(ratio, digits)
        if is_under(shown) == is_under(ratio) and (shown < 1) == (ratio < 1):
            break
    return "no limit" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def _percent(rate: float) -> str:
    return f"{rate:.2%}" if 0 < min(rate, 1 - rate) < 0.01 else f"{rate:.1%}"


def outcome(audit: "Audit") -> str:
    """What a selected row gets."""
    if name := audit.label or audit.columns.get("prediction"):
        return f"{name} = {audit.favorable}"
    return f"a {'high' if audit.policy.favorable else 'low'} {audit.columns['score']}"


def decision(audit: "Audit") -> str:
    policy, columns = audit.policy, audit.columns
    text = (
        f"“Selected” means the favorable decision, {outcome(audit)}{' (assumed)' * audit.assumed}."
    )
    if audit.above_median:
        side = "above" if policy.favorable else "below"
        text += f" That is a '{columns['score']}' {side} the median of all, {audit.threshold:g}."
    elif audit.threshold is not None:
        side = (
            f"above {audit.threshold:g}" if policy.favorable else f"of {audit.threshold:g} or less"
        )
        chosen = f" (from the policy {policy})" * policy.needs_fit
        text += f" That is a '{columns['score']}' {side}{chosen}."
    else:
        text += f" The decisions are in '{columns['prediction']}'."
    if audit.label:
        text += f" The true outcomes are in '{audit.label}', "
        text += f"with the positive class '{audit.positive}'."
    if policy.cost and audit.threshold is None:
        text += " A false positive costs {:g}, and a false negative {:g}.".format(*policy.cost)
    return " ".join([text, *audit.notes])


def findings(audit: "Audit") -> list[tuple[str, str]]:
    """Each as its headline, which may be empty, and the rest."""

    def gravity(table: pd.DataFrame) -> tuple[bool, bool, float]:
        lowest = table.loc[table["judged"], "impact_ratio"].min()
        return (
            table.index.nlevels > 1,
            not _found(audit, table),
            math.inf if pd.isna(lowest) else lowest,
        )

    tables = sorted(audit.attributes, key=gravity)
    alone = [table for table in tables if table.index.nlevels == 1]
    found = [_selection(audit, table) for table in alone]
    # Intersections get a sentence only where they add to what the columns show.
    lowest = [
        min((d.rate / d.versus_rate for d in _found(audit, t)), default=math.inf) for t in tables
    ]
    if len(tables) > 1 and lowest[-1] < min(lowest[:-1]) - 0.05:
        found.append(_selection(audit, tables[-1]))
    if audit.label:
        found += [_errors(audit, table) for table in alone if table["judged"].sum() > 1]
    return [*found, *(("", text) for text in (*_parts(audit), *_limits(audit)))]


def _found(audit: "Audit", table: pd.DataFrame, selection: bool = True) -> list[Disparity]:
    return [
        one
        for one in audit.disparities
        if one.columns == list(table.index.names) and (one.kind == SELECTION) == selection
    ]


def _by_name(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis([" × ".join(key) for key in table.index.to_frame().to_numpy()])


def _selection(audit: "Audit", table: pd.DataFrame) -> tuple[str, str]:
    scope, found = f"By {' × '.join(map(str, table.index.names))}", _found(audit, table)
    if not found:
        lead, rest = _no_gap(audit, table)
        return f"{scope}: {lead}", rest
    worst, *others = found
    rows = _by_name(table).loc[[worst.group], "rows"].iloc[0]
    ratio, short = worst.rate / worst.versus_rate, rows * (worst.versus_rate - worst.rate)
    lead = (
        f"{scope}: '{worst.group}' get the favorable decision less often than '{worst.versus}', "
        f"{_percent(worst.rate)} against {_percent(worst.versus_rate)}."
    )
    text = _adverse(audit, worst) + (
        f"At equal rates, about {short:,.0f} more of their {rows:,} would be selected. "
        f"Chance does not explain this: the ratio of the rates is {ratio_text(ratio)}, and very "
        f"likely between {ratio_text(worst.low)} and {ratio_text(worst.high)}. "
    )
    surer = next((one for one in others if one.group == worst.group), None)
    text += _against_convention(ratio, worst.low, min(worst.high, (surer or worst).high))
    if surer:
        text += (
            f" '{worst.versus}' are few; against the larger '{surer.versus}' the ratio is "
            f"{ratio_text(surer.rate / surer.versus_rate)} ({ratio_text(surer.low)} to "
            f"{ratio_text(surer.high)})."
        )
    also = {
        one.group: f"'{one.group}' ({ratio_text(one.rate / one.versus_rate)} of '{one.versus}')"
        for one in others
        if one.group != worst.group
    }
    return lead, text + f" Also behind, beyond chance: {listing(also.values(), 4)}." * bool(also)


def _adverse(audit: "Audit", found: Disparity) -> str:
    """Where nearly all are selected, a ratio near 1 can hide who is flagged twice as often."""
    own, other = 1 - found.rate, 1 - found.versus_rate
    if audit.policy.favorable and not own >= max(2 * other, 0.01):
        return ""
    rates = f"{_percent(own)} against {_percent(other)}"
    return f"So '{found.group}' get the adverse one more often, {rates}. "


def _against_convention(ratio: float, low: float, high: float) -> str:
    side, doubt = ("under", "may not be") if is_under(ratio) else ("not under", "may be")
    spans = low < FOUR_FIFTHS < high
    return f"That is {side} {_CONVENTION}" + f", though the true ratio {doubt}" * int(spans) + "."


def _no_gap(audit: "Audit", table: pd.DataFrame) -> tuple[str, str]:
    judged = table[table["judged"]]
    if len(judged) < 2:
        return "too few to judge.", f"Fewer than two groups have {audit.min_group:,} rows."
    if not judged["selected"].any() or judged["impact_ratio"].isna().all():
        where = " in the reference group" * bool(judged["selected"].any())
        return "there is no impact ratio.", f"No one{where} is selected."
    others, reference = judged[~judged["is_reference"]], judged["is_reference"].idxmax()
    name = others["impact_ratio"].idxmin()
    own, versus = others.loc[name], judged["selection_rate"][reference]
    ratio, low, high = (own[f"impact_ratio{end}"] for end in ("", "_low", "_high"))
    return "these rows show no gap beyond chance.", (
        "That is no proof that there is none. "
        f"'{name}' get the favorable decision in {_percent(own['selection_rate'])} of cases and "
        f"'{reference}' in {_percent(versus)}: a ratio of {ratio_text(ratio)}, and very likely "
        f"between {ratio_text(low)} and {ratio_text(high)}. {_against_convention(ratio, low, high)}"
    )


def _errors(audit: "Audit", table: pd.DataFrame) -> tuple[str, str]:
    sentences = []
    for one in _found(audit, table, selection=False):
        rates = (
            f"{_percent(one.rate)} of '{one.group}'",
            f"{_percent(one.versus_rate)} of '{one.versus}'",
        )
        if one.kind == WRONGLY_REFUSED:
            sentences.append(
                f"Wrong adverse decisions fall harder on '{one.group}': of those whose true "
                f"outcome was good, {rates[0]} got one, against {rates[1]}."
            )
        else:
            sentences.append(
                f"Wrong favorable decisions go more often to '{one.group}': of those whose true "
                f"outcome was bad, {rates[0]} got one, against {rates[1]}."
            )
    if not sentences:
        return f"Errors by {table.index.name}:", "these rows do not settle whether they differ."
    sure = "Chance explains neither." if sentences[1:] else "Chance does not explain this."
    return f"Errors differ by {table.index.name}.", " ".join([*sentences, sure])


def _parts(audit: "Audit") -> Iterator[str]:
    if not audit.by:
        return
    for column in audit.protected:
        key = f"impact_ratio[{column}]"
        ratios = {p.name: p.metrics[key] for p in audit.periods if not math.isnan(p.metrics[key])}
        if not ratios:
            yield f"Split by {audit.by}, no part has enough rows to compare by {column}."
            continue
        low, high = min(ratios, key=ratios.__getitem__), max(ratios, key=ratios.__getitem__)
        sure = [p.name for p in audit.periods if any(d.columns == [column] for d in p.disparities)]
        small = len(audit.periods) - len(ratios)
        yield (
            f"Split by {audit.by}, the ratio by {column} runs from {ratio_text(ratios[low])} "
            f"({low}) to {ratio_text(ratios[high])} ({high}), and is under 0.8 in "
            f"{sum(map(is_under, ratios.values()))} of {counted(len(ratios), 'part')}. "
            + (
                f"The gap is beyond chance in {listing(sure, 4)}."
                if sure
                else "No part alone shows a gap beyond chance."
            )
            + f" Too small to judge: {counted(small, 'part')}." * bool(small)
        )


def _limits(audit: "Audit") -> Iterator[str]:
    small = [
        f"'{name}' ({rows:,})"
        for table in audit.attributes
        if table.index.nlevels == 1
        for name, rows in table.loc[~table["judged"], "rows"].items()
    ]
    if small:
        yield f"Too small to judge, with under {audit.min_group:,} rows: {listing(small, 8)}."
    if unknown := [f"{rows:,} with no {name}" for name, rows in audit.unknown.items() if rows]:
        fate = f"{audit.dropped:,} were left out" if audit.dropped else "They count as a group"
        yield f"Rows with no group: {listing(unknown)}. {fate}."
    if not audit.label:
        yield (
            "No true outcomes were given (--label), so accuracy, error rates and calibration are "
            "left out."
        )
    if audit.assumed:
        yield (
            f"It was assumed that {outcome(audit)} is good for a person. If it is not, these "
            "findings name the wrong groups: say so with --favorable."
        )


def disagreements(audit: "Audit") -> Iterator[str]:
    """Where the parts tell another story than the whole."""
    for one in audit.reversals:
        yield (
            f"The parts and the whole disagree. In all, '{one.group}' are selected "
            f"{ratio_text(one.whole)} times as often as '{one.versus}'; at the same {audit.by}, "
            f"{ratio_text(one.within)} times as often. The groups are spread differently over "
            f"{audit.by} (Simpson's paradox), so read both."
        )
    for column in audit.protected:
        whole = {(d.group, d.versus) for d in audit.disparities if d[:2] == (SELECTION, [column])}
        overall = audit.metrics[f"impact_ratio[{column}]"]
        looks_fine = not is_under(overall)
        hidden = [
            f"{period.name} ('{d.group}' at {ratio_text(d.rate / d.versus_rate)} of '{d.versus}')"
            for period in audit.periods
            for d in period.disparities
            if d.columns == [column]
            and (
                d.group not in {group for group, _ in whole}
                or (looks_fine and is_under(d.rate / d.versus_rate) and d.high < overall)
            )
        ]
        if hidden:
            yield (
                f"The parts and the whole disagree. The whole hides a gap by {column}, beyond "
                f"chance, in {audit.by}: {'; '.join(hidden[:4])}"
                f"{f' and {len(hidden) - 4} more' * (len(hidden) > 4)}."
            )


def verdict(audit: "Audit", need: Requirement) -> str:
    def shown(metrics: dict[str, float]) -> str:
        value = metrics[need.metric]
        return "undefined" if math.isnan(value) else f"{value:.6g}"

    text = f"{'Not met' if need in audit.unmet else 'Met'}: {need} (it is {shown(audit.metrics)})."
    if failing := [f"{one.name} ({shown(one.metrics)})" for one in audit.failing_periods(need)]:
        text += f" It fails in {listing(failing, 6)}."
    if skipped := [period.name for period in audit.periods if not period.can_judge(need)]:
        text += f" Too small to check: {listing(skipped, 6)}."
    return text


def markdown(audit: "Audit") -> str:
    """For the run's description."""
    parts = ["The full page is audit.html, under Artifacts.", markdown_text(audit.decision)]
    if audit.periods:
        steps = listing((f"{step} is {one.name}" for step, one in enumerate(audit.periods)), 40)
        parts.append(markdown_text(f"Steps of the period/ metrics: {steps}."))
    lines = [*audit.verdicts(), *audit.findings(), *audit.warnings]
    return "\n\n".join([*parts, "\n".join(f"- {markdown_text(line)}" for line in lines)])
