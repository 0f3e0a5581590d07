"""A network as a method declares it: its first weights, its pass in a stack, and its export."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fairops.engine.backend import Tensor, on_gpu, tf
from fairops.engine.batch import Rows
from fairops.engine.products import dense, lookup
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
    return tf.nn.relu(values) if name == "relu" else tf.nn.leaky_relu(values, LEAK)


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
        positions = shape.positions(own)
        embedded = bool(self.embedding and own)
        weights = {}
        for layer, (inputs, outputs) in enumerate(pairwise(self.sizes)):
            fan_in = inputs
            if inputs == ROW:
                fan_in = shape.numbers + len(own) * self.embedding if embedded else len(positions)
            side = 0 if layer else self.side
            kernel = glorot(rng, fan_in + side, len(positions) if outputs == ROW else outputs)
            if outputs == ROW:
                kernel = _spread(kernel.T, positions, shape.features).T
            weights[f"bias{layer}"] = np.zeros((1, kernel.shape[1]))
            kernel, weights[f"side{layer}"] = kernel[:fan_in], kernel[fan_in:]
            if inputs != ROW:
                weights[f"kernel{layer}"] = kernel
                continue
            weights["numbers"], categories = np.split(kernel, [shape.numbers])
            if embedded:
                weights["embedded"] = categories
                categories = np.vstack([glorot(rng, width, self.embedding) for width in own])
            places = positions[shape.numbers :] - shape.numbers
            weights["categories"] = _spread(categories, places, shape.categories)
        return {name: array.astype(np.float32) for name, array in weights.items() if array.size}

    def _blocks(self, shape: Shape) -> Iterator[tuple[slice, slice]]:
        """For each categorical column, its rows of the embeddings and of the kernel above them."""
        for column, (start, width) in enumerate(zip(shape.starts, shape.widths, strict=True)):
            first = column * self.embedding
            yield slice(int(start), int(start + width)), slice(first, first + self.embedding)

    def _first_layer(self, weights: dict[str, Tensor], rows: Tensor, shape: Shape) -> Tensor:
        numeric, table = weights.get("numbers"), weights.get("categories")
        if "embedded" in weights:
            # An embedding under a dense layer is one kernel, at a cost that no batch size raises.
            blocks = list(self._blocks(shape))
            vectors = tf.split(table, shape.widths, 1)
            kernels = tf.split(weights["embedded"], len(blocks), 1)
            pairs = zip(vectors, kernels, strict=True)
            table = tf.concat([tf.einsum("fcse,fesh->fcsh", *pair) for pair in pairs], 1)
        # A GPU adds scattered gradients in no fixed order, so a look-up there would not repeat.
        if isinstance(rows, Rows) and table is not None and not on_gpu():
            return lookup(table, rows.codes, numeric, rows.numbers)
        kernel = tf.concat([part for part in (numeric, table) if part is not None], 1)
        return dense(kernel, rows.dense() if isinstance(rows, Rows) else rows)

    def apply(
        self, weights: dict[str, Tensor], values: Tensor, side: Tensor | None, shape: Shape
    ) -> Tensor:
        for layer, activation in enumerate(self.activations):
            if self.sizes[layer] == ROW:
                values = self._first_layer(weights, values, shape)
            else:
                values = dense(weights[f"kernel{layer}"], values)
            if side is not None and not layer:
                values += dense(weights["side0"], side)
            values = _activate(activation, values + weights[f"bias{layer}"][:, 0, :, :, None])
        return values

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
