"""What `analyze` returns, and its brief forms for MLflow and for notebooks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.errors import listing
from fairops.features.analyze import conclusions, sweep_words
from fairops.features.analyze.amounts import summary_of
from fairops.features.analyze.findings import Findings
from fairops.render.descriptions import flag_legend
from fairops.render.result import PageResult, short_table
from fairops.render.text import markdown_text

_NOT_IN_JSON = ("folds", "groups", "policies", "efficiency", "published")


@dataclass(frozen=True, repr=False)
class Analysis(PageResult):
    """The report on one or more benchmarks. Each of its tables is an attribute, with a row for:

    - `recommendation`: a role (recommended, group-blind) and a figure, beside the baseline's;
    - `leaderboard`: a model; `folds`: a model and a fold; `groups`: a subgroup and a model;
    - `verdicts`: a metric and a rival of its best model, whose lead is `difference`;
    - `at_equal_fairness`: a level and a sweep. `utility` mixes the models `less_fair` and `fairer`,
      with `weight` on the second, and `difference` is that less the `best` sweep's;
    - `comparisons`: a pair, a metric and a test. `difference` is a's less b's, `p_adjusted` is
      Holm's over all the pairs, and the intervals are not adjusted. With over 24 models, it lists
      of each sweep only the best model, and any that is recommended or wins a verdict;
    - `subgroup_comparisons`: a subgroup, a pair and a test of AUC;
    - `impact_ratios`: a model and a group of a protected column, over all the test rows. For
      an amount it has the `mean_label` and `mean_prediction`;
    - `policies`: a threshold policy and a model; `efficiency`: a family of models;
    - `published`: a published figure of a model with the same name;
    - `ranks`: a metric, a model and a dataset; `friedman`: a metric;
    - `left_out`: a run that failed or is unfinished.
    """

    run_id: str
    benchmark_ids: list[str]
    report: Path
    figures: list[Path]
    """Each plot of the report, as a PDF and as a PNG file."""
    tables: dict[str, pd.DataFrame]
    findings: list[Findings]
    """All that was found, for each dataset."""
    page: str
    """The report as HTML."""
    ui_hint: str

    def to_dict(self) -> dict[str, Any]:
        """Return `run_id`, `benchmarks`, `report`, `figures` and the rows of the tables
        `leaderboard`, `recommendation`, `verdicts`, `at_equal_fairness`, `comparisons`,
        `subgroup_comparisons`, `impact_ratios`, `ranks`, `friedman` and `left_out`.

        A row of `at_equal_fairness` has the `metric` and its `level`, the `sweep`, whether that
        `reached` the level, its `utility` there in `utility_metric`, and its `difference` from the
        `best` sweep's, with `ci_low`, `ci_high` and `p_adjusted`.
        """
        runs = {"run_id": self.run_id, "benchmarks": self.benchmark_ids}
        files = {"report": str(self.report), "figures": list(map(str, self.figures))}
        names = (name for name in self.tables if name not in _NOT_IN_JSON)
        return self._as_json(runs | files | {n: self.tables[n].to_dict("records") for n in names})

    def _page(self) -> str:
        return self.page

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"An analysis has no table or attribute {name!r}.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        chosen = (f"{one.recommendation.best} for {one.results.dataset}" for one in self.findings)
        return f"<Analysis {self.run_id}: {listing(chosen, 3)}>"

    def _repr_html_(self) -> str:
        return "".join(map(_summary_html, self.findings))

    def _repr_markdown_(self) -> str:
        return summary_markdown(self.findings)


def summary_markdown(findings: Sequence[Findings]) -> str:
    """Return the report's first screen and the counts of the verdicts."""
    parts = []
    for one in findings:
        parts += [f"### {markdown_text(one.results.dataset)}", summary_of(one).answer.markdown()]
        if one.readings:
            parts += [f"{sweep_words.HEADING}:", _bullets(map(sweep_words.answer, one.readings))]
        parts += ["The best model by each definition:"]
        parts += ["\n".join(f"- {markdown_text(line)}" for line in conclusions.overview(one))]
        notes = [*(f"{line}." for line in flag_legend(one.board)), conclusions.method(one)]
        parts += [markdown_text(" ".join(notes))]
        parts += [f"> {markdown_text(warning)}" for warning in one.results.warnings]
    return "\n\n".join(parts)


def _bullets(lines: Iterable[sweep_words.Line]) -> str:
    return "\n".join("- **{}** {}".format(*map(markdown_text, line)) for line in lines)


def _summary_html(findings: Findings) -> str:
    answer, advice = summary_of(findings).answer, findings.recommendation
    table = advice.values.loc[advice.compared].T
    notes = [answer.detail, *(f"{one.label}: {one.text}." for one in answer.figures)]
    notes += [answer.sureness, *answer.caveats]
    notes += [" ".join(sweep_words.answer(reading)) for reading in findings.readings]
    heading = f"{findings.results.dataset}. {answer.line}"
    return short_table(heading, table if advice.best else table[:0], notes)
