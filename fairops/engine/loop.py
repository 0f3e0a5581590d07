"""The compiled loop: many training steps, optimisers included, in one XLA call."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from fairops.engine.backend import Tensor, overwrite, tf
from fairops.engine.batch import fetch
from fairops.engine.game import Game, Loss, Phase, Player, Step, Weights, per_member
from fairops.engine.optimizers import Adagrad, Adam
from fairops.engine.packing import Packing
from fairops.engine.shape import Shape

_USUAL_CURVES = 4


def optimizer_of(game: Game) -> Adam | Adagrad:
    return Adam(*game.betas()) if game.optimizer == "adam" else Adagrad()


def packings_of(game: Game, shape: Shape, folds: int, settings: int) -> dict[str, Packing]:
    return {name: Packing.of(net, shape, folds, settings) for name, net in game.nets(shape).items()}


def _gradient(tape: Any, step: Step, nets: Iterable[str], loss: Loss) -> Weights:
    with tape:
        tape.watch(step.weights)
        # A sum, so that a member's gradient does not depend on who else is in the stack.
        total = tf.reduce_sum(loss(step))
    own = {net: step.weights[net] for net in nets}
    return tape.gradient(total, own, unconnected_gradients="zero")


def _directions(phase: Phase, step: Step) -> Iterator[tuple[Player, Weights]]:
    """What each player descends, given the weights in `step` when its turn comes."""
    tape = tf.GradientTape(persistent=True, watch_accessed_variables=False)
    joint = None
    if phase.together and len({player.loss for player in phase.players}) == 1:
        nets = [net for player in phase.players for net in player.nets]
        joint = _gradient(tape, step, nets, phase.players[0].loss)
    for player in phase.players:
        gradient_of = partial(_gradient, tape, step, player.nets)
        own = {net: joint[net] for net in player.nets} if joint else gradient_of(player.loss)
        yield player, player.rule(step, own, gradient_of) if player.rule else own


@cache
def compiled_loop(game: Game, shape: Shape, phase_index: int, facts: tuple[str, ...]) -> Any:
    """Make the loop of one game, shape and phase. It is cached, so a process compiles it once."""
    nets, optimizer = game.nets(shape), optimizer_of(game)
    phase = game.phases()[phase_index]

    def loop(
        weights: Weights,
        states: dict[str, Any],
        table: Tensor,
        members: dict[str, Any],
        order: Tensor,
        span: Tensor,
    ) -> tuple[Weights, dict[str, Any], dict[str, Tensor]]:
        """Take the steps in `span`. `order` and the losses are indexed from its start."""
        most_steps, folds = order.shape[:2]
        settings = tf.nest.flatten(members["values"])[0].shape[1]
        curves: list[str] = []
        packings = packings_of(game, shape, folds, settings)

        def unpacked(weights: Weights) -> Weights:
            return {net: packings[net].unpack(own, tf) for net, own in weights.items()}

        def spread(rate: Tensor, player: Player) -> Weights:
            # A rate that is simply a setting is spread once, before the loop.
            fixed = any(rate is value for value in members["values"].values())
            hoisted = fixed and not tf.executing_eagerly()
            with order.graph.as_default() if hoisted else nullcontext():
                return {net: packings[net].spread(per_member(rate)) for net in player.nets}

        def take_step(index: Tensor, weights: Weights, states: Any, history: Tensor) -> Any:
            place = index - span[0]
            # With `order[place]`, TensorFlow would compile again for every `span`.
            rows, known = fetch(table, tf.gather(order, place), shape, facts)
            step = Step(
                shape=shape,
                nets=nets,
                weights=unpacked(weights),
                x=rows,
                facts=known,
                index=index,
                **members,
            )
            states = dict(states)
            for player, direction in _directions(phase, step):
                key, own = "+".join(player.nets), {net: weights[net] for net in player.nets}
                packed = {net: packings[net].pack(direction[net], tf) for net in player.nets}
                rate = spread(player.rate(step), player)
                moved, states[key] = optimizer.update(own, states[key], packed, rate)
                weights = weights | moved
                if not phase.together:
                    step.weights = step.weights | unpacked(moved)
            curves[:] = step.reported
            losses = [*step.reported.values(), *[tf.zeros([folds, settings])] * history.shape[1]]
            losses = tf.stack(losses[: history.shape[1]])
            return index + 1, weights, states, overwrite(history, place, losses)

        def take_steps(room: int) -> Any:
            start = (span[0], weights, states, tf.zeros([most_steps, room, folds, settings]))
            return tf.while_loop(lambda index, *_: index < span[1], take_step, start)

        # Only tracing tells how many losses a game reports. An unused loop is pruned.
        ended = take_steps(_USUAL_CURVES)
        _, trained, moved, history = take_steps(len(curves)) if curves[_USUAL_CURVES:] else ended
        return trained, moved, {name: history[:, index] for index, name in enumerate(curves)}

    return tf.function(loop, jit_compile=True, autograph=False)
