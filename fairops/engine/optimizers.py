"""Optimisers as pure functions from weights, state and a gradient to new weights and state."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairops.engine.backend import Tensor, materialize, tf
from fairops.engine.elementary import root

EPSILON = 1e-7


def _descend(weights: Any, direction: Any, squares: Any, rate: Any, factor: Tensor = 1.0) -> Any:
    """Move the weights against the direction. All four arguments are nested alike."""

    def move(weight: Tensor, direction: Tensor, square: Tensor, rate: Tensor) -> Tensor:
        return weight - rate * factor * direction / (root(square) + EPSILON)

    return tf.nest.map_structure(move, weights, direction, squares, rate)


@dataclass(frozen=True)
class Adam:
    """Kingma and Ba (2015), with the bias correction folded into the rate."""

    beta1: float
    beta2: float

    def start(self, weights: Any) -> Any:
        zeros = tf.nest.map_structure(np.zeros_like, weights)
        return {"steps": np.float32(0), "mean": zeros, "square": zeros}

    def update(self, weights: Any, state: Any, gradient: Any, rate: Any) -> tuple[Any, Any]:
        each, b1, b2 = tf.nest.map_structure, self.beta1, self.beta2
        steps = state["steps"] + 1
        mean = each(lambda m, g: b1 * m + (1 - b1) * g, state["mean"], gradient)
        square = each(lambda v, g: b2 * v + (1 - b2) * g * g, state["square"], gradient)
        correction = materialize(tf.sqrt(1 - b2**steps) / (1 - b1**steps))
        moved = _descend(weights, mean, square, rate, correction)
        return moved, {"steps": steps, "mean": mean, "square": square}


@dataclass(frozen=True)
class Adagrad:
    """Duchi et al. (2011), with the sums starting at zero."""

    def start(self, weights: Any) -> Any:
        return tf.nest.map_structure(np.zeros_like, weights)

    def update(self, weights: Any, state: Any, gradient: Any, rate: Any) -> tuple[Any, Any]:
        each = tf.nest.map_structure
        sums = each(lambda total, g: total + g * g, state, gradient)
        return _descend(weights, gradient, sums, rate), sums
