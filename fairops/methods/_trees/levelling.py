"""From plain trees for an amount to predictions that are spread alike in all groups, blindly.

Each row's target is its plain prediction plus a multiplier, which follows the shift that would put
its group on the barycentre. Trees cannot read the group, so they learn the shift that its inputs
lead one to expect. As in `goals.py`, the folds' test rows alone say how far is left to go.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairops.data.problem import Problem
from fairops.data.splits import Split, enough
from fairops.methods._selection.barycentre import hosts_of, shifts_to_barycentre
from fairops.methods._trees.folds import FOLDS
from fairops.methods._trees.growing import Binned, Ensemble, TreeSize
from fairops.model.fitted import shifts_at

_STEP, _FORESIGHT, _PACE, _DAMPING, _KEPT = 0.3, 3.0, 4.0, 10.0, 0.95
_FURTHEST, _STOPS = 1.5, 15


@dataclass(frozen=True, eq=False)
class Levelling:
    plain: list[Ensemble]
    """The folds' models, and last that of all the rows."""
    hosts: np.ndarray
    codes: list[np.ndarray]
    """The host group of each model's training rows."""
    tested: Problem
    """The folds' test rows, one after another."""

    @classmethod
    def of(cls, problem: Problem, trees: int, size: TreeSize) -> Self:
        everything, hosts = np.arange(len(problem)), hosts_of(problem.groups)
        splits = enough(problem.inner_splits(FOLDS)) or [Split(everything, everything, 0)]
        plain, codes, size = [], [], size.steadied(problem)
        for split in (*splits, Split(everything, everything[:0], problem.seed)):
            seen = problem.take(split.train, split.seed)
            binned = Binned.of(seen, seen.encoder.encode(problem.table.iloc[split.test]), True)
            binned = replace(binned, units=problem.units)
            plain.append(Ensemble.fit(binned, problem.taught[split.train], trees, size))
            codes.append(hosts[seen.groups.codes])
        tested = problem.take(np.concatenate([split.test for split in splits]), problem.seed)
        return cls(plain, hosts, codes, tested)

    def branches(self, trees: int, size: TreeSize, ascent: float) -> list[Ensemble]:
        """Grow all the models in step, as far toward parity as these trees take them."""
        models, groups = list(self.plain), self.tested.groups.merged(self.hosts)
        targets, is_monotone = [m.margins for m in models], any(models[0].binned.signs or ())
        rate = min(_PACE * size.learning_rate, 1)
        size = TreeSize(rate, size.leaves, 4 * size.leaf_rows, _DAMPING * size.l2)
        for _ in range(trees):
            moves = shifts_to_barycentre(_unseen(models), groups, self.tested.unit_weights)
            for place, model in enumerate(models):
                move = _STEP * ascent * shifts_at(model.margins, self.codes[place], *moves)
                targets[place] = targets[place] + move
                # A monotone tree cannot undo what earlier ones did, so those have to fade.
                model = model.shrunk(_KEPT, 0) if is_monotone else model
                models[place] = model.grown(targets[place] + _FORESIGHT * move, size)
        return models

    def landed(self, branches: list[Ensemble], goal: float | None) -> Ensemble:
        """Go the least part of the way that reaches the goal, or else that with the best score."""
        # Further on, the plain trees would count negatively, and turn their directions round.
        furthest = min(_FURTHEST, 1 / max(1 - branches[0].scales[0], 1e-9))
        shares = np.linspace(0, furthest * (1 - 1e-9), _STOPS + 1)
        start, end = _unseen(self.plain), _unseen(branches)
        along = start + shares[:, None] * (end - start)
        values = self.tested.predicted(along, along).value("ks_parity" if goal else "fu_ks")
        share = shares[np.nan_to_num(values).argmax()]
        if goal and (values >= goal).any():
            first = int((values >= goal).argmax())
            last = slice(max(first - 1, 0), first + 1)
            share = np.interp(goal, values[last], shares[last])
        return self.plain[-1].toward(branches[-1], float(share))


def _unseen(models: list[Ensemble]) -> np.ndarray:
    return np.concatenate([model.unseen for model in models])
