"""The report's first screen, which the terminal, MLflow and notebooks repeat."""

import math
import re
import shlex
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairops.errors import counted, listing, number
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.recommendation import loss_of
from fairops.features.analyze.significance import ALPHA
from fairops.features.benchmark import hidden_disparity
from fairops.metrics import FOUR_FIFTHS, GAP, WEIGHTED
from fairops.render.descriptions import method_text
from fairops.render.text import Words, direction_text, exact_percent
from fairops.stats.rates import normal_reach

_ROUNDING = 0.0005


class Line(NamedTuple):
    lead: str
    text: str


def per_thousand(share: float) -> str:
    """Format a share per 1,000, with a decimal where a whole number would say too little."""
    value = 1000 * share
    return number(value, 1) if 0 < abs(value) < 9.95 or math.isnan(value) else f"{value:z,.0f}"


def margin_text(change: Any) -> str:
    """Format a row of a contrast as `12 ± 4.0`, per thousand and without its sign."""
    margin = change["ci_high"] - change["difference"]
    spread = "" if math.isnan(margin) else f" ± {per_thousand(margin)}"
    return per_thousand(abs(change["difference"])) + spread


class Summary:
    """What was decided about whom, which model to use, what it changes, and how sure that is."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.results = findings, findings.results
        self.advice, self.loss = findings.recommendation, loss_of(findings.results.policy)
        self.descriptions = {
            name: method_text(method, self.results.entries[name][1]["settings"])
            for name, method in self.results.models["method"].to_dict().items()
        }
        config = self.results.config
        self.people = "cases" if "id" in config["roles"] else "people"
        self.words = Words.of(self.results.target)
        names = config["groups"]
        self.protected = " and ".join(names) if len(names) < 3 else listing(names)
        self._read = " or ".join(names) if len(names) < 3 else "a protected column"

    @property
    def question(self) -> str:
        config, policy = self.results.config, self.results.policy
        tried = counted(int((self.results.models["method"] != "constant").sum()), "model")
        favorable = f"{config['label']} “{config['classes'][policy.favorable]}”"
        rule = f"the {exact_percent(policy.select)}" if policy.select else "the ones"
        tested = f"{self.results.folds[0].groups.sizes.sum():,} {self.people}"
        if weight := config["roles"].get("weight"):
            tested += f", weighted by {weight}"
        whom = "whom" if self.people == "people" else "which"
        outcome = favorable if policy.is_assumed else f"the good outcome, {favorable}"
        meaning = f"A model “selects” {rule} for {whom} it predicts {outcome}."
        if not policy.has_direction:
            meaning = f"We count how often a model predicts {favorable}, be that good or bad."
        sentences = [f"We tested {tried} on {tested}.", meaning]
        if policy.cost:
            counted_cost, other_cost = policy.cost[:: 1 if policy.favorable else -1]
            sentences.append(
                f"A wrong selection costs {counted_cost:g}, a wrong refusal {other_cost:g}."
                if policy.has_direction
                else f"Wrongly predicting it costs {counted_cost:g}, and missing it {other_cost:g}."
            )
        alone = ", each taken alone" * (len(config["groups"]) > 1)
        sentences.append(f"Fairness is judged between groups by {self.protected}{alone}.")
        return " ".join(sentences + direction_text(policy, config["label"], config["classes"]))

    @property
    def choice(self) -> Line:
        best = self.advice.best
        if best is None:
            advice = "Train for longer, or say how many to select with --select."
            return Line("No model can be recommended", f"Each gives nearly one answer. {advice}")
        text = f"{self.descriptions[best][0].upper()}{self.descriptions[best][1:]}."
        if self.results.models.at[best, "reads_groups"]:
            text += f" It reads {self._read} to decide: check that this is allowed."
        else:
            text += f" It decides without reading {self._read}."
        gains = self._gains(best)
        unproven = gains is not None and not any(map(_is_real, gains.values()))
        unproven |= math.isnan(self.advice.values[GAP][best])
        return Line(f"Recommended{', but not proven' * unproven}: {best}", text)

    @property
    def scale(self) -> str:
        """What the figures of `lines` count."""
        best, baseline = self.advice.best, self.advice.baseline
        unit = f"Figures are per 1,000 {self.people}"
        if best is None:
            return ""
        if baseline is None:
            return f"There is no baseline, a model with no fairness fix, to compare with. {unit}."
        if best == baseline:
            return f"It is the baseline: no other model strikes a better balance. {unit}."
        return (
            f"Changes are from the baseline, {baseline}: {self.descriptions[baseline]}. "
            f"{unit}; ± is the margin of error (95%)."
        )

    @cached_property
    def lines(self) -> list[Line]:
        if (best := self.advice.best) is None:
            return []
        lines = [
            self._gap(best),
            self._estimated(best),
            self._errors(best),
            self._no_worse(best),
            self._sureness(best),
        ]
        return [line for line in (*lines, self._fairer(), self._blind(best)) if line]

    def _estimated(self, best: str) -> Line | None:
        """Give the impact ratio's range and its margin, where the groups are probabilities."""
        results = self.results
        if not ((columns := results.folds[0].groups.probable) and results.policy.has_direction):
            return None
        own = results.summaries[place := results.names.index(best)]
        margin = normal_reach(0.95) * np.std(results.draws("impact_ratio")[place])
        ratio = number(own["impact_ratio"], 2) + f" ± {number(margin, 2)}" * bool(margin > 0)
        return Line(
            f"No one's {listing(columns)} is known:",
            f"Its impact ratio is estimated at {ratio}. If names and places matter in themselves, "
            f"it may be as far as {number(own[WEIGHTED], 2)}.",
        )

    @property
    def command(self) -> str:
        """The command that registers the recommended model."""
        if (best := self.advice.best) is None:
            return ""
        run_id, entry = self.results.entries[best]
        name = "-".join(re.findall(r"\w+", self.results.dataset)) or "model"
        words = [run_id, f"--model={entry['name']}", f"--name={name}"]
        return shlex.join(["fairops", "promote", *words])

    def _change(self, model: str, key: str) -> Any:
        """Return a figure's change from the baseline, or None if there is nothing to compare."""
        if self.advice.baseline in (None, model):
            return None
        change = self.advice.changes[key].loc[model]
        return None if math.isnan(change["difference"]) else change

    def _value(self, model: str | None, key: str) -> str:
        return per_thousand(self.advice.values[key][str(model)])

    def _gap(self, best: str) -> Line:
        if math.isnan(self.advice.values[GAP][best]):
            return Line("Fairness:", "unknown, as the groups are too small to judge.")
        if (change := self._change(best, GAP)) is None:
            text = f"the widest gap between groups is {self._value(best, GAP)}."
            line = Line("Fairness:", text + self._extremes(best, "It"))
        else:
            which = "" if self.findings.impact_ratios["judged"].all() else "the larger "
            text = f"the widest gap between {which}groups {self._moves(best, GAP)}."
            baseline = self._extremes(str(self.advice.baseline), "The baseline")
            line = Line(_balance(change), text + baseline)
        if (ratio := self.findings.board.at[best, "impact_ratio"]) < FOUR_FIFTHS:
            still = (
                f" One group is still selected only {math.floor(100 * ratio)}% as often as another."
            )
            return line._replace(text=line.text + still)
        place = self.results.names.index(best)
        folds = [fold.of_model(place) for fold in self.results.folds]
        if hidden := hidden_disparity(folds, self.results.summaries[place]):
            return line._replace(text=f"{line.text} {hidden}")
        return line

    def _extremes(self, model: str, subject: str) -> str:
        """A sentence on the two groups that are furthest apart over all the tests."""
        table = self.findings.impact_ratios
        table = table[(table["model"] == model) & table["judged"]]
        rates = table.groupby("column", sort=False)["selection_rate"]
        gaps = rates.max() - rates.min()
        expected = self.advice.values[GAP][model]
        if not expected:
            return f" {subject} {self.words.selects} all groups equally often."
        if gaps.max() < expected / 2:
            return " Which group is ahead changes from test to test."
        top, low = (table.loc[ends[gaps.idxmax()]] for ends in (rates.idxmax(), rates.idxmin()))
        most, least = f"with {top['column']} “{top['group']}”", f"with “{low['group']}”"
        if expected - gaps.max() > _ROUNDING:  # The two rates would tell of another gap.
            return f" {subject} {self.words.selects} those {most} most, and those {least} least."
        return (
            f" {subject} {self.words.selects} {per_thousand(top['selection_rate'])} {most} but "
            f"{per_thousand(low['selection_rate'])} {least}."
        )

    def _moves(self, model: str, key: str, briefly: bool = False) -> str:
        """Word a change, as in `falls from 214 to 38 per 1,000 (by 176 ± 50)`."""
        change, value = self._change(model, key), self._value(model, key)
        if change is None or not change["difference"]:
            return f"is {value} per 1,000" + ", as the baseline’s" * (change is not None)
        verb = "rises" if change["difference"] > 0 else "falls"
        if briefly:
            return f"{verb} by {margin_text(change)}"
        before = self._value(self.advice.baseline, key)
        return f"{verb} from {before} to {value} per 1,000 (by {margin_text(change)})"

    def _errors(self, best: str) -> Line:
        losses = "the cost of errors" if self.loss == "cost" else "the number of wrong decisions"
        text = f"{losses} {self._moves(best, self.loss)}. "
        text += f"It {self.words.selects} {self._value(best, 'selection_rate')} in all"
        if (change := self._change(best, self.loss)) is None:
            return Line("Errors:", f"{text}.")
        chosen = self._value(self.advice.baseline, "selection_rate")
        return Line(_balance(change), f"{text}, the baseline {chosen}.")

    def _no_worse(self, best: str) -> Line | None:
        tolerance, change = self.findings.tolerance, self._change(best, self.loss)
        if tolerance is None or change is None:
            return None
        added = "in added cost" if self.loss == "cost" else "more errors"
        most = f"at most {per_thousand(max(change['bound'], 0))} {added}"
        answer = f"Undecided: {most}, against"
        if change["bound"] < tolerance:
            answer = f"Yes: {most}, under"
        elif change["ci_low"] > tolerance or math.isnan(change["bound"]):
            answer = "No: it exceeds" if change["ci_low"] > tolerance else "Undecided, for"
        return Line("Is the cost acceptable?", f"{answer} your limit of {1000 * tolerance:,g}.")

    def _sureness(self, best: str) -> Line:
        advice = self.advice
        sentences = self._against_baseline(best) + self._against_rivals()
        if advice.beats_constant is False:
            sentences.append("It is not clearly more useful than giving everyone the same answer.")
        if self.results.models.at[best, "optimistic"]:
            sentences.append(
                f"It was tuned on these {self.people}: expect a little worse on others."
            )
        if self.results.protocol.design == "periods":
            sentences.append("This holds for the periods tested; later ones may differ.")
        return Line(
            "Is the lead real?", " ".join(sentences) or "There is no other model to tell by."
        )

    def _gains(self, best: str) -> dict[str, Any] | None:
        """The changes for the better, by name; None where there is nothing to compare."""
        names = {GAP: "the narrower gap", self.loss: "the drop in errors"}
        changes = {name: self._change(best, key) for key, name in names.items()}
        if all(change is None for change in changes.values()):
            return None
        return {name: c for name, c in changes.items() if c is not None and c["difference"] < 0}

    def _against_baseline(self, best: str) -> list[str]:
        if (gains := self._gains(best)) is None:
            return []
        if real := [name for name, change in gains.items() if _is_real(change)]:
            return [f"Over the baseline, yes: chance does not explain {' or '.join(real)}."]
        if not gains:
            return ["No: it has neither a narrower gap nor fewer errors than the baseline."]
        tried = any(change["ci_high"] < 0 for change in gains.values())
        cause = "the best of so many models can be lucky" if tried else "it could be chance"
        return [f"Not proven: {cause}. More data would tell."]

    def _against_rivals(self) -> list[str]:
        """Under a policy a lead in either of two things counts, so it need not be one in both."""
        advice, rivals = self.advice, len(self.advice.beaten) + len(self.advice.close)
        both = self.results.policy.cuts_at_half
        start = "In fairness and accuracy together" if both else "In either fairness or usefulness"
        if not advice.beaten:
            return [f"{start}, it is not clearly ahead of any rival."] * bool(rivals)
        start = start if both else "In fairness or else in usefulness"
        if not advice.close:
            return [f"{start}, it clearly leads every usable rival."]
        among = ", the baseline among them," * (advice.baseline in advice.close)
        return [
            f"{start}, it clearly leads {len(advice.beaten)} of {rivals} usable rivals; "
            f"the rest{among} are not ruled out."
        ]

    def _fairer(self) -> Line | None:
        """Of the rivals that are significantly fairer, the one that the rule ranks first."""
        if not self.advice.fairer:
            return None
        rival, *others = self.advice.fairer
        errors = "errors cost" if self.loss == "cost" else "wrong decisions are"
        text = (
            f"{rival}, with a widest gap of {self._value(rival, GAP)}; its {errors} "
            f"{self._value(rival, self.loss)}."
        )
        if self.results.models.at[rival, "reads_groups"]:
            text += f" It reads {self._read}."
        return Line("Clearly fairer:", text + f" Also {listing(others, 2)}." * bool(others))

    def _blind(self, best: str) -> Line | None:
        blind, lead = self.advice.blind, f"Best without reading {self._read}:"
        if not self.results.models.at[best, "reads_groups"]:
            return None
        if blind is None:
            return Line(lead, "none was tested. Ask for a run with --suite frontier.")
        if blind == self.advice.baseline:
            return Line(lead, f"the baseline, {blind}.")
        tuned = f", tuned on these {self.people}" * int(self.results.models.at[blind, "optimistic"])
        errors = "cost" if self.loss == "cost" else "error count"
        unknown = math.isnan(self.advice.values[GAP][blind])
        gap = "is unknown" if unknown else self._moves(blind, GAP, True)
        return Line(
            lead,
            f"{blind}, {self.descriptions[blind]}{tuned}. The gap {gap}, "
            f"the {errors} {self._moves(blind, self.loss, True)}, and it {self.words.selects} "
            f"{self._value(blind, 'selection_rate')}.",
        )


def _is_real(change: Any) -> bool:
    return bool(change["p_adjusted"] < ALPHA)


def _balance(change: Any) -> str:
    """Call the change of a figure that is better low a gain or a cost."""
    if not change["difference"]:
        return "No change:"
    side = "cost:" if change["difference"] > 0 else "gain:"
    return side.capitalize() if _is_real(change) else f"Possible {side}"
