"""Which group each row is in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Groups:
    """Each row's group: the intersection of its values in the protected columns."""

    codes: np.ndarray
    keys: pd.DataFrame
    """One row a group and one column a protected column; `codes` are positions in it."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Groups":
        """From protected columns with no missing cell."""
        columns = [pd.Series(frame[name].array, name=name) for name in frame.columns]
        grouped = columns[0].groupby(columns, observed=True, sort=True)
        keys = grouped.size().index.to_frame(index=False).astype(str)
        return cls(grouped.ngroup().to_numpy(dtype=np.int32), keys)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray) -> "Groups":
        """The same groups, some perhaps empty, for a subset of the rows."""
        return Groups(self.codes[rows], self.keys)

    @cached_property
    def names(self) -> list[str]:
        return [" × ".join(key) for key in self.keys.itertuples(index=False, name=None)]

    @cached_property
    def subgroups(self) -> list[tuple[dict[str, str], np.ndarray]]:
        """Each column's values, then their intersections, with a mask over the groups."""
        alone = [
            ({column: value}, (values == value).to_numpy(dtype=bool))
            for column, values in (self.keys.items() if self.keys.shape[1] > 1 else ())
            for value in values.unique()
        ]
        records = self.keys.to_dict("records")
        return alone + list(zip(records, np.eye(len(self), dtype=bool), strict=True))

    @property
    def subgroup_names(self) -> list[str]:
        if self.keys.shape[1] == 1:
            return self.names
        return [" × ".join(map("=".join, key.items())) for key, _ in self.subgroups]

    def minority(self) -> dict[str, str]:
        """The smallest subgroup that has rows."""
        sizes = np.bincount(self.codes, minlength=len(self))
        filled = [(size, key) for key, mask in self.subgroups if (size := sizes[mask].sum())]
        return min(filled, key=lambda pair: pair[0])[1]
