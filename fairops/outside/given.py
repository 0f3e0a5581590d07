"""A fitted model as it was handed over: what it says of its inputs, and how it is asked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from fairops.errors import InputError, listing, shortened
from fairops.model.pickled import comes_from
from fairops.model.pipelines import flattened
from fairops.values import tidy

_SCORE_NAMES = "score|prob|chance|risk|^pd?$"
_DECISION_NAMES = "predict|decision|label|class|approv"
_TIE = 1e-6
_AT_HALF = {
    "lightgbm.LGBMClassifier",
    "sklearn.ExtraTreesClassifier",
    "sklearn.GradientBoostingClassifier",
    "sklearn.HistGradientBoostingClassifier",
    "sklearn.KNeighborsClassifier",
    "sklearn.LogisticRegression",
    "sklearn.MLPClassifier",
    "sklearn.RandomForestClassifier",
    "xgboost.XGBClassifier",
}


@dataclass(frozen=True, eq=False)
class Given:
    estimator: Any
    """A classifier of scikit-learn's kind, a booster, or an MLflow pyfunc model."""
    name: str
    signature: dict[str, str] = field(default_factory=dict)
    """The MLflow type of each input, if the model was logged with them."""

    @classmethod
    def of(cls, model: Any, name: str = "", signature: dict[str, str] | None = None) -> "Given":
        """Check that an object is a fitted model of two classes."""
        given = cls(model, name or type(model).__name__, signature or {})
        if given.is_pyfunc or given.is_booster:
            return given
        if not is_fitted(model):
            raise InputError(
                f"{given.name} is no fitted classifier, since it has no `classes_`. Give one, or a "
                "model's URI or folder."
            )
        if len(model.classes_) != 2 or np.ndim(model.classes_[0]):
            raise InputError(f"{given.name} has the classes {listing(model.classes_)}, not two.")
        return given

    @property
    def is_pyfunc(self) -> bool:
        return comes_from(self.estimator, "mlflow.pyfunc")

    @property
    def is_booster(self) -> bool:
        return comes_from(self.estimator, "lightgbm.basic", "xgboost.core")

    @property
    def classes(self) -> tuple[str, str] | None:
        """The class of low scores and that of high ones, if the model can say."""
        if self.is_pyfunc or self.is_booster:
            return None
        negative, positive = map(tidy, self.estimator.classes_)
        return negative, positive

    @property
    def columns(self) -> list[str] | None:
        """The names of its inputs, in order, if it has any."""
        first = flattened(self.estimator)[0]
        if comes_from(first, "lightgbm"):
            names = getattr(first, "booster_", first).feature_name()
            names = None if names[0] == "Column_0" else names
        else:
            names = getattr(first, "feature_names_in_", getattr(first, "feature_names", None))
        return list(self.signature) or None if names is None else list(names)

    @property
    def width(self) -> int | None:
        """How many inputs it takes, if it can say."""
        first = flattened(self.estimator)[0]
        if self.is_booster:
            return int((getattr(first, "num_feature", None) or first.num_features)())
        return getattr(first, "n_features_in_", None)

    def scores(self, rows: Any) -> np.ndarray:
        """Return a score for each row, or the decisions of a model that gives nothing else."""
        model = self.estimator
        if hasattr(model, "predict_proba"):
            return np.asarray(self._ask(model.predict_proba, rows), dtype=float)[:, 1]
        if hasattr(model, "decision_function"):
            return expit(np.asarray(self._ask(model.decision_function, rows), dtype=float))
        scores, decisions = self._answer(rows)
        return decisions if scores is None else scores

    def answers(self, rows: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the `scores`, and the model's own decisions as it spells them, if it makes any.

        The model runs once, unless it has a `predict` that may depart from its scores.
        """
        model = self.estimator
        if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
            scores, decisions = self._answer(rows)
            return decisions if scores is None else scores, decisions
        scores = self.scores(rows)
        if not _cuts_at_half(model):
            return scores, self._answer(rows)[1]
        decisions = np.asarray(model.classes_)[(scores > 0.5).astype(np.intp)]
        if (ties := ~(abs(scores - 0.5) > _TIE)).any():  # Each library breaks them its own way.
            decisions[ties] = self._answer(rows[ties])[1]
        return scores, decisions

    def _answer(self, rows: Any) -> tuple[Any, Any]:
        """Read the scores and the decisions from the forms that `predict` may give."""
        model = self.estimator
        takes_frames = comes_from(model, "xgboost.core")  # Its `predict` needs a DMatrix.
        answer = self._ask(model.inplace_predict if takes_frames else model.predict, rows)
        if self.classes:
            return None, np.asarray(answer)
        table = pd.DataFrame(answer)
        if len(table) != len(rows):
            raise InputError(f"{self.name} gave {len(table):,} answers for {len(rows):,} rows.")
        if table.shape[1] == 1:
            only = table.iloc[:, 0].to_numpy()
            return (only, None) if only.dtype.kind == "f" else (None, only)
        floats = table.select_dtypes("floating")
        if floats.shape[1] == 2 and np.allclose(floats.sum(axis=1), 1, atol=1e-4):
            floats = floats.iloc[:, 1:]
        scores = _one_of(floats, _SCORE_NAMES)
        decisions = _one_of(table.select_dtypes(exclude="floating"), _DECISION_NAMES, alone=False)
        if scores is None and decisions is None:
            raise InputError(
                f"Cannot tell which of the outputs of {self.name} is its score: "
                f"{listing(table.columns)}. It must be of two classes; name the column `score`."
            )
        return scores, decisions

    def _ask(self, method: Callable[[Any], Any], rows: Any) -> Any:
        try:
            return method(rows)
        except MemoryError:
            raise
        except Exception as error:  # It is the user's code.
            given = f"the columns {listing(rows.columns)}" if hasattr(rows, "columns") else "arrays"
            raised = f"{type(error).__name__}: {said_by(error)}"
            raise InputError(f"{self.name} raised {raised}. It was given {given}.") from None


def _cuts_at_half(model: Any) -> bool:
    """Whether `predict` is known to give the likelier class. A user's subclass may not."""
    kind = type(model)
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    return _cuts_at_half(model.steps[-1][1]) if name == "sklearn.Pipeline" else name in _AT_HALF


def said_by(error: Exception) -> str:
    """Put another's error on one line, without the people's rows that MLflow quotes in it."""
    text = re.sub(r" of data '.*'\. Error", "", " ".join(str(error).split()))
    return shortened(text.rstrip(". "), 400)


def _one_of(table: pd.DataFrame, pattern: str, alone: bool = True) -> np.ndarray | None:
    """Return the one column whose name fits, or else, if it may stand `alone`, the only one."""
    named = table.loc[:, table.columns.astype("str").str.contains(pattern, case=False)]
    found = table if alone and table.shape[1] == 1 else named
    return found.iloc[:, 0].to_numpy() if found.shape[1] == 1 else None


def is_fitted(model: Any) -> bool:
    """Whether an object is a model that can score as it is, and no learner or name."""
    return hasattr(model, "classes_") or comes_from(
        model, "mlflow.pyfunc", "lightgbm.basic", "xgboost.core"
    )
