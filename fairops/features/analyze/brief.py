"""An analysis in brief, for MLflow and for notebooks."""

from collections.abc import Sequence

from fairops.features.analyze import conclusions
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.summary import Summary
from fairops.render.descriptions import flag_legend
from fairops.render.notebook import short_table
from fairops.render.text import markdown_text


def summary_markdown(findings: Sequence[Findings]) -> str:
    """Return the report's first screen and the counts of the verdicts."""
    parts = []
    for one in findings:
        summary = Summary(one)
        parts += [f"### {markdown_text(one.results.dataset)}", markdown_text(summary.question)]
        parts += ["**{}.** {}".format(*map(markdown_text, summary.choice))]
        parts += [markdown_text(summary.scale)]
        lines = ("- **{}** {}".format(*map(markdown_text, line)) for line in summary.lines)
        parts += ["\n".join(lines), "The best model by each definition:"]
        parts += ["\n".join(f"- {markdown_text(line)}" for line in conclusions.overview(one))]
        notes = [*(f"{line}." for line in flag_legend(one.board)), conclusions.method(one)]
        parts += [markdown_text(" ".join(notes))]
        parts += [f"> {markdown_text(warning)}" for warning in one.results.warnings]
    return "\n\n".join(parts)


def summary_html(findings: Findings) -> str:
    summary, advice = Summary(findings), findings.recommendation
    table = advice.values.loc[advice.compared].T
    notes = [summary.question, summary.choice.text, summary.scale, *map(" ".join, summary.lines)]
    heading = f"{findings.results.dataset}. {summary.choice.lead}"
    return short_table(heading, table if advice.best else table[:0], notes)
