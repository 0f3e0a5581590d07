"""The compiled loop: many training steps, optimisers included, in one XLA call."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from fairops.engine.backend import Tensor, tf
from fairops.engine.batch import fetch
from fairops.engine.game import Game, Loss, Phase, Player, Step, Weights, per_member
from fairops.engine.optimizers import Adagrad, Adam
from fairops.engine.shape import Shape

MOST_CURVES = 4


def optimizer_of(game: Game) -> Adam | Adagrad:
    return Adam(*game.betas()) if game.optimizer == "adam" else Adagrad()


def _fold(weights: Weights) -> Weights:
    """Join the last two axes: between steps, weights are rows long enough to vectorise."""
    return tf.nest.map_structure(lambda w: tf.reshape(w, [*w.shape[:2], -1]), weights)


def unfold(weights: Weights, settings: int) -> Weights:
    return tf.nest.map_structure(lambda w: tf.reshape(w, [*w.shape[:2], settings, -1]), weights)


def _gradient(step: Step, nets: Iterable[str], loss: Loss) -> Weights:
    own = {net: step.weights[net] for net in nets}
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(own)
        # A sum, so that a member's gradient does not depend on who else is in the stack.
        total = tf.reduce_sum(loss(step))
    return tape.gradient(total, own, unconnected_gradients="zero")


def _joint_gradient(phase: Phase, step: Step) -> Weights | None:
    """Players who move together on one loss need only one pass."""
    if not phase.together or len({player.loss for player in phase.players}) > 1:
        return None
    nets = [net for player in phase.players for net in player.nets]
    return _gradient(step, nets, phase.players[0].loss)


def _move(
    player: Player, step: Step, state: Any, optimizer: Adam | Adagrad, joint: Weights | None
) -> tuple[Weights, Any]:
    """The player's new weights, and its optimiser's new state."""
    own = {net: step.weights[net] for net in player.nets}
    gradient_of = partial(_gradient, step, player.nets)
    direction = {net: joint[net] for net in own} if joint else gradient_of(player.loss)
    if player.rule:
        direction = player.rule(step, direction, gradient_of)
    rate = per_member(player.rate(step))
    return optimizer.update(_fold(own), state, _fold(direction), rate)


@cache
def compiled_loop(game: Game, shape: Shape, phase_index: int, facts: tuple[str, ...]) -> Any:
    """One function for each game, shape and phase, so that a process compiles each once."""
    nets, optimizer = game.nets(shape), optimizer_of(game)
    phase = game.phases()[phase_index]

    def loop(
        weights: Weights,
        states: dict[str, Any],
        table: Tensor,
        members: dict[str, Any],
        order: Tensor,
        first: Tensor,
        count: Tensor,
    ) -> tuple[Weights, dict[str, Any], dict[str, Tensor]]:
        folds, settings = order.shape[1], tf.nest.flatten(members["values"])[0].shape[1]
        steps_per_epoch = table.shape[0] // (folds * game.batch_size)
        curves: list[str] = []

        def take_step(taken: Tensor, weights: Weights, states: Any, totals: Tensor) -> Any:
            rows, columns = fetch(table, order[taken], shape)
            step = Step(
                shape=shape,
                nets=nets,
                weights=unfold(weights, settings),
                x=rows,
                facts=dict(zip(facts, columns, strict=True)),
                index=first + taken,
                epoch=tf.cast((first + taken) // steps_per_epoch + 1, tf.float32),
                **members,
            )
            states, joint = dict(states), _joint_gradient(phase, step)
            for player in phase.players:
                key = "+".join(player.nets)
                moved, states[key] = _move(player, step, states[key], optimizer, joint)
                weights = weights | moved
                if not phase.together:
                    step.weights = unfold(weights, settings)
            curves[:] = step.reported
            losses = [*step.reported.values()]
            losses += [tf.zeros([folds, settings])] * (MOST_CURVES - len(losses))
            return taken + 1, weights, states, totals + tf.stack(losses)

        start = (0, weights, states, tf.zeros([MOST_CURVES, folds, settings]))
        _, weights, states, totals = tf.while_loop(
            lambda taken, *_: taken < count, take_step, start
        )
        return weights, states, {name: totals[index] for index, name in enumerate(curves)}

    return tf.function(loop, jit_compile=True, autograph=False)
