"""A user's own classifier: linear or of trees, behind steps that treat each column by itself."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from fairops.errors import InputError, warn
from fairops.features.export import notices
from fairops.features.export.readers import Readers, scaled, without_missing
from fairops.features.export.recipe import Layers, Lookup, Member, Slope
from fairops.features.export.trees import on_raw_columns
from fairops.model.encoder import Encoded, Encoder
from fairops.model.forests import Forest, read_trees
from fairops.model.pickled import Pickled, comes_from
from fairops.model.pipelines import dense, differ, flattened, transformed

_STRAIGHT = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer"}
_OF_CATEGORIES = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_SERVE = "Serve the model with `mlflow models serve`, or score files with `fairops predict`."


def member(pickled: Pickled, readers: Readers) -> Member:
    *steps, last = flattened(pickled.estimator)
    name = type(last).__name__
    is_amount = readers.model.policy.is_amount
    if (pickled.scoring and not is_amount) or pickled.protected:
        raise _refusal(name, "it decides by the groups, at random or with no score")
    if odd := next((part for step in steps for part in _odd_parts(step)), None):
        raise _refusal(name, f"its step {odd} does more than scale, fill or encode each column")
    encoder = readers.model.encoder
    probe = _Probe(pickled, steps, encoder)
    given = probe.given(probe.rows(1))
    if forest := read_trees(last, list(getattr(given, "dtypes", ()))):
        _check_forest(name, forest, given, probe := _Probe(pickled, steps, encoder, forest))
        if comes_from(last, "xgboost"):
            warn(notices.model_adds_in_float32(name))
        return Member(on_raw_columns(forest, probe, readers), forest.is_log_odds)
    if not _is_linear(last, probe, is_amount):
        link = ", or it has a link function, as Poisson's loss does" * is_amount
        raise _refusal(name, f"it is neither linear nor a plain sum of trees{link}")
    return Member(_linear(last, probe, readers), not is_amount)


def tolerance(pickled: Pickled) -> float:
    return 1e-5 if comes_from(flattened(pickled.estimator)[-1], "xgboost") else 1e-9


def _refusal(name: str, reason: str) -> InputError:
    return InputError(f"This model's {name} cannot be exported: {reason}. {_SERVE}")


def _odd_parts(step: Any) -> Iterator[str]:
    """Name the parts of a step that may mix columns, or bend a number."""
    if step is None or isinstance(step, str):
        return
    name = type(step).__name__
    if not type(step).__module__.startswith("sklearn."):
        yield name
    elif name in ("Pipeline", "ColumnTransformer"):
        for _, part, *_ in step.steps if name == "Pipeline" else step.transformers_:
            yield from _odd_parts(part)
    elif name in _OF_CATEGORIES:
        known = (value for own in getattr(step, "categories_", ()) for value in own)
        if not all(isinstance(value, str) or pd.isna(value) for value in known):
            yield f"{name} of numbers"
    elif name in _STRAIGHT:
        if getattr(step, "clip", False) or not pd.isna(getattr(step, "missing_values", None)):
            yield name
    elif not (hasattr(step, "get_support") or (name == "FunctionTransformer" and not step.func)):
        yield name


class _Probe:
    """Learns what the last step is given, by passing made-up rows through the steps before it."""

    reach = float(np.finfo(np.float32).max)

    def __init__(
        self, pickled: Pickled, steps: list[Any], encoder: Encoder, forest: Forest | None = None
    ) -> None:
        self.pickled, self._steps, self._forest = pickled, steps, forest
        self.encoder = replace(encoder, numbers=tuple(map(without_missing, encoder.numbers)))
        self._fills = np.array([coding.fill for coding in encoder.numbers])
        self.of_category = cache(self._of_category)

    def rows(self, count: int, places: Any = (), numbers: Any = (), at: Any = None) -> Encoded:
        """Make rows that are alike, but for these raw numbers of these inputs, in the rows `at`."""
        cells = np.tile(self._fills, (count, 1))
        if len(places):
            cells[np.arange(count) if at is None else at, places] = numbers
        table = pd.DataFrame(cells, columns=[one.column.name for one in self.encoder.numbers])
        rows = replace(self.encoder, categories=()).encode(table)
        codes = np.zeros((count, len(self.encoder.categories)), np.int32)
        return replace(rows, codes=codes, widths=self.encoder.widths, source=(self.encoder, table))

    def given(self, rows: Encoded) -> Any:
        return transformed(self._steps, self.pickled.given(rows))

    def matrix(self, rows: Encoded) -> np.ndarray:
        given = self.given(rows)
        return self._forest.matrix(given) if self._forest else dense(given)

    def each_number(self, numbers: Any) -> np.ndarray:
        """Return a row of features for each numeric input, in which it alone has its number."""
        if not (count := len(self._fills)):
            return self.matrix(self.rows(1))[:0]
        return self.matrix(self.rows(count, np.arange(count), numbers))

    def _of_category(self, place: int) -> np.ndarray:
        """Return a row of features for each code of one input. The last is an unknown category."""
        coding = self.encoder.categories[place]
        rows = self.rows(coding.width + 1)
        rows.codes[:, place] = [*range(coding.width), 0 if coding.pooled else -1]
        try:
            return self.matrix(rows)
        except ValueError:
            warn(notices.unknown_category_is_scored(coding.column.name, coding.names[0]))
            rows.codes[-1, place] = 0
            return self.matrix(replace(rows))

    @cached_property
    def owners(self) -> np.ndarray:
        usual = self.matrix(self.rows(1))
        ends = [differ(self.each_number(end), usual) for end in (-self.reach, self.reach, np.nan)]
        categories = range(len(self.encoder.categories))
        moved = [*np.any(ends, 0), *(differ(self.of_category(k), usual).any(0) for k in categories)]
        # A feature that never moves goes to the first input, for which it is as constant.
        return np.argmax(moved, axis=0)

    def of_numbers(self, features: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        owners = self.owners[features]
        at = pd.Series(owners).groupby(owners).cumcount().to_numpy()
        return self.matrix(self.rows(at.max() + 1, owners, numbers, at))[at, features]

    def of_codes(self, feature: int) -> np.ndarray:
        return self.of_category(int(self.owners[feature]) - len(self._fills))[:, feature]


def _check_forest(name: str, forest: Forest, given: Any, probe: _Probe) -> None:
    is_numeric = probe.owners < len(probe.encoder.numbers)
    if is_numeric[forest.feature[list(forest.left_codes)]].any():
        raise _refusal(name, "it takes a column of numbers for categories")
    takes_gaps = forest.gap_value is not None and is_numeric.any()
    if takes_gaps and (sparse.issparse(given) or not pd.isna(forest.gap_value)):
        raise _refusal(name, "it takes a number for a gap, as it does a zero in sparse rows")


def _is_linear(last: Any, probe: _Probe, is_amount: bool) -> bool:
    """Whether it is linear, and its score its margin or the logistic function of that."""
    if not (
        comes_from(last, "sklearn.") and hasattr(last, "coef_") and hasattr(last, "intercept_")
    ):
        return False
    rows = probe.rows(8)
    rows.codes[:] = np.arange(8)[:, None] % np.array(rows.widths, dtype=int)
    weights, bias = _coefficients(last)
    # A sample of rows would not show it, where the scores are cut off near 0 and 1.
    is_cut_off = getattr(last, "loss", None) == "modified_huber"
    margins = (probe.matrix(rows) @ weights + bias)[:, 0]
    scores = margins if is_amount else expit(margins)
    return not is_cut_off and np.allclose(scores, probe.pickled.score(rows), 1e-9 * is_amount, 1e-9)


def _coefficients(last: Any) -> tuple[np.ndarray, np.ndarray]:
    return dense(last.coef_).reshape(-1, 1), np.ravel(last.intercept_).astype(float)


def _linear(last: Any, probe: _Probe, readers: Readers) -> Layers:
    encoder, (weights, bias) = readers.model.encoder, _coefficients(last)
    usual = probe.matrix(probe.rows(1))
    # The further apart two numbers are, the less does rounding disturb the slope between them.
    ends = np.array([1e6 * (1 + abs(one.fill) + one.spread) for one in encoder.numbers])
    ends = ends.clip(max=probe.reach)
    at_lows, at_highs, at_gaps = (
        (probe.each_number(numbers) - usual) @ weights for numbers in (-ends, ends, np.nan)
    )
    inputs: list[Slope | Lookup] = []
    for place, coding in enumerate(encoder.numbers):
        low, fill, high = scaled(coding, np.array([-ends[place], coding.fill, ends[place]]))
        slope = (at_highs[place] - at_lows[place]) / ((high - low) or 1)
        inputs.append(readers.slope(coding, slope, at_gaps[place] + fill * slope))
        bias = bias - fill * slope
    inputs += [
        Lookup(readers.coded(coding), (probe.of_category(place) - usual) @ weights)
        for place, coding in enumerate(encoder.categories)
    ]
    return Layers(inputs, [bias + usual[0] @ weights])
