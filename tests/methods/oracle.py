"""Training in plain double-precision NumPy, with gradients by central differences."""

import numpy as np
from scipy.special import expit, log_softmax

from fairops.engine.batch import epochs
from fairops.engine.shape import Shape
from fairops.engine.trainer import initial_weights


def relu(x):
    return np.maximum(x, 0)


def leaky(x):
    return np.where(x > 0, x, 0.2 * x)


def label_losses(logits, y):
    p = expit(logits[:, 0])
    return -(y * np.log(p) + (1 - y) * np.log(1 - p))


def group_losses(logits, g):
    return -log_softmax(logits, axis=1)[np.arange(len(g)), g]


class Oracle:
    """It takes only the first weights and the order of the rows from the engine."""

    def __init__(self, method, problem):
        self.method, self.problem, self.shape = method, problem, Shape.of(problem)
        first = initial_weights(method, problem)
        self.w = {net: {k: v.astype(float) for k, v in own.items()} for net, own in first.items()}
        self.features = np.zeros((len(problem), self.shape.features))
        self.features[:, self.shape.positions(problem.encoder.widths)] = problem.encoded.dense()
        self.state = {}

    def steps(self):
        stream = enumerate(epochs(self.problem, self.method.batch_size), 1)
        batches = ((epoch, batch) for epoch, order in stream for batch in order)
        for index, (epoch, batch) in zip(range(self.method.steps), batches, strict=False):
            self.rows = batch[batch < len(self.problem)]
            self.x, self.y = self.features[self.rows], self.problem.labels[self.rows].astype(float)
            self.g = self.problem.groups.codes[self.rows]
            yield index, epoch

    def run(self, net, x, activation=relu, side=None):
        w = self.w[net]
        if "categories" in w:
            numbers, indicators = np.split(x, [self.shape.numbers], axis=1)
            if "embedded" in w:
                blocks = zip(self.shape.starts, self.shape.widths, strict=True)
                vectors = [indicators[:, a : a + n] @ w["categories"][a : a + n] for a, n in blocks]
                x = numbers @ w["numbers"] + np.hstack(vectors) @ w["embedded"]
            else:
                x = numbers @ w["numbers"] + indicators @ w["categories"]
        else:
            x = x @ w["kernel0"]
        x = x + w["bias0"] + (0 if side is None else side @ w["side0"])
        for layer in range(1, sum(name.startswith("bias") for name in w)):
            x = activation(x) @ w[f"kernel{layer}"] + w[f"bias{layer}"]
        return x

    def _arrays(self, nets):
        return [array for net in nets for array in self.w[net].values()]

    def gradient(self, loss, *nets):
        slopes = []
        for array in self._arrays(nets):
            for place in np.ndindex(array.shape):
                kept = array[place]
                array[place] = kept + 1e-6
                above = loss()
                array[place] = kept - 1e-6
                slopes.append((above - loss()) / 2e-6)
                array[place] = kept
        return np.array(slopes)

    def descend(self, gradient, rate, *nets):
        t, mean, square = self.state.get(nets, (0, 0, 0))
        if self.method.optimizer == "adam":
            t, mean, square = (
                t + 1,
                0.9 * mean + 0.1 * gradient,
                0.999 * square + 0.001 * gradient**2,
            )
            move = np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * mean / (np.sqrt(square) + 1e-7)
        else:
            square = square + gradient**2
            move = gradient / (np.sqrt(square) + 1e-7)
        self.state[nets] = t, mean, square
        for array in self._arrays(nets):
            array -= rate * move[: array.size].reshape(array.shape)
            move = move[array.size :]

    def minimise(self, loss, rate, *nets):
        self.descend(self.gradient(loss, *nets), rate, *nets)
