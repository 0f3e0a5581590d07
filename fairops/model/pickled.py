"""A user's own scikit-learn classifier, which has no other general format than a pickle."""

import io
import pickle
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from scipy.special import expit

from ..errors import InputError, listing
from .columns import Column, group_frame, group_places
from .encoder import Encoded

GAPS = "gaps"
"""A gap is NaN where training had gaps to learn from, and the training median elsewhere."""
PLAIN_NAMES = "plain names"
"""LightGBM and XGBoost refuse a name with a bracket, a comma or the like."""
PLAIN_CATEGORIES = "plain categories"
"""XGBoost mixes up categories that are not spelled in ASCII."""

plain = partial(quote, safe="")
"""Spells a text in plain ASCII, one to one. Its pickle needs only the standard library."""
# Where scikit-learn keeps a choice of the training rows.
_KEPT_ROWS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "component_indices_"}
_FEW = 10


def comes_from(model: Any, *packages: str) -> bool:
    """Whether its class, or one that it extends, is of any of these packages."""
    return any(kind.__module__.startswith(packages) for kind in type(model).__mro__)


def features(
    rows: Encoded, columns: list[str] | None, form: Collection[str] | None = None
) -> np.ndarray | pd.DataFrame:
    """Return one-hot rows, or a table of these columns, with the changes that `form` lists."""
    form = form or ()
    if columns is None:
        return rows.dense(keep_gaps=GAPS in form)
    assert rows.source
    encoder, table = rows.source
    named = encoder.named(table, rows.codes)[columns]
    if GAPS in form:
        named = named.fillna({c.column.name: c.fill for c in encoder.numbers if not c.learns_gaps})
    for name in named.select_dtypes("category") if PLAIN_CATEGORIES in form else ():
        named[name] = named[name].cat.rename_categories(plain)
    return named.rename(columns=plain) if PLAIN_NAMES in form else named


def sensitive_features(keys: pd.DataFrame, codes: np.ndarray) -> pd.Series | pd.DataFrame:
    named = keys.iloc[codes].reset_index(drop=True)
    return named if named.shape[1] > 1 else named.iloc[:, 0]


class Classifier(ABC):
    """A predictor that runs the code of another library, or the user's own."""

    @property
    @abstractmethod
    def estimator(self) -> Any: ...

    @property
    @abstractmethod
    def reads_table(self) -> bool:
        """Whether it reads the raw rows, and not only the encoded ones."""

    @property
    @abstractmethod
    def has_margin(self) -> bool:
        """Whether its scores come from log-odds, as a linear or a boosted model's do."""

    @abstractmethod
    def given(self, rows: Encoded) -> Any:
        """Return the rows as the estimator takes them."""

    @abstractmethod
    def chances(self, rows: Encoded) -> np.ndarray:
        """Return the estimator's scores, before any random decision is drawn from them."""

    def score(self, rows: Encoded) -> np.ndarray:
        return self.chances(rows)


@dataclass(frozen=True, eq=False)
class Pickled(Classifier):
    payload: np.ndarray
    requirements: list[str]
    columns: list[str] | None = None
    """The named columns that the classifier reads, in order; None for one-hot rows."""
    scoring: str | None = None
    """The method that gives its scores, if not plainly `predict_proba` or `decision_function`."""
    protected: list[Column] | None = None
    groups: list[list[str]] | None = None
    """If `scoring` takes groups: the protected columns' names, then each group of training."""
    form: list[str] | None = None
    """The changes that `features` makes to the rows for this classifier."""
    stand_ins: list[int] | None = None
    """For each group of training, the place of the group that it was trained as, if any differs."""
    refusal: str | None = None
    """Why it may not be unpickled, which would run its maker's code. Loading a model sets it."""

    @property
    def is_random(self) -> bool:
        """Whether it gives only the chance of each decision, as some of Fairlearn's do."""
        return self.scoring == "_pmf_predict"

    @cached_property
    def estimator(self) -> Any:
        if self.refusal:
            raise InputError(self.refusal)
        try:
            return pickle.loads(self.payload.tobytes())
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"This model holds a classifier whose code is not here: {error}. Make it "
                f"importable. It was saved with {listing(self.requirements)}."
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without the cached classifier, which the payload holds already."""
        return Pickled, tuple(getattr(self, field.name) for field in fields(self))

    def keeps_rows(self, rows: int, like: Encoded) -> bool:
        """Whether it holds a value for each of its training `rows`, or some rows `like` these."""
        found, width = [], self.given(like).shape[1]

        class Looking(pickle.Pickler):
            def reducer_override(self, given: Any) -> Any:
                found.append(_is_rows(given, rows, width))
                return NotImplemented

        Looking(io.BytesIO()).dump(self.estimator)
        return any(found)

    def _groups(self, rows: Encoded) -> dict[str, Any]:
        if not (self.protected and self.groups and rows.source):
            return {}
        (names, *known), table = self.groups, rows.source[1]
        places = group_places(table, self.protected, known)
        if (places < 0).any():
            unseen = group_frame(table, self.protected).iloc[int(places.argmin())]
            raise InputError(
                f"This model decides by the group, and does not know '{' × '.join(unseen)}'."
            )
        places = np.take(self.stand_ins, places) if self.stand_ins else places
        return {
            "sensitive_features": sensitive_features(pd.DataFrame(known, columns=names), places)
        }

    @property
    def _scoring(self) -> str:
        has_chances = hasattr(self.estimator, "predict_proba")
        return self.scoring or ("predict_proba" if has_chances else "decision_function")

    @property
    def has_margin(self) -> bool:
        from_margin = self._scoring in ("predict_proba", "decision_function")
        return from_margin and hasattr(self.estimator, "decision_function")

    @property
    def reads_table(self) -> bool:
        return bool(self.columns or self.protected)

    def given(self, rows: Encoded) -> np.ndarray | pd.DataFrame:
        return features(rows, self.columns, self.form)

    def chances(self, rows: Encoded) -> np.ndarray:
        scoring = self._scoring
        method, groups = getattr(self.estimator, scoring), self._groups(rows)
        values = np.asarray(method(self.given(rows), **groups), dtype=float)
        if scoring == "decision_function":
            return expit(values)
        return values if scoring == "predict" else values[:, 1]

    def score(self, rows: Encoded) -> np.ndarray:
        chances = self.chances(rows)
        return 1.0 * (_draws(rows) < chances) if self.is_random else chances


def _is_rows(part: Any, rows: int, width: int) -> bool:
    if isinstance(part, np.ndarray):
        if part.ndim > 2 or part.dtype.names:  # such as a tree's nodes
            return False
        is_sample = part.dtype.kind in "fO" and part.shape[1:] == (width,) and width > 1
        return rows in part.shape or (is_sample and len(part) > max(width, _FEW))
    if isinstance(part, pd.DataFrame):
        return part.shape[1] == width and len(part) > _FEW
    return not isinstance(part, type) and not _KEPT_ROWS.isdisjoint(getattr(part, "__dict__", ()))


def _draws(rows: Encoded) -> np.ndarray:
    """Uniform numbers for random decisions. They follow from a row's inputs, so that it gets the
    same decision every time, alone or in any file."""
    cells = pd.DataFrame(np.column_stack([rows.numbers.round(6) + 0.0, rows.codes]))
    return pd.util.hash_pandas_object(cells, index=False).to_numpy() / 2.0**64
