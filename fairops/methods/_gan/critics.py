"""Pieces of the FairGAN family's contest, which is one loss and so one pass a step.

Critics have one output for each label. A generated label then enters a loss as its chance, and
its gradient is exact where that of a drawn 0 or 1 would be biased.
"""

import numpy as np

from fairops.engine.backend import Tensor, tf
from fairops.engine.game import Step
from fairops.engine.products import dense
from fairops.methods import losses
from fairops.methods.losses import opposed
from fairops.metrics import Groups
from fairops.model.predictors import LEAK


def _joined(parts: tuple[Tensor, ...], axis: int) -> Tensor:
    settings = max(part.shape[1] for part in parts)
    alike = [tf.broadcast_to(part, [part.shape[0], settings, *part.shape[2:]]) for part in parts]
    return tf.concat(alike, axis)


def join_units(*parts: Tensor) -> Tensor:
    """Put activations side by side, whether or not a fold's settings share them."""
    return _joined(parts, 2)


def join_rows(*parts: Tensor) -> Tensor:
    return _joined(parts, 3)


def batch_mean(step: Step, per_row: Tensor) -> Tensor:
    """Average over the padded batch, so that an epoch's last few rows make no full-sized move."""
    return losses.total(per_row * step.mask) / step.mask.shape[3]


def squared_mean(step: Step, per_row: Tensor) -> Tensor:
    """Square the batch's mean, less each row's own square, which would punish spread too."""
    return batch_mean(step, per_row) ** 2 - batch_mean(step, per_row**2) / step.mask.shape[3]


def balancing(groups: Groups) -> np.ndarray:
    """Row weights of mean 1 under which every group that has rows counts alike."""
    sizes = groups.totals()
    return sizes.sum() / (np.count_nonzero(sizes) * sizes[groups.codes])


def expected(if_negative: Tensor, if_positive: Tensor, chance: Tensor) -> Tensor:
    return if_negative + chance * (if_positive - if_negative)


def group_guess_loss(step: Step, logits: Tensor, chance: Tensor, weights: Tensor) -> Tensor:
    """The loss of a critic that guesses the group once for a 0 and once for a 1."""
    if_zero, if_one = (losses.group_loss(part, step.groups) for part in tf.split(logits, 2, 2))
    return batch_mean(step, weights * expected(if_zero, if_one, chance))


def decision_loss(step: Step, logits: Tensor, seen: Tensor, weights: Tensor) -> Tensor:
    """The loss of a critic that guesses the group from a decision and from `seen`.

    The sigmoid is sharpened because equal mean scores do not make equal selection rates.
    """
    decision = tf.sigmoid(step.values["sharpness"] * losses.margins(step, logits))
    decision = opposed(decision, step.values["decision_weight"])
    guesses = step.run("decision_critic", seen)
    return step.report("decision", group_guess_loss(step, guesses, decision, weights))


def realism_loss(step: Step, real: Tensor, x: Tensor, y: Tensor, given: list[Tensor]) -> Tensor:
    """D1's loss, plus a penalty on its squared slope in x at the generated rows.

    The slope's backward pass is written out, so training needs no gradient of a gradient.
    """
    weights, depth = step.weights["critic"], len(step.nets["critic"].activations)
    first = tf.concat([weights[name] for name in ("categories", "side0") if name in weights], 1)
    kernels = [first, *(weights[f"kernel{layer}"] for layer in range(1, depth))]
    values = join_units(join_rows(real, opposed(x)), *(join_rows(part, part) for part in given))
    gates = []
    for layer, kernel in enumerate(kernels):
        if layer:
            gates.append(tf.where(tf.split(values, 2, 3)[1] > 0, 1.0, LEAK))
            values = tf.nn.leaky_relu(values, LEAK)
        values = dense(kernel, values) + weights[f"bias{layer}"][:, 0, :, :, None]
    of_real, of_generated = tf.split(values, 2, 3)
    missed, fooled = (tf.split(tf.nn.softplus(part), 2, 2) for part in (-of_real, of_generated))
    errors = expected(missed[0], missed[1], step.y) + expected(fooled[0], fooled[1], opposed(y))

    heads = tf.split(tf.transpose(kernels[-1], [0, 2, 1, 3]), 2, 3)
    slope = expected(heads[0], heads[1], tf.stop_gradient(y))
    for kernel, gate in zip(kernels[-2::-1], gates[::-1], strict=True):
        slope = dense(tf.transpose(kernel, [0, 3, 2, 1]), gate * slope)
    steepness = tf.reduce_sum(tf.square(slope[:, :, : step.shape.features]), 2, keepdims=True)
    penalty = step.values["gradient_penalty"] * batch_mean(step, steepness)
    return step.report("realism", batch_mean(step, errors)) + penalty
