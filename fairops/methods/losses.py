"""Pieces of losses. Per-row values are [fold, setting, 1, row]; means keep all four axes."""

from collections.abc import Callable, Iterable
from typing import Any

from fairops.engine.backend import Tensor, materialize, tf
from fairops.engine.elementary import exp_of_negative
from fairops.engine.game import Step
from fairops.engine.sums import row_sum, unit_max, unit_sum

total = row_sum
_BISECTIONS = 8


def opposed(values: Tensor, weight: Tensor = 1.0) -> Tensor:
    """The same values, through which a gradient passes back reversed and weighted."""
    fixed = tf.stop_gradient(values)
    return fixed - weight * (values - fixed)


def mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over the rows; 0 where no row has weight."""
    return total(values * tf.math.divide_no_nan(weights, total(weights)))


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Each row's binary cross-entropy."""

    @tf.custom_gradient
    def loss(logits: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        logits = materialize(logits)
        tail = exp_of_negative(-tf.abs(logits))
        value = tf.nn.relu(logits) - logits * labels + tf.math.log(1 + tail)
        chance = tf.where(logits >= 0, 1.0, tail) / (1 + tail)
        return value, lambda upstream: upstream * (chance - labels)

    return loss(logits)


def group_loss(logits: Tensor, groups: Tensor) -> Tensor:
    """Each row's cross-entropy of a softmax over the groups."""

    @tf.custom_gradient
    def loss(logits: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        logits = materialize(logits)
        shifted = logits - materialize(unit_max(logits))
        odds = materialize(exp_of_negative(shifted))
        scale = unit_sum(odds)
        value = tf.math.log(scale) - unit_sum(shifted * groups)
        return value, lambda upstream: odds * materialize(upstream / scale) - upstream * groups

    return loss(logits)


def guess_loss(step: Step, logits: Tensor) -> list[Tensor]:
    """An adversary's loss on each row, for each of `step.compared`, from one logit a group."""
    if not step.shape.columns:
        return [group_loss(logits, step.groups)]
    return [-tf.math.log(chance + 1e-12) for chance in guess_chances(step, logits)]


def guess_chances(step: Step, logits: Tensor) -> list[Tensor]:
    """Return an adversary's chance for each row's own group, for each of `step.compared`."""
    chances = tf.nn.softmax(logits, 2)
    merged = [step.merged(chances, values) for values in step.shape.columns] or [chances]
    return [unit_sum(part * own) for part, own in zip(merged, step.compared, strict=True)]


def margins(step: Step, logits: Tensor) -> Tensor:
    """Logits less the policy's cut, so that a decision is positive above 0."""
    if "cut" in step.facts:
        return logits - step.facts["cut"]
    if "positive_share" not in step.facts:
        return logits
    # The batch's weighted quantile, by bisection, which XLA runs faster than a sort.
    fixed, share = tf.stop_gradient(logits), step.facts["positive_share"][..., :1]
    low, high = tf.reduce_min(fixed, 3, keepdims=True), tf.reduce_max(fixed, 3, keepdims=True)
    for _ in range(_BISECTIONS):
        cut = (low + high) / 2
        too_many = mean(tf.cast(fixed > cut, tf.float32), step.mask) > share
        low, high = tf.where(too_many, cut, low), tf.where(too_many, high, cut)
    return logits - materialize((low + high) / 2)


def row_losses(step: Step, outputs: Tensor) -> Tensor:
    """Each row's half squared error for an amount, or else its cross-entropy."""
    if "amount" in step.facts:
        return tf.square(outputs - step.facts["amount"]) / 2
    return label_loss(outputs, step.y)


def mean_label_loss(step: Step, logits: Tensor) -> Tensor:
    return step.report("label", mean(row_losses(step, logits), step.mask))


def definition_values(definition: str) -> dict[str, float]:
    """A fairness definition as two switches, so that all three can share a stack."""
    return {"eq_odds": float(definition == "eq_odds"), "eq_opp": float(definition == "eq_opp")}


def adversary_rows(step: Step) -> Tensor:
    """The weights of the rows that the definition is about: for equal opportunity, positives."""
    return step.mask * (1 - step.values["eq_opp"] * (1 - step.y))


def definition_rows(step: Step) -> list[Tensor]:
    """Return the weights of all rows, of the positive ones and of the negative ones."""
    return [step.mask, step.mask * step.y, step.mask * (1 - step.y)]


def by_definition(step: Step, parts: Iterable[Tensor]) -> Tensor:
    """Take what was found on each of `definition_rows`, and keep that of all rows (parity), that
    of the positives (opportunity), or the sum over both labels."""
    odds, opportunity = step.values["eq_odds"], step.values["eq_opp"]
    everyone, positive, negative = parts
    return (1 - odds - opportunity) * everyone + (odds + opportunity) * positive + odds * negative
