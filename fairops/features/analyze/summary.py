"""The report's answer, which the terminal, MLflow and notebooks repeat."""

import math
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from fairops.errors import counted, listing, number
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.key_figures import Scale, key_figure, per_thousand
from fairops.features.analyze.recommendation import gap_of, loss_of
from fairops.features.analyze.significance import is_real
from fairops.features.benchmark import hidden_disparity
from fairops.metrics import FOUR_FIFTHS, GAP, IN_UNITS, METRICS, WEIGHTED
from fairops.render.answer import Answer
from fairops.render.descriptions import method_text
from fairops.render.text import Words, direction_text, exact_percent

_NOTABLE_SHIFT = 0.1
"""A model that selects this much more or less than the baseline, as a share of it, says so."""
_ERROR_WORDS = {
    "cost": ("a {} cost of errors", "higher", "lower"),
    "rmse": ("{} errors", "larger", "smaller"),
}


class Summary:
    """What was decided about whom, which model to use, what it changes, and how sure that is."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.results = findings, findings.results
        self.advice, policy = findings.recommendation, findings.results.policy
        self.gap, self.loss = gap_of(policy), loss_of(policy)
        self.descriptions = {
            name: method_text(method, self.results.entries[name][1]["settings"], policy.is_amount)
            for name, method in self.results.models["method"].to_dict().items()
        }
        config = self.results.config
        self.people = "cases" if "id" in config["roles"] else "people"
        self.words = Words.of(self.results.target)
        names = config["groups"]
        self.protected = " and ".join(names) if len(names) < 3 else listing(names)
        self._read = " or ".join(names) if len(names) < 3 else "a protected column"

    @cached_property
    def answer(self) -> Answer:
        if (best := self.advice.best) is None:
            advice = "Train for longer, or say how many to select with --select."
            advice = "Add inputs that tell more." if self.results.policy.is_amount else advice
            line = "No model can be recommended: each gives nearly one answer."
            return Answer(line, self.question, caveats=[advice], tone="bad")
        gains = self._gains(best)
        unproven = gains is not None and not any(map(is_real, gains.values()))
        unproven |= math.isnan(self.advice.values[self.gap][best])
        reads_groups = bool(self.results.models.at[best, "reads_groups"])
        proviso = f", if it may use {self._read}" * reads_groups
        arrows = f" Arrows start at the baseline, {self.advice.baseline}."
        return Answer(
            f"Recommended{', but not proven' * unproven}: {best}{proviso}. {self._reason(best)}",
            self.question + arrows * (gains is not None),
            [key_figure(self.findings, best, key, scale) for key, scale in self.scales.items()],
            " ".join(self._sureness(best)) or "There is no other model to tell by.",
            list(self._caveats(best)),
            "unsure" if unproven else "plain" if gains is None else "good",
        )

    @property
    def question(self) -> str:
        tried = counted(int((self.results.models["method"] != "constant").sum()), "model")
        tested = f"{self.results.folds[0].groups.sizes.sum():,} {self.people}"
        if weight := self.results.config["roles"].get("weight"):
            tested += f", weighted by {weight}"
        return " ".join([f"We tested {tried} on {tested}, by {self.protected}.", *self._meaning])

    @property
    def _meaning(self) -> list[str]:
        config, policy, sentences = self.results.config, self.results.policy, []
        if policy.has_direction:
            rule = f"the {exact_percent(policy.select)} likeliest" if policy.select else "those"
            outcome = f"“{config['label']}” = {config['classes'][policy.favorable]}"
            good = "" if policy.is_assumed else "the good outcome, "
            predicted = "to have" if policy.select else "predicted to have"
            sentences.append(f"Each “selects” {rule} {predicted} {good}{outcome}.")
        if policy.cost:
            counted_cost, other_cost = policy.cost[:: 1 if policy.favorable else -1]
            sentences.append(
                f"A wrong selection costs {counted_cost:g}, a wrong refusal {other_cost:g}."
                if policy.has_direction
                else f"Being wrongly {self.words.selected} costs {counted_cost:g}, and the other "
                f"error {other_cost:g}."
            )
        return sentences

    @property
    def command(self) -> str:
        """The command that registers the recommended model."""
        if (best := self.advice.best) is None:
            return ""
        run_id, entry = self.results.entries[best]
        name = "-".join(re.findall(r"\w+", self.results.dataset)) or "model"
        words = [run_id, f"--model={entry['name']}", f"--name={name}"]
        return shlex.join(["fairops", "promote", *words])

    def value(self, model: str | None, key: str) -> str:
        text = self.scales[key].text if key in self.scales else per_thousand
        return text(self.advice.values[key][str(model)])

    def _gains(self, best: str) -> dict[str, Any] | None:
        """The changes for the better, by name; None where there is nothing to compare."""
        names = {self.gap: "the narrower gap", self.loss: "the drop in errors"}
        changes = {name: self.advice.change(best, key) for key, name in names.items()}
        if all(change is None for change in changes.values()):
            return None
        return {name: c for name, c in changes.items() if c is not None and c["difference"] < 0}

    def _reason(self, best: str) -> str:
        if math.isnan(self.advice.values[self.gap][best]):
            return "The groups are too small to judge its fairness."
        if best == self.advice.baseline:
            return "No fairness fix strikes a better balance than this baseline."
        if self._gains(best) is None:
            return "It has the best balance of fairness and errors."
        gap, loss = (self.advice.change(best, key) for key in (self.gap, self.loss))
        errors, more, fewer = _ERROR_WORDS.get(self.loss, ("{} errors", "more", "fewer"))
        price = "no clear change in errors"
        if is_real(loss):
            price = errors.format(more if loss["difference"] > 0 else fewer)
        if not is_real(gap):
            return f"It is not clearly fairer, and has {price}."
        alike = "more" if gap["difference"] < 0 else "less"
        return f"It treats the groups {alike} alike, with {price}."

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """The figures of the answer, and how each is told."""
        unit = "per 1,000"
        which = "" if self.findings.impact_ratios["judged"].all() else "the larger "
        gap, note = f"Widest gap between {which}groups", f"in the number {self.words.selected}"
        scales = {GAP: Scale(gap, per_thousand, unit, "narrower", "wider", note=note)}
        if self.loss == "cost":
            scales["cost"] = Scale("Cost of errors", per_thousand, unit, "less", "more")
        else:
            scales[self.loss] = Scale("Wrong decisions", per_thousand, unit, "fewer", "more")
        if self.results.policy.has_direction:
            name, note = METRICS["impact_ratio"].name, f"1 is equal, under {FOUR_FIFTHS} a concern"
            scales["impact_ratio"] = Scale(name, _ratio, "", "lower", "higher", 1, note)
        return scales

    def _sureness(self, best: str) -> Iterator[str]:
        if (gains := self._gains(best)) is not None:
            if real := [name for name, change in gains.items() if is_real(change)]:
                yield f"{' and '.join(real).capitalize()} cannot be put down to chance."
            elif not gains:
                yield "It has neither a narrower gap nor fewer errors than the baseline."
            else:
                tried = any(change["ci_high"] < 0 for change in gains.values())
                cause = "the best of so many can be lucky" if tried else "its lead could be chance"
                yield f"Not proven: {cause}. More data would tell."
        yield from self._within_limit(best)
        beaten, close = self.advice.beaten, self.advice.close
        # Under a policy a lead in either of two things counts, so it need not be one in both.
        by_one_score = self.results.policy.cuts_at_half or self.results.policy.is_amount
        lead = "overall" if by_one_score else "in fairness or in usefulness"
        if beaten and close:
            among = ", the baseline among them," * (self.advice.baseline in close)
            yield (
                f"It clearly leads {len(beaten)} of {len(beaten + close)} other models {lead}; "
                f"the rest{among} may be as good."
            )
        elif beaten:
            yield f"It clearly leads every other model {lead}."
        elif close:
            yield "Taking errors and fairness together, it is not clearly ahead of any other model."

    def _within_limit(self, best: str) -> Iterator[str]:
        tolerance, change = self.findings.tolerance, self.advice.change(best, self.loss)
        if tolerance is None or change is None:
            return
        answer = "may or may not be within"
        if change["bound"] < tolerance:
            answer = "is very likely within"
        elif change["ci_low"] > tolerance:
            answer = "very likely exceeds"
        limit = tolerance * (1 if self.loss in IN_UNITS else 1000)
        yield f"The loss {answer} your limit of {limit:,g} {self.scales[self.loss].unit}."

    def _caveats(self, best: str) -> Iterator[str]:
        results, config = self.results, self.results.config
        yield from direction_text(results.policy, config["label"], config["classes"])
        if results.models.at[best, "reads_groups"]:
            yield f"It reads {self._read} to predict: check that this is allowed. {self._blind()}"
        yield from self._disparities(best)
        if self.advice.beats_constant is False:
            yield "It is not clearly more useful than giving everyone the same answer."
        if self.advice.fairer:
            rival, *others = self.advice.fairer
            reads = f", and it reads {self._read}" * int(results.models.at[rival, "reads_groups"])
            also = f" So {'are' if others[1:] else 'is'} {listing(others, 2)}." * bool(others)
            yield f"{rival} is clearly fairer: {self._briefly(rival)}{reads}.{also}"
        if (change := self.advice.change(best, "selection_rate")) is not None:
            before = self.advice.values["selection_rate"][str(self.advice.baseline)]
            if abs(change["difference"]) > _NOTABLE_SHIFT * before:
                yield (
                    f"It {self.words.selects} {self.value(best, 'selection_rate')} per 1,000 in "
                    f"all, and the baseline {per_thousand(before)}."
                )
        if results.models.at[best, "optimistic"]:
            yield f"It was tuned on these {self.people}: expect a little worse on others."
        if results.protocol.design == "periods":
            yield "This holds for the periods tested; later ones may differ."

    def _disparities(self, best: str) -> Iterator[str]:
        results, place = self.results, self.results.names.index(best)
        own, folds = results.summaries[place], [fold.of_model(place) for fold in results.folds]
        if (ratio := own["impact_ratio"]) < FOUR_FIFTHS:
            share = exact_percent(float(_ratio(ratio)))
            yield f"One group is still selected only {share} as often as another."
        elif hidden := hidden_disparity(folds, own):
            yield hidden
        if (columns := results.folds[0].groups.probable) and results.policy.has_direction:
            yield (
                f"No one's {listing(columns)} is known, so the figures are estimates. If names and "
                f"places matter in themselves, the ratio may be as far as {_ratio(own[WEIGHTED])}."
            )

    def _briefly(self, model: str) -> str:
        errors = "cost of errors" if self.loss == "cost" else "wrong decisions"
        gap = "unknown" if math.isnan(self.advice.values[GAP][model]) else self.value(model, GAP)
        return f"gap {gap}, {errors} {self.value(model, self.loss)}"

    def _blind(self) -> str:
        if (blind := self.advice.blind) is None:
            return "No usable model does without; try --suite frontier."
        if blind == self.advice.baseline:
            return f"The best that does not is the baseline, {blind}."
        tuned = "; a little optimistic" * int(self.results.models.at[blind, "optimistic"])
        return f"The best that does not is {blind} ({self._briefly(blind)}{tuned})."


def _ratio(value: float) -> str:
    """Round a ratio to two decimals, or to more where that would hide a miss of four fifths."""
    return number(value, 2 if round(value, 2) != FOUR_FIFTHS or value >= FOUR_FIFTHS else 4)
