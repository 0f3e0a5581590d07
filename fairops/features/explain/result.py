"""What `explain` found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairops.features.explain import answers, page, words
from fairops.features.explain.gaps import Gap
from fairops.model.policy import Policy
from fairops.render.answer import Answer
from fairops.render.result import PageResult, short_table


@dataclass(frozen=True, eq=False, repr=False)
class Proxies(PageResult):
    """Which of a table's columns reveal the groups."""

    subject: str
    """What the page calls the rows, such as their file's name."""
    rows: int
    proxies: pd.DataFrame
    """How well each `input` (None for all together) reveals each protected `column`, as `auc`."""
    warnings: list[str]
    command: str
    """The command that repeats it."""

    @property
    def protected(self) -> list[str]:
        return list(self.proxies["column"].unique())

    def proxies_of(self, column: str) -> tuple[pd.Series, float]:
        """Return each input's AUC, the strongest first, and that of all together."""
        own = self.proxies[self.proxies["column"] == column]
        return own[:-1].set_index("input")["auc"], own["auc"].iloc[-1]

    @property
    def most_revealed(self) -> str:
        """The protected column that the inputs together reveal best."""
        return str(pd.Series({c: self.proxies_of(c)[1] for c in self.protected}).fillna(0).idxmax())

    @property
    def answer(self) -> Answer:
        """What the page and the terminal open with."""
        return answers.of_proxies(self)

    def findings(self) -> list[str]:
        """Return what was found in plain sentences."""
        return [words.proxy_text(self, c, f"By {c}: the other columns") for c in self.protected]

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops explain --json` prints with no model.

        It has `rows`, `proxies`, `findings`, `warnings` and `report`, as with a model. `model_uri`
        is null, and `gaps` is empty.
        """
        return self._as_json({"model_uri": None, "gaps": [], **self._common()})

    def _common(self) -> dict[str, Any]:
        found = {"proxies": self.proxies.to_dict("records"), "findings": self.findings()}
        return {"rows": self.rows, **found, "warnings": self.warnings, "report": None}

    def _page(self) -> str:
        return page.proxies_page(self)

    def __repr__(self) -> str:
        return f"<Proxies in {self.rows:,} rows of {self.subject}>"

    def _repr_html_(self) -> str:
        table = pd.DataFrame({column: self.proxies_of(column)[0] for column in self.protected})
        return short_table("How well each column reveals the groups", table[:10], self.findings())


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Proxies):
    """Which of a model's inputs reveal the groups, and which make the gaps in its scores."""

    model_uri: str
    """The model's URI, or the class of a fitted one."""
    classes: tuple[str, str] | None
    policy: Policy
    scale: str
    """The unit of the scores, the gaps and the contributions: `log-odds`, `score` or `amount`."""
    exact: bool
    """Whether the contributions were worked out exactly, and not estimated."""
    scores: pd.Series
    """Each row's score, on the `scale`."""
    contributions: pd.DataFrame
    """Each input's part in each row's score. A row adds up to its score less the mean score,
    which is the background's if one was given."""
    gaps: list[Gap]
    """Each group's gap in mean score to its reference, split among the inputs."""
    reads: list[str]
    """The protected columns that the model itself reads."""
    thresholds: dict[str, float]
    """Each group's threshold, if the model has one for each."""
    is_shifted: bool = False
    """Whether the model moves each group's amounts after it has scored them."""

    @property
    def decision(self) -> str:
        """What a higher score means for a person, in words."""
        return words.decision(self)

    def gaps_of(self, column: str) -> list[Gap]:
        """Return the gaps of the groups that are large enough to judge."""
        return [gap for gap in self.gaps if gap.column == column and gap.judged]

    def main_gaps(self, column: str) -> list[Gap]:
        """Return up to three gaps that chance does not explain, the least selected group first."""
        return [gap for gap in self.gaps_of(column) if gap.is_clear][:3]

    @property
    def widest_gap(self) -> Gap | None:
        """The judged gap whose rates lie furthest apart, among those beyond chance if any is."""
        return max(
            (gap for gap in self.gaps if gap.judged),
            key=lambda gap: (gap.is_clear, abs(gap.selection_rate - gap.reference_rate)),
            default=None,
        )

    @property
    def answer(self) -> Answer:
        """What the page and the terminal open with."""
        return answers.of_gaps(self)

    def findings(self) -> list[str]:
        """Return what was found in plain sentences."""
        return list(words.findings(self))

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops explain --json` prints.

        It has `model_uri`, `rows`, `favorable`, `scale`, `exact`, `findings`, `warnings`, `report`
        (the page of --html), and these lists:

        - `proxies`: column, input (null for all together) and auc.
        - `gaps`: group, reference, column, rows, judged, selection_rate, reference_rate, the gap in
          mean score on the scale, its 95% margin, contributions that add up to it, and for
          probable groups gap_weighted, under the weighted estimate. rate_margin is the margin of
          the rates' difference, and top_share_margin that of the first input's share of the gap.
        """
        favorable = (self.classes or ("0", "1"))[self.policy.favorable]
        fields = {
            "model_uri": self.model_uri,
            "favorable": favorable if self.policy.has_direction else None,
            "scale": self.scale,
            "exact": self.exact,
            "gaps": [
                gap._asdict()
                | {key: {gap.column: getattr(gap, key)} for key in ("group", "reference")}
                for gap in self.gaps
            ],
        }
        return self._as_json(fields | self._common())

    def _page(self) -> str:
        return page.gaps_page(self)

    def __repr__(self) -> str:
        return f"<Explanation of {self.model_uri} on {self.rows:,} rows>"

    def _repr_html_(self) -> str:
        table = pd.DataFrame(
            {f"{gap.column}: {gap.group}": gap.contributions for gap in self.gaps if gap.judged}
        )
        heading = f"Each input's part of the gap to the reference group, in {self.scale}"
        return short_table(heading, table[:10], [*self.findings(), words.CAVEAT])
