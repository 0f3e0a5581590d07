"""Suites: named models with their settings, from conf/suites/ or the user's own file."""

from collections.abc import Mapping, Sequence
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
from fairops.running.sweeps import SWEEP, Swept, members, with_value
from fairops.yaml_files import read_yaml

CONSTANT = "Constant"


class SuiteFile(Config):
    description: str = ""
    protocol: str | None = None
    baseline: str | None = None
    """The model with no fairness fix. A sweep's name stands for its first value."""
    models: dict[str, dict[str, Any]]
    """Each model's `method` and settings. `sweep: {SETTING: [VALUES]}` makes one for each value,
    named `NAME SETTING=VALUE`; `base.trees` is a setting of the inner method."""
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
    swept: Swept | None = None

    @property
    def written_name(self) -> str:
        """Its name in the suite's file, which the members of a sweep share."""
        return self.swept.sweep if self.swept else self.name


@dataclass(frozen=True)
class Suite:
    name: str
    protocol: str | None
    entries: list[Entry]


def _matching(patterns: Sequence[str], written: Mapping[str, str], where: Path) -> list[str]:
    """Find models by their own names or their sweeps', which `written` gives for each."""
    found = []
    for pattern in patterns:
        own = [
            name
            for name, shared in written.items()
            if any(one == pattern or fnmatchcase(one, pattern) for one in (name, shared))
        ]
        if not own:
            raise InputError(f"{where}: {unknown('model', pattern, _all_names(written))}")
        found += own
    return found


def _all_names(written: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys([*written.values(), *written]))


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


def _expanded(
    file: SuiteFile, changes: Mapping[str, dict[str, Any]], path: Path
) -> dict[str, Swept | None]:
    """Name every model, with its place in a sweep. A dataset's `changes` can give other values."""
    sweeps = {name: spec[SWEEP] for name, spec in file.models.items() if SWEEP in spec}
    for pattern, own in changes.items():
        if SWEEP in own:
            names = _matching([pattern], {name: name for name in file.models}, path)
            sweeps |= dict.fromkeys(names, own[SWEEP])
    models: dict[str, Swept | None] = {}
    for name in file.models:
        where = f"{path.name}, {name}"
        if f"{SWEEP}s" in file.models[name]:
            raise InputError(f"{where}: Unknown key '{SWEEP}s'. Did you mean '{SWEEP}'?")
        if name not in sweeps:
            models[name] = None
            continue
        if name == CONSTANT:
            raise InputError(f"{where}: every suite has a model of that name. Rename the sweep.")
        for member in members(name, sweeps[name], where):
            if member.name in file.models or member.name in models:
                raise InputError(
                    f"{where}: the sweep makes '{member.name}', which is another model's name. "
                    "Rename one of them."
                )
            models[member.name] = member
    return models


def _method(spec: dict[str, Any], swept: Swept | None, where: str) -> Method:
    spec = {key: value for key, value in spec.items() if key != SWEEP}
    return make_method(
        with_value(spec, swept.setting, swept.value, where) if swept else spec, where
    )


def load_suite(suite: str | Path, dataset: str | None = None) -> Suite:
    """Read a suite with its settings for `dataset`, and with an entry for each value of a sweep.

    `Constant` is in every suite.
    """
    path = locate("suite", suite)
    file = parse(SuiteFile, read_yaml(path), str(path))
    changes = file.datasets.get(dataset or "", {})
    models = _expanded(file, changes, path)
    written = {name: swept.sweep if swept else name for name, swept in models.items()}
    specs = {name: file.models[written[name]] for name in models}
    baseline = next((name for name in models if file.baseline in (name, written[name])), None)
    if file.baseline is not None and baseline is None:
        names = _all_names(written)
        raise InputError(f"{path}, baseline: {unknown('model', file.baseline, names)}")
    if dataset:
        _warn_of_near_names(file, dataset, path)
    for pattern, own in changes.items():
        for name in _matching([pattern], written, path):
            specs[name] = override(specs[name], own)
    tuned = _matching(file.tuned_on.get(dataset or "", []), written, path)
    optimistic = _matching(file.optimistic_on.get(dataset or "", []), written, path)
    waiting = _matching(file.under_policy, written, path)
    entries = [
        Entry(
            name,
            _method(specs[name], swept, f"{path.name}, {written[name]}"),
            name == baseline,
            name in tuned,
            name in optimistic,
            under_policy=name in waiting,
            swept=swept,
        )
        for name, swept in models.items()
    ]
    if CONSTANT not in specs:
        entries.append(Entry(CONSTANT, Constant()))
    return Suite(path.stem, file.protocol, entries)


def suite_for(suite: str | Path, dataset: Dataset) -> Suite:
    """Read a suite for a dataset. A shipped suite's `german` is never a user's own table."""
    named = dataset.is_bundled or suite not in shipped("suites")
    return load_suite(suite, dataset.name if named else None)


def _shipped_suites() -> list[Suite]:
    """Those with sweeps come last: they have the others' methods, many times over."""
    suites = map(load_suite, shipped("suites"))
    return sorted(suites, key=lambda suite: any(entry.swept for entry in suite.entries))


def _names(entries: Sequence[Entry]) -> list[str]:
    return _all_names({entry.name: entry.written_name for entry in entries})


def brief_names(some: Sequence[Entry], entries: Sequence[Entry]) -> list[str]:
    """Name `some` of the entries, and a sweep once if all its members are among them."""
    own = {entry.name for entry in some}
    partial = {entry.written_name for entry in entries if entry.name not in own}
    names = (e.name if e.written_name in partial else e.written_name for e in some)
    return list(dict.fromkeys(names))


def _unknown_model(name: str, entries: Sequence[Entry]) -> InputError:
    for suite in _shipped_suites():
        if name in _names(suite.entries):
            return InputError(
                f"This suite has no model '{name}'. Add --suite {suite.name}, or choose from: "
                f"{listing(_names(entries))}."
            )
    return unknown("model", name, _names(entries))


def choose(
    entries: Sequence[Entry], models: str | Sequence[str] | None, has_policy: bool = False
) -> list[Entry]:
    """Keep the named models and sweeps, and `Constant`, in the suite's order."""
    wanted = [
        name.strip() for name in (models.split(",") if isinstance(models, str) else models or [])
    ]
    wanted, names = list(filter(None, wanted)), _names(entries)
    for name in wanted:
        if name not in names:
            raise _unknown_model(name, entries)
    if wanted:
        return [e for e in entries if {e.name, e.written_name} & {*wanted, CONSTANT}]
    return [entry for entry in entries if has_policy or not entry.under_policy]


def with_epochs(methods: Sequence[Method], epochs: int) -> list[Method]:
    if all(method.with_epochs(1) == method.with_epochs(2) for method in methods):
        warn(notices.epochs_ignored())
    return [method.with_epochs(epochs) for method in methods]


CONSTRAINED_SUITE = "frontier"
"""The shipped suite whose baseline keeps any constraint."""


def default_suite(dataset: Dataset, method: str | None = None) -> str:
    """Name the dataset's usual suite, unless only another has the method of a study's winner."""
    if dataset.target.is_amount:
        return dataset.suite or "regression"
    if dataset.constraints.monotone:  # The other suites hold only networks.
        return CONSTRAINED_SUITE
    usual = dataset.suite or ("dissertation" if dataset.is_bundled else "frontier")
    for suite in [load_suite(usual), *_shipped_suites()] if method else []:
        if any(entry.method.listed_name == method for entry in suite.entries):
            return suite.name
    return usual
