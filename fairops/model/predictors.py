"""What turns encoded rows into scores. Fields are arrays, numbers, text or other predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit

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
        return expit(self.forward(rows)[:, 0])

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

    def goes_left(self, node: int | np.ndarray, values: np.ndarray) -> np.ndarray:
        """Split values at a node, or each row of them at its node in a column of nodes."""
        left = values <= self.threshold[node]
        return left if self.gaps_left is None else left | (np.isnan(values) & self.gaps_left[node])

    def score(self, rows: Encoded) -> np.ndarray:
        return expit(self.margins(ranked(rows, self.ranks)))

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Add up the baseline and the leaves that each row of a matrix reaches."""
        columns, logits = np.ascontiguousarray(rows.T), np.full(len(rows), self.baseline)
        pending = [(root, np.arange(len(rows))) for root in self.roots]
        while pending:
            node, members = pending.pop()
            if self.feature[node] < 0:
                logits[members] += self.value[node]
            elif len(members):
                goes_left = self.goes_left(node, columns[self.feature[node]].take(members))
                pending.append((self.left[node], members.compress(goes_left)))
                pending.append((self.right[node], members.compress(~goes_left)))
        return logits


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
