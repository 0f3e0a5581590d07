"""Three steps of each network method, the last in a second epoch, against NumPy."""

import numpy as np
import pytest
from scipy.special import expit

from fairops.engine.trainer import train
from tests.methods.oracle import Oracle, group_losses, label_losses, leaky, relu
from tests.methods.small import dataset, fitted, problem, small


def logistic(o, m):
    for _, epoch in o.steps():
        rate = m.learning_rate / epoch if m.decay else m.learning_rate
        o.minimise(lambda: label_losses(o.run("predictor", o.x), o.y).mean(), rate, "predictor")


def zhang(o, m):
    def adversary():
        s = expit((1 + abs(o.w["sharpness"]["kernel0"])) * o.run("predictor", o.x))[:, 0]
        more = [s * o.y, s * (1 - o.y)] if m.definition == "eq_odds" else [0 * s, 0 * s]
        losses = group_losses(o.run("adversary", np.column_stack([s, *more])), o.g)
        return losses[o.y == 1].mean() if m.definition == "eq_opp" else losses.mean()

    for _, t in o.steps():
        o.minimise(adversary, m.adversary_rate, "sharpness", "adversary")
        p = o.gradient(lambda: label_losses(o.run("predictor", o.x), o.y).mean(), "predictor")
        a = o.gradient(adversary, "predictor")
        alpha = m.alpha * {"constant": 1, "inverse": 1 / t, "sqrt": t**0.5}[m.alpha_schedule]
        o.descend(p - (p @ a) / (a @ a) * a - alpha * a, m.learning_rate, "predictor")


def laftr(o, m):
    def adversary():
        label = o.y[:, None] * (m.definition == "eq_odds")
        losses = group_losses(o.run("adversary", o.run("encoder", o.x, leaky), leaky, label), o.g)
        if m.adversary_loss == "absolute":
            losses = 1 - np.exp(-losses)
        parts = {"dp": [o.y >= 0], "eq_opp": [o.y == 1], "eq_odds": [o.y == 0, o.y == 1]}
        return sum(
            np.mean([losses[rows & (o.g == group)].mean() for group in set(o.g[rows])])
            for rows in parts[m.definition]
        )

    def model():
        z = o.run("encoder", o.x, leaky)
        loss = m.alpha * label_losses(o.run("classifier", z, leaky), o.y).mean()
        if m.beta:
            rebuilt = o.run("decoder", z, leaky, np.eye(3)[o.g])
            loss += m.beta * ((rebuilt - o.x) ** 2).sum(1).mean()
        return loss - m.gamma * adversary()

    for _ in o.steps():
        o.minimise(adversary, m.adversary_rate, "adversary")
        o.minimise(model, m.learning_rate, *(net for net in o.w if net != "adversary"))


def beutel(o, m):
    seen = m.facts(o.problem)["seen"] > 0

    def both(weight):
        out = o.run("heads", relu(o.run("shared", o.x)))
        group = np.where(o.y[:, None] == 1, out[:, -3:], out[:, 1:4])
        return (
            label_losses(out, o.y).mean() + weight * group_losses(group, o.g)[seen[o.rows]].mean()
        )

    for _ in o.steps():
        shared = o.gradient(lambda: both(-m.reversal), "shared")
        o.minimise(lambda: both(1), m.learning_rate, "heads")
        o.descend(shared, m.learning_rate, "shared")


def _learner(o, m, of_losses):
    for _ in o.steps():
        o.minimise(
            lambda: of_losses(label_losses(o.run("predictor", o.x), o.y)).mean(),
            m.learning_rate,
            "predictor",
        )


def mlp(o, m):
    _learner(o, m, lambda losses: losses)


def dro(o, m):
    _learner(o, m, lambda losses: np.maximum(losses - m.eta, 0) ** 2)


def ipw(o, m):
    cells = list(zip(o.problem.groups.codes, o.problem.labels, strict=True))
    weights = np.array([len(cells) / cells.count(cell) for cell in cells])
    _learner(o, m, lambda losses: weights[o.rows] * losses)


def arl(o, m):
    def weighted():
        attention = expit(o.run("adversary", o.x, lambda x: x, o.y[:, None]))[:, 0]
        weights = 1 + attention / attention.mean() if index >= m.pretrain_steps else 1
        return (weights * label_losses(o.run("predictor", o.x), o.y)).mean()

    for index, _ in o.steps():  # noqa: B007
        ascent = -o.gradient(weighted, "adversary")
        o.minimise(weighted, m.learning_rate, "predictor")
        o.descend(ascent, m.adversary_rate, "adversary")


def penalty(o, m):
    def loss():
        logits = o.run("predictor", o.x, leaky)
        soft = expit(logits[:, 0] / m.temperature)

        def gap(rows):
            own_rates = [soft[rows & (o.g == group)].mean() for group in o.g[rows]]
            return 2 * np.sqrt(np.var(own_rates) + 1e-4)

        parts = {"dp": [o.y >= 0], "eq_opp": [o.y == 1], "eq_odds": [o.y == 0, o.y == 1]}
        gaps = [gap(rows) for rows in parts[m.definition]]
        return label_losses(logits, o.y).mean() + m.strength * np.mean(gaps)

    for index, _ in o.steps():
        o.minimise(loss, m.learning_rate / np.sqrt(1 + index / 100), "predictor")


CASES = [
    (logistic, {}),
    (logistic, {"decay": True}),
    (zhang, {"alpha": 0.7}),
    (zhang, {"definition": "eq_odds", "alpha": 5, "alpha_schedule": "inverse"}),
    (zhang, {"definition": "eq_opp", "alpha": 5, "alpha_schedule": "sqrt"}),
    (laftr, {"gamma": 0.7, "alpha": 2}),
    (laftr, {"definition": "eq_odds", "gamma": 0.2}),
    (laftr, {"definition": "eq_opp"}),
    (laftr, {"adversary_loss": "absolute", "beta": 0}),
    (beutel, {"reversal": 2}),
    (mlp, {}),
    (mlp, {"batch_size": 8}),  # few enough rows to embed them one by one
    (dro, {}),
    (ipw, {}),
    (arl, {}),
    (penalty, {}),
    (penalty, {"definition": "eq_odds"}),
    (penalty, {"definition": "eq_opp"}),
]


@pytest.mark.parametrize(
    ("reference", "changes"), CASES, ids=[f"{f.__name__}{[*c.values()]}" for f, c in CASES]
)
@pytest.mark.slow
def test_training_matches_numpy(reference, changes):
    method, rows = small(reference.__name__, **changes), problem()
    oracle = Oracle(method, rows)
    reference(oracle, method)
    trained = train(method.game(), [method.values()], [rows], 3)[0][0].weights[3]
    for net, arrays in oracle.w.items():
        for name, expected in arrays.items():
            # A hundredth of one step, which moves each weight by about the rate.
            np.testing.assert_allclose(
                trained[net][name], expected, atol=1e-4, err_msg=f"{net} {name}"
            )


@pytest.mark.parametrize(
    ("reference", "forward"),
    [
        (mlp, lambda o: o.run("predictor", o.features)),
        (laftr, lambda o: o.run("classifier", o.run("encoder", o.features, leaky), leaky)),
        (beutel, lambda o: o.run("heads", relu(o.run("shared", o.features)))),
    ],
)
@pytest.mark.slow
def test_the_exported_model_is_the_trained_network(reference, forward):
    method, rows = small(reference.__name__), problem()
    oracle = Oracle(method, rows)
    reference(oracle, method)
    scores = fitted(method, rows).model.predict(dataset().table.iloc[:100])["score"]
    np.testing.assert_allclose(scores, expit(forward(oracle)[:, 0]), atol=1e-4)


def test_beutel_s_adversary_sees_only_its_share_and_for_opportunity_only_positives():
    rows = problem(slice(None))
    assert small("beutel", adversary_share=0.25).facts(rows)["seen"].mean() == pytest.approx(
        0.25, abs=0.06
    )
    seen = small("beutel", definition="eq_opp", adversary_share=1).facts(rows)["seen"]
    np.testing.assert_array_equal(seen, rows.labels == 1)
