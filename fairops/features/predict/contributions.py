"""How much each raw column adds to a row's score: Shapley values against a background of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from fairops.features.predict.tree_shapley import fits_in_bits, tree_contributions
from fairops.model.columns import group_places, select
from fairops.model.encoder import Encoded
from fairops.model.fitted import FittedModel
from fairops.model.pickled import Pickled
from fairops.model.predictors import Constant, Network, Trees, ranked

MOST_ORDERS = 20
_BATCH_ROWS, _SURE = 20_000, 1e-15


def sample_rows(
    rows: pd.DataFrame, count: int, seed: int = 0, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Draw a background in random order, and in proportion to the weights if there are any."""
    random = np.random.default_rng(seed)
    if weights is None:
        return rows.iloc[random.permutation(len(rows))[:count]]
    return rows.iloc[random.choice(len(rows), count, p=weights / weights.sum())]


@dataclass(frozen=True, eq=False)
class Explainer:
    """Shares scores out among a model's raw columns. It takes rows whose numbers are read."""

    model: FittedModel
    background: pd.DataFrame
    seed: int = 0

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that make the score, without those that only pick a group's threshold."""
        own = getattr(self.model.predictor, "protected", None) or ()
        return list(dict.fromkeys(column.name for column in (*self.model.encoder.columns, *own)))

    @property
    def scale(self) -> str:
        """The unit of the contributions: "log-odds" if the model has them, or else "score"."""
        predictor = self.model.predictor
        has_margin = isinstance(predictor, Pickled) and predictor.has_margin
        return "log-odds" if has_margin or isinstance(predictor, Network | Trees) else "score"

    @property
    def is_exact(self) -> bool:
        predictor = self.model.predictor
        if isinstance(predictor, Network):
            return set(predictor.activations) == {"linear"}
        if isinstance(predictor, Trees):
            return fits_in_bits(predictor)
        return isinstance(predictor, Constant)

    def on_scale(self, scores: np.ndarray) -> np.ndarray:
        return logit(scores.clip(_SURE, 1 - _SURE)) if self.scale == "log-odds" else scores

    def scores(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the rows' scores on the `scale`."""
        return self._score(self.model.encoder.encode(rows))

    def _score(self, rows: Encoded) -> np.ndarray:
        predictor = self.model.predictor
        if isinstance(predictor, Network):
            return predictor.forward(rows)[:, 0]
        # A random decision has no reasons, but its chance has.
        score = predictor.chances if isinstance(predictor, Pickled) else predictor.score
        return self.on_scale(score(rows))

    def contributions(self, rows: pd.DataFrame, orders: int = MOST_ORDERS) -> np.ndarray:
        """Return each input's part of each row's score, indexed [row, input].

        A row's parts add up to its score less the background's mean score. Unless they are exact,
        they are estimated from so many `orders` of the inputs.
        """
        predictor, encode = self.model.predictor, self.model.encoder.encode
        if isinstance(predictor, Constant) or not len(rows):
            return np.zeros((len(rows), len(self.inputs)))
        if isinstance(predictor, Trees) and self.is_exact:
            own, others = (ranked(encode(t), predictor.ranks) for t in (rows, self.background))
            return tree_contributions(predictor, own, others)
        orders, count = 1 if self.is_exact else orders, len(self.background)
        # With many orders every row gets the same partners, so that its values do not depend on
        # its place. With few, the rows take turns, so that a group's mean meets them all.
        turns = np.arange(len(rows)) * orders * (orders < MOST_ORDERS)
        partners = (turns[:, None] + np.arange(orders)) % count
        steps = self._steps(rows, partners, shared=orders >= MOST_ORDERS)
        return steps + self._of_background[partners].mean(1)

    @cached_property
    def _of_background(self) -> np.ndarray:
        """The background's own contributions. They carry a row's values from a partner to the
        mean, which makes them add up, and exact where the model is a sum of its inputs."""
        count = len(self.background)
        return self._steps(self.background, np.tile(np.arange(count), (count, 1)))

    def _steps(self, rows: pd.DataFrame, partners: np.ndarray, shared: bool = False) -> np.ndarray:
        """Average the change of the score as each input passes from a partner's value to the
        row's, in a random order and in its reverse. `partners` is indexed [row, order]."""
        random, inputs = np.random.default_rng(self.seed), len(self.inputs)
        mix, total = self._mixer(rows), np.zeros((len(rows), inputs))
        orders = partners.shape[1]
        same = random.random((orders, inputs))
        batch = max(_BATCH_ROWS // (2 * orders * (inputs + 1)), 1)
        for start in range(0, len(rows), batch):
            own = np.arange(start, min(start + batch, len(rows)))
            shape = len(own), orders, inputs
            turn = (np.broadcast_to(same, shape) if shared else random.random(shape)).argsort(-1)
            turn = np.stack([turn, inputs - 1 - turn], 2)  # [row, order, way, input]
            joined = turn[..., None, :] < np.arange(inputs + 1)[:, None]
            other = len(rows) + partners[own][..., None, None, None]
            source = np.where(joined, own.reshape(-1, 1, 1, 1, 1), other)
            scores = self._score(mix(source.reshape(-1, inputs))).reshape(source.shape[:-1])
            total[own] = np.take_along_axis(np.diff(scores), turn, -1).mean((1, 2))
        return total

    def _mixer(self, rows: pd.DataFrame) -> Callable[[np.ndarray], Encoded]:
        """Make a function that builds rows from the positions [row, input] of their cells, which
        count through these rows and then through the background."""
        encoder, columns = self.model.encoder, self.model.columns
        names = [column.name for column in columns]
        table = pd.concat(
            [pd.concat(select(t, columns), axis=1, keys=names) for t in (rows, self.background)],
            ignore_index=True,
        )
        parts = [encoder.encode(t) for t in (rows, self.background)]
        numbers, codes = (
            np.vstack([getattr(p, key) for p in parts]) for key in ("numbers", "codes")
        )
        split, end = numbers.shape[1], len(encoder.columns)
        reads_table = any(one.columns or one.protected for one in self.model.pickles)

        def mix(source: np.ndarray) -> Encoded:
            cells = None
            if reads_table:
                taken = {
                    n: table[n].array.take(own)
                    for n, own in zip(self.inputs, source.T, strict=True)
                }
                cells = encoder, pd.DataFrame(taken)
            return replace(
                parts[0],
                numbers=np.take_along_axis(numbers, source[:, :split], 0),
                codes=np.take_along_axis(codes, source[:, split:end], 0),
                source=cells,
            )

        return mix

    def reasons(self, rows: pd.DataFrame, count: int) -> np.ndarray:
        """Name the inputs that pushed each row most toward its adverse decision, indexed
        [row, place], with None where fewer did."""
        model = self.model
        pushes = pd.DataFrame(self.contributions(rows), columns=self.inputs)
        if model.rule and len(rows):  # A group's higher threshold counts as a lower score.
            own, usual = (self.on_scale(model.rule.of(t)) for t in (rows, self.background))
            for column in model.rule.protected:
                share = (usual.mean() - own) / len(model.rule.protected)
                pushes[column.name] = pushes.get(column.name, 0) + share
            for name, decisive in self._decided_by_group(rows).items():
                pushes.loc[decisive, name] = -np.inf if model.policy.favorable else np.inf
        adverse = (pushes.to_numpy() * (-1 if model.policy.favorable else 1)).round(12)
        order = np.argsort(-adverse, axis=1, kind="stable")[:, :count]
        names = np.full((len(rows), count), None, dtype=object)
        pushed = np.take_along_axis(adverse, order, 1) > 0
        names[:, : order.shape[1]][pushed] = pushes.columns.to_numpy(dtype=object)[order[pushed]]
        return names

    def _decided_by_group(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Find, for each protected column, the rows that another of its values would have got
        selected. Nothing may outrank that reason."""
        rule, favorable = self.model.rule, self.model.policy.favorable
        assert rule
        scores, keys = self.model.decide(rows)[0], np.array(rule.groups)
        places = group_places(rows, rule.protected, rule.groups)
        passes = ((scores[:, None] > rule.thresholds) == favorable) & (places >= 0)[:, None]
        same = keys[:, None] == keys
        return {
            column.name: (passes & np.delete(same, place, 2).all(2)[places]).any(1)
            for place, column in enumerate(rule.protected)
        }
