"""Trees that split a model's features, restated as trees that split the raw columns."""

from typing import Protocol

import numpy as np
import pandas as pd

from fairops.features.export.doubles import LARGEST, last_where
from fairops.features.export.readers import Readers, scaled
from fairops.features.export.recipe import Forest, Lookup, Node, Number, Split
from fairops.model.encoder import Encoder
from fairops.model.predictors import Trees


class Features(Protocol):
    """The columns that trees split, of which each is made of one input and keeps its order."""

    reach: float
    """The largest number that `of_numbers` can take."""

    @property
    def owners(self) -> np.ndarray:
        """For each feature, the place of its input among the encoder's columns."""

    def of_numbers(self, features: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return the value of each of these features where its input holds that raw number."""

    def of_codes(self, feature: int) -> np.ndarray:
        """Return a feature's value for each code of its input. The last is an unknown category."""


class RankedFeatures:
    """The features of our own trees: the scaled numbers, and then each category's rank."""

    reach = LARGEST

    def __init__(self, encoder: Encoder, trees: Trees) -> None:
        self._numbers, self._ranks = encoder.numbers, trees.ranks
        self.owners = np.arange(len(encoder.columns))

    def of_numbers(self, features: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        values = np.empty(len(numbers))
        for feature, own in pd.Series(features).groupby(features).indices.items():
            values[own] = scaled(self._numbers[feature], numbers[own])
        return values

    def of_codes(self, feature: int) -> np.ndarray:
        return self._ranks[feature - len(self._numbers)]


def on_raw_columns(trees: Trees, features: Features, readers: Readers) -> Forest:
    encoder = readers.model.encoder
    inner = np.flatnonzero(trees.feature >= 0)
    is_numeric = features.owners[trees.feature[inner]] < len(encoder.numbers)
    tests = _number_tests(trees, inner[is_numeric], features, readers)
    tests |= _category_tests(trees, inner[~is_numeric], features, readers)
    left, right, values = trees.left.tolist(), trees.right.tolist(), trees.value.tolist()

    def restated(node: int) -> Node:
        if node not in tests:
            return float(values[node])
        return Split(*tests[node], restated(left[node]), restated(right[node]))

    # The model adds its trees up from the last to the first.
    return Forest(float(trees.baseline), [restated(root) for root in trees.roots[::-1].tolist()])


_Tests = dict[int, tuple[Number | Lookup, float, bool]]


def _number_tests(trees: Trees, nodes: np.ndarray, features: Features, readers: Readers) -> _Tests:
    if not len(nodes):
        return {}
    pairs = np.column_stack([trees.feature[nodes], trees.threshold[nodes]])
    distinct, places = np.unique(pairs, axis=0, return_inverse=True)
    own, thresholds = distinct[:, 0].astype(int), distinct[:, 1]
    uppers = last_where(
        lambda numbers: features.of_numbers(own, numbers) <= thresholds, len(own), features.reach
    )[places]
    gaps = features.of_numbers(own, np.full(len(own), np.nan))[places]
    gaps_left = trees.goes_left(nodes[:, None], gaps[:, None])[:, 0]
    numbers = [readers.number(coding.column) for coding in readers.model.encoder.numbers]
    on = [numbers[owner] for owner in features.owners[trees.feature[nodes]]]
    tests = zip(on, uppers.tolist(), gaps_left.tolist(), strict=True)
    return dict(zip(nodes.tolist(), tests, strict=True))


def _category_tests(
    trees: Trees, nodes: np.ndarray, features: Features, readers: Readers
) -> _Tests:
    encoder, tests = readers.model.encoder, _Tests()
    lookups: dict[tuple[int, bytes], Lookup] = {}
    for node in nodes.tolist():
        feature, upper = int(trees.feature[node]), float(trees.threshold[node])
        values, owner = features.of_codes(feature), int(features.owners[feature])
        if np.isnan(upper) or np.isnan(values).any():  # No one threshold parts the categories.
            values, upper = 1.0 * ~trees.goes_left(node, values), 0.0
        if (key := (owner, values.tobytes())) not in lookups:
            coding = encoder.categories[owner - len(encoder.numbers)]
            lookups[key] = Lookup(readers.coded(coding), values)
        tests[node] = lookups[key], upper, False
    return tests
