"""What a method declares: networks, the players that train them, and phases."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from fairops.data.problem import Problem
from fairops.engine.backend import Tensor, pin_layout, tf
from fairops.engine.batch import Rows
from fairops.engine.nets import Net
from fairops.engine.shape import Shape
from fairops.engine.sums import last_axis_sum

Weights = dict[str, dict[str, Tensor]]
"""Weights by network, and then by array."""


@dataclass
class Step:
    """All that a loss can see at one training step."""

    shape: Shape
    nets: Mapping[str, Net]
    weights: Weights
    x: Rows
    facts: Mapping[str, Tensor]
    """Per-row values as [fold, 1, 1, row]: `label`, `group`, `mask` and the game's own."""
    values: Mapping[str, Tensor]
    """The numbers in which settings differ, as [1, setting, 1, 1]."""
    index: Tensor
    """Steps already taken."""
    epoch_length: Tensor
    """The steps in each fold's epoch, as [fold, 1, 1, 1]."""
    seeds: Tensor
    """Each fold's seed."""
    own_features: Tensor
    """[fold, 1, feature, 1]: a feature's position in the fold's own encoding, or −1 for padding."""
    phase_span: Tensor = (0, 1)
    """The index of this phase's first step, and of the step after its last."""
    reported: dict[str, Tensor] = field(default_factory=dict)
    _passes: list[tuple[tuple[Any, ...], Tensor]] = field(default_factory=list)

    @property
    def epoch(self) -> Tensor:
        """Each fold's epoch, counted from 1."""
        return tf.cast(self.index // self.epoch_length + 1, tf.float32)

    @property
    def progress(self) -> Tensor:
        """The share of this phase's steps already taken."""
        start, stop = self.phase_span[0], self.phase_span[1]
        return tf.cast(self.index - start, tf.float32) / tf.cast(stop - start, tf.float32)

    @property
    def y(self) -> Tensor:
        return self.facts["label"]

    @property
    def mask(self) -> Tensor:
        """Each row's weight, and 0 for padding."""
        return self.facts["mask"]

    @cached_property
    def groups(self) -> Tensor:
        """Each row's group, one-hot: [fold, 1, group, row]."""
        return tf.one_hot(
            tf.cast(self.facts["group"][:, :, 0], tf.int32), self.shape.groups, axis=2
        )

    @cached_property
    def compared(self) -> list[Tensor]:
        """Like `groups`, for each set of groups to be equalised: all, or each column's own."""
        return [self.merged(self.groups, values) for values in self.shape.columns] or [self.groups]

    @staticmethod
    def merged(by_group: Tensor, values: tuple[int, ...]) -> Tensor:
        """Sums over the groups that share a value in one of `shape.columns`."""
        members = np.eye(max(values) + 1, dtype=np.float32)[list(values)]
        return tf.einsum("gv,fsgr->fsvr", members, by_group)

    def run(self, net: str, inputs: Tensor, side: Tensor | None = None) -> Tensor:
        """Run a network. Losses that run the same weights on the same inputs share one pass."""
        arguments = self.weights[net], inputs, side
        for earlier, outputs in self._passes:
            if all(map(operator.is_, arguments, earlier)):
                return outputs
        outputs = self.nets[net].apply(*arguments, self.shape)
        self._passes.append((arguments, outputs))
        return outputs

    def report(self, name: str, loss: Tensor) -> Tensor:
        """Record a loss for the training curves, and hand it back."""
        self.reported[name] = loss[:, :, 0, 0]
        return loss


Loss = Callable[[Step], Tensor]
"""A function that gives each member's loss at a step, as [fold, setting, 1, 1]."""


@dataclass(frozen=True)
class Player:
    """Descends a loss over the weights of some networks, with an optimiser of its own."""

    nets: tuple[str, ...]
    loss: Loss
    rate: Callable[[Step], Tensor]
    rule: Callable[[Step, Weights, Callable[[Loss], Weights]], Weights] | None = None
    """Turns the loss's gradient into the direction to descend; it may ask for other gradients."""


@dataclass(frozen=True)
class Phase:
    players: tuple[Player, ...]
    """They move in this order at every step, each seeing the moves before its own."""
    share: float = 1.0
    """Its part of the steps, relative to the other phases."""
    together: bool = False
    """Whether the players move at once instead, all from the weights that the step began with."""


class Game(Protocol):
    """What the trainer needs of a method. Games that are equal share compiled code."""

    @property
    def batch_size(self) -> int: ...
    @property
    def optimizer(self) -> Literal["adam", "adagrad"]: ...
    def __hash__(self) -> int: ...
    def nets(self, shape: Shape) -> dict[str, Net]: ...
    def phases(self) -> Sequence[Phase]: ...
    def facts(self, problem: Problem) -> dict[str, np.ndarray]: ...
    def betas(self) -> tuple[float, float]: ...


def per_member(value: Tensor) -> Tensor:
    """Turn [fold, setting, 1, 1] so that it broadcasts against weights, or turn it back."""
    return tf.transpose(value, [0, 2, 1, 3])


def inner_product(left: Weights, right: Weights) -> Tensor:
    """Take each member's inner product over all the weights given: [fold, 1, setting, 1]."""

    def by_member(weights: Weights) -> Tensor:
        arrays = [per_member(array) for array in tf.nest.flatten(weights)]
        return tf.concat([tf.reshape(one, [*one.shape[:2], 1, -1]) for one in arrays], 3)

    @tf.custom_gradient
    def within(a: Tensor, b: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        total = last_axis_sum(pin_layout(a) * pin_layout(b))[..., None]
        return total, lambda upstream: (upstream * b, upstream * a)

    return per_member(within(by_member(left), by_member(right)))
