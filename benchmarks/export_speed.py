"""Exports beside the model that they are made of, and beside LightGBM and onnxmltools.

python benchmarks/export_speed.py

All times are CPU seconds on one thread. The peer's lines need `pip install onnxmltools`.
"""

import sqlite3
import tempfile
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
from lightgbm import LGBMClassifier

import fairops


def seconds(job: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(content, options)


def report(what: str, taken: float, base: float, versus: str) -> None:
    print(f"  {what:<34}{taken:9.5f} s {taken / base:7.2f} × {versus}")


def ours(model: fairops.FairClassifier, rows: pd.DataFrame, folder: Path) -> tuple[float, float]:
    """Report each export, and return how long the ONNX one takes to write and to score."""
    whole, one = (seconds(lambda own=own: model.predict(own)) for own in (rows, rows[:1]))
    writing = seconds(lambda: fairops.export(model, "onnx", folder / "m.onnx"))
    report("export as ONNX", writing, whole, "predict")
    runtime = session((folder / "m.onnx").read_bytes())
    feed = {
        own.name: rows[own.name].to_numpy(float)
        if own.type == "tensor(double)"
        else rows[own.name].astype(str).to_numpy(object)
        for own in runtime.get_inputs()
    }
    scoring = seconds(lambda: runtime.run(None, feed))
    report("onnxruntime", scoring, whole, "predict")
    first = {name: cells[:1] for name, cells in feed.items()}
    report("onnxruntime, one row", seconds(lambda: runtime.run(None, first), 20), one, "predict")

    lite, duck = sqlite3.connect(":memory:"), duckdb.connect(config={"threads": 1})
    rows.to_sql("applicants", lite)
    duck.from_df(rows).create("applicants")
    for dialect, database in {"sqlite": lite, "duckdb": duck}.items():
        fairops.export(model, "sql", folder / "m.sql", dialect=dialect)
        query = f"SELECT sum(score), sum(prediction) FROM ({(folder / 'm.sql').read_text()})"
        taken = seconds(lambda own=database, query=query: own.execute(query).fetchall())
        report(dialect, taken, whole, "predict")
    return writing, scoring


def peers(
    model: fairops.FairClassifier, rows: pd.DataFrame, writing: float, scoring: float
) -> None:
    """They are given the encoded matrix, and so do less than an export."""
    trees, matrix = model.model_.predictor.estimator, model.model_.encoder.encode(rows).dense()
    report("our ONNX", scoring, seconds(lambda: trees.predict_proba(matrix)), "LightGBM")
    if not find_spec("onnxmltools"):
        return
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    def convert() -> bytes:
        types = [("rows", FloatTensorType([None, matrix.shape[1]]))]
        return convert_lightgbm(trees, initial_types=types, zipmap=False).SerializeToString()

    report("our export", writing, seconds(convert), "onnxmltools")
    runtime, feed = session(convert()), {"rows": matrix.astype(np.float32)}
    report("our ONNX", scoring, seconds(lambda: runtime.run(None, feed)), "onnxmltools' ONNX")
    theirs = abs(runtime.run(None, feed)[1] - trees.predict_proba(matrix)).max()
    with tempfile.TemporaryDirectory() as folder:
        check = fairops.export(model, "onnx", f"{folder}/m.onnx", check=rows).check
    print(f"  scores are off by {check.largest_score_difference:.0e}; onnxmltools' by {theirs:.0e}")


def main() -> None:
    warnings.simplefilter("ignore")
    data = fairops.load_dataset("credit")
    rows = data.features
    for name, method in {"boosting": "boosting", "LightGBM": LGBMClassifier(n_jobs=1)}.items():
        print(f"{name}, on the {len(rows):,} rows of credit")
        model = fairops.FairClassifier(method).fit(rows, data.labels)
        with tempfile.TemporaryDirectory() as folder:
            times = ours(model, rows, Path(folder))
        if name == "LightGBM":
            peers(model, rows, *times)


if __name__ == "__main__":
    main()
