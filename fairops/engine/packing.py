"""Between steps a network's small arrays lie end to end, so that one loop updates them all.

An array is [fold, input, setting, output]. The small ones become one of [1, 1, size], and a large
one has its last two axes joined, into rows long enough to vectorise.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairops.engine.backend import LANES, Tensor, flat, materialize, tf
from fairops.engine.nets import Net
from fairops.engine.shape import Shape

_SMALL = "small"
# Past this, copying a gradient into the pack costs more than a loop of its own.
_MOST_PACKED_FLOATS = 4096

Sizes = tuple[int, int, int, int]


def _axes(name: str, sizes: Sizes) -> list[int]:
    """A narrow layer's kernel lies in the order in which `products` reads and writes it."""
    narrow = name.startswith(("kernel", "side")) and sizes[3] <= LANES
    return [0, 2, 3, 1] if narrow else [0, 1, 2, 3]


@dataclass(frozen=True)
class Packing:
    """How one network's arrays are packed. Its methods take NumPy or TensorFlow as `xp`."""

    small: dict[str, Sizes]
    large: dict[str, Sizes]

    @classmethod
    def of(cls, net: Net, shape: Shape, folds: int, settings: int) -> "Packing":
        packing = cls({}, {})
        for name, array in net.initial(shape, shape.widths, np.random.default_rng(0)).items():
            inputs, outputs = array.shape
            sizes = folds, inputs, settings, outputs
            # Rows that are no whole vectors would be updated number by number.
            alone = math.prod(sizes) > _MOST_PACKED_FLOATS and settings * outputs % LANES == 0
            (packing.large if alone else packing.small)[name] = sizes
        return packing

    def pack(self, arrays: dict[str, Any], xp: Any, flatten: Any = flat) -> dict[str, Any]:
        packed = {name: xp.reshape(arrays[name], [*s[:2], -1]) for name, s in self.large.items()}
        small = [xp.transpose(arrays[name], _axes(name, s)) for name, s in self.small.items()]
        if small and xp is np:
            packed[_SMALL] = np.concatenate(small, axis=None)[None, None]
        elif small:
            packed[_SMALL] = materialize(tf.concat(list(map(flatten, small)), 0))[None, None]
        return packed

    def unpack(self, packed: dict[str, Any], xp: Any) -> dict[str, Any]:
        arrays, start = {name: xp.reshape(packed[name], s) for name, s in self.large.items()}, 0
        for name, sizes in self.small.items():
            axes, stop = _axes(name, sizes), start + math.prod(sizes)
            stored = xp.reshape(packed[_SMALL][0, 0, start:stop], [sizes[axis] for axis in axes])
            arrays[name], start = xp.transpose(stored, np.argsort(axes)), stop
        return arrays

    def spread(self, value: Tensor) -> dict[str, Tensor]:
        """A value of [fold or 1, 1, setting, 1], as it broadcasts against each packed array."""
        rows = {name: (sizes[0], 1, *sizes[2:]) for name, sizes in self.large.items()}
        arrays = {name: tf.broadcast_to(value, s) for name, s in (self.small | rows).items()}
        # With nothing between them, the broadcasts compile as one piece.
        packed = Packing(self.small, rows).pack(arrays, tf, lambda array: tf.reshape(array, [-1]))
        return {name: materialize(array) for name, array in packed.items()}
