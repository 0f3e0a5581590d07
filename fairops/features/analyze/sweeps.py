"""Which models of an analysis form sweeps, and which of those stand for them in a crowd."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pandas as pd

from fairops.config import fingerprint
from fairops.features.analyze.fold_results import FoldResults
from fairops.running.sweeps import Swept

_MOST_MODELS = 24


class Sweep(NamedTuple):
    name: str
    setting: str
    values: dict[str, Any]
    """Each finished member's value, by its name and in the order of the values."""

    def value_text(self, model: str) -> str:
        return Swept(self.name, self.setting, self.values[model]).value_text


def sweeps_of(results: FoldResults) -> list[Sweep]:
    """Join what several benchmarks swept alike. Other sweeps of one name get their run's id."""
    names = {_work(results.entries[name][1]): name for name in results.names}
    found: dict[str, tuple[Sweep, str]] = {}
    for run_id, config in results.configs.items():
        kinds: dict[str, str] = {}
        for entry in config["models"]:
            if "sweep" in entry and (name := names.get(_work(entry))):
                kind = kinds.setdefault(entry["sweep"], _kind(entry))
                new = Sweep(entry["sweep"], entry["setting"], {})
                found.setdefault(kind, (new, run_id))[0].values[name] = entry["value"]
    uses = Counter(sweep.name for sweep, _ in found.values())
    return [
        Sweep(name if uses[name] == 1 else f"{name}@{run_id[:8]}", setting, _in_order(values))
        for (name, setting, values), run_id in found.values()
    ]


def _work(entry: dict[str, Any]) -> str:
    return fingerprint(*(entry[key] for key in ("name", "method", "settings", "training", "marks")))


def _kind(entry: dict[str, Any]) -> str:
    """Hash all that a member has in common with the rest of its sweep."""
    swept = entry["setting"].rpartition(".")[2]
    (settings,) = pd.json_normalize(entry["settings"]).to_dict("records") or [{}]
    others = {key: value for key, value in settings.items() if swept not in str(key).split(".")}
    return fingerprint(others, *(entry[key] for key in ("sweep", "setting", "method", "training")))


def _in_order(values: dict[str, Any]) -> dict[str, Any]:
    """Sort numbers, and leave other values as the suite lists them."""
    if all(isinstance(value, int | float) for value in values.values()):
        return dict(sorted(values.items(), key=lambda pair: pair[1]))
    return values


def featured(
    results: FoldResults, sweeps: Sequence[Sweep], winners: Collection[str | None]
) -> list[str]:
    """Name the models to compare in pairs: among many, a sweep has its best and any winners."""
    if len(results.names) <= _MOST_MODELS:
        return results.names
    ranked = [*results.leaderboard.ranking(), *results.names]
    swept = {name for sweep in sweeps for name in sweep.values}
    kept = {*winners, *(min(sweep.values, key=ranked.index) for sweep in sweeps)}
    return [name for name in results.names if name in kept or name not in swept]
