"""Train a stack, and hand back each member on its own, in NumPy."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from fairops.data.problem import Problem
from fairops.engine.backend import tf, without_collection
from fairops.engine.batch import Schedule, steps_per_epoch, upload
from fairops.engine.game import Game
from fairops.engine.history import History, Member
from fairops.engine.loop import optimizer_of, packings_of
from fairops.engine.nets import Arrays
from fairops.engine.programs import run_loop
from fairops.engine.shape import Shape
from fairops.engine.threads import check_wanted

_MOST_STEPS_PER_CALL = 2048
_MOST_ROWS_PER_CALL = 500_000


def initial_weights(game: Game, problem: Problem) -> dict[str, Arrays]:
    """Draw weights by the fold's seed and the network's name, so a fold's settings start alike."""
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
        positions = Shape.of(problem).positions(problem.encoder.widths)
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

    The problems must have one shape.
    """
    each = tf.nest.map_structure
    shape, optimizer = Shape.of(problems[0]), optimizer_of(game)
    weights = each(
        lambda *folds: np.repeat(np.stack(folds)[:, :, None], len(values), 2),
        *(initial_weights(game, problem) for problem in problems),
    )
    packings = packings_of(game, shape, len(problems), len(values))
    weights = {net: packings[net].pack(own, np) for net, own in weights.items()}
    states = {
        "+".join(player.nets): optimizer.start({net: weights[net] for net in player.nets})
        for phase in game.phases()
        for player in phase.players
    }
    weights, states, inputs = each(tf.constant, (weights, states, _member_inputs(problems, values)))
    facts = [game.facts(problem) for problem in problems]
    table = upload(problems, facts, game.batch_size)
    schedule = Schedule(problems, game.batch_size, steps)
    per_call = min(
        _MOST_STEPS_PER_CALL, -(-_MOST_ROWS_PER_CALL // (len(problems) * game.batch_size))
    )
    order = np.zeros((per_call, len(problems), game.batch_size), np.int32)
    lengths = [steps_per_epoch(len(problem), game.batch_size) for problem in problems]
    inputs["epoch_length"] = tf.constant(lengths, shape=[len(problems), 1, 1, 1])

    phase_ends, kept = _phase_ends(game, steps), {*checkpoints, steps}
    history = History(len(problems), len(values), steps, {*kept, *phase_ends})
    for start, stop in pairwise(sorted({*range(0, steps, per_call), *kept, *phase_ends})):
        check_wanted()
        phase = int(np.searchsorted(phase_ends, stop))
        inputs["phase_span"] = tf.constant([0, *phase_ends][phase : phase + 2])
        loop = partial(run_loop, game, shape, phase, tuple(facts[0]))
        order[: stop - start] = schedule.next(stop - start)
        span = tf.constant(order), tf.constant([start, stop])
        with without_collection():
            weights, states, losses = loop(weights, states, table, inputs, *span)
        history.add_losses(
            start, {name: loss.numpy()[: stop - start] for name, loss in losses.items()}
        )
        if stop in kept:
            packed = each(np.asarray, weights)
            arrays = {net: packings[net].unpack(own, np) for net, own in packed.items()}
            history.add_weights(stop, each(lambda w: w.reshape(*w.shape[:2], -1), arrays))
        if history.all_failed:
            break
    return history.members
