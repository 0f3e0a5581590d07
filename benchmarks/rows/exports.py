"""A boosted model as ONNX and SQL, beside LightGBM with as many trees and leaves."""

import sqlite3

from measuring import Times, beside, scratch_folder

from rows import row
from rows.serving import drawn, fitted


def _exported(form: str, **options: str) -> bytes:
    import fairops

    path = scratch_folder() / f"model.{form}"
    fairops.export(fitted("credit")[0], form, path, **options)
    return path.read_bytes()


@row("`export` writes", "ONNX of 100 trees", "LightGBM's fit", size="onnx")
@row("`export` writes", "SQL of 100 trees", "LightGBM's fit", size="sql")
def writing(form: str) -> Times:
    from sklearn.base import clone

    _, peer, data = fitted("credit")
    options = {"dialect": "duckdb"} if form == "sql" else {}
    return beside(
        lambda: _exported(form, **options), lambda: clone(peer).fit(data.features, data.labels)
    )


@row("onnxruntime scores an export", "1 row of `credit`", "LightGBM", size=1)
@row("onnxruntime scores an export", "100,000 rows", "LightGBM", size=100_000)
def onnx(size: int) -> Times:
    import onnxruntime

    options, rows = onnxruntime.SessionOptions(), drawn("credit", size)
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    runtime, peer = onnxruntime.InferenceSession(_exported("onnx"), options), fitted("credit")[1]
    feed = {
        own.name: rows[own.name].to_numpy(float if own.type == "tensor(double)" else object)
        for own in runtime.get_inputs()
    }
    return beside(lambda: runtime.run(None, feed), lambda: peer.predict_proba(rows))


def _beside_query(database, dialect: str, rows) -> Times:
    query, peer = _exported("sql", dialect=dialect).decode(), fitted("credit")[1]
    summed = f"SELECT sum(score), sum(prediction) FROM ({query})"
    return beside(lambda: database.execute(summed).fetchall(), lambda: peer.predict_proba(rows))


@row("DuckDB scores an export", "1,000 rows", "LightGBM", size=1000)
@row("DuckDB scores an export", "100,000 rows", "LightGBM", size=100_000)
def duckdb(size: int) -> Times:
    import duckdb

    database, rows = duckdb.connect(config={"threads": 1}), drawn("credit", size)
    database.from_df(rows).create("applicants")
    return _beside_query(database, "duckdb", rows)


@row("SQLite scores an export", "1,000 rows", "LightGBM", size=1000)
@row("SQLite scores an export", "100,000 rows", "LightGBM", size=100_000)
def sqlite(size: int) -> Times:
    database, rows = sqlite3.connect(":memory:"), drawn("credit", size)
    rows.to_sql("applicants", database)
    return _beside_query(database, "sqlite", rows)
