"""Suites: named models with their settings, from conf/suites/ or the user's own file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import Field

from fairops.config import Config, locate, parse, shipped
from fairops.data.dataset import Dataset
from fairops.errors import InputError, listing, unknown, warn
from fairops.methods.base import Method
from fairops.methods.constant import Constant
from fairops.methods.registry import make_method
from fairops.running import notices
from fairops.yaml_files import read_yaml

CONSTANT = "Constant"


class SuiteFile(Config):
    description: str = ""
    protocol: str | None = None
    baseline: str | None = None
    models: dict[str, dict[str, Any]]
    under_policy: list[str] = Field(default_factory=list)
    """Models that run only under `--select` or `--cost`, or when they are named."""
    datasets: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    """Settings for one dataset, by model name or pattern. Later entries win."""
    tuned_on: dict[str, list[str]] = Field(default_factory=dict)
    """For a dataset, the models whose settings were chosen on its training part."""
    optimistic_on: dict[str, list[str]] = Field(default_factory=dict)
    """For a dataset, the models whose settings were chosen on rows of its test part too."""


@dataclass(frozen=True)
class Entry:
    name: str
    method: Method
    baseline: bool = False
    tuned: bool = False
    """Whether its settings were chosen on the training part of the dataset at hand."""
    optimistic: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    under_policy: bool = False


@dataclass(frozen=True)
class Suite:
    name: str
    protocol: str | None
    entries: list[Entry]


def _matching(patterns: Sequence[str], names: Sequence[str], where: Path) -> list[str]:
    found = []
    for pattern in patterns:
        if not (own := [name for name in names if name == pattern or fnmatchcase(name, pattern)]):
            raise InputError(f"{where}: {unknown('model', pattern, names)}")
        found += own
    return found


def _warn_of_near_names(file: SuiteFile, dataset: str, where: Path) -> None:
    """A misspelled dataset would quietly lose its settings, or its optimistic tag."""
    bundled = shipped("datasets")
    for section in ("datasets", "tuned_on", "optimistic_on"):
        listed = getattr(file, section)
        others = {name.casefold(): name for name in listed if name not in bundled}
        if dataset not in listed and (near := get_close_matches(dataset.casefold(), others, 1)):
            warn(notices.suite_lists_similar_dataset(where.name, section, others[near[0]], dataset))


def override(spec: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Change some settings. A length in epochs replaces one in steps, and the other way round."""
    lengths = {"epochs", "steps"} if changes.keys() & {"epochs", "steps"} else set()
    return {key: value for key, value in spec.items() if key not in lengths} | changes


def load_suite(suite: str | Path, dataset: str | None = None) -> Suite:
    """Read a suite with its settings for `dataset`. `Constant` is in every suite."""
    path = locate("suite", suite)
    file = parse(SuiteFile, read_yaml(path), str(path))
    names, specs = list(file.models), dict(file.models)
    if file.baseline not in (None, *names):
        raise InputError(f"{path}, baseline: {unknown('model', file.baseline, names)}")
    if dataset:
        _warn_of_near_names(file, dataset, path)
    for pattern, changes in file.datasets.get(dataset or "", {}).items():
        for name in _matching([pattern], names, path):
            specs[name] = override(specs[name], changes)
    tuned = _matching(file.tuned_on.get(dataset or "", []), names, path)
    optimistic = _matching(file.optimistic_on.get(dataset or "", []), names, path)
    waiting = _matching(file.under_policy, names, path)
    entries = [
        Entry(
            name,
            make_method(spec, f"{path.name}, {name}"),
            name == file.baseline,
            name in tuned,
            name in optimistic,
            under_policy=name in waiting,
        )
        for name, spec in specs.items()
    ]
    if CONSTANT not in specs:
        entries.append(Entry(CONSTANT, Constant()))
    return Suite(path.stem, file.protocol, entries)


def suite_for(suite: str | Path, dataset: Dataset) -> Suite:
    """Read a suite for a dataset. A shipped suite's `german` is never a user's own table."""
    named = dataset.is_bundled or suite not in shipped("suites")
    return load_suite(suite, dataset.name if named else None)


def _unknown_model(name: str, names: Sequence[str]) -> InputError:
    for suite in shipped("suites"):
        if any(entry.name == name for entry in load_suite(suite).entries):
            return InputError(
                f"This suite has no model '{name}'. Add --suite {suite}, or choose from: "
                f"{listing(names)}."
            )
    return unknown("model", name, names)


def choose(
    entries: Sequence[Entry], models: str | Sequence[str] | None, has_policy: bool = False
) -> list[Entry]:
    """Keep the named models and `Constant`, in the suite's order."""
    wanted = [
        name.strip() for name in (models.split(",") if isinstance(models, str) else models or [])
    ]
    wanted, names = list(filter(None, wanted)), [entry.name for entry in entries]
    for name in wanted:
        if name not in names:
            raise _unknown_model(name, names)
    if wanted:
        return [entry for entry in entries if entry.name in (*wanted, CONSTANT)]
    return [entry for entry in entries if has_policy or not entry.under_policy]


def with_epochs(methods: Sequence[Method], epochs: int) -> list[Method]:
    if all(method.with_epochs(1) == method.with_epochs(2) for method in methods):
        warn(notices.epochs_ignored())
    return [method.with_epochs(epochs) for method in methods]


CONSTRAINED_SUITE = "frontier"
"""The shipped suite whose baseline keeps any constraint."""


def default_suite(dataset: Dataset, method: str | None = None) -> str:
    """Name the dataset's usual suite, unless only another has the method of a study's winner."""
    if dataset.constraints.monotone:  # The other suites hold only networks.
        return CONSTRAINED_SUITE
    usual = dataset.suite or ("dissertation" if dataset.is_bundled else "frontier")
    for suite in [usual, *shipped("suites")] if method else []:
        if any(entry.method.listed_name == method for entry in load_suite(suite).entries):
            return suite
    return usual
