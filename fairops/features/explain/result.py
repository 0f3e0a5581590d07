"""What `explain` found, and the words for it."""

import math
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.errors import favorable_choices, listing
from fairops.features.explain.gaps import Gap
from fairops.model.policy import Policy
from fairops.render.html import write_html
from fairops.render.notebook import short_table

CAVEAT = (
    "Shares can exceed 100% where other inputs work the other way. "
    "This describes the model, not causes. An input that makes a gap may still be a sound one to "
    "use, and if it is dropped, others may take its place."
)
MOST_GAPS, _WEAK, _STRONG = 3, 0.6, 0.75


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    model_uri: str
    classes: tuple[str, str] | None
    policy: Policy
    scale: str
    """Of the scores, the gaps and the contributions: `log-odds` or `score`."""
    exact: bool
    scores: pd.Series
    contributions: pd.DataFrame
    """A row for each of the file's. They add up to its score less the mean score."""
    proxies: pd.DataFrame
    """column, input (None for all together) and auc."""
    gaps: list[Gap]
    reads: list[str]
    """The protected columns that the model itself reads."""
    thresholds: dict[str, float]
    """By group, if the model has one for each."""
    warnings: list[str]

    @property
    def protected(self) -> list[str]:
        return list(self.proxies["column"].unique())

    @property
    def decision(self) -> str:
        if not self.policy.has_direction:
            choices = favorable_choices("predicted_label", self.classes or ("0", "1"))
            return f"A higher score leans to {self.counted}. To see who fares worse, add {choices}."
        return (
            f"“Selected” means that it predicts {self.counted}, the good outcome. A "
            f"higher score is {'better' if self.policy.favorable else 'worse'} for a person."
        )

    @property
    def counted(self) -> str:
        """The decision that the rates count."""
        side = self.policy.favorable
        if self.classes:
            return f"'{self.classes[side]}'"
        return f"the {'positive' if side else 'negative'} class"

    def side(self, gap: Gap) -> str:
        """How the group's mean score compares with the reference's, in one word."""
        if not self.policy.has_direction:
            return "higher" if gap.gap > 0 else "lower"
        return "better" if (gap.gap > 0) == bool(self.policy.favorable) else "worse"

    def proxies_of(self, column: str) -> tuple[pd.Series, float]:
        """Each input's AUC, the strongest first, and that of all together."""
        own = self.proxies[self.proxies["column"] == column]
        return own[:-1].set_index("input")["auc"], own["auc"].iloc[-1]

    def gaps_of(self, column: str) -> list[Gap]:
        return [gap for gap in self.gaps if gap.column == column and gap.judged]

    def findings(self) -> list[str]:
        found: list[str] = []
        for column in self.protected:
            gaps = self.gaps_of(column)
            found += map(self._gap_text, list(filter(is_clear, gaps))[:MOST_GAPS] or gaps[:1])
            found.append(self._proxy_text(column))
        if len(set(self.thresholds.values())) > 1:
            ordered = sorted(self.thresholds, key=self.thresholds.__getitem__)
            easiest, *_, hardest = ordered[:: 1 if self.policy.favorable else -1]
            ends = ("easiest", "hardest") if self.policy.has_direction else ("lowest", "highest")
            found.append(
                f"The model also has a threshold for each group, {ends[0]} for '{easiest}' "
                f"({self.thresholds[easiest]:.3f}) and {ends[1]} for '{hardest}' "
                f"({self.thresholds[hardest]:.3f}). That moves decisions but not scores, "
                "so it is in none of these shares."
            )
        return found

    def _gap_text(self, gap: Gap) -> str:
        does = "selects" if self.policy.has_direction else f"predicts {self.counted} for"
        text = (
            f"By {gap.column}: the model {does} {gap.selection_rate:.1%} of '{gap.group}' and "
            f"{gap.reference_rate:.1%} of '{gap.reference}'."
        )
        if not is_clear(gap):
            return f"{text} Their mean scores differ by no more than chance explains."
        shares = {name: value / gap.gap for name, value in gap.contributions.items()}
        most = [
            f"'{name}' ({share:.0%})" for name, share in islice(shares.items(), 3) if share >= 0.05
        ]
        text += f" '{gap.group}' score {self.side(gap)} on average"
        text += (
            f", and that gap in scores comes from {listing(most)}."
            if most
            else ", from many small parts."
        )
        if shares[last := list(shares)[-1]] <= -0.1:
            text += f" '{last}' works the other way ({shares[last]:.0%})."
        return text

    def _proxy_text(self, column: str) -> str:
        alone, together = self.proxies_of(column)
        reads = column in self.reads
        text = (
            f"The model reads {column} itself. Its other"
            if reads
            else f"The model does not read {column}. Its"
        )
        if math.isnan(together):
            return f"{text} inputs cannot be tested as proxies: too few groups or inputs."
        strength = max(together, alone.max())
        degree = "little" if strength < _WEAK else "something" if strength < _STRONG else "much"
        text += f" inputs together reveal {degree} about it "
        text += f"({together:.2f}, where 0.5 is a guess and 1 is certain)."
        named = [f"'{name}' ({auc:.2f})" for name, auc in alone[:3].items() if auc >= _WEAK]
        return text + (
            f" Its proxies, or stand-ins, are led by {listing(named)}."
            if named
            else " No input does alone." * bool(strength >= _WEAK)
        )

    def to_dict(self) -> dict[str, Any]:
        """What `fairops explain --json` prints, with NaN for null."""
        return {
            "model_uri": self.model_uri,
            "rows": len(self.scores),
            "favorable": (self.classes or ("0", "1"))[self.policy.favorable]
            if self.policy.has_direction
            else None,
            "scale": self.scale,
            "exact": self.exact,
            "proxies": self.proxies.to_dict("records"),
            "gaps": [
                gap._asdict()
                | {key: {gap.column: getattr(gap, key)} for key in ("group", "reference")}
                for gap in self.gaps
            ],
            "findings": self.findings(),
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        return f"<Explanation of {self.model_uri} on {len(self.scores):,} rows>"

    def _repr_html_(self) -> str:
        table = pd.DataFrame(
            {f"{gap.column}: {gap.group}": gap.contributions for gap in self.gaps if gap.judged}
        )
        heading = f"Each input's part of the gap to the reference group, in {self.scale}"
        return short_table(heading, table[:10], [*self.findings(), CAVEAT])


def is_clear(gap: Gap) -> bool:
    """Shares of a gap that may be chance would mean nothing."""
    return abs(gap.gap) > max(gap.margin, 1e-9)


def largest_parts(gap: Gap, most: int = 8) -> list[tuple[str | None, float]]:
    """In the gap's order, and then under None the sum of the rest."""
    kept = sorted(gap.contributions, key=lambda name: -abs(gap.contributions[name]))[:most]
    parts: list[tuple[str | None, float]] = [p for p in gap.contributions.items() if p[0] in kept]
    rest = [value for name, value in gap.contributions.items() if name not in kept]
    return [*parts, (None, sum(rest))] if rest else parts


def write_page(
    explanation: Explanation, path: str | Path, subject: str = "these rows", *, force: bool = False
) -> Path:
    helpers = {"is_clear": is_clear, "largest_parts": largest_parts, "caveat": CAVEAT}
    return write_html(
        path, "explain/page.html.j2", force=force, found=explanation, subject=subject, **helpers
    )
