"""Running exports as their users would, with none of the code that `--check` uses."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg2
from psycopg2.extras import execute_values

import fairops


def in_onnxruntime(model, rows, threads=1, **options):
    fairops.export(model, "onnx", "model.onnx", **options)
    onnx.checker.check_model("model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession("model.onnx", options)
    feed = {
        one.name: rows[one.name].to_numpy(float)
        if one.type == "tensor(double)"
        else rows[one.name].fillna("").to_numpy(object)
        for one in session.get_inputs()
    }
    names = [one.name for one in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feed), strict=True)))


def in_database(model, rows, dialect, url=None, types=None, **options):
    """Return all that the query gives. A column's type is by default a double's or a text's."""
    fairops.export(model, "sql", "model.sql", dialect=dialect, table="order", **options)
    rows = rows.assign(place=np.arange(len(rows)))  # PostgreSQL does not keep their order.
    is_number = pd.api.types.is_numeric_dtype
    usual = {name: "DOUBLE PRECISION" if is_number(own) else "TEXT" for name, own in rows.items()}
    typed = (usual | (types or {})).items()
    columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in typed)
    values = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    connect = {"sqlite": sqlite3.connect, "duckdb": duckdb.connect, "postgres": psycopg2.connect}
    with closing(connect[dialect](url or ":memory:")) as database:
        cursor = database.cursor()
        cursor.execute(f'CREATE TABLE "order" ({columns})')  # It is never committed.
        if dialect == "postgres":
            cursor.execute("SET jit = off")
            execute_values(cursor, 'INSERT INTO "order" VALUES %s', values)
        elif dialect == "duckdb":
            cursor.register("given", rows.set_axis(list(map(str, range(len(usual)))), axis=1))
            cursor.execute('INSERT INTO "order" FROM given')
        else:
            cursor.executemany(f'INSERT INTO "order" VALUES ({",".join("?" * len(usual))})', values)
        cursor.execute(Path("model.sql").read_text(encoding="utf-8"))
        given = pd.DataFrame(cursor.fetchall(), columns=[one[0] for one in cursor.description])
    return given.sort_values("place", ignore_index=True).drop(columns="place")


def assert_alike(given, expected, tolerance=1e-9):
    np.testing.assert_allclose(given["score"], expected["score"], rtol=0, atol=tolerance)
    np.testing.assert_array_equal(given["prediction"], expected["prediction"])
