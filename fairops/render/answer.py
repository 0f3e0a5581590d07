"""A result's answer at a glance, which its page, the terminal and MLflow all open with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairops.render.text import markdown_bullets, markdown_text

Tone = Literal["plain", "good", "bad", "unsure"]
"""It sets a colour. The words must say the same, for readers who do not see it."""


class KeyFigure(NamedTuple):
    """One large number, as in `KeyFigure("Gap", "38", "per 1,000", "likely 20 to 56")`."""

    label: str
    value: str
    unit: str = ""
    interval: str = ""
    note: str = ""
    """A few words that help to judge it."""
    tone: Tone = "plain"
    before: str = ""
    """What it was, from which an arrow leads to the value."""

    @property
    def text(self) -> str:
        """The figure without its label, on one line."""
        about = "; ".join(filter(None, (self.note, self.interval)))
        parts = self.before and f"{self.before} →", self.value, self.unit, about and f"({about})"
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Answer:
    """What was found, what it costs and how sure it is. All of it is plain text."""

    line: str
    """The answer in one sentence of some fifteen words."""
    detail: str = ""
    """What a stranger needs in order to read the figures, in a sentence or two."""
    figures: Sequence[KeyFigure] = ()
    """Three at most."""
    sureness: str = ""
    caveats: Sequence[str] = ()
    """Only those that could change the decision. Others belong in a folded section."""
    tone: Tone = "plain"

    def markdown(self) -> str:
        figures = [f"{one.label}: {one.text}" for one in self.figures]
        sureness = [f"How sure: {self.sureness}"] * bool(self.sureness)
        parts = [
            f"**{markdown_text(self.line)}**",
            markdown_text(self.detail),
            markdown_bullets(figures + sureness),
            *(f"> {markdown_text(caveat)}" for caveat in self.caveats),
        ]
        return "\n\n".join(filter(None, parts))
