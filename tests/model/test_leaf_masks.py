"""Sums of trees by masks, against scikit-learn's own walk down the same trees."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fairops.model.forests import read_trees
from fairops.model.leaf_masks import margins


def drawn(count, seed):
    random = np.random.default_rng(seed)
    rows = np.column_stack([random.normal(size=(count, 3)), random.integers(0, 4, (count, 2))])
    labels = rows[:, 0] * rows[:, 1] + rows[:, 3] + random.logistic(size=count) > 1.5
    gaps = random.random(count) < np.where(labels, 0.3, 0.02)
    rows[gaps, 2] = rows[random.random(count) < 0.1, 0] = np.nan
    return rows, labels


def fitted(leaves, trees, leaf_rows=2):
    model = HistGradientBoostingClassifier(
        max_iter=trees, max_leaf_nodes=leaves, min_samples_leaf=leaf_rows
    )
    return model.fit(*drawn(1500, 0)), read_trees(model)


@pytest.mark.parametrize(
    "size",
    [(2, 300), (31, 20), (32, 5), (33, 5), (300, 20), (31, 3, 1000)],
    ids=["several tables", "usual", "full words", "two words", "many words", "no splits"],
)
def test_rows_on_and_beside_every_split_reach_scikit_learns_leaves(size):
    model, trees = fitted(*size)
    splits = np.flatnonzero((trees.feature >= 0) & np.isfinite(trees.threshold))
    cuts, parts = trees.threshold[splits], [drawn(9000, 1)[0], np.full((1, 5), np.nan)]
    for value in (cuts, np.nextafter(cuts, np.inf), np.inf, -np.inf, np.nan):
        parts.append(drawn(len(splits), 2)[0])
        parts[-1][np.arange(len(splits)), trees.feature[splits]] = value
    rows = np.vstack(parts)
    np.testing.assert_allclose(margins(trees, rows), model.decision_function(rows), atol=1e-12)


def test_a_row_alone_gets_the_very_score_that_it_gets_among_others():
    trees, rows = fitted(8, 150)[1], drawn(600, 1)[0]
    assert [margins(trees, row[None])[0] for row in rows] == margins(trees, rows).tolist()
    assert margins(trees, rows[:0]).shape == (0,)
