"""Sweeps as curves of utility against fairness, and the test between them at one level."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from fairops.features.analyze.comparisons import contrast
from fairops.features.analyze.derived import Derived, Reader
from fairops.features.analyze.fold_results import FoldResults
from fairops.features.analyze.levels import Level
from fairops.features.analyze.significance import ALPHA
from fairops.features.analyze.sweeps import Sweep
from fairops.features.benchmark import usefulness_metric
from fairops.metrics import metric_named
from fairops.stats.mixing import Mix, mix_at
from fairops.stats.p_values import holm

_COLUMNS = {
    **{"metric": str, "level": float, "sweep": str, "reached": bool, "fairness": float},
    **{"utility_metric": str, "utility": float, "best": object},
    **dict.fromkeys(["difference", "ci_low", "ci_high", "p_value", "p_adjusted"], float),
    **{"less_fair": object, "fairer": object, "weight": float},
    **{"reads_groups": bool, "optimistic": bool},
}
Mixes = dict[str, tuple[list[str], Mix]]
"""By sweep: its models, and their mix, whose slope and sag are signed so that higher is better."""


@dataclass(frozen=True)
class Reading:
    """The sweeps at one level."""

    level: Level
    utility: str
    sweeps: pd.DataFrame
    """Indexed by sweep, best first. `fairness` is past the level for one that is fairer at every
    setting, and for one that never reaches it, as near as it came."""
    pairs: pd.DataFrame
    """The `leads` among those that reach it."""

    @property
    def reached(self) -> list[str]:
        return list(self.sweeps.index[self.sweeps["reached"]])

    def beaten_by(self, sweep: str) -> list[str]:
        clear = self.pairs.index[self.pairs["p_adjusted"] < ALPHA]
        return [behind for ahead, behind in clear if ahead == sweep]


def points(results: FoldResults, models: Iterable[str], metric: str) -> pd.DataFrame:
    """The `fairness` and `utility` of those among the models that may compete, in their order."""
    keys = {"fairness": metric, "utility": usefulness_metric(results.policy)}
    table = pd.DataFrame({role: results.mean(key) for role, key in keys.items()})
    return table.loc[[name for name in models if results.leaderboard.contenders[name]]].dropna()


def margins(results: FoldResults, metric: str, tests: tuple[str, ...]) -> pd.Series:
    """Half the width of each model's interval, as that of its difference from 0."""

    def with_zero(read: Reader) -> np.ndarray:
        return np.pad(read(metric), [(0, 1), (0, 0)])

    own = contrast(Derived.of(results, [*results.names, ""], metric, with_zero), "", metric, tests)
    return own["ci_high"] - own["difference"]


def mixes_of(curves: Mapping[str, pd.DataFrame], level: Level, utility: str) -> Mixes:
    """Mix the `points` of each sweep that reaches the level, and put the best first."""
    fair, useful = metric_named(level.metric).merit, metric_named(utility).merit
    merits = {name: useful(curve["utility"].to_numpy()) for name, curve in curves.items()}
    top, found = np.concatenate(list(merits.values())).max(initial=-np.inf), {}
    for name, curve in curves.items():
        if mix := mix_at(fair(curve["fairness"].to_numpy()), merits[name], fair(level.value), top):
            found[name] = list(curve.index), mix
    order = sorted(found, key=lambda name: -float(found[name][1].of(merits[name])))
    return {name: found[name] for name in order}


def leads(results: FoldResults, mixes: Mixes, metric: str, tests: tuple[str, ...]) -> pd.DataFrame:
    """Test each sweep's lead over each later one.

    The weights come from the same rows, so other rows would move a mix along its slope: each fold,
    draw and repetition is moved back to the level. And a mix can lie under the method's own curve,
    so a lead must also exceed the rival's sag. Holm's family is all the pairs.
    """
    utility = usefulness_metric(results.policy)
    mean_fairness = results.mean(metric).to_numpy()[:, None]

    def at_level(read: Reader) -> np.ndarray:
        useful = metric_named(utility).merit(read(utility))
        moved = np.nan_to_num(metric_named(metric).merit(read(metric) - mean_fairness))
        rows = []
        for models, mix in mixes.values():
            own = results.models.index.get_indexer(pd.Index(models))
            mixed = mix.of(useful[own]) - mix.slope * mix.of(moved[own])
            rows += [mixed, mixed + mix.sag]
        return np.stack(rows)

    names, rows = list(mixes), []
    ends = [f"{end} {place}" for place in range(len(names)) for end in ("low", "high")]
    derived = Derived.of(results, ends, metric, at_level)
    against = [contrast(derived, low, metric, tests) for low in ends[::2]] if names[1:] else []
    for ahead, behind in combinations(range(len(names)), 2):
        least, most = against[ahead].loc[f"high {behind}"], against[behind].loc[f"high {ahead}"]
        is_refuted = least["difference"] <= 0 or least["conflict"]
        p_value = np.maximum(least["p_value"], float(is_refuted))
        rows.append((names[ahead], names[behind], least["ci_low"], -most["ci_low"], p_value))
    table = pd.DataFrame(rows, columns=["ahead", "behind", "ci_low", "ci_high", "p_value"])
    table = table.set_index(["ahead", "behind"]).astype(float)
    return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))


def read_at(
    results: FoldResults, sweeps: Sequence[Sweep], level: Level, tests: tuple[str, ...]
) -> Reading:
    """Read each sweep at the level, and test it against the others."""
    utility, rows = usefulness_metric(results.policy), {}
    curves = {sweep.name: points(results, sweep.values, level.metric) for sweep in sweeps}
    mixes, merit = mixes_of(curves, level, utility), metric_named(utility).merit
    for sweep in sweeps:
        flags = results.models.loc[list(sweep.values), ["reads_groups", "optimistic"]].any()
        row, curve = {"reached": False, **flags}, curves[sweep.name]
        rows[sweep.name] = row
        if sweep.name in mixes:
            mix = mixes[sweep.name][1]
            row |= dict(zip(curve.columns, mix.of(curve.to_numpy()), strict=True))
            row |= {"less_fair": curve.index[mix.less_fair], "fairer": curve.index[mix.fairer]}
            row |= {"reached": True, "weight": mix.weight}
        elif len(curve):
            row["fairness"] = curve["fairness"].iloc[
                (curve["fairness"] - level.value).abs().argmin()
            ]
    order, pairs = list(mixes), leads(results, mixes, level.metric, tests)
    for name in order:
        rows[name]["difference"] = rows[name]["utility"] - rows[order[0]]["utility"]
        rows[name] |= {"ci_low": 0.0, "ci_high": 0.0}
        if name != order[0]:
            lead = pairs.loc[(order[0], name), :].to_dict()
            ends = np.sort(-merit(np.array([lead["ci_low"], lead["ci_high"]]))) + 0
            rows[name] |= lead | {"ci_low": ends[0], "ci_high": ends[1]}
    shared = {"metric": level.metric, "level": level.value, "utility_metric": utility}
    shared["best"] = next(iter(order), None)
    listed = [shared | rows[name] | {"sweep": name} for name in dict.fromkeys([*order, *rows])]
    return Reading(level, utility, _typed(listed).set_index("sweep"), pairs)


def reading_table(readings: Sequence[Reading]) -> pd.DataFrame:
    """One row for each level and sweep."""
    return _typed([row for one in readings for row in one.sweeps.reset_index().to_dict("records")])


def _typed(rows: list[dict]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
