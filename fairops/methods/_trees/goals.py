"""Two ways from plain trees to an impact ratio on new rows.

In both, the folds' models grow in step, and their test rows alone say how far is left to go. A
model of all the rows takes the same steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from fairops.methods._trees.folds import Folds, Start
from fairops.methods._trees.growing import Ensemble, Extra, TreeSize
from fairops.methods._trees.multipliers import pushing

_ROUNDS, _MONOTONE_ROUNDS, _REFINEMENTS = 4, 10, 3
_INSISTENCE, _IMITATION_PACE = 15.0, 6.0
_ASCENT_PACE, _FORESIGHT = 1.5, 3.0
_SWING = 0.02
_KEPT, _DAMPING = 0.95, 10.0
_FURTHEST, _STOPS, _NEGLIGIBLE = 1.5, 15, 0.005


@dataclass(frozen=True)
class Steering:
    folds: Folds
    starts: Sequence[Start]
    """Those of the folds, and then any of all the rows."""
    goal: float
    trees: int
    size: TreeSize
    temperature: float

    @property
    def plain(self) -> list[Ensemble]:
        return [start.trees for start in self.starts]

    @property
    def _is_monotone(self) -> bool:
        return any(self.starts[0].trees.binned.signs or ())

    def _grown(
        self, model: Ensemble, targets: np.ndarray, pace: float, extra: Extra, cut: float
    ) -> Ensemble:
        # A monotone tree cannot undo what earlier ones did, so those have to fade.
        model = model.shrunk(_KEPT, cut) if self._is_monotone else model
        rate, l2 = min(pace * self.size.learning_rate, 1), _DAMPING * self.size.l2
        size = self.size._replace(learning_rate=rate, l2=l2)
        return model.grown(targets, size, extra)

    def by_imitation(self) -> list[Ensemble]:
        """Learn the plug-in rule's decisions, and keep each score as near the plain one as may be.

        Each round prices the rule anew, for how far the models' rates are from its expected ones.
        """
        folds, plug_in, models = self.folds, self.folds.plug_in, self.plain
        cuts, errors = folds.cuts(models), np.zeros(plug_in.q.shape[1])
        chances = [expit(model.margins) for model in models]
        # Constrained trees follow the rule less well, so its prices need more corrections.
        rounds, passed = _MONOTONE_ROUNDS if self._is_monotone else _ROUNDS, []
        for done, steps in enumerate(np.array_split(range(self.trees), rounds)):
            for _ in range(1 if done else _REFINEMENTS):
                prices, bar, taught = folds.taught(self.goal, errors)
                expected = plug_in.expected_rates(taught)
                errors = folds.rates(taught) - expected
            for place, (start, own) in enumerate(zip(self.starts, chances, strict=True)):
                p = own if folds.sign > 0 else 1 - own
                worth, cut = (
                    folds.sign * (p + folds.calibrated(start.q) @ prices - bar),
                    cuts[place],
                )
                extra = partial(_crossing, _INSISTENCE * worth, cut, self.temperature)
                for _ in steps:
                    models[place] = self._grown(models[place], own, _IMITATION_PACE, extra, cut)
            rates = folds.rates(folds.selected(models))
            errors = rates - expected
            passed.append((plug_in.ratios.lowest(rates), list(models)))
        # Near the end of what trees can reach, the corrections swing.
        best = min(self.goal, max(ratio for ratio, _ in passed)) - _SWING
        return self._landed(next(own for ratio, own in reversed(passed) if ratio >= best))

    def by_ascent(self, step: float) -> list[Ensemble]:
        """Push the rows of the groups that are behind, by multipliers that follow the shortfall."""
        folds, ratios, models = self.folds, self.folds.plug_in.ratios, self.plain
        shares = np.maximum(folds.plug_in.weights @ folds.plug_in.q, 1e-9)
        scale, multipliers = ratios.smaller_shares(shares), np.zeros(len(ratios.behind))
        for _ in range(self.trees):
            cuts, selected = folds.cuts(models), folds.selected(models)
            overall = max(folds.plug_in.weights @ selected, 1e-9)
            short = ratios.shortfalls(folds.rates(selected), self.goal) / overall
            move = 2 * step * scale * short
            multipliers = (multipliers + move).clip(0)
            # Trees answer late. Looking some steps ahead keeps the multipliers from swinging.
            pulls = ratios.pulls((multipliers + _FORESIGHT * move).clip(0), self.goal)
            pushes = -folds.sign * (ratios.members @ (pulls / shares) - pulls.sum())
            for place, (start, cut) in enumerate(zip(self.starts, cuts, strict=True)):
                extra = partial(_pushing, start.groups.per_row(pushes), cut, self.temperature)
                models[place] = self._grown(models[place], start.labels, _ASCENT_PACE, extra, cut)
        return self._landed(models)

    def _landed(self, models: list[Ensemble]) -> list[Ensemble]:
        """Go the least part of the way from the plain models that reaches the goal, or is best."""

        def at(share: float) -> list[Ensemble]:
            return [one.toward(own, share) for one, own in zip(self.plain, models, strict=True)]

        # Further on, the plain trees would count negatively, and turn their directions round.
        furthest = min(_FURTHEST, 1 / max(1 - models[0].scales[0], 1e-9))
        shares, ratios = np.linspace(0, furthest * (1 - 1e-9), _STOPS + 1), []
        for share in shares:
            ratios.append(self.folds.ratio(at(share)))
            if ratios[-1] >= self.goal:
                last = slice(max(len(ratios) - 2, 0), len(ratios))
                return at(float(np.interp(self.goal, ratios[last], shares[last])))
        return at(shares[np.argmax(np.array(ratios) >= max(ratios) - _NEGLIGIBLE)])


def _crossing(
    worth: np.ndarray, cut: float, temperature: float, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth hinge that moves each row to the side of the cut where its `worth` lies."""
    astray = expit(np.sign(worth) * (cut - margins) / temperature)
    # The hinge is straight far from the cut, where its own Hessian would allow any step.
    return -worth * astray, abs(worth) * astray * np.maximum((1 - astray) / temperature, 1)


def _pushing(
    pushes: np.ndarray, cut: float, temperature: float, margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return pushing(pushes, margins - cut, temperature)
