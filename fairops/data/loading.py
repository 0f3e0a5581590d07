"""Loading a bundled dataset, a dataset YAML or a bare table."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import CONF, fingerprint, locate, parse, read_yaml
from fairops.data.cautions import cautions
from fairops.data.dataset import Dataset
from fairops.data.definition import Definition, EdgesOption
from fairops.data.preparing import prepare
from fairops.data.protected import parse_edges
from fairops.data.reading import Layout, read_table
from fairops.data.table import Table
from fairops.errors import InputError, listing, warn
from fairops.values import match_key

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx")


def load_dataset(
    dataset: str | Path | None = None,
    *,
    data: str | Path | pd.DataFrame | None = None,
    label: str | None = None,
    group: str | Sequence[str] | None = (),
    positive: object = None,
    drop: str | Sequence[str] | None = (),
    edges: EdgesOption = None,
    missing_groups: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Load `dataset`, a bundled name or a YAML file, or else `data`, a table file or DataFrame.

    With `data`, `label` and `group` are required. With `dataset`, the other arguments replace
    the YAML's keys of the same name, except that `drop` and `edges` add to it.
    """
    given = {
        "label": label,
        "group": _names(group),
        "positive": None if positive is None else str(positive),
        "drop": _names(drop),
        "edges": parse_edges(edges),
        "missing_groups": missing_groups,
        "decimal": decimal,
        "sheet": sheet,
    }
    options = {key: value for key, value in given.items() if value not in (None, [], {})}
    if (dataset is None) == (data is None):
        raise InputError(
            "Give either --dataset, a name from `fairops datasets` or a YAML file, or "
            "--data with a table, its --label and its --group."
        )
    if dataset is not None:
        return _from_yaml(dataset, options)
    if label is None or "group" not in options:
        raise InputError("--data needs --label, the column to predict, and at least one --group.")
    definition = _with_options({}, options, "Options")
    if isinstance(data, pd.DataFrame):
        return _from_frame(data, definition)
    if not isinstance(data, str | Path):
        raise InputError(f"data should be a path or a DataFrame, not a {type(data).__name__}.")
    path = Path(data).expanduser().absolute()
    name = Path(path.name.removesuffix(".gz")).stem
    return _from_files(name, [path], definition, {"data": str(path), **options}, bundled=False)


def _names(names: str | Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def _with_options(written: dict[str, Any], options: dict[str, Any], where: str) -> Definition:
    replaced = {key: value for key, value in options.items() if key not in ("drop", "edges")}
    definition = parse(Definition, written | replaced, where)
    columns = {name: rule.model_dump() for name, rule in definition.columns.items()}
    spelled = {match_key(name): name for name in columns}
    for name, edges in options.get("edges", {}).items():
        columns.setdefault(spelled.get(match_key(name), name), {})["edges"] = edges
    added = {"columns": columns, "drop": [*definition.drop, *options.get("drop", ())]}
    return parse(Definition, definition.model_dump() | added, where)


def _from_yaml(dataset: str | Path, options: dict[str, Any]) -> Dataset:
    if Path(dataset).suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{dataset} is a table: give it as --data, with --label and --group.")
    path = locate("dataset", dataset).absolute()
    definition = _with_options(read_yaml(path, as_text=True), options, str(path))
    if not definition.data:
        raise InputError(f"{path}, data: this key is required. It is the path of the table.")
    names = (*definition.data, *definition.test_data)
    if definition.download:
        from fairops.data.download import fetch

        files = [fetch(definition.download, name) for name in names]
    else:
        files = [path.parent / Path(name).expanduser() for name in names]
    bundled = path.parent == (CONF / "datasets").absolute()
    source = {"dataset": path.stem if bundled else str(path), **options}
    return _from_files(path.stem, files, definition, source, bundled and not options)


def _from_files(
    name: str, files: list[Path], definition: Definition, source: dict[str, Any], bundled: bool
) -> Dataset:
    layout = Layout(definition.header, definition.comment, definition.sheet, definition.decimal)
    tables = [read_table(file, layout) for file in files]
    is_test = np.arange(len(files)) >= len(files) - len(definition.test_data)
    in_test = np.repeat(is_test, [len(table.cells) for table in tables])
    loaded = prepare(name, _stack(tables, files), definition, in_test, report_drops=not bundled)
    digest = fingerprint(*map(_file_digest, files))
    return _finish(replace(loaded, source=source, files_digest=digest, files=tuple(files)), bundled)


def _from_frame(frame: pd.DataFrame, definition: Definition) -> Dataset:
    if frame.empty:
        raise InputError("The DataFrame has no rows of data.")
    table = Table.of(frame, definition.decimal)
    loaded = prepare("table", table, definition, np.zeros(len(frame), bool), report_drops=True)
    rows = pd.util.hash_pandas_object(table.cells, index=False).to_numpy()
    digest = fingerprint(hashlib.sha256(rows.tobytes()).hexdigest())
    return _finish(replace(loaded, files_digest=digest), bundled=False)


def _finish(dataset: Dataset, bundled: bool) -> Dataset:
    for caution in [] if bundled else cautions(dataset):
        warn(caution)
    return dataset


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stack(tables: list[Table], files: list[Path]) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    spelling = {match_key(name): name for name in first.cells.columns}
    frames = []
    for table, file in zip(tables, files, strict=True):
        frame = table.cells.rename(columns=lambda name: spelling.get(match_key(name), name))
        if odd := set(frame.columns) ^ set(first.cells.columns):
            raise InputError(
                f"{files[0].name} and {file.name} need the same columns, but only one of them "
                f"has: {listing(sorted(odd))}."
            )
        frames.append(frame)
    return replace(first, cells=pd.concat(frames, keys=[file.name for file in files]))
