"""Which of a table's columns an outside model reads, and in what types it needs them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairops.data.inference import numbers_or_texts
from fairops.errors import InputError, listing
from fairops.io.table import Table
from fairops.model.columns import MISSING, Column
from fairops.model.encoder import CategoryCoding
from fairops.model.forests import own_categories, xgboost_booster
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.pickled import comes_from
from fairops.model.pipelines import flattened
from fairops.options import CodeOptions
from fairops.outside.given import Given
from fairops.values import as_categories, is_narrow, match_key, places_among, tidy

_NUMBERS = {"double": "float64", "float": "float32", "long": "int64", "integer": "int32"}
_GAPS = {text.casefold() for text in ("", *NOT_A_NUMBER)}


@dataclass(frozen=True, eq=False)
class Input:
    name: Any
    """What the model calls it."""
    column: Column
    """How it is read, under the table's header."""
    known: list[Any]
    """The categories that the model learned, in their own types, if it can say."""
    categorical: Any
    """The pandas type in which the model takes it, if that is a categorical one."""
    type: str | None
    """Its type in the model's signature."""

    def coding(self, cells: pd.Series) -> CategoryCoding:
        """List its categories for proxies and warnings. The model itself gets the cells."""
        if not self.known:
            return CategoryCoding(
                self.column, CategoryCoding.fit(self.column, cells, 1).levels, True
            )
        levels = as_categories(pd.Series(self.known, dtype=object)).categories
        return CategoryCoding(self.column, (*levels, MISSING), False)

    def typed(self, cells: pd.Series, is_as_trained: bool) -> pd.Series:
        """Give cells the types of training, which a file has lost: 10 for "10", and NaN for ""."""
        if self.column.kind == "number":
            if not isinstance(cells.dtype, np.dtype):  # Arrow's or a nullable type
                cells = cells.astype("float32" if is_narrow(cells) else float)
            is_whole = not is_as_trained and ((cells % 1 == 0) & (abs(cells) < 2**53)).all()
            return cells.astype("int64") if is_whole else cells
        if is_as_trained:
            return cells
        codes, distinct = pd.factorize(cells)
        values = np.array([*self._values(distinct.tolist()), np.nan], dtype=object)
        return pd.Series(values[codes], cells.index, name=cells.name).infer_objects()

    def _values(self, texts: list[Any]) -> list[Any]:
        if self.known:
            own, names = {value: value for value in self.known}, list(map(tidy, self.known))
            pairs = zip(texts, places_among(names, list(map(tidy, texts))), strict=True)
            return [
                own[text]
                if text in own
                else self.known[place]
                if place >= 0
                else _or_gap(text, _GAPS)
                for text, place in pairs
            ]
        filled = {match_key(text) for text in texts} - {""}
        if self.type == "boolean" or (not self.type and filled <= {"true", "false"}):
            flags = {"true": True, "false": False, "1": True, "0": False, "": np.nan}
            return [flags.get(match_key(text), text) for text in texts]
        texts = [_or_gap(text, {""}) for text in texts]
        numbers = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
        are_codes = any(tidy(a) != tidy(b) for a, b in zip(texts, numbers, strict=True))
        return texts if are_codes or self.type == "string" else numbers.tolist()

    def cast(self, cells: pd.Series) -> Any:
        """Return typed cells as the model takes them."""
        if isinstance(self.categorical, pd.CategoricalDtype):  # A new category is a gap.
            codes = self.categorical.categories.get_indexer(cells)
            return pd.Categorical.from_codes(codes, dtype=self.categorical)
        if self.categorical:
            return cells.astype(self.categorical)
        if self.type == "datetime":
            return pd.to_datetime(cells)
        if dtype := _NUMBERS.get(self.type or ""):
            # A gap or a fraction stays, for the model to refuse.
            return cells.astype(dtype) if "float" in dtype or (cells % 1 == 0).all() else cells
        # A column of gaps alone would pass for numbers.
        lacks_type = cells.dtype.kind == "f" and any(isinstance(v, str) for v in self.known[:1])
        return cells.astype(object) if lacks_type or self.type == "string" else cells


def _or_gap(text: Any, gaps: Collection[str]) -> Any:
    return np.nan if tidy(text).casefold() in gaps else text


def find_inputs(
    given: Given, names: Sequence[Any], table: Table, options: CodeOptions
) -> list[Input]:
    """Describe the model's inputs `names`, but for those that its first step throws away."""
    *steps, learner = flattened(given.estimator)
    unread = set(_unread(steps[0], list(names))) if steps else set()
    headers = _headers(given, [name for name in names if name not in unread], table)
    stated = set(map(table.find, options.category))
    known: dict[Any, list[Any]] = {}
    kept = _kept(steps, list(names), known)

    dtypes = {name: table.cells[own].dtype for name, own in headers.items() if table.is_frame}
    coded = own_categories(learner, [] if steps else list(dtypes.values()))
    reached = {kept[place]: own for place, own in coded.items() if place < len(kept)}
    # A user's own step may change a column under its name, so the learner's values say nothing.
    features = Given(learner, given.name).columns or []
    named = {_key(features[place]) for place, own in coded.items() if own and features}
    known |= reached
    found = []
    for name, header in headers.items():
        dtype = None
        if reached.get(name) and not hasattr(learner, "is_categorical_"):
            dtype = pd.CategoricalDtype(reached[name])
        elif name in reached and _checks_categories(learner):
            cells = table.cells[header]
            dtype = (cells if table.is_frame else cells.replace("", None)).astype("category").dtype
        elif dtypes.get(name) == "category" if dtypes else not kept and _key(name) in named:
            dtype = None if given.is_pyfunc else "category"
        kind, missing = given.signature.get(name), options.missing_in(header)
        is_number = not (dtype or name in known or header in stated) and (
            kind in _NUMBERS if kind else _has_numbers(table, header, missing)
        )
        column = Column(header, "number" if is_number else "category", "none", missing=missing)
        values = [value for value in known.get(name, ()) if not pd.isna(value)]
        found.append(Input(name, column, values, dtype, kind))
    return found


def _checks_categories(learner: Any) -> bool:
    """Whether it is an XGBoost that keeps its categories. One that garbles them still takes the
    very list of training, and refuses another."""
    if not comes_from(learner, "xgboost"):
        return False
    return not xgboost_booster(learner).get_categories().empty()


def _key(name: Any) -> str:
    """Spell a name as LightGBM does, which puts underscores for spaces."""
    return match_key(name).replace(" ", "_")


def _has_numbers(table: Table, header: str, missing: Collection[str]) -> bool:
    if table.is_frame:  # There, digits that are typed as text are meant as text.
        return table.cells[header].dtype.kind in "iuf"
    cells = numbers_or_texts(table, header, missing)
    return cells.dtype == float or as_categories(cells, [*missing, *NOT_A_NUMBER]).isna().all()


def _headers(given: Given, names: Sequence[Any], table: Table) -> dict[Any, str]:
    keys = {_key(header): header for header in table.cells.columns}
    keys |= {match_key(header): header for header in table.cells.columns}
    if absent := [f"'{name}'" for name in names if match_key(name) not in keys]:
        raise InputError(
            f"{given.name} needs the column{'s' * (len(absent) > 1)} {listing(absent)}, which the "
            f"table lacks. It has: {listing(table.cells.columns)}."
        )
    return {name: table.find(keys[match_key(name)]) for name in names}


def _branches(step: Any, names: list[Any]) -> Iterator[tuple[Any, list[Any], int]]:
    """Yield each part of a ColumnTransformer, with its columns and how many it makes of them."""
    for key, part, _ in step.transformers_:
        own, made = step._transformer_to_input_indices[key], step.output_indices_[key]
        yield part, [names[k] if k < len(names) else None for k in own], made.stop - made.start


def _unread(step: Any, names: list[Any]) -> list[Any]:
    if not hasattr(step, "transformers_"):
        return []
    read = {name for _, own, made in _branches(step, names) if made for name in own}
    return [name for name in names if name not in read]


def _kept(steps: list[Any], names: list[Any], known: dict[Any, list[Any]]) -> list[Any]:
    """Follow the inputs through steps that leave their values as they are, and note in `known`
    the categories of the encoders that they reach. Returns the input, or None, of each output."""
    for step in steps:
        if hasattr(step, "transformers_"):
            made = [
                [*_kept(flattened(part), own, known), *[None] * width][:width]
                for part, own, width in _branches(step, names)
            ]
            names = [name for own in made for name in own]
        elif isinstance(lists := getattr(step, "categories_", None), list):
            known |= {
                n: own.tolist() for n, own in zip(names, lists, strict=False) if n is not None
            }
            return []
        elif hasattr(step, "statistics_"):  # An imputer drops the columns that were all gaps.
            names = [n for n, fill in zip(names, step.statistics_, strict=False) if fill == fill]
        elif getattr(step, "func", step) is not None:  # None passes the columns through.
            return []
    return names
