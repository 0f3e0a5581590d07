"""How the sensitive features relate to the columns of X, which may hold them too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.inference import infer_columns
from fairops.data.problem import Problem
from fairops.errors import InputError, listing
from fairops.estimator import upgrades
from fairops.estimator.inputs import as_rows
from fairops.metrics import Groups, Target
from fairops.model.columns import Column
from fairops.values import match_key

_GLANCE = 64
_FEWEST_IN_RANGE = 10


@dataclass(frozen=True)
class Protected:
    names: tuple[str, ...] = ()
    """The names of the sensitive features, as `fit` was given them."""
    duplicates: tuple[str, ...] = ()
    """The columns of X that are named as one of them, or split the rows as it does."""
    sources: tuple[str, ...] = ()
    """For each feature, a column of X with the very same values; empty unless all have one."""
    ranges: tuple[tuple[str, str], ...] = ()
    """Other numeric columns of X, each with the feature whose groups are ranges of it."""
    sizes: tuple[tuple[tuple[str, ...], int], ...] = ()
    """Each group, with the rows that `fit` was given of it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrades.protected_state(state))

    @classmethod
    def find(cls, table: pd.DataFrame, groups: pd.DataFrame) -> "Protected":
        duplicates, sources = [], []
        for name, cells in groups.items():
            alike = [column for column, values in table.items() if _splits_alike(values, cells)]
            duplicates += alike + [c for c in table.columns if match_key(c) == match_key(name)]
            sources += [column for column in alike if _spelled_alike(table[column], cells)][:1]
        others = table.drop(columns=duplicates)
        ranges = [
            (c, str(name)) for name, cells in groups.items() for c in _cut_into(others, cells)
        ]
        complete = len(sources) == groups.shape[1]
        return cls(
            tuple(groups.columns),
            tuple(dict.fromkeys(duplicates)),
            tuple(sources) if complete else (),
            tuple(ranges),
            tuple((key, int(rows)) for key, rows in groups.value_counts().items()),
        )

    def problem(
        self,
        table: pd.DataFrame,
        labels: np.ndarray,
        target: Target,
        groups: pd.DataFrame | None,
        min_category_rows: int,
        seed: int,
    ) -> Problem:
        if groups is None:
            groups = pd.DataFrame(
                {"all": pd.Categorical.from_codes(np.zeros(len(table), int), ["all"])}
            )
        own = _own_columns(groups)
        dataset = Dataset(
            name="X",
            table=pd.concat([table, own], axis=1),
            labels=pd.Series(labels),
            target=target,
            inputs=infer_columns(table),
            protected=tuple(Column(name, "category") for name in own.columns),
            min_category_rows=min_category_rows,
        )
        problem = Problem.of(dataset, seed)
        # Under the user's names, by which `reference` and a metric's [COL] find them.
        named = replace(problem.groups, keys=problem.groups.keys.set_axis(groups.columns, axis=1))
        telling = (*self.duplicates, *(column for column, _ in self.ranges))
        return replace(problem, groups=named, duplicates=telling)

    def sized(self, groups: Groups) -> Groups:
        """Give the groups their sizes in `fit`, if these rows are too few to tell small ones."""
        own, known = groups.sizes, dict(self.sizes)
        if (own >= groups.comparison.least_rows(int(own.sum()))).sum() > 1:
            return groups
        fitted = [known.get(key, 0) for key in groups.keys.itertuples(index=False, name=None)]
        return replace(groups, table_sizes=np.maximum(own, fitted))

    def in_table(self, table: Any) -> pd.DataFrame | None:
        """Return the sensitive features, if X held them in `fit` and still does."""
        if not self.sources or not isinstance(table, pd.DataFrame):
            return None
        pairs = dict(zip(self.names, self.sources, strict=True))
        if not set(self.sources) <= set(table.columns):
            return None
        return pd.DataFrame({name: table[source] for name, source in pairs.items()})

    def with_groups(
        self, table: pd.DataFrame, sensitive_features: Any, missing_groups: str
    ) -> pd.DataFrame:
        """Add the groups to the table, under the names that a decision rule reads."""
        given = self.in_table(table) if sensitive_features is None else sensitive_features
        if given is None:
            raise InputError(
                "This model has a rule for each group, so it needs the groups to decide: "
                "call predict(X, sensitive_features=...)."
            )
        groups = as_rows(given, missing_groups).protected
        by_key = {match_key(name): name for name in groups.columns}
        if all(match_key(name) in by_key for name in self.names):
            groups = groups[[by_key[match_key(name)] for name in self.names]]
        elif groups.shape[1] != len(self.names):
            raise InputError(
                f"The model was fitted with the sensitive features {listing(self.names)}, but was "
                f"given {listing(groups.columns)}."
            )
        return pd.concat([table, _own_columns(groups)], axis=1)


def _cut_into(table: pd.DataFrame, groups: pd.Series) -> list[str]:
    """Return the numeric columns whose ranges are these groups, as age is to bands of age."""
    by_group = table.select_dtypes("number").groupby(groups.to_numpy())
    # A group of a row or two lies beyond the others by chance, or amid them by a slip.
    counted = by_group.count() >= _FEWEST_IN_RANGE
    lows, highs = by_group.min().where(counted), by_group.max().where(counted)
    found = []
    for column in lows:
        low, high = (np.sort(ends[column].dropna().to_numpy()) for ends in (lows, highs))
        if len(low) > 1 and (high[:-1] < low[1:]).all():
            found.append(str(column))
    return found


def _own_columns(groups: pd.DataFrame) -> pd.DataFrame:
    """Rename the groups, since X may hold `age` in years while the feature `age` is in buckets."""
    names = [f"(sensitive feature {place + 1})" for place in range(groups.shape[1])]
    return groups.set_axis(names, axis="columns")


def _splits_alike(values: pd.Series, groups: pd.Series) -> bool:
    def same(rows: slice) -> bool:
        ours, theirs = (
            pd.factorize(cells.array[rows], use_na_sentinel=False)[0] for cells in (values, groups)
        )
        return np.array_equal(ours, theirs)

    return len(groups.cat.categories) > 1 and same(slice(_GLANCE)) and same(slice(None))


def _spelled_alike(values: pd.Series, groups: pd.Series) -> bool:
    """Whether two columns that split the rows alike also name their groups alike."""
    first = ~groups.duplicated()
    ours = Column("", "category").categories(values[first])
    return list(map(match_key, ours)) == list(map(match_key, groups[first]))
