"""Train a stack, and hand back each member on its own, in NumPy."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np

from fairops.data.problem import Problem
from fairops.engine.backend import tf, without_collection
from fairops.engine.batch import Schedule, upload
from fairops.engine.game import Game
from fairops.engine.loop import compiled_loop, optimizer_of, unfold
from fairops.engine.nets import Arrays
from fairops.engine.shape import Shape

STEPS_PER_CALL = 512
CURVE_POINTS = 40

Curve = list[tuple[int, float]]


@dataclass
class Member:
    weights: dict[int, dict[str, Arrays]] = field(default_factory=dict)
    """At each checkpoint and at the end, by the number of steps taken."""
    curves: dict[str, Curve] = field(default_factory=dict)
    """Each reported loss, averaged since the point before."""
    failure: str | None = None


def initial_weights(game: Game, problem: Problem) -> dict[str, Arrays]:
    """They depend on the fold's seed and the network's name, so a fold's settings start alike."""
    shape, own = Shape.of(problem), problem.encoder.widths
    return {
        name: net.initial(
            shape, own, np.random.default_rng([problem.seed, zlib.crc32(name.encode())])
        )
        for name, net in game.nets(shape).items()
    }


def _member_inputs(problems: Sequence[Problem], values: Sequence[Mapping[str, float]]) -> Any:
    shape = Shape.of(problems[0])
    own_features = np.full((len(problems), 1, shape.features, 1), -1, np.int32)
    for fold, problem in enumerate(problems):
        positions = shape.positions(problem.encoder.widths)
        own_features[fold, 0, positions, 0] = np.arange(len(positions))
    with np.errstate(over="ignore"):
        table = {name: np.array([v[name] for v in values], np.float32) for name in values[0]}
    return {
        "values": {name: column.reshape(1, -1, 1, 1) for name, column in table.items()},
        "seeds": np.array([problem.seed for problem in problems], np.uint32),
        "own_features": own_features,
    }


def _phase_ends(game: Game, steps: int) -> list[int]:
    shares = np.cumsum([phase.share for phase in game.phases()])
    return [round(steps * share / shares[-1]) for share in shares]


def train(
    game: Game,
    values: Sequence[Mapping[str, float]],
    problems: Sequence[Problem],
    steps: int,
    checkpoints: Collection[int] = (),
) -> list[list[Member]]:
    """Train each setting in `values` on each problem; the result is indexed [problem][setting].

    The problems must have one shape and the same number of steps in an epoch.
    """
    each = tf.nest.map_structure
    shape, optimizer = Shape.of(problems[0]), optimizer_of(game)
    weights = each(
        lambda *folds: np.tile(np.stack(folds), len(values)),
        *(initial_weights(game, problem) for problem in problems),
    )
    states = {
        "+".join(player.nets): optimizer.start({net: weights[net] for net in player.nets})
        for phase in game.phases()
        for player in phase.players
    }
    weights, states, inputs = each(tf.constant, (weights, states, _member_inputs(problems, values)))
    facts = [game.facts(problem) for problem in problems]
    data = upload(problems, facts, game.batch_size)
    schedule = Schedule(problems, game.batch_size)
    order = np.zeros((STEPS_PER_CALL, len(problems), game.batch_size), np.int32)

    members = [[Member() for _ in values] for _ in problems]
    phase_ends, kept = _phase_ends(game, steps), {*checkpoints, steps}
    points = {round(steps * point / CURVE_POINTS) for point in range(CURVE_POINTS)}
    for start, stop in pairwise(sorted(points | kept | set(phase_ends))):
        phase = int(np.searchsorted(phase_ends, stop))
        loop = compiled_loop(game, shape, phase, tuple(facts[0]))
        inputs["phase_span"] = tf.constant([0, *phase_ends][phase : phase + 2])
        means: dict[str, np.ndarray] = {}
        for first in range(start, stop, STEPS_PER_CALL):
            count = min(STEPS_PER_CALL, stop - first)
            order[:count] = schedule.next(count)
            span = each(tf.constant, (order, first, count))
            with without_collection():
                weights, states, totals = loop(weights, states, data, inputs, *span)
            for name, total in totals.items():
                means[name] = means.get(name, 0) + total.numpy() / (stop - start)
        snapshot = each(np.asarray, unfold(weights, len(values))) if stop in kept else None
        for fold, setting in product(range(len(problems)), range(len(values))):
            _record(members[fold][setting], fold, setting, stop, means, snapshot)
        if all(member.failure for fold_members in members for member in fold_members):
            break
    return members


def _record(
    member: Member, fold: int, setting: int, step: int, means: dict[str, np.ndarray], snapshot: Any
) -> None:
    if member.failure:
        return
    for name, mean in means.items():
        if not np.isfinite(mean[fold, setting]):
            member.failure = f"the {name} loss was not finite by step {step}"
            return
        member.curves.setdefault(name, []).append((step, float(mean[fold, setting])))
    if snapshot:
        own = tf.nest.map_structure(lambda array: array[fold, :, setting].copy(), snapshot)
        member.weights[step] = own
        if not all(np.isfinite(array).all() for array in tf.nest.flatten(own)):
            member.failure = f"the weights were not finite by step {step}"
