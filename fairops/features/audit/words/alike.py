"""The gaps among people who are alike, in plain sentences."""

from collections.abc import Iterable, Iterator, Sequence

from fairops.errors import listing
from fairops.features.audit.alike.figures import Adjusted, Alike, Breakdown
from fairops.features.audit.words.shares import directed, gap_text, how_sure

CAUTION = (
    "“Explained” does not mean fair. The differences that explain a gap can themselves come from "
    "discrimination, so the whole gap counts too."
)
_ESTIMATING = (
    "A step “estimating groups” is what the controls change in the estimate itself, as when income "
    "goes with places and so distorts the whole gap."
)
IN_POINTS = (
    "A gap is a difference in the chance of the favorable decision, and * marks one that chance "
    "does not explain."
)


def together(names: Iterable[str]) -> str:
    *others, last = names
    return f"{listing(others, 8)} and {last}" if others else last


def subject(one: Adjusted) -> str:
    if not one.side:
        return "the chance of the favorable decision"
    return f"{one.outcome} of those who get any" if one.of_recipients else one.outcome


def gravest(gaps: Iterable[Adjusted]) -> Adjusted | None:
    """Pick the gap to speak of: a sure one, and one of a judged group, before any other."""
    known = (one for one in gaps if one.gap.is_defined)
    return max(known, key=lambda one: (one.gap.is_sure, one.judged, one.gap.gravity), default=None)


def alike_findings(alike: Alike, outcome: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield a finding for each protected column, and for intersections that add to those."""
    own = [one for one in alike.gaps if outcome in (None, one.outcome)]
    whole, widest = [one for one in own if one.part is None], 0.0
    is_first = own[0] is alike.gaps[0] if own else False
    for columns in dict.fromkeys(one.columns for one in whole):
        gaps = [one for one in whole if one.columns == columns]
        if not (worst := gravest(gaps)):
            continue
        size = abs(worst.gap.value) * worst.gap.is_sure
        if len(columns) == 1 or size > widest + 0.02:
            in_parts = [one for one in own if one.part and one.columns == columns]
            yield _finding(worst, gaps, in_parts, is_first)
            is_first = False
        widest = max(widest, size)


def _finding(
    one: Adjusted, gaps: Sequence[Adjusted], in_parts: Sequence[Adjusted], is_first: bool
) -> tuple[str, str]:
    """Word one gap. Only the first has the caution."""
    lead = (
        f"By {one.scope}, among people who are alike in {together(one.explained_gap)}: "
        f"{subject(one)} is {directed(one.gap.value, one.side)} for '{one.group}' than for "
        f"'{one.reference}'."
    )
    text = [how_sure(one.gap, one.side)]
    if not one.side:
        odds = one.to_dict()["odds_ratio"]
        text.append(f"Their odds are {odds:.3g} times as high.")
    text += [*filter(None, [explanation(one)]), *[CAUTION] * is_first, *counterparts(one)]
    if also := [own for own in gaps if own is not one and own.gap.is_sure]:
        named = (f"'{own.group}' ({directed(own.gap.value, own.side)})" for own in also)
        text.append(f"Also beyond chance: {listing(named, 4)}.")
    if sure := [own for own in in_parts if own.gap.is_sure]:
        named = (f"{own.part} ('{own.group}', {directed(own.gap.value, own.side)})" for own in sure)
        text.append(f"Taken separately, it is beyond chance in {listing(named, 4)}.")
    if apart := [f"'{own.group}'" for own in gaps if not own.gap.is_defined and not own.withheld]:
        text.append(f"No one is alike enough to compare {listing(apart, 4)} with.")
    return lead, " ".join(text)


def remainder_words(one: Adjusted) -> tuple[str, str]:
    """Name the part of a gap that is neither the controls' nor left, and say what it comes from."""
    if one.is_estimated:
        return "estimating groups", "what the controls change in the estimate of the groups"
    lacking = "rows that lack a control"
    if one.scale != "logarithm":
        return lacking, lacking
    spread = "amounts being more spread out in one group, which moves its average"
    if one.leaves_out:
        return "spread, rows left out", f"{lacking} and from {spread}"
    return "spread of amounts", spread


def bare(value: float) -> str:
    return gap_text(value).rstrip("%")


def steps(one: Adjusted, most: int) -> list[tuple[str, float]]:
    """Name the rounded parts of a gap that are explained, with the smallest controls as one."""
    own = (one.breakdown or Breakdown(0, {one.outcome: 0}, 0, 0)).rounded()
    found = list(own.steps.items())
    if len(found) > most:
        others = found[most - 1 :]
        found[most - 1 :] = [(f"{len(others)} other controls", sum(v for _, v in others))]
    return found + [(remainder_words(one)[0], own.remainder)] * bool(own.remainder)


def explanation(one: Adjusted, most: int = 4) -> str:
    """Give the whole gap as a sum: what the controls explain, and which, and what they do not."""
    if not (exact := one.breakdown):
        return ""
    own = exact.rounded()
    parts = steps(one, most)[: min(len(own.steps), most)]
    detail = f" ({', '.join(f'{name} {bare(value)}' for name, value in parts)})" * (len(parts) > 1)
    rest = f", {bare(own.remainder)} come from {remainder_words(one)[1]}," * bool(own.remainder)
    is_signed = min(own.whole, own.left, own.remainder, *(value for _, value in parts)) < 0
    return (
        f"The whole gap{' among those who get any' * one.of_recipients} is {bare(own.whole)} "
        f"points: {bare(own.explained)} are explained by those differences{detail}{rest} and "
        f"{bare(own.left)} are not explained."
    ) + f" A part with a minus is in favor of '{one.group}'." * is_signed


def counterparts(one: Adjusted) -> Iterator[str]:
    if any(one.unmatched):
        names, about = (one.group, one.reference), "about " * one.is_estimated
        counts = zip(names, one.unmatched, one.rows, strict=True)
        who = " and ".join(
            f"{about}{n:,} of the {rows:,} '{name}'" for name, n, rows in counts if n
        )
        yield (
            f"{who} have no counterpart in the other group, so the figure says little about them."
        )


def how_read(alike: Alike) -> str:
    """Say how each control was read, since a code that is taken for a quantity misleads."""
    ways = {
        "category": "People are compared within the same {}.",
        "number": "Each step of {} is taken to count the same; for a code, give --category.",
    }
    named = {kind: [n for n, own in alike.controls.items() if own == kind] for kind in ways}
    each = [ways[kind].format(together(names)) for kind, names in named.items() if names]
    return " ".join(each + [_ESTIMATING] * bool(alike.others))
