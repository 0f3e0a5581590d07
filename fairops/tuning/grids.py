"""Grids: the settings that a search or `--tune` tries, from conf/grids/ or the user's file."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from fairops.config import Config, locate, parse
from fairops.errors import InputError, warn
from fairops.methods.auto import Auto
from fairops.methods.base import Method
from fairops.methods.registry import METHODS, make_method, method_class
from fairops.methods.reweighing import Reweighing
from fairops.metrics import TargetKind, metric_named, objective
from fairops.running.suites import Entry, override
from fairops.tuning import notices
from fairops.yaml_files import read_yaml

MOST_CELLS = 10_000
_DEFAULT_TRIALS = 40


class Range(Config):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be under `high`, and above 0 with `log`.")
        return self


Axes = Mapping[str, list[Any] | Range]


@dataclass(frozen=True)
class Grid:
    base: dict[str, Any]
    """The method, with the settings that all cells share."""
    axes: Axes
    trials: int
    """The number of cells, or of TPE's draws where there is a range."""
    where: str

    @property
    def has_ranges(self) -> bool:
        return any(isinstance(axis, Range) for axis in self.axes.values())

    def corners(self) -> list[dict[str, Any]]:
        """List every combination of the listed values and the ranges' ends."""
        ends = ([a.low, a.high] if isinstance(a, Range) else a for a in self.axes.values())
        return [dict(zip(self.axes, values, strict=True)) for values in product(*ends)]

    def method(self, cell: Mapping[str, Any]) -> Method:
        return make_method(override(self.base, dict(cell)), self.where)

    def to_json(self) -> dict[str, Any]:
        axes = {k: a.model_dump() if isinstance(a, Range) else a for k, a in self.axes.items()}
        return {"base": self.method({}).identity(), "axes": axes, "trials": self.trials}


@dataclass(frozen=True)
class Trial:
    """A cell of a grid, as cross-validation found it."""

    cell: int
    """Its place in the grid, or in TPE's sequence."""
    params: dict[str, Any]
    """The cell's values, and the chosen length."""
    spec: dict[str, Any]
    value: float | None = None
    collapsed: bool = False
    folds: tuple[dict[str, float | None], ...] = ()
    failure: str | None = None
    pooled: dict[str, float | None] = field(default_factory=dict)
    seconds: float = 0
    """Its equal share of the time that its stack took."""

    @property
    def name(self) -> str:
        """The name of its MLflow run. Optuna's own numbers follow the order of finishing."""
        return f"trial {self.cell}"


def best_of(trials: Mapping[int, Trial], metric: str) -> Trial | None:
    """Return the winner, which is never a collapsed trial, and of equals is the first cell."""
    able = [trial for _, trial in sorted(trials.items()) if not (trial.failure or trial.collapsed)]
    return max(able, key=lambda trial: metric_named(metric).merit(trial.value), default=None)


def _axis(grid: Grid, name: str, given: Any) -> list[Any] | Range:
    """Read an axis in the method's own types, so that 1, 1.0 and '1e0' make the same grid."""
    if isinstance(given, Mapping):
        span = parse(Range, given, f"{grid.where}, {name}")
        low, high = (grid.method({name: end}).setting(name) for end in (span.low, span.high))
        return Range(low=low, high=high, log=span.log)
    takes_list = isinstance(grid.method({}).setting(name), list | tuple)
    if takes_list and any(isinstance(value, int) for value in given):
        raise InputError(
            f"{grid.where}, {name}: a grid lists the values to try, and each value of `{name}` "
            f"is itself a list. For this one alone, write [{given}]."
        )
    values = [grid.method({name: value}).setting(name) for value in given]
    if not values or len({json.dumps(value) for value in values}) < len(values):
        raise InputError(f"{grid.where}, {name}: list at least one value, and each only once.")
    return values


def _written(method: str, grid: str | Path | None) -> tuple[str, dict[str, Any]]:
    if grid or method in METHODS:
        path = locate("grid", grid or method)
        return path.name, read_yaml(path)
    if (own := method_class(method).grid) is None:
        raise InputError(
            f"'{method}' has no grid of its own. List its settings in --grid FILE.yaml."
        )
    return f"The grid of '{method}'", dict(own)


def load_grid(base: Mapping[str, Any], grid: str | Path | None = None) -> Grid:
    """Read a grid over the method in `base`: a list is tried in full, `{low, high}` is a range."""
    where, written = _written(base["method"], grid)
    trials = written.pop("trials", None)
    if written.pop("method", base["method"]) != base["method"]:
        raise InputError(f"{where} is a grid for another method than '{base['method']}'.")
    if written.get("epochs") is not None and written.get("steps") is not None:
        raise InputError(f"{where}: give the length as either `epochs` or `steps`.")
    varied = {
        name: given
        for name, given in written.items()
        if isinstance(given, list)
        or (isinstance(given, Mapping) and given.keys() & {"low", "high"})
    }
    fixed = {name: given for name, given in written.items() if name not in varied}
    shared = Grid(override(dict(base), fixed), {}, 1, where)
    axes = {name: _axis(shared, name, given) for name, given in varied.items()}
    ranges = any(isinstance(axis, Range) for axis in axes.values())
    cells = math.prod(2 if isinstance(axis, Range) else len(axis) for axis in axes.values())
    if trials is not None and not (ranges and type(trials) is int and 0 < trials <= MOST_CELLS):
        raise InputError(f"{where}: `trials` goes with ranges, and is from 1 to {MOST_CELLS:,}.")
    if cells > MOST_CELLS:
        raise InputError(f"{where} has {cells:,} cells; the limit is {MOST_CELLS:,}. Use ranges.")
    return Grid(shared.base, axes, (trials or _DEFAULT_TRIALS) if ranges else cells, where)


def tuned(method: Method, metric: str | None, kind: TargetKind = "classes") -> Method:
    """Return a method that chooses this one's settings from its grid inside each training fold."""
    if metric:
        objective(metric)
    if isinstance(method, Auto):
        if metric not in (None, method.tuning_metric(kind)):
            warn(notices.metric_ignored(method.tuning_metric(kind)))
        return method
    if method.listed_name not in METHODS and method.grid is None:
        return method
    if isinstance(method, Reweighing) and method.base:  # Its grid is of the trees.
        return method
    grid = load_grid(method.spec())
    candidates = tuple(dict.fromkeys([method, *map(grid.method, grid.corners())]))
    if len(candidates) == 1:
        return method
    return Auto(candidates=candidates, metric=metric or method.tuning_metric(kind))


def tuned_entry(entry: Entry, metric: str | None, kind: TargetKind = "classes") -> Entry:
    """Tune a suite's model, unless that would undo its sweep."""
    method = tuned(entry.method, metric, kind)
    if entry.swept and method is not entry.method:
        setting = entry.swept.setting.partition(".")[0]
        if any(one.setting(setting) != entry.method.setting(setting) for one in method.inner()):
            raise InputError(
                f"--tune would choose `{setting}`, which {entry.swept.sweep} sweeps. Leave --tune "
                "out, or choose other --models."
            )
    return replace(entry, method=method)
