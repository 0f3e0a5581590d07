"""Running a written export, as the system that it is meant for would."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from fairops.errors import InputError
from fairops.features.export import scorecard_files
from fairops.features.export.adding_up import add_up

if TYPE_CHECKING:
    from fairops.features.export.dialects import Dialect

Outputs = tuple[np.ndarray, np.ndarray]
_PLACE = "\tplace"  # No input has a tab in its name.


class Engine(NamedTuple):
    name: str
    run: Callable[[pd.DataFrame], Outputs]
    """Gives the scores and predictions of rows whose numbers are doubles."""


def of_scorecard(path: Path, suffix: str, is_log_odds: bool) -> Engine:
    card = scorecard_files.read(path, suffix)
    return Engine("adding up its points", lambda cells: add_up(card, cells, is_log_odds))


def of_onnx(path: Path) -> Engine:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    is_text = {one.name: one.type == "tensor(string)" for one in session.get_inputs()}

    def run(cells: pd.DataFrame) -> Outputs:
        feed = {
            name: _texts(cells[name]).fillna("").to_numpy(object)
            if text
            else cells[name].to_numpy()
            for name, text in is_text.items()
        }
        scores, predictions = (np.broadcast_to(one, len(cells)) for one in session.run(None, feed))
        return scores, predictions

    return Engine(f"onnxruntime {onnxruntime.__version__}", run)


def of_sql(path: Path, dialect: "Dialect", table: str) -> Engine:
    query = path.read_bytes().decode()
    if dialect.name == "sqlite":
        name = f"SQLite {sqlite3.sqlite_version}"
        return Engine(name, lambda cells: _in_sqlite(query, dialect, table, _typed(cells)))
    import duckdb

    if dialect.name == "postgres":  # Their regular expressions spell a character differently.
        query = re.sub(r"'\[(\\u[0-9a-f]{4})+]\+'", _for_duckdb, query)
    name = f"DuckDB {duckdb.__version__}"
    return Engine(name, lambda cells: _in_duckdb(query, dialect, table, _typed(cells)))


def _for_duckdb(pattern: re.Match[str]) -> str:
    return re.sub(r"\\u(....)", r"\\x{\1}", pattern[0])


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).map(str, na_action="ignore").astype("str")


def _typed(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the type of numbers and flags. Number the rows, since a query need not keep order."""
    is_typed = pd.api.types.is_numeric_dtype
    columns = {name: own if is_typed(own) else _texts(own) for name, own in cells.items()}
    return pd.DataFrame({_PLACE: np.arange(len(cells)), **columns}, cells.index)


def _in_order(places: np.ndarray, scores: np.ndarray, predictions: np.ndarray) -> Outputs:
    order = np.argsort(places)
    return scores[order], predictions[order]


def _in_sqlite(query: str, dialect: "Dialect", name: str, cells: pd.DataFrame) -> Outputs:
    quoted, parts = dialect.quoted, dialect.parts(name)
    table, marks = dialect.table(name), ", ".join("?" * cells.shape[1])
    columns = (own.to_numpy(object, na_value=None).tolist() for _, own in cells.items())
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            if len(parts) > 1 and parts[0].lower() not in ("main", "temp"):
                database.execute(f"ATTACH ':memory:' AS {quoted(parts[0])}")
            database.execute(f"CREATE TABLE {table} ({', '.join(map(quoted, cells))})")
            database.executemany(
                f"INSERT INTO {table} VALUES ({marks})", zip(*columns, strict=True)
            )
            rows = [(row[0], *row[-2:]) for row in database.execute(query)]
    except sqlite3.Error as error:
        raise _failure("SQLite", error) from None
    return _in_order(*np.array(rows, dtype=float).T)


def _in_duckdb(query: str, dialect: "Dialect", name: str, cells: pd.DataFrame) -> Outputs:
    import duckdb

    *places, _ = map(dialect.quoted, dialect.parts(name))
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            if len(places) > 1:
                database.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {places[0]}")
            if places:
                database.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(places)}")
            database.register(_PLACE, cells)
            database.execute(f'CREATE TABLE {dialect.table(name)} AS FROM "{_PLACE}"')
            first, *_, scores, predictions = database.execute(query).fetchnumpy().values()
    except duckdb.Error as error:
        raise _failure("DuckDB", error) from None
    return _in_order(first, scores, predictions)


def _failure(engine: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return InputError(
        f"{engine} cannot run this export: {cause}. Choose another --dialect or --format."
    )
