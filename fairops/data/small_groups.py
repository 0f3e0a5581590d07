"""How training treats the groups that are too small to decide a gap."""

import numpy as np

from fairops.metrics import Groups


def stand_ins(groups: Groups) -> np.ndarray:
    """Return for each group the one that a method trains it as. A large group is its own.

    Evened out like any other, one mistyped cell would count as much as a whole group. So the small
    groups train as one, and if that is still too small, as part of the largest.
    """
    sizes = groups.sizes if groups.table_sizes is None else groups.table_sizes
    if groups.are_separate:
        own = np.column_stack([members.argmax(1) for members in groups.memberships.values()])
        places = {tuple(key): place for place, key in enumerate(own)}
        columns = zip(groups.compared, own.T, strict=True)
        keys = zip(*(stand_ins(column)[values] for column, values in columns), strict=True)
        return np.array([places.get(key, sizes.argmax()) for key in keys], dtype=np.int32)
    small = ~groups.gap_makers
    are_enough = sizes[small].sum() >= groups.comparison.least_rows(int(sizes.sum()))
    host = (sizes * small if are_enough else sizes).argmax()
    return np.where(small, host, np.arange(len(groups))).astype(np.int32)
