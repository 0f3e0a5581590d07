"""Exact contributions for a classifier of another library: trees or a line, after any steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from .encoder import Encoded
from .forests import Forest, read_trees
from .mixing import Mixer
from .pickled import Classifier
from .tree_shapley import fits_in_bits, tree_contributions

_CELLS = 10_000_000  # of a dense matrix of features
_WRAPPERS = {
    "BaseSearchCV": "best_estimator_",
    "BaseThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
}


def flattened(model: Any) -> list[Any]:
    """List the fitted steps that rows pass through, out of pipelines and wrappers."""
    kinds = [kind.__name__ for kind in type(model).__mro__]
    if inner := next((_WRAPPERS[kind] for kind in kinds if kind in _WRAPPERS), None):
        return flattened(getattr(model, inner, None) or model.estimator)
    if "Pipeline" not in kinds:
        return [model]
    *before, last = (step for _, step in model.steps)
    steps = [*(step for step in before if hasattr(step, "transform")), last]
    return [part for step in steps for part in flattened(step)]


def transformed(steps: list[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


@dataclass(frozen=True, eq=False)
class Insides:
    classifier: Classifier
    steps: list[Any]
    forest: Forest | None
    weights: np.ndarray
    """A linear model's coefficients. For trees, 1 where a feature is used and else 0."""

    @classmethod
    def of(cls, classifier: Classifier, background: Encoded) -> "Insides | None":
        """Open a classifier, if its trees or its line give the very scores that it does."""
        *steps, learner = flattened(classifier.estimator)
        features = transformed(steps, classifier.given(background))
        if forest := read_trees(learner, getattr(features, "dtypes", ())):
            used = np.isin(np.arange(features.shape[1]), forest.feature)
            found = cls(classifier, steps, forest, 1.0 * used)
            margins = forest.margins(found.matrix(background))
        elif hasattr(learner, "intercept_") and hasattr(learner, "coef_"):
            found = cls(classifier, steps, None, dense(learner.coef_).ravel())
            margins = found.matrix(background) @ found.weights + np.ravel(learner.intercept_)
        else:
            return None
        scores = expit(margins) if found.is_log_odds else margins
        error = abs(scores - classifier.chances(background)).max()
        return found if error < 1e-5 * max(abs(scores).max(), 1) else None

    @property
    def is_log_odds(self) -> bool:
        return self.forest.is_log_odds if self.forest else self.classifier.has_margin

    def matrix(self, rows: Encoded) -> np.ndarray:
        features = transformed(self.steps, self.classifier.given(rows))
        return self.forest.matrix(features) if self.forest else dense(features)

    def _matrices(self, mixer: Mixer, source: np.ndarray) -> Iterator[np.ndarray]:
        step = max(_CELLS // len(self.weights), 1)
        return (self.matrix(mixer(source[at : at + step])) for at in range(0, len(source), step))

    def origins(self, mixer: Mixer) -> np.ndarray | None:
        """Find each feature's input by changing one input at a time, which also sees through a
        user's own steps. None if a feature comes from several, as a ratio does."""
        probes = [mixer.probes(place) for place in range(len(mixer.inputs))]
        owners = np.repeat(np.arange(len(probes)), [one.shape[1] for one in probes])
        moved, start = np.zeros((len(probes), len(self.weights)), bool), 0
        sets = (self._matrices(mixer, source) for source in np.hstack(probes))
        for first, second in zip(*sets, strict=True):
            rows, features = np.nonzero(differ(first, second))
            moved[owners[start + rows], features], start = True, start + len(first)
        counts = moved.sum(0) * (self.weights != 0)
        if (counts > 1).any() or (self.forest and not fits_in_bits(self.forest, len(probes))):
            return None
        return np.where(counts, moved.argmax(0), -1)

    def contributions(self, mixer: Mixer) -> np.ndarray | None:
        """Return the exact contributions, indexed [row, input], or None if there are none."""
        if (origins := self.origins(mixer)) is None:
            return None
        inputs, found = len(mixer.inputs), []
        whole = np.repeat(np.arange(len(mixer.table))[:, None], inputs, 1)
        others, unmoved = self.matrix(mixer(whole[mixer.count :])), origins < 0
        unmoved &= self.weights != 0
        for rows in self._matrices(mixer, whole[: mixer.count]):
            if differ(np.vstack([rows, others])[:, unmoved], others[0, unmoved]).any():
                return None  # It takes several inputs to move that feature.
            if self.forest:
                found.append(tree_contributions(self.forest, rows, others, origins.clip(0), inputs))
            else:
                parts = (rows - others.mean(0)) * self.weights
                found.append(parts @ (origins[:, None] == np.arange(inputs)))
        return np.vstack(found)


def dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=float)


def differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first != second) & ~(np.isnan(first) & np.isnan(second))
