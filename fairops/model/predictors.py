"""What turns encoded rows into scores. Fields are arrays, numbers, text or other predictors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from . import leaf_masks
from .encoder import Encoded
from .pickled import Pickled
from .policy import DEFAULT_POLICY

LEAK = 0.2
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "leaky_relu": lambda x: np.maximum(x, LEAK * x, out=x),
}


class Predictor(Protocol):
    def score(self, rows: Encoded) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Constant:
    value: float

    def score(self, rows: Encoded) -> np.ndarray:
        return np.full(len(rows), self.value)


@dataclass(frozen=True, eq=False)
class Network:
    kernels: list[np.ndarray]
    biases: list[np.ndarray]
    activations: list[str]
    representation: int = 0
    """How many of the first layers make the learned representation, if there is one."""
    is_log_odds: bool = True
    """Whether its output is the log-odds of its score, or else the score itself."""

    def forward(self, rows: Encoded, depth: int | None = None) -> np.ndarray:
        """The output of the first `depth` layers, in double precision."""
        values = rows.times(self.kernels[0])
        for index, activation in enumerate(self.activations[:depth]):
            if index:
                values = values @ self.kernels[index]
            values += self.biases[index]
            values = ACTIVATIONS[activation](values)
        return values

    def score(self, rows: Encoded) -> np.ndarray:
        margins = self.forward(rows)[:, 0]
        return expit(margins) if self.is_log_odds else margins

    def in_units(self, centre: float, spread: float) -> "Network":
        """Make a network that has learned a standardized amount give the amount itself."""
        kernels = [*self.kernels[:-1], self.kernels[-1].astype(float) * spread]
        biases = [*self.biases[:-1], self.biases[-1].astype(float) * spread + centre]
        return replace(self, kernels=kernels, biases=biases, is_log_odds=False)

    def then(self, head: "Network") -> "Network":
        """Stack `head` on this network, which becomes its representation."""
        return Network(
            self.kernels + head.kernels,
            self.biases + head.biases,
            self.activations + head.activations,
            len(self.kernels),
        )


def ranked(rows: Encoded, ranks: list[np.ndarray]) -> np.ndarray:
    """Return the numbers, then each category's rank. A column's last rank is for unseen ones."""
    columns = [rank[codes] for rank, codes in zip(ranks, rows.codes.T, strict=True)]
    return np.column_stack([rows.numbers, *columns])


@dataclass(frozen=True, eq=False)
class Trees:
    """Boosted trees over `ranked` rows. All nodes are in one list; a leaf's feature is −1."""

    ranks: list[np.ndarray]
    baseline: float
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray
    gaps_left: np.ndarray | None = None
    """For each node, whether a gap goes left. None for trees that are never given a gap."""
    is_log_odds: bool = True
    """Whether the margins are log-odds, or else the scores themselves."""

    def goes_left(self, node: int | np.ndarray, values: np.ndarray) -> np.ndarray:
        """Split values at a node, or each row of them at its node in a column of nodes."""
        left = values <= self.threshold[node]
        return left if self.gaps_left is None else left | (np.isnan(values) & self.gaps_left[node])

    def score(self, rows: Encoded) -> np.ndarray:
        margins = self.margins(ranked(rows, self.ranks))
        return expit(margins) if self.is_log_odds else margins

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Add up the baseline and the leaves that each row of a matrix reaches."""
        return leaf_masks.margins(self, rows)


@dataclass(frozen=True, eq=False)
class Vote:
    """The weighted share of its members that decide for the positive class."""

    members: list[Predictor]
    weights: np.ndarray

    def score(self, rows: Encoded) -> np.ndarray:
        votes = np.column_stack([DEFAULT_POLICY.decide(one.score(rows)) for one in self.members])
        return np.clip(votes @ self.weights, 0, 1)


@dataclass(frozen=True, eq=False)
class Mixture(Vote):
    """The weighted mean of its members' scores."""

    @property
    def requirements(self) -> list[str]:
        return sorted({need for one in self.members for need in getattr(one, "requirements", ())})

    def score(self, rows: Encoded) -> np.ndarray:
        return np.clip(
            np.column_stack([one.score(rows) for one in self.members]) @ self.weights, 0, 1
        )


PREDICTORS = {kind.__name__: kind for kind in (Constant, Network, Trees, Vote, Mixture, Pickled)}
