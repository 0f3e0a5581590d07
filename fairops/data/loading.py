"""Loading a bundled dataset, a dataset YAML or a bare table."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fairops.config import CONF, fingerprint, locate, parse
from fairops.data.dataset import Dataset
from fairops.data.definition import Definition
from fairops.data.first_run import advising, needs_roles
from fairops.data.preparing import compared_as, prepare
from fairops.data.tables import PathOrFrame, open_table
from fairops.data.upgrades import EarlierDefinition
from fairops.errors import InputError, listing
from fairops.io.formats import FORMATS
from fairops.io.reading import read_table
from fairops.io.table import Table
from fairops.options import ConstraintOptions, DataOptions, GroupOptions, takes
from fairops.values import match_key
from fairops.yaml_files import read_yaml

Data: TypeAlias = PathOrFrame | Dataset
_PACKED = (".gz", ".bz2", ".xz", ".zip")
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".data", *_PACKED}.union(*(f.suffixes for f in FORMATS))
_ADDING = ("drop", "missing", "category", "edges", "reference")


@takes(DataOptions, ConstraintOptions)
def load_dataset(
    dataset: str | Path | None = None,
    *,
    data: PathOrFrame | None = None,
    **given: Any,
) -> Dataset:
    """Load a bundled dataset, a dataset YAML or your own table.

    Parameters
    ----------
    dataset : str or Path, optional
        A name from `fairops datasets`, or a YAML file.
    data : str, Path or DataFrame, optional
        Instead, a table file or a table of pandas, polars or Arrow. It needs `label` and `group`.
    **given
        The data options of the commands, such as `label`, `group`, `favorable` and `weight`. They
        replace a YAML's keys, but `drop`, `edges`, `missing`, `category` and `reference` add.
        So do the constraints, `monotone` and `additive`.

    Returns
    -------
    Dataset
        With `features`, `labels` and `groups` for scikit-learn. Training takes it as its data.

    Examples
    --------
    >>> german = fairops.load_dataset("german")
    >>> X, y, sex = german.features, german.labels, german.groups
    >>> loans = fairops.load_dataset(data="loans.csv", label="repaid", group="sex", favorable=1)
    """
    constraints = ConstraintOptions.of(given)
    return _constrained(_load(Definition, dataset, data, given), constraints)


def _constrained(dataset: Dataset, options: ConstraintOptions) -> Dataset:
    """Add typed constraints once the rows are read, on which they must have no effect."""
    if (changed := dataset.constrained(options)) is dataset or not dataset.source:
        return changed
    monotone = dataset.source.get("monotone", {}) | options.monotone
    typed = {"monotone": monotone, "additive": options.additive}
    return replace(changed, source=dataset.source | {k: v for k, v in typed.items() if v})


def load_stored(source: Mapping[str, Any], digest: str) -> Dataset:
    """Load the dataset of a stored result from its `source`, read as it was then if that differs.

    The caller compares the digests, since the files may have changed too, and puts back the
    constraints that it stored.
    """
    dataset, data = source.get("dataset"), source.get("data")
    with suppress(InputError):
        if (loaded := _load(Definition, dataset, data, source)).digest == digest:
            return loaded
    return _load(EarlierDefinition, dataset, data, source)


def _load(
    kind: type[Definition], dataset: str | Path | None, data: Any, given: Mapping[str, Any]
) -> Dataset:
    layout = DataOptions.of(given)
    options = layout.stated()
    if (dataset is None) == (data is None):
        raise InputError(
            "Give either --dataset, a name from `fairops datasets` or a YAML file, or "
            "--data with a table, its --label and its --group."
        )
    if dataset is not None:
        return _from_yaml(kind, dataset, options)
    if "label" not in options or not options.keys() & {"group", "probabilities"}:
        with advising(open_table(data, layout)) as table:
            raise needs_roles(table, layout.label, layout.group or list(layout.probabilities))
    definition = _with_options(kind, {}, options, "Options")
    if not isinstance(data, str | Path):
        return _from_frame(open_table(data, definition), definition)
    path = Path(data).expanduser().absolute()
    name = Path(path.stem if path.suffix in _PACKED else path.name).stem
    return _from_files(name, [path], definition, {"data": str(path), **options}, bundled=False)


def as_dataset(
    dataset: str | Path | Dataset | None, data: Data | None, given: Mapping[str, Any]
) -> Dataset:
    """Return a command's data: a loaded dataset as it is, or else what `load_dataset` gives."""
    options, constraints = DataOptions.of(given).stated(), ConstraintOptions.of(given)
    options |= {key: v for key, v in {"dataset": dataset, "data": data}.items() if v is not None}
    place = next((key for key, value in options.items() if isinstance(value, Dataset)), None)
    if place is None:
        return _constrained(load_dataset(**options), constraints)
    loaded = options.pop(place)
    own = {"label": loaded.labels.name, **loaded.target.options()}
    own |= {"group": [column.name for column in loaded.protected], **loaded.roles}
    if compared := {
        name: options.pop(name) for name in GroupOptions.model_fields if name in options
    }:
        favorable = None if loaded.direction == "unknown" else loaded.classes[loaded.favorable]
        before = {"favorable": favorable, **vars(loaded.comparison)}
        compared["reference"] = before["reference"] | compared.get("reference", {})
        loaded = compared_as(loaded, GroupOptions.of(before | compared))
        loaded = replace(loaded, source=loaded.source and loaded.source | compared)
    for name, value in options.items():
        if hasattr(value, "shape") or value not in (own.get(name), loaded.source.get(name)):
            raise InputError(
                f"`{name}` cannot change a dataset that is loaded already. Give it to "
                "load_dataset, or pass the table itself as data=."
            )
    return _constrained(loaded, constraints)


def _with_options(
    kind: type[Definition], written: dict[str, Any], options: dict[str, Any], where: str
) -> Definition:
    added = {key: options[key] for key in _ADDING if key in options}
    keys = {name: info.alias or name for name, info in Definition.model_fields.items()}
    # A key with nothing after it says nothing.
    written = {k: v for k, v in written.items() if v is not None or k not in keys.values()}
    if match_key(options.get("label", written.get("label"))) != match_key(written.get("label")):
        of_label = (
            "favorable",
            "adverse",
            *("positive", "negative") * kind.is_checked,
            "regression",
        )
        written = {key: value for key, value in written.items() if key not in of_label}
    elif match_key(written.get("label")) in map(match_key, options.get("edges", ())):
        written.pop("regression", None)  # The typed edges make two classes of the YAML's amount.
    written |= {keys[name]: options[name] for name in options.keys() - added}
    definition = parse(kind, written, where)
    merged = definition.model_dump(mode="json", exclude_none=True, by_alias=True)
    for key, more in added.items():
        merged[key] = merged[key] | more if isinstance(more, dict) else merged[key] + more
    return parse(kind, merged, where)


def _from_yaml(kind: type[Definition], dataset: str | Path, options: dict[str, Any]) -> Dataset:
    if Path(dataset).suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"{dataset} is a table: give it as --data, with --label and --group.")
    path = locate("dataset", dataset).absolute()
    definition = _with_options(kind, read_yaml(path, as_text=True), options, str(path))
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
    tables = [read_table(file, definition) for file in files]
    is_test = np.arange(len(files)) >= len(files) - len(definition.test_data)
    in_test = np.repeat(is_test, [len(table.cells) for table in tables])
    with advising(tables[0]):
        loaded = prepare(name, _stack(tables, files), definition, in_test, bundled, source)
    digest = fingerprint(*map(_file_digest, files))
    return replace(loaded, source=source, files_digest=digest, files=tuple(files))


def _from_frame(table: Table, definition: Definition) -> Dataset:
    loaded = prepare("table", table, definition, np.zeros(len(table.cells), bool), bundled=False)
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
