"""Verdicts in plain words, the same in the terminal, the report and MLflow."""

import math
from typing import NamedTuple

import pandas as pd

from fairops.analysis.findings import Findings
from fairops.analysis.significance import ALPHA, title_of
from fairops.analysis.verdicts import BETTER, NO_VERDICT, NOT_SIGNIFICANT, WORSE, Verdict
from fairops.errors import number
from fairops.metrics import FU_SCORES, METRICS, utility_of
from fairops.reporting.leaderboard import marked_names, stored_decision_text
from fairops.reporting.text import p_text

_PHRASES = {
    BETTER: "It beats {}",
    WORSE: "It scores worse than {}",
    NOT_SIGNIFICANT: "It does not differ significantly from {}",
    NO_VERDICT: "There is no verdict against {}",
}


class Conclusion(NamedTuple):
    question: str
    best: str
    sentences: list[str]


def conclusions(findings: Findings) -> list[Conclusion]:
    return [_conclusion(verdict, findings) for verdict in findings.verdicts]


def scope(findings: Findings) -> str:
    results = findings.results
    return (
        f"{results.dataset}: {len(results.models)} models, {results.config['rows']:,} rows, "
        f"groups by {' × '.join(results.config['groups'])}, protocol {results.protocol.name}"
    )


def decision(findings: Findings) -> str:
    return stored_decision_text(findings.results.config)


def method(findings: Findings) -> str:
    """How the verdicts were reached."""
    verdicts, protocol = findings.verdicts, findings.results.protocol

    def tests(verdict: Verdict) -> str:
        names = " and ".join(title_of(name, protocol) for name in verdict.tests)
        return f"the larger p of {names}" if len(verdict.tests) > 1 else names

    text = f"Verdicts use {tests(verdicts[-1])}"
    if verdicts[0].tests != verdicts[-1].tests:
        text += f", and for {verdicts[0].metric} {tests(verdicts[0])}"
    text += f". The level is {ALPHA:.0%}, Holm-adjusted for the best model against each other one."
    text += " “Not significant” does not mean equal."
    if any(verdict.with_outcome(NO_VERDICT) for verdict in verdicts):
        text += " “No verdict”: the test is undefined, or points against the mean difference."
    return text


def _conclusion(verdict: Verdict, findings: Findings) -> Conclusion:
    board, fairness = findings.board, FU_SCORES.get(verdict.metric)
    question = METRICS[fairness or verdict.metric].name
    if verdict.best is None:
        cause = (
            "Every model has collapsed to nearly one answer. Train for longer."
            if board["collapsed"].all()
            else f"{verdict.metric} is undefined: too few groups have both labels."
        )
        return Conclusion(question, "no best model", [cause])
    row = board.loc[verdict.best]
    figures = f"{'FU-score' if fairness else verdict.metric} {row[verdict.metric]:.3f}"
    if fairness:
        figures += (
            f", from accuracy {row['accuracy']:.3f} and {fairness} {row[fairness]:.3f} "
            f"(chance level {row[f'{fairness}_chance']:.3f})"
        )
    elif verdict.metric == "impact_ratio":
        utility = utility_of(findings.results.policy)
        figures += (
            f" (chance level {row['impact_ratio_chance']:.3f}), at {utility} {row[utility]:.3f}"
        )
    elif not METRICS[verdict.metric].compares_groups:
        figures += f", at impact_ratio {number(row['impact_ratio'])}"
    sentences = [
        f"{figures}. It selects {row['selection_rate']:.1%}.",
        *_references(verdict, findings),
        *_rivals(verdict, board),
    ]
    return Conclusion(question, marked_names(board)[verdict.best], sentences)


def _references(verdict: Verdict, findings: Findings) -> list[str]:
    """Against the unmitigated baseline and the constant predictor."""
    models = findings.results.models
    baselines = list(models.index[models["baseline"]])
    sentences = [] if baselines else ["There is no unmitigated baseline to compare it with."]
    for name in [*baselines, *models.index[models["method"] == "constant"]]:
        if name == verdict.best:
            sentences.append("It is itself the unmitigated baseline.")
            continue
        rival = verdict.rivals.loc[name]
        change = METRICS[verdict.metric].merit(rival["difference"])  # a lower cost has a minus
        figures = [] if math.isnan(change) else [f"{change:+z.3f}"]
        figures.append(p_text(rival["p_adjusted"]))
        if verdict.beside:
            figures.append(f"{verdict.beside} {p_text(rival['p_beside'])}")
        who = f"{'the baseline ' * (name in baselines)}{marked_names(models)[name]}"
        if rival["difference"] < 0 and rival["outcome"] != WORSE:
            who += ", whose mean is better"
        sentences.append(f"{_PHRASES[rival['outcome']].format(who)} ({', '.join(figures)}).")
    return sentences


def _rivals(verdict: Verdict, board: pd.DataFrame) -> list[str]:
    if len(verdict.with_outcome(BETTER)) == len(verdict.rivals):
        return ["It beats every other model."]
    if len(verdict.with_outcome(NOT_SIGNIFICANT)) == len(verdict.rivals):
        return ["It does not differ significantly from any other model."]
    headings = {
        NOT_SIGNIFICANT: "Not significantly different",
        NO_VERDICT: "No verdict",
        WORSE: "Score better",
    }
    beaten = len(verdict.with_outcome(BETTER))
    return [f"It beats {beaten or 'none'} of the other {len(verdict.rivals)}."] + [
        f"{heading}: {', '.join(map(marked_names(board).__getitem__, names))}."
        for outcome, heading in headings.items()
        if (names := verdict.with_outcome(outcome))
    ]
