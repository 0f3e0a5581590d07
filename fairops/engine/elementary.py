"""Two functions that a training step spends much of its time in, in cheaper forms than XLA's.

Neither has a gradient. Their coefficients are minimax fits, highest power first.
"""

import math
from functools import reduce

import numpy as np

from fairops.engine.backend import Tensor, tf

_MANTISSA_BITS = 23
# Adding this rounds to a whole number, which is then the sum's lowest bits.
_ROUNDER = np.float32(1.5 * 2**_MANTISSA_BITS)
_POWER_OF_TWO = (0.00132647274, 0.00967151297, 0.0555073375, 0.240222421, 0.693146978, 1.0)
# Less half of x's bits, this is a first guess y at 1/√x. The fit is of 1/√t over all t = xy².
_GUESS = np.int32(0x5F200000)
_INVERSE_ROOT = (-0.694116249, 2.32258498, -3.08219251, 2.45272068)


def _polynomial(coefficients: tuple[float, ...], x: Tensor) -> Tensor:
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients)


def exp_of_negative(values: Tensor) -> Tensor:
    """Take the exponential of values of at most 0, within 2e-7."""
    power = tf.maximum(values * math.log2(math.e), -125.0)
    whole = tf.bitcast(power + _ROUNDER, tf.int32) - _ROUNDER.view(np.int32)
    rest = tf.bitcast(_polynomial(_POWER_OF_TWO, power - tf.cast(whole, tf.float32)), tf.int32)
    return tf.bitcast(rest + tf.bitwise.left_shift(whole, _MANTISSA_BITS), tf.float32)


def root(values: Tensor) -> Tensor:
    """The square root, within a millionth of itself. It leaves the slow divider free."""
    halved = tf.bitwise.right_shift(tf.bitcast(values, tf.int32), 1)
    guess = tf.bitcast(_GUESS - halved, tf.float32)
    rough = values * guess
    return rough * _polynomial(_INVERSE_ROOT, rough * guess)
