"""Loading a bundled dataset, a dataset YAML or a bare table."""

import hashlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairops.config import CONF, fingerprint, locate, parse
from fairops.data.dataset import Dataset
from fairops.data.definition import Definition, EdgesOption
from fairops.data.preparing import prepare
from fairops.data.protected import parse_edges
from fairops.errors import InputError, listing, unknown
from fairops.io.reading import Layout, read_table
from fairops.io.table import Table
from fairops.values import match_key
from fairops.yaml_files import read_yaml

_ADDED = ("drop", "missing")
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
    missing: str | Sequence[str] | None = (),
) -> Dataset:
    """Load `dataset`, a bundled name or a YAML file, or else `data`, a table file or DataFrame.

    With `data`, `label` and `group` are required. With `dataset`, the other arguments replace
    the YAML's keys of the same name, except that `drop`, `edges` and `missing` add to it.
    """
    given = {"label": label, "group": group, "positive": positive, "drop": drop, "edges": edges}
    given |= {"missing_groups": missing_groups, "decimal": decimal, "sheet": sheet}
    options = _stated(given | {"missing": missing})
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


def as_dataset(dataset: str | Path | Dataset | None, options: Mapping[str, Any]) -> Dataset:
    """A command's data: a loaded dataset as it is, or else what `load_dataset` makes of them."""
    given = {"dataset": dataset, **options}
    place = next((key for key in ("dataset", "data") if isinstance(given.get(key), Dataset)), None)
    if place is None:
        return load_dataset(**given)
    loaded = given.pop(place)
    own = {"label": loaded.labels.name, "positive": loaded.classes[1]}
    own |= {"group": [column.name for column in loaded.protected]}
    for name, value in _stated(given).items():
        if name not in (valid := inspect.signature(load_dataset).parameters):
            raise unknown("argument", name, valid)
        if isinstance(value, pd.DataFrame) or value not in (own.get(name), loaded.source.get(name)):
            raise InputError(
                f"`{name}` cannot change a dataset that is loaded already. Give it to "
                "load_dataset, or pass the table itself as data=."
            )
    return loaded


def _stated(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say something, in the form in which they are stored."""
    forms: dict[str, Any] = dict.fromkeys(("group", "drop", "missing"), _names)
    forms |= {"positive": str, "edges": parse_edges}
    options = {k: forms[k](v) if k in forms else v for k, v in given.items() if v is not None}
    return {k: v for k, v in options.items() if not isinstance(v, list | dict) or v}


def _names(names: str | Sequence[str]) -> list[str]:
    return [str(names)] if isinstance(names, str | int | float) else [str(name) for name in names]


def _with_options(written: dict[str, Any], options: dict[str, Any], where: str) -> Definition:
    replaced = {key: value for key, value in options.items() if key not in (*_ADDED, "edges")}
    definition = parse(Definition, written | replaced, where)
    columns = {name: rule.model_dump() for name, rule in definition.columns.items()}
    spelled = {match_key(name): name for name in columns}
    for name, edges in options.get("edges", {}).items():
        columns.setdefault(spelled.get(match_key(name), name), {})["edges"] = edges
    added = {key: [*getattr(definition, key), *options.get(key, ())] for key in _ADDED}
    return parse(Definition, definition.model_dump() | added | {"columns": columns}, where)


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
    loaded = prepare(name, _stack(tables, files), definition, in_test, bundled)
    digest = fingerprint(*map(_file_digest, files))
    return replace(loaded, source=source, files_digest=digest, files=tuple(files))


def _from_frame(frame: pd.DataFrame, definition: Definition) -> Dataset:
    if frame.empty:
        raise InputError("The DataFrame has no rows of data.")
    Layout(sheet=definition.sheet).warn_of_unused("a DataFrame", "sheet")
    table = Table.of(frame, definition.decimal)
    loaded = prepare("table", table, definition, np.zeros(len(frame), bool), bundled=False)
    rows = pd.util.hash_pandas_object(table.cells, index=False).to_numpy()
    digest = fingerprint(hashlib.sha256(rows.tobytes()).hexdigest())
    return replace(loaded, files_digest=digest)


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
