"""Making one answer of the gap among everyone and of the closer looks at it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fairops.errors import counted, listing
from fairops.features.audit.comparing import Gap
from fairops.features.audit.words.shares import between, gap_text
from fairops.render.answer import Answer, KeyFigure, Tone
from fairops.render.text import exact_percent

if TYPE_CHECKING:
    from fairops.features.audit.judged import Judged

SURE = "Clear. Luck alone would hardly make this gap."
UNSURE = "Not sure. The gap could be luck, but that is no proof that there is none."
BORDERLINE = "Borderline. Among all the figures tested here, one may stand out like this by luck."
_MOST_CAVEATS = 4
# These warnings change no decision, or the answer says the same in fewer words.
_MINOR = {
    "cut_chosen_here",
    "flat_probabilities",
    "groups_are_estimated",
    "more_undefined_rates",
    "small_groups",
    "undefined_rate",
}


class Look(NamedTuple):
    """One look at a gap: among everyone, among people who are alike, in a pocket or in parts."""

    sentence: str
    subject: object = None
    """What its picture is drawn from."""
    is_sure: bool = False
    sureness: str = ""
    figures: Sequence[KeyFigure] = ()
    """The most telling first."""
    cost: KeyFigure | None = None
    caveats: Sequence[str] = ()
    pair: tuple[str, str] = ("", "")
    """The group that the whole is about, and the one that it is set against."""
    where: str = ""
    """Whom a closer look is at, as in "among people who are alike"."""


class Answered(NamedTuple):
    answer: Answer
    subject: object


def joined(audit: "Judged", whole: Look, closer: Iterable[Look | None], detail: str) -> Answered:
    """Answer with the whole and one closer look. The others are caveats, if they are sure."""
    looks = sorted(filter(None, closer), key=lambda one: not (one.is_sure and not whole.is_sure))
    first = looks[0] if looks else Look("")
    leads = first.is_sure and not whole.is_sure
    cost = [one for one in [first.cost if leads else whole.cost] if one]
    figures = [*whole.figures[:1], *cost, *first.figures[:1], *whole.figures[1:]]
    if leads:
        figures = [*first.figures[:1], *cost, *whole.figures]
    others = [one.sentence for one in looks[1:] if one.is_sure]
    warnings = [one for one in audit.warnings if getattr(one, "code", "") not in _MINOR]
    unmet = [f"The requirement {need} is not met." for need in audit.unmet]
    caveats = [*unmet, *warnings, *others, *first.caveats, *whole.caveats]
    if len(caveats) > _MOST_CAVEATS + 1:
        more = counted(len(caveats) - _MOST_CAVEATS, "more point")
        caveats[_MOST_CAVEATS:] = [f"The findings have {more}."]
    sureness = [whole.sureness, first.sureness]
    if leads:
        sureness = [f"Clear only {first.where}. The overall gap could be luck.", first.sureness]
    elif first.is_sure:
        sureness[0] = SURE.replace("this gap", "these gaps")
    if figures and audit.ranges:
        sureness.append(f"The ranges allow for {listing(audit.probable)} being estimated.")
    if figures:
        sureness.append(
            f"“Very likely” means {exact_percent(audit.confidence)} sure. A gap does not show "
            "why, and is no legal verdict."
        )
    if audit.scan and audit.scan.tested and not audit.segments:
        detail += " The scan found no set of people with a wider gap."
    detail += " The whole meets each limit that was set for it." * bool(
        audit.requirements and audit.passed
    )
    answer = Answer(
        line=f"{whole.sentence} {first.sentence}".strip(),
        detail=detail,
        figures=figures[:3],
        sureness=" ".join(filter(None, sureness)),
        caveats=caveats,
        tone=tone(whole.is_sure or first.is_sure or not audit.passed),
    )
    is_telling = first.subject and (first.is_sure or whole.is_sure)
    return Answered(answer, first.subject if is_telling else whole.subject or first.subject)


def tone(is_sure: bool) -> Tone:
    return "bad" if is_sure else "unsure"


def how_sure(gap: Gap) -> str:
    return SURE if gap.is_sure else BORDERLINE if gap.is_borderline else UNSURE


def in_how_many(sure: int, parts: int) -> str:
    widest = ", and which is widest may be luck" * (sure > 1)
    return f"A gap is clear in {sure} of the {counted(parts, 'part')}{widest}."


def gap_figure(label: str, gap: Gap, side: int, note: str = "") -> KeyFigure:
    """Show a gap as a percentage, or for a `side` of 0 as so many people in every 100."""
    span = between(gap, side)
    unit = "lower" if (gap.value < 0) == (side < 0) else "higher"
    if not side:
        unit = f"{'more' if gap.value < 0 else 'fewer'} in every 100"
        span = span.replace(" points", "").replace("lower", "fewer").replace("higher", "more")
    value = gap_text(abs(gap.value), side).removesuffix(" points")
    return KeyFigure(label, value, unit, span, note, tone(gap.is_sure))


def gap_words(value: float, side: int) -> str:
    """Give the size of a gap in the units of `gap_figure`."""
    return gap_text(value, side).replace(" points", " in 100")


def rounded(value: float) -> str:
    """Write a number of people or a sum to three digits, as befits an estimate."""
    if value >= 1e6:
        size, name = (1e9, "billion") if value >= 1e9 else (1e6, "million")
        return f"{float(f'{value / size:.3g}'):,g} {name}"
    return f"{float(f'{value:.3g}'):,g}"
