"""Each network's gradient against finite differences of its objective, written out in NumPy."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from fairops.data.binning import binned
from fairops.engine import noise
from fairops.engine.backend import tf
from fairops.engine.shape import Shape
from fairops.engine.trainer import train
from fairops.methods.registry import make_method
from tests.methods.generators import uncompiled
from tests.methods.small import problem

ROWS, BATCH = 50, 64
COMMON = {"batch_size": BATCH, "noise": 3, "hidden": [10, 5], "label_hidden": [4], "bins": 3}
COMMON |= {"gradient_penalty": 0.7, "share_weight": 1.3, "base_rate_weight": 2.1}
HIDING = COMMON | {"group_weight": 1.7, "decision_weight": 2.3, "sharpness": 1.9}
SPECS = [
    COMMON | {"method": "naive_fairgan"},
    HIDING | {"method": "fairgan", "label_weight": 3.1},
    *(
        HIDING | {"method": "fairgan_plus", "definition": definition, "auxiliary_weight": 0.6}
        for definition in ("dp", "eq_odds", "eq_opp")
    ),
]


def forward(net, *inputs):
    values = np.column_stack(inputs)
    for layer, (kernel, bias) in enumerate(zip(net.kernels, net.biases, strict=True)):
        values = (np.where(values > 0, values, 0.2 * values) if layer else values) @ kernel + bias
    return values


def mean(per_row):
    return per_row.sum() / BATCH


def mean_of_products(differences):
    """Over all pairs of two different rows."""
    products = differences @ differences.T
    return (products.sum() - np.trace(products)) / BATCH**2


def label_errors(logits, y):
    return -np.log(np.where(y, expit(logits), expit(-logits)))


class Objectives:
    def __init__(self, method, rows, step, nets):
        def per_row(tensor):
            return np.asarray(tensor, float)[0, 0].T[:ROWS]

        positions = Shape.of(rows).positions(rows.encoder.widths)
        self.method, self.cuts = method, np.cumsum(rows.encoder.widths)[:-1]
        self.real, self.y = per_row(step.x.dense())[:, positions], per_row(step.y)[:, 0]
        self.z = per_row(noise.normal(step, "z", method.noise))
        self.groups = [per_row(step.groups)] if method.needs_groups else []
        self.given = self.groups + ([self.y] if method.name == "fairgan_plus" else [])
        gumbel = -np.log(-np.log(per_row(noise.uniform(step, "x", len(positions)))))
        logits = forward(nets["generator"], self.z, *self.given)
        drawn = self.by_column(lambda c: c == c.max(1, keepdims=True), logits + gumbel)
        self.offset = drawn - self.chances(nets)

    def by_column(self, function, values):
        return np.hstack([function(column) for column in np.split(values, self.cuts, 1)])

    def chances(self, nets):
        logits = forward(nets["generator"], self.z, *self.given)
        return self.by_column(lambda column: softmax(column, 1), logits)

    def guessing(self, logits, chance, within=None):
        """Each row's error, weighted so that the groups count alike, overall or within a label."""
        (groups,) = self.groups
        errors = [-(log_softmax(part, 1) * groups).sum(1) for part in np.split(logits, 2, 1)]
        within = np.zeros(ROWS) if within is None else within
        return ((1 - chance) * errors[0] + chance * errors[1]) * self.balance(within)

    def balance(self, within):
        codes = self.groups[0].argmax(1)
        peers = [codes[within == value] for value in within]
        pairs = zip(peers, codes, strict=True)
        return np.array([len(p) / (len(set(p)) * np.sum(p == code)) for p, code in pairs])

    def contest(self, nets, name):
        """What the network of this name descends."""
        method, plus = self.method, self.method.name == "fairgan_plus"
        x = self.offset + self.chances(nets)  # one-hot, with the slope of the chances
        y = self.y if plus else expit(forward(nets["labeller"], x)[:, 0])

        def judged(rows):
            return forward(nets["critic"], rows, *self.groups)

        by_label = np.column_stack([1 - y, y])
        real = expit(judged(self.real))[np.arange(ROWS), self.y.astype(int)]
        d1 = mean(-np.log(real) - (by_label * np.log(1 - expit(judged(x)))).sum(1))
        if name == "critic":
            nudges = np.eye(x.shape[1]) * 1e-5
            slopes = [(by_label * (judged(x + n) - judged(x - n))).sum(1) / 2e-5 for n in nudges]
            return d1 + method.gradient_penalty * mean(np.square(slopes).sum(0))
        loss = -d1 + method.share_weight * mean_of_products(x - self.real)
        loss += method.base_rate_weight * mean_of_products((y - self.y)[:, None])
        if method.name == "naive_fairgan":
            return loss

        d2 = mean(self.guessing(forward(nets["group_critic"], x), y, self.y if plus else None))
        logits = forward(nets["classifier" if plus else "labeller"], self.real)[:, 0]
        decision, definition = expit(method.sharpness * logits), getattr(method, "definition", "dp")
        guesses = forward(nets["decision_critic"], self.y * (definition == "eq_odds"))
        if definition == "dp":
            d3 = mean(self.guessing(guesses, decision))
        else:
            errors = self.guessing(guesses, decision, self.y)
            labels = (0, 1) if definition == "eq_odds" else (1,)
            d3 = sum(errors[self.y == label].mean() for label in labels) * ROWS / BATCH
        loss -= method.group_weight * d2 + method.decision_weight * d3
        own = {"group_critic": d2, "decision_critic": d3}
        if plus:
            independent = self.balance(self.y) / self.balance(np.zeros(ROWS))
            generated = mean(independent * label_errors(forward(nets["classifier"], x)[:, 0], y))
            loss += mean(label_errors(logits, y))
            loss += generated * (method.auxiliary_weight if name == "generator" else 1)
        else:
            guesses = forward(nets["label_critic"], np.zeros(ROWS))
            own["label_critic"] = mean(self.guessing(guesses, y))
            loss -= method.label_weight * own["label_critic"]
        return own.get(name, loss)

    def pretraining(self, nets, _):
        center, log_spread = np.split(forward(nets["encoder"], self.real, *self.given), 2, 1)
        variance = np.exp(log_spread) ** 2
        logits = forward(nets["generator"], center + np.sqrt(variance) * self.z, *self.given)
        likelihood = (self.by_column(lambda c: log_softmax(c, 1), logits) * self.real).sum(1)
        divergence = 0.5 * (variance + center**2 - 1 - np.log(variance)).sum(1)
        label = label_errors(forward(nets[self.method.label_net], self.real)[:, 0], self.y)
        return mean(divergence - likelihood + label)


@pytest.mark.parametrize("spec", SPECS, ids=lambda s: s["method"] + s.get("definition", ""))
def test_every_network_descends_its_own_objective(spec, monkeypatch):
    method, rng = make_method(spec), np.random.default_rng(0)
    rows, steps = binned(problem(slice(ROWS)), method.bins), []
    shape, contest_loss = Shape.of(rows), type(method).contest_loss
    assert sum(rows.encoder.widths) < shape.features, "padding should be part of the test"

    def exported(weights):
        arrays = tf.nest.map_structure(lambda w: np.array(w, float)[0, :, 0], weights)
        nets = method.nets(shape)
        return {
            name: nets[name].export(arrays[name], shape, rows.encoder.widths) for name in arrays
        }

    def keep_step(self, step):
        steps.append(step)
        return contest_loss(self, step)

    monkeypatch.setattr(type(method), "contest_loss", keep_step)
    with uncompiled():
        train(method, [method.values()], [rows], 1)
        (step,) = steps
        step.weights = tf.nest.map_structure(
            lambda w: tf.constant(rng.normal(0, 0.4, w.shape), tf.float32), step.weights
        )
        # Training leaves the weights of padding at zero, so D1 has no slope there.
        step.weights["critic"]["categories"] *= (step.own_features[:, 0, :, None] >= 0).numpy()
        nets = exported(step.weights)
        own = Objectives(method, rows, step, nets)
        for phase, objective in zip(method.phases(), (own.pretraining, own.contest), strict=True):
            trained = {net: step.weights[net] for player in phase.players for net in player.nets}
            with tf.GradientTape() as tape:
                tape.watch(trained)
                loss = phase.players[0].loss(step)
            gradients = exported(tape.gradient(loss, trained, unconnected_gradients="zero"))
            assert_slopes_match(gradients, objective, nets, rng)


def assert_slopes_match(gradients, objective, nets, rng):
    for name, gradient in gradients.items():
        arrays = nets[name].kernels + nets[name].biases
        for array, found in zip(arrays, gradient.kernels + gradient.biases, strict=True):
            direction = rng.normal(size=array.shape)
            array += 1e-6 * direction
            above = objective(nets, name)
            array -= 2e-6 * direction
            expected = (above - objective(nets, name)) / 2e-6
            array += 1e-6 * direction
            assert (found * direction).sum() == pytest.approx(expected, rel=2e-3, abs=1e-4), name
