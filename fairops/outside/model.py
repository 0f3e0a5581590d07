"""An outside model bound to a table's columns, as a `FittedModel` that scores as the model does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, counted, listing, warn
from fairops.io.table import Table
from fairops.model.columns import Column, select
from fairops.model.encoder import Encoded, Encoder, NumberCoding
from fairops.model.fitted import FittedModel
from fairops.model.pickled import Classifier
from fairops.model.policy import Policy
from fairops.options import CodeOptions
from fairops.outside import notices
from fairops.outside.given import Given
from fairops.outside.inputs import Input, find_inputs
from fairops.values import match_key, tidy

_TRIED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Outside(Classifier):
    source: Given
    names: list[Any]
    """All that the model takes, in order. Those that it never reads are given as gaps."""
    inputs: list[Input]
    classes: tuple[str, str] = ("0", "1")

    reads_table = True

    @property
    def estimator(self) -> Any:
        return self.source.estimator

    @property
    def has_margin(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    def typed(self, table: pd.DataFrame, is_as_trained: bool) -> pd.DataFrame:
        """Return a table, whose numbers are read, with the model's columns in their own types."""
        table = table.copy(deep=False)
        for one, cells in zip(self.inputs, self._cells(table), strict=True):
            table[cells.name] = one.typed(cells, is_as_trained)
        return table

    def _cells(self, table: pd.DataFrame) -> list[pd.Series]:
        return select(table, [one.column for one in self.inputs])

    def frame(self, table: pd.DataFrame) -> Any:
        """Return `typed` rows as the estimator takes them."""
        pairs = zip(self.inputs, self._cells(table.reset_index(drop=True)), strict=True)
        frame = pd.DataFrame({one.name: one.cast(cells) for one, cells in pairs})
        frame = frame.reindex(columns=self.names)
        if self.source.columns or self.source.is_pyfunc:
            return frame
        has_texts = frame.shape[1] > frame.select_dtypes(["number", "bool"]).shape[1]
        return frame.set_axis(range(frame.shape[1]), axis=1) if has_texts else frame.to_numpy()

    def given(self, rows: Encoded) -> Any:
        assert rows.source
        return self.frame(rows.source[1])

    def chances(self, rows: Encoded) -> np.ndarray:
        return self.as_chances(self.source.scores(self.given(rows)))

    def as_chances(self, scores: np.ndarray) -> np.ndarray:
        is_number = self.source.classes is None and scores.dtype.kind in "iuf"
        scores = (scores if is_number or scores.dtype.kind == "f" else self.sides(scores)) * 1.0
        if not np.isfinite(scores).all():
            raise InputError(f"{self.source.name} gave no score for some of the rows.")
        return scores.astype(float)

    def sides(self, decisions: np.ndarray) -> np.ndarray:
        """Return 1 where the model's own decision is the positive class."""
        codes, distinct = pd.factorize(decisions, use_na_sentinel=False)
        names, (negative, positive) = list(map(tidy, distinct)), self.classes
        if f"not ({negative})" == positive:
            return np.array([name != negative for name in names], np.int8)[codes]
        if f"not ({positive})" != negative and not set(names) <= {negative, positive}:
            raise InputError(f"{self.source.name} decides {listing(names)}, not two classes.")
        return np.array([name == positive for name in names], np.int8)[codes]


class OwnDecisions(Policy):
    """The policy of a model that decides by itself, at a cut that it does not tell."""

    def __str__(self) -> str:
        return "of the model itself"


class OutsideModel(FittedModel):
    predictor: Outside

    def decide(
        self, table: pd.DataFrame, encoded: Encoded | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if not (len(table) and isinstance(self.policy, OwnDecisions)):
            return super().decide(table, encoded)
        own, rows = self.predictor, self.encoder.encode(table) if encoded is None else encoded
        scores, decisions = own.source.answers(own.given(rows))
        assert decisions is not None
        return own.as_chances(scores), own.sides(decisions)


def bound(
    given: Given,
    table: Table,
    options: CodeOptions,
    threshold: float | None = None,
    others: Sequence[Collection[str]] = ((),),
) -> OutsideModel:
    """Find a model's inputs in a table, and try it on the first rows.

    A model that does not name its inputs gets the table's columns in their order, less the first
    set of `others` that it then takes. Without a `threshold`, it makes its own decisions.
    """
    if given.columns:
        return _tried(given, given.columns, table, options, threshold)
    choices = [[name for name in table.cells.columns if name not in own] for own in others]
    if not (fitting := [own for own in choices if given.width in (None, len(own))]):
        raise InputError(
            f"{given.name} does not name its {counted(given.width or 0, 'input')}, and the table "
            f"has {counted(len(choices[0]), 'column')}. Give just its inputs, in their order, as "
            "--background, or fit it to a DataFrame."
        )
    for names in fitting:
        try:
            model = _tried(given, names, table, options, threshold)
        except InputError as error:
            if names is fitting[-1]:
                raise InputError(
                    f"{error} It does not name its inputs: give just those as --background."
                ) from None
        else:
            break
    warn(notices.inputs_not_named(given.name, names))
    return model


def _tried(
    given: Given, names: list[Any], table: Table, options: CodeOptions, threshold: float | None
) -> OutsideModel:
    inputs = find_inputs(given, names, table, options)
    numbers = [one.column for one in inputs if one.column.kind == "number"]
    head = replace(table, cells=table.cells[:_TRIED_ROWS])
    read = head.numbers.for_model([one.column for one in inputs])
    encoder = Encoder(
        tuple(_as_it_is(column, read[column.name]) for column in numbers),
        tuple(
            one.coding(table.cells[one.column.name])
            for one in inputs
            if one.column.kind == "category"
        ),
    )
    own = Outside(given, names, inputs)
    rows = own.frame(own.typed(read, table.is_frame))
    scores, decisions = given.answers(rows)
    if given.classes is None and decisions is not None and len(pd.unique(decisions)) > 2:
        if scores.dtype.kind not in "iuf":
            raise InputError(
                f"{given.name} decides {listing(pd.unique(decisions))}, not two classes."
            )
        decisions = None  # They are points.
    classes = given.classes or _classes(scores, decisions)
    policy: Policy = OwnDecisions(direction="unknown")
    if threshold is not None or decisions is None:
        are_chances = scores.dtype.kind not in "iuf" or 0 <= scores.min() <= scores.max() <= 1
        if are_chances and threshold is not None and not 0 < threshold < 1:
            raise InputError(
                f"--threshold must lie between 0 and 1, as the scores do, not {threshold:g}."
            )
        if threshold is None and not are_chances:
            raise InputError(
                f"The scores of {given.name} are not probabilities. Say above which score it "
                "decides for the class 1, with --threshold."
            )
        policy = Policy(0.5 if threshold is None else threshold, direction="unknown")
    return OutsideModel(encoder, replace(own, classes=classes), classes=classes, policy=policy)


def _as_it_is(column: Column, cells: pd.Series) -> NumberCoding:
    """Leave a number unchanged. Its usual size, as the fill, shows a file in another unit."""
    sizes = abs(column.numbers(cells))
    usual = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0
    return NumberCoding(column, usual, 0.0, 1.0, limits=(-np.inf, np.inf), learns_gaps=True)


def _classes(scores: np.ndarray, decisions: np.ndarray | None) -> tuple[str, str]:
    """Name the classes of a model that shows them only in its decisions, by rising score."""
    if decisions is None:
        return "0", "1"
    names = pd.Series(decisions).map(tidy)
    for usual in (("0", "1"), ("False", "True")):
        if set(map(match_key, names.unique())) <= set(map(match_key, usual)):
            return usual
    has_scores = scores.dtype.kind == "f"
    means = pd.Series(scores if has_scores else 0.0, names.index).groupby(names).mean()
    low, *high = means.sort_values(kind="stable").index
    if high:
        return low, high[0]
    return (f"not ({low})", low) if means[low] > 0.5 else (low, f"not ({low})")
