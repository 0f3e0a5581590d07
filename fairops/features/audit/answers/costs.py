"""What a gap costs a group, in people or in money."""

import math

from fairops.errors import counted
from fairops.features.audit.answers.joining import rounded, tone
from fairops.features.audit.comparing import Gap
from fairops.features.audit.words.shares import amount_text
from fairops.render.answer import KeyFigure


def people(whom: str, size: float, gap: Gap, versus: str, is_rough: bool = False) -> KeyFigure:
    """Turn a gap in rates into how many of a group of that `size` miss out.

    Its bounds are rough if they come from those of a ratio, with the other rate taken as known.
    """
    is_whole = size >= 10 or size % 1 == 0  # Small weights make fractions of people.
    lost, low, high = (round(size * own, 0) if is_whole else size * own for own in gap[:3])
    span = _span("roughly" if is_rough else "very likely", low, high)
    count = f"{size:,.0f}" if is_whole else rounded(size)
    note = f"of {count}, beside the rate of '{versus}'"
    unit = "more miss out"
    return KeyFigure(_label(whom, gap), rounded(lost), unit, span, note, tone(gap.is_sure))


def money(whom: str, difference: float, worth: float, gap: Gap, size: int | None) -> KeyFigure:
    """Give a gap in an average, a share of `worth`, as an amount each and for `size` rows."""
    note = f"{rounded(abs(difference) * size)} in all, over {counted(size, 'row')}" if size else ""
    value, unit = amount_text(abs(difference)), f"{'less' if difference < 0 else 'more'} each"
    span = _span("roughly", worth * gap.low, worth * gap.high)
    return KeyFigure(_label(whom, gap), value, unit, span, note, tone(gap.is_sure))


def _label(whom: str, gap: Gap) -> str:
    return f"What it {'costs' if gap.is_sure else 'may cost'} {whom}"


def _span(word: str, low: float, high: float) -> str:
    if not math.isfinite(high - low):
        return ""
    return f"{word} between {rounded(low) if low > 0 else 'none'} and {rounded(high)}"
