"""CPU seconds for the same training in each tool, on one thread. Run by the other scripts.

`step` is one model's step with compiling left out. `fit` is one whole fit on Adult, compiling
included and imports left out.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import fairops
from fairops.data.problem import Problem
from fairops.data.protocols import make_splits
from fairops.data.splits import training_part

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
BATCH, HIDDEN, FIT_EPOCHS = 64, 8, 20


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def tensorflow() -> Any:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


def _keras_step(
    model: Any, optimizer: str, x: Any, y: np.ndarray, batch: int, epochs: int
) -> float:
    import keras

    steps = len(y) // batch
    x = [part[: steps * batch] for part in x] if isinstance(x, list) else x[: steps * batch]
    y = y[: steps * batch].astype("float32")
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile(optimizer, loss, jit_compile=True, steps_per_execution=steps)
    model.fit(x, y, batch, epochs=1, verbose=0)
    return seconds(lambda: model.fit(x, y, batch, epochs=epochs, verbose=0)) / (epochs * steps)


def keras_laftr() -> dict[str, float]:
    """LAFTR's encoder and classifier, with no adversary, on one fold of adult_race."""
    tensorflow()
    from keras import Input, Sequential, layers

    data = fairops.load_dataset("adult_race")
    fold = Problem.of(data).take(make_splits(data, "5x2")[0].train, 0)
    x = fold.encoded.dense().astype("float32")
    dense = [(8, "leaky_relu"), (8, None), (8, "leaky_relu"), (1, None)]
    model = Sequential([Input(x.shape[1:]), *(layers.Dense(*layer) for layer in dense)])
    return {"step": _keras_step(model, "adam", x, fold.labels, BATCH, epochs=30)}


def keras_learner() -> dict[str, float]:
    """ARL's learner with its embeddings, averaged over the grid's batch sizes."""
    tensorflow()
    from keras import Input, Model, layers

    data = fairops.load_dataset("adult")
    rows = Problem.of(data).take(training_part(data), 0)
    encoded, steps = rows.encoded, []
    x = [encoded.numbers.astype("float32"), *np.ascontiguousarray(encoded.codes.T)]
    for batch in (16, 32, 64, 128, 256):
        numbers, codes = (
            Input(encoded.numbers.shape[1:]),
            [Input((), dtype="int32") for _ in encoded.widths],
        )
        vectors = [layers.Embedding(w, 32)(c) for w, c in zip(encoded.widths, codes, strict=True)]
        hidden = layers.Dense(32, "relu")(
            layers.Dense(64, "relu")(layers.concatenate([numbers, *vectors]))
        )
        model = Model([numbers, *codes], layers.Dense(1)(hidden))
        steps.append(_keras_step(model, "adagrad", x, rows.labels, batch, epochs=batch // 16))
    return {"step": float(np.mean(steps))}


def _adult() -> Problem:
    return Problem.of(fairops.load_dataset("adult_sex"))


def aif360() -> dict[str, float]:
    import pandas as pd
    from aif360.sklearn.inprocessing import AdversarialDebiasing

    tensorflow().compat.v1.disable_eager_execution()
    rows = _adult()
    x = pd.DataFrame(rows.encoded.dense(), pd.Index(rows.groups.codes, name="sex"), dtype="float32")
    y = pd.Series(rows.labels, x.index)

    def fit(epochs: int) -> float:
        model = AdversarialDebiasing(
            "sex",
            num_epochs=epochs,
            batch_size=BATCH,
            classifier_num_hidden_units=HIDDEN,
            random_state=0,
        )
        return seconds(lambda: model.fit(x, y))

    whole, brief = fit(FIT_EPOCHS), fit(1)
    return {"fit": whole, "step": (whole - brief) / (FIT_EPOCHS - 1) / -(-len(y) // BATCH)}


def fairlearn() -> dict[str, float]:
    """Timed on 200 steps and scaled: the whole fit would take minutes."""
    tensorflow()
    from fairlearn.adversarial import AdversarialFairnessClassifier

    rows = _adult()
    x = rows.encoded.dense().astype("float32")

    def fit(steps: int) -> float:
        model = AdversarialFairnessClassifier(
            backend="tensorflow",
            predictor_model=[HIDDEN, "leaky_relu"],
            adversary_model=[],
            batch_size=BATCH,
            random_state=0,
        )
        part = slice(steps * BATCH)
        return seconds(
            lambda: model.fit(
                x[part], rows.labels[part], sensitive_features=rows.groups.codes[part]
            )
        )

    fit(2)
    step = fit(200) / 200
    return {"fit": step * FIT_EPOCHS * -(-len(x) // BATCH), "step": step}


def ours() -> dict[str, float]:
    """`step` has the peers' hidden layer; `linear_step` is the dissertation suite's Zhang."""
    from fairops.engine.backend import tf
    from fairops.engine.trainer import train
    from fairops.methods.zhang import Zhang

    tf.ones(())
    data = fairops.load_dataset("adult_sex")
    model = fairops.FairClassifier(method="zhang", hidden=[HIDDEN], epochs=FIT_EPOCHS)
    times = {
        "fit": seconds(
            lambda: model.fit(data.features, data.labels, sensitive_features=data.groups)
        )
    }
    folds = [_adult().take(split.train, split.seed) for split in make_splits(data, "5x2")]
    for name, hidden in (("step", (HIDDEN,)), ("linear_step", ())):
        stack = [Zhang(hidden=hidden, definition=d) for d in ("dp", "eq_odds", "eq_opp")]
        job = stack[0].game(), [member.values() for member in stack], folds
        train(*job, 1)
        times[name] = seconds(lambda job=job: train(*job, 10_000)) / (10_000 * 30)
    return times


if __name__ == "__main__":
    timings = {f.__name__: f for f in (keras_laftr, keras_learner, aif360, fairlearn, ours)}
    print(json.dumps(timings[sys.argv[1]]()))
