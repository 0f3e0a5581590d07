"""The verdict on each definition of fairness, in words."""

import math
from typing import NamedTuple

from fairops.errors import listing, number
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.significance import ALPHA, TESTS, title_of
from fairops.features.analyze.verdicts import (
    AHEAD,
    BEHIND,
    BETTER,
    COMPARABLE,
    NO_VERDICT,
    NOT_SIGNIFICANT,
    UNDECIDED,
    WORSE,
    Verdict,
)
from fairops.metrics import FU_SCORES, METRICS, utility_of
from fairops.render.descriptions import flags_of
from fairops.render.text import Words, figure_text, p_text

_PHRASES = {
    BETTER: "It beats {}",
    WORSE: "It scores worse than {}",
    NOT_SIGNIFICANT: "It does not differ significantly from {}",
    NO_VERDICT: "There is no verdict against {}",
}
_ASKS = {
    "fu_dem_disp": "Is it accurate, and does it decide alike for all groups?",
    "dem_disp": "Does it decide alike for all groups?",
    "fu_eq_odds": "Is it accurate, and is each kind of error equally common in all groups?",
    "fu_eq_opp": "Is it accurate, and does it find the true cases equally often in all groups?",
    "auc_min": "How well do its scores rank the people of the group that it serves worst?",
    "auc": "How well do its scores rank people?",
    "accuracy": "How often is it right?",
    "average_precision": "Do the true cases get its highest scores?",
    "impact_ratio": "How close does the least selected group come to the reference group?",
    "fu_ks": "Does it put people in the right order, and give all groups similar amounts?",
    "rmse": "How far off are its amounts?",
    "error_parity": "Are its errors equally large in all groups?",
    "cost": "How much do its errors cost?",
}
_FU_SCORES = FU_SCORES | {"fu_ks": "ks_parity"}
FINDINGS = (BEHIND, COMPARABLE, UNDECIDED, AHEAD)


class Conclusion(NamedTuple):
    question: str
    asks: str
    """The question for someone from outside the field."""
    best: str
    sentences: list[str]


def conclusions(findings: Findings) -> list[Conclusion]:
    return [_conclusion(verdict, findings) for verdict in findings.verdicts]


def overview(findings: Findings) -> list[str]:
    """A line for each verdict, with how many rivals each finding has."""
    flags, lines = flags_of(findings.board), []
    for verdict, answer in zip(findings.verdicts, conclusions(findings), strict=True):
        line = f"{answer.question}: {answer.best}"
        if verdict.best:
            found = {kind: verdict.with_finding(kind) for kind in FINDINGS}
            rivals = ", ".join(
                f"{len(names)} {kind}" + f" ({listing(names, 3)})" * (kind in (COMPARABLE, AHEAD))
                for kind, names in found.items()
                if names
            )
            line += f" ({flags[verdict.best]})" * bool(flags[verdict.best])
            line += f". All others: {rivals}"
        lines.append(f"{line}.")
    return lines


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
    if any(verdict.metric in FU_SCORES for verdict in verdicts):
        text += " Best by a fairness definition means by its FU-score, which counts accuracy too."
    if any(not TESTS[verdict.tests[0]].estimate for verdict in verdicts):
        text += f" Intervals come from {title_of(protocol.default_test, protocol)}."
    if findings.tolerance:
        text += f" “Comparable”: the 95% bound on its loss is under {findings.tolerance:g}."
    text += " “Undecided” and “not significant” do not mean equal"
    text += "." if findings.tolerance else "; --tolerance asks whether a model is no worse."
    if any(verdict.with_outcome(NO_VERDICT) for verdict in verdicts):
        text += " “No verdict”: the test is undefined, or points against the mean difference."
    return text


def _conclusion(verdict: Verdict, findings: Findings) -> Conclusion:
    board, fairness = findings.board, _FU_SCORES.get(verdict.metric)
    question = METRICS[fairness or verdict.metric].name, _ASKS.get(verdict.metric, "")
    if verdict.best is None:
        cause = (
            "Every model has collapsed to nearly one answer. Train for longer."
            if board["collapsed"].all()
            else f"{verdict.metric} is undefined: too few groups have both labels."
        )
        return Conclusion(*question, "no best model", [cause])
    row, policy = board.loc[verdict.best], findings.results.policy
    words = Words.of(findings.results.target)
    name = "FU-score" if fairness else METRICS[verdict.metric].name
    figures = f"{name} {figure_text(verdict.metric, row[verdict.metric])}"
    if fairness:
        utility = "concordance" if policy.is_amount else "accuracy"
        figures += (
            f", from {utility} {row[utility]:.3f} and fairness {row[fairness]:.3f} "
            f"(chance level {row[f'{fairness}_chance']:.3f})"
        )
    elif verdict.metric == "impact_ratio":
        utility = utility_of(policy)
        figures += f" (chance level {row['impact_ratio_chance']:.3f})"
        figures += f", at {METRICS[utility].name.lower()} {row[utility]:.3f}"
    elif policy.is_amount:
        figures += f", at KS parity {number(row['ks_parity'])}"
    elif policy.has_direction and not METRICS[verdict.metric].compares_groups:
        figures += f", at impact ratio {number(row['impact_ratio'])}"
    sentences = [
        figures
        + ("." if policy.is_amount else f". It {words.selects} {row['selection_rate']:.1%}."),
        *_references(verdict, findings),
        *_rivals(verdict),
    ]
    return Conclusion(*question, verdict.best, sentences)


def _references(verdict: Verdict, findings: Findings) -> list[str]:
    """Compare the best model with the unmitigated baseline and the constant predictor."""
    models = findings.results.models
    baselines = list(models.index[models["baseline"]])
    sentences = [] if baselines else ["There is no unmitigated baseline to compare it with."]
    for name in [*baselines, *models.index[models["method"] == "constant"]]:
        if name == verdict.best:
            sentences.append("It is itself the unmitigated baseline.")
            continue
        rival = verdict.rivals.loc[name]
        # A lower cost has a minus.
        change, *ends = METRICS[verdict.metric].merit(rival[["difference", "ci_low", "ci_high"]])
        figures = [] if math.isnan(change) else [_signed(change)]
        if not math.isnan(ends[0]):
            figures.append("from {} to {}".format(*map(_signed, sorted(ends))))
        figures.append(p_text(rival["p_adjusted"]))
        if verdict.beside:
            figures.append(f"{verdict.beside} {p_text(rival['p_beside'])}")
        who = f"{'the baseline ' * (name in baselines)}{name}"
        if rival["difference"] < 0 and rival["outcome"] != WORSE:
            who += ", whose mean is better"
        sentences.append(f"{_PHRASES[rival['outcome']].format(who)} ({', '.join(figures)}).")
    return sentences


def _signed(value: float) -> str:
    return ("+" + number(value)).replace("+-", "-")


def _rivals(verdict: Verdict) -> list[str]:
    """Name the closest few rivals under each finding."""
    if len(verdict.with_finding(BEHIND)) == len(verdict.rivals):
        return ["Every other model is significantly worse."]
    return [
        f"{finding.capitalize()}: {listing(names, 3)}."
        for finding in FINDINGS
        if (names := verdict.with_finding(finding))
    ]
