"""How much each raw column adds to a row's score: Shapley values against a background of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from .encoder import Encoded
from .fitted import FittedModel
from .mixing import Mixer
from .pickled import Classifier
from .pipelines import Insides
from .predictors import Constant, Network, Trees, ranked
from .tree_shapley import fits_in_bits, tree_contributions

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


class Contributions(NamedTuple):
    values: np.ndarray
    """Each input's part of each row's score, indexed [row, input]."""
    are_exact: bool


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

    @cached_property
    def _insides(self) -> Insides | None:
        if not isinstance(predictor := self.model.predictor, Classifier):
            return None
        return Insides.of(predictor, self.model.encoder.encode(self.background))

    @property
    def trees(self) -> Trees | None:
        if isinstance(self.model.predictor, Trees):
            return self.model.predictor
        return self._insides.forest if self._insides else None

    @cached_property
    def scale(self) -> str:
        """The unit of the contributions: "amount", "log-odds" if the model has them, or "score"."""
        if self.model.policy.is_amount:
            return "amount"
        predictor = self.model.predictor
        has_margin = isinstance(predictor, Network | Trees)
        if isinstance(predictor, Classifier):
            has_margin = self._insides.is_log_odds if self._insides else predictor.has_margin
        return "log-odds" if has_margin else "score"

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
        score = predictor.chances if isinstance(predictor, Classifier) else predictor.score
        return self.on_scale(score(rows))

    def mixer(self, rows: pd.DataFrame) -> Mixer:
        return Mixer(self.model, self.inputs, rows, self.background)

    def mixed_scores(self, mixer: Mixer, source: np.ndarray) -> np.ndarray:
        """Score the rows whose cells are at these positions, indexed […, input]."""
        flat = source.reshape(-1, source.shape[-1])
        return self._score(mixer(flat)).reshape(source.shape[:-1])

    def contributions(self, rows: pd.DataFrame, orders: int = MOST_ORDERS) -> Contributions:
        """Share out each row's score less the background's mean score.

        Unless the shares are exact, they are estimated from so many `orders` of the inputs.
        """
        predictor, encode, inputs = self.model.predictor, self.model.encoder.encode, self.inputs
        if isinstance(predictor, Constant) or not len(rows):
            return Contributions(np.zeros((len(rows), len(inputs))), True)
        if isinstance(predictor, Trees) and fits_in_bits(predictor, len(inputs)):
            own, others = (ranked(encode(t), predictor.ranks) for t in (rows, self.background))
            origins = np.arange(len(inputs))
            values = tree_contributions(predictor, own, others, origins, len(inputs))
            return Contributions(values, True)
        mixer = self.mixer(rows)
        if self._insides and (exact := self._insides.contributions(mixer)) is not None:
            return Contributions(exact, True)
        is_linear = isinstance(predictor, Network) and set(predictor.activations) == {"linear"}
        orders, count = 1 if is_linear else orders, len(self.background)
        # With many orders every row gets the same partners, so that its values do not depend on
        # its place. With few, the rows take turns, so that a group's mean meets them all.
        turns = np.arange(len(rows)) * orders * (orders < MOST_ORDERS)
        partners = (turns[:, None] + np.arange(orders)) % count
        steps = self._steps(mixer, partners, shared=orders >= MOST_ORDERS)
        return Contributions(steps + self._of_background[partners].mean(1), is_linear)

    @cached_property
    def _of_background(self) -> np.ndarray:
        """The background's own contributions. They carry a row's values from a partner to the
        mean, which makes them add up, and exact where the model is a sum of its inputs."""
        count = len(self.background)
        return self._steps(self.mixer(self.background), np.tile(np.arange(count), (count, 1)))

    def _steps(self, mixer: Mixer, partners: np.ndarray, shared: bool = False) -> np.ndarray:
        """Average the change of the score as each input passes from a partner's value to the
        row's, in a random order and in its reverse. `partners` is indexed [row, order]."""
        random, inputs = np.random.default_rng(self.seed), len(self.inputs)
        (rows, orders), total = partners.shape, np.zeros((mixer.count, inputs))
        same = random.random((orders, inputs))
        batch = max(_BATCH_ROWS // (2 * orders * (inputs + 1)), 1)
        for start in range(0, rows, batch):
            own = np.arange(start, min(start + batch, rows))
            shape = len(own), orders, inputs
            turn = (np.broadcast_to(same, shape) if shared else random.random(shape)).argsort(-1)
            turn = np.stack([turn, inputs - 1 - turn], 2)  # [row, order, way, input]
            joined = turn[..., None, :] < np.arange(inputs + 1)[:, None]
            other = rows + partners[own][..., None, None, None]
            scores = self.mixed_scores(mixer, np.where(joined, own.reshape(-1, 1, 1, 1, 1), other))
            total[own] = np.take_along_axis(np.diff(scores), turn, -1).mean((1, 2))
        return total
