"""A network as a method declares it: its first weights, its pass in a stack, and its export."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from fairops.engine.backend import LANES, Tensor, materialize, on_gpu, tf
from fairops.engine.batch import Rows
from fairops.engine.lookups import embed_rows_first, lookup, lookup_rows_first
from fairops.engine.products import add_bias, add_bias_rows_first, dense, dense_rows_first, turn
from fairops.engine.shape import Shape
from fairops.model.predictors import LEAK, Network

ROW = -1
"""As a network's first or last size: as wide as an encoded row."""

Activation = Literal["linear", "relu", "leaky_relu"]
Arrays = dict[str, np.ndarray]


def glorot(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    limit = np.sqrt(6 / (inputs + outputs))
    return rng.uniform(-limit, limit, (inputs, outputs))


def _activate(name: Activation, values: Tensor) -> Tensor:
    if name == "linear":
        return values
    leaky = name == "leaky_relu"

    @tf.custom_gradient
    def activate(values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        # The output has the input's sign, so the input need not be kept or computed again.
        output = materialize(tf.maximum(values, LEAK * values) if leaky else tf.nn.relu(values))
        return output, lambda above: tf.where(output > 0, above, LEAK * above if leaky else 0.0)

    return activate(values)


def _compose(lower: Tensor, upper: Tensor) -> Tensor:
    return tf.einsum("fism,fmso->fiso", lower, upper)


def _multiplied_out(vectors: Tensor, kernel: Tensor, shape: Shape) -> Tensor:
    """Embeddings under a dense layer as one kernel, at a cost that no batch size raises."""
    pairs = tf.split(vectors, shape.widths, 1), tf.split(kernel, len(shape.widths), 1)
    return tf.concat([_compose(*pair) for pair in zip(*pairs, strict=True)], 1)


def _cheaper_by_row(rows: Rows) -> bool:
    """Whether embedding row by row beats `_multiplied_out`, whose products cost thrice as much."""
    _, batch_size, columns = rows.codes.shape
    return batch_size * columns <= 3 * rows.shape.categories


def _spread(array: np.ndarray, positions: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, array.shape[1]))
    padded[positions] = array
    return padded


@dataclass(frozen=True)
class Net:
    sizes: tuple[int, ...]
    activation: Activation = "relu"
    last_activation: Activation = "linear"
    side: int = 0
    """Further inputs of the first layer, such as the label or the group."""
    embedding: int = 0
    """The width of each categorical column's embedding; 0 feeds rows in one-hot."""

    @property
    def activations(self) -> list[Activation]:
        return [*[self.activation] * (len(self.sizes) - 2), self.last_activation]

    def parameters(self, shape: Shape) -> int:
        sizes = [shape.features if size == ROW else size for size in self.sizes]
        embedded = self.embedding * (shape.categories + len(shape.widths) * sizes[1])
        return embedded + sum(inputs * outputs for inputs, outputs in pairwise(sizes))

    def initial(self, shape: Shape, own: tuple[int, ...], rng: np.random.Generator) -> Arrays:
        """One member's weights, drawn at its own widths and then padded with zeros."""
        positions, count = shape.positions(own), len(shape.own_numbers)
        embedded = bool(self.embedding and own)
        weights = {}
        for layer, (inputs, outputs) in enumerate(pairwise(self.sizes)):
            fan_in = inputs
            if inputs == ROW:
                fan_in = count + len(own) * self.embedding if embedded else len(positions)
            side = 0 if layer else self.side
            kernel = glorot(rng, fan_in + side, len(positions) if outputs == ROW else outputs)
            if outputs == ROW:
                kernel = _spread(kernel.T, positions, shape.features).T
            weights[f"bias{layer}"] = np.zeros((1, kernel.shape[1]))
            kernel, weights[f"side{layer}"] = kernel[:fan_in], kernel[fan_in:]
            if inputs != ROW:
                weights[f"kernel{layer}"] = kernel
                continue
            numbers, categories = np.split(kernel, [count])
            weights["numbers"] = _spread(numbers, shape.own_numbers, shape.numbers)
            if embedded:
                weights["embedded"] = categories
                categories = np.vstack([glorot(rng, width, self.embedding) for width in own])
            places = positions[count:] - shape.numbers
            weights["categories"] = _spread(categories, places, shape.categories)
        return {name: array.astype(np.float32) for name, array in weights.items() if array.size}

    def _blocks(self, shape: Shape) -> Iterator[tuple[slice, slice]]:
        """For each categorical column, its rows of the embeddings and of the kernel above them."""
        for column, (start, width) in enumerate(zip(shape.starts, shape.widths, strict=True)):
            first = column * self.embedding
            yield slice(int(start), int(start + width)), slice(first, first + self.embedding)

    def _as_one_layer(self, weights: dict[str, Tensor]) -> tuple["Net", dict[str, Tensor]]:
        """Layers with no activation between them, multiplied out once for all the rows."""
        first = ("numbers", "categories", "kernel0", "side0", "bias0")
        joined = {name: weights[name] for name in first if weights.get(name) is not None}
        for layer in range(1, len(self.activations)):
            joined = {name: _compose(w, weights[f"kernel{layer}"]) for name, w in joined.items()}
            joined["bias0"] += weights[f"bias{layer}"]
        return replace(self, sizes=(self.sizes[0], self.sizes[-1])), joined

    def apply(
        self, weights: dict[str, Tensor], values: Tensor, side: Tensor | None, shape: Shape
    ) -> Tensor:
        numeric, table = weights.get("numbers"), weights.get("categories")
        # A GPU adds scattered gradients in no fixed order, so a look-up there would not repeat.
        looks_up = isinstance(values, Rows) and table is not None and not on_gpu()
        wide = looks_up and side is None and self.sizes[1] > LANES
        if "embedded" in weights:
            if wide and _cheaper_by_row(values):
                first = embed_rows_first(table, weights["embedded"], numeric, values)
                return self._wide(weights, first)
            table = _multiplied_out(table, weights["embedded"], shape)
        if self.activation == "linear" and len(self.sizes) > 2:
            net, weights = self._as_one_layer(weights | {"categories": table})
            return net.apply(weights, values, side, shape)
        if wide:
            return self._wide(weights, lookup_rows_first(table, numeric, values))
        if (
            side is None
            and self.sizes[0] > LANES >= max(self.sizes[1:])
            and ROW not in self.sizes
            and not on_gpu()
        ):
            return self._wide(weights, dense_rows_first(weights["kernel0"], turn(values)))
        for layer, activation in enumerate(self.activations):
            if self.sizes[layer] != ROW:
                values = dense(weights[f"kernel{layer}"], values)
            elif looks_up:
                values = lookup(table, numeric, values)
            else:
                kernel = tf.concat([part for part in (numeric, table) if part is not None], 1)
                values = dense(kernel, values.dense() if isinstance(values, Rows) else values)
            if side is not None and not layer:
                values += dense(weights["side0"], side)
            values = _activate(activation, add_bias(values, weights[f"bias{layer}"]))
        return values

    def _wide(self, weights: dict[str, Tensor], values: Tensor) -> Tensor:
        """The rest of a pass that began as [fold, setting, row, unit]."""
        for layer, activation in enumerate(self.activations):
            if layer:
                values = dense_rows_first(weights[f"kernel{layer}"], values)
            values = _activate(activation, add_bias_rows_first(values, weights[f"bias{layer}"]))
        return turn(values)

    def export(self, weights: Arrays, shape: Shape, own: tuple[int, ...]) -> Network:
        """One member as plain layers with no padding. Side inputs follow the others."""
        positions = shape.positions(own)
        kernels, biases = [], []
        for layer, (inputs, outputs) in enumerate(pairwise(self.sizes)):
            if inputs == ROW:
                parts = [weights[name] for name in ("numbers", "categories") if name in weights]
                if "embedded" in weights:
                    vectors, above = parts.pop(), weights["embedded"]
                    parts += [vectors[rows] @ above[units] for rows, units in self._blocks(shape)]
                kernel = np.vstack(parts)[positions]
            else:
                kernel = weights[f"kernel{layer}"]
            if f"side{layer}" in weights:
                kernel = np.vstack([kernel, weights[f"side{layer}"]])
            kept = positions if outputs == ROW else np.arange(outputs)
            kernels.append(kernel[:, kept])
            biases.append(weights[f"bias{layer}"][0, kept])
        return Network(kernels, biases, list(self.activations))
