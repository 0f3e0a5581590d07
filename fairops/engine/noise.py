"""Stateless random numbers inside the compiled loop.

Each is a hash of the fold's seed, a stream's name, the step, the unit and the row, so a member
draws the same numbers wherever it stands in a stack and however its features are padded.
"""

import math
import zlib

import numpy as np

from fairops.engine.backend import Tensor, materialize, tf
from fairops.engine.game import Step

_GOLDEN = np.uint32(0x9E3779B9)


def _mix(bits: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finaliser (Appleby, 2011)."""

    def fold(bits: Tensor, shift: int) -> Tensor:
        return tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, np.uint32(shift)))

    return fold(fold(fold(bits, 16) * np.uint32(0x85EBCA6B), 13) * np.uint32(0xC2B2AE35), 16)


def _absorb(key: Tensor, counter: Tensor) -> Tensor:
    return _mix(key + tf.cast(counter, tf.uint32) * _GOLDEN)


def uniform(step: Step, stream: str, units: int | Tensor) -> Tensor:
    """Draw numbers strictly between 0 and 1, as [fold, 1, unit, row].

    `units` is a count, or each unit's own number as [fold, 1, unit, 1].
    """
    if isinstance(units, int):
        units = np.arange(units, dtype=np.int32)[:, None]
    key = _absorb(_mix(step.seeds[:, None, None, None]), np.uint32(zlib.crc32(stream.encode())))
    key = materialize(_absorb(_absorb(key, step.index), units))
    bits = _absorb(key, np.arange(step.mask.shape[3], dtype=np.int32))
    # With 23 bits, adding a half is exact in single precision.
    top = tf.cast(tf.bitwise.right_shift(bits, np.uint32(9)), tf.int32)
    return (tf.cast(top, tf.float32) + 0.5) / 2**23


def normal(step: Step, stream: str, units: int) -> Tensor:
    """Draw standard normal numbers, as [fold, 1, unit, row]."""
    return materialize(math.sqrt(2) * tf.math.erfinv(2 * uniform(step, stream, units) - 1))
