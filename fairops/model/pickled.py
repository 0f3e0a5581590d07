"""A user's own scikit-learn classifier, which has no other general format than a pickle."""

import pickle
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..errors import InputError, listing
from .columns import Column, group_frame, group_places
from .encoder import Encoded


def features(rows: Encoded, columns: list[str] | None) -> np.ndarray | pd.DataFrame:
    if columns is None:
        return rows.dense()
    assert rows.source
    encoder, table = rows.source
    return encoder.named(table, rows.codes)[columns]


def sensitive_features(keys: pd.DataFrame, codes: np.ndarray) -> pd.Series | pd.DataFrame:
    named = keys.iloc[codes].reset_index(drop=True)
    return named if named.shape[1] > 1 else named.iloc[:, 0]


@dataclass(frozen=True, eq=False)
class Pickled:
    payload: np.ndarray
    requirements: list[str]
    columns: list[str] | None = None
    """The named columns that it reads, in order; None for one-hot rows."""
    scoring: str | None = None
    """The method that gives its scores, if not plainly `predict_proba` or `decision_function`."""
    protected: list[Column] | None = None
    groups: list[list[str]] | None = None
    """If that method takes them: the protected columns' names, and then each group of training."""

    @property
    def format(self) -> int:
        return 2 if self.columns or self.scoring else 1

    @property
    def is_random(self) -> bool:
        """Whether it gives only the chance of each decision, as some of Fairlearn's do."""
        return self.scoring == "_pmf_predict"

    @cached_property
    def _classifier(self) -> Any:
        try:
            return pickle.loads(self.payload.tobytes())
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"This model holds a classifier whose code is not here: {error}. Make it "
                f"importable. It was saved with {listing(self.requirements)}."
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached classifier, which the payload holds already."""
        return Pickled, tuple(getattr(self, field.name) for field in fields(self))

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
        return {
            "sensitive_features": sensitive_features(pd.DataFrame(known, columns=names), places)
        }

    @property
    def _scoring(self) -> str:
        has_chances = hasattr(self._classifier, "predict_proba")
        return self.scoring or ("predict_proba" if has_chances else "decision_function")

    @property
    def has_margin(self) -> bool:
        """Whether its scores come from log-odds, as a linear or a boosted model's do."""
        from_margin = self._scoring in ("predict_proba", "decision_function")
        return from_margin and hasattr(self._classifier, "decision_function")

    def chances(self, rows: Encoded) -> np.ndarray:
        """Its scores, before any random decision is drawn from them."""
        scoring = self._scoring
        method, groups = getattr(self._classifier, scoring), self._groups(rows)
        values = np.asarray(method(features(rows, self.columns), **groups), dtype=float)
        if scoring == "decision_function":
            return expit(values)
        return values if scoring == "predict" else values[:, 1]

    def score(self, rows: Encoded) -> np.ndarray:
        chances = self.chances(rows)
        return 1.0 * (_draws(rows) < chances) if self.is_random else chances


def _draws(rows: Encoded) -> np.ndarray:
    """Uniform numbers for random decisions. They follow from a row's inputs, so that it gets the
    same decision every time, alone or in any file."""
    cells = pd.DataFrame(np.column_stack([rows.numbers.round(6) + 0.0, rows.codes]))
    return pd.util.hash_pandas_object(cells, index=False).to_numpy() / 2.0**64
