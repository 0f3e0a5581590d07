"""How a model reads its raw columns, found by asking its own code."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairops.features.export.doubles import Steps
from fairops.features.export.recipe import Buckets, Categories, Coded, Number, Slope
from fairops.model.columns import Column
from fairops.model.encoder import CategoryCoding, NumberCoding
from fairops.model.fitted import FittedModel
from fairops.model.numbers import NOT_A_NUMBER
from fairops.model.summary import Sizes
from fairops.options import CodeOptions
from fairops.values import match_key, tidy, unlearned, without_codes

_MANY_ZEROS = "0" * 40


@dataclass(eq=False)
class Readers:
    """Gives one reader for each way in which the model reads a column."""

    model: FittedModel
    options: CodeOptions
    _numbers: dict[tuple[str, tuple[str, ...]], Number] = field(default_factory=dict)
    _codings: dict[CategoryCoding, Coded] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, bool]:
        """Each raw column, and whether it holds numbers: as an input, or as a protected one."""
        read = [*self.model.encoder.columns, *self.model.protected]
        numeric = {column.name for column in read if column.kind == "number"}
        return {column.name: column.name in numeric for column in self.model.columns}

    def number(self, column: Column) -> Number:
        missing = (*column.missing, *self.options.missing_in(column.name))
        summary = self.model.summary
        sizes = summary.sizes.get(column.name) if summary else None
        if (key := (column.name, missing)) not in self._numbers:
            blanks = tuple(dict.fromkeys(["", *NOT_A_NUMBER, *missing]))
            self._numbers[key] = Number(column.name, blanks, _codes(missing), _far_codes(sizes))
        return self._numbers[key]

    def slope(self, coding: NumberCoding, weights: np.ndarray, gap: np.ndarray) -> Slope:
        rounding = coding.column.floor, coding.limits, coding.precision == "single"
        scale = coding.center, coding.spread
        return Slope(self.number(coding.column), *rounding, *scale, weights, gap)

    def coded(self, coding: CategoryCoding) -> Coded:
        """Return a reader whose codes are the model's, but for the width in place of −1."""
        if coding not in self._codings:
            self._codings[coding] = self._coded(coding)
        return self._codings[coding]

    def _coded(self, coding: CategoryCoding) -> Coded:
        column = coding.column
        more = unlearned(self.options.missing_in(column.name), coding.levels)
        coding = replace(coding, column=replace(column, missing=(*column.missing, *more)))

        def encode(cells: pd.Series) -> np.ndarray:
            return coding.encode(cells) % (coding.width + 1)

        if not self.columns[column.name]:
            return _categories(coding, encode)
        plain = replace(coding, column=replace(column, missing=()))
        points = [str(edge).removeprefix(">=") for edge in column.edges] or _known(coding)
        points += ["0", "1"]  # which stand for false and true
        steps = Steps.of(
            lambda numbers: plain.encode(pd.Series(numbers)) % (coding.width + 1),
            [near for at in _numbers(points) for near in (at, np.floor(at), np.floor(at) + 1)],
        )
        return Buckets(self.number(column), steps, int(encode(pd.Series([np.nan]))[0]))


def scaled(coding: NumberCoding, numbers: np.ndarray) -> np.ndarray:
    """Encode numbers as the model does, but for its missing codes, so that order is kept."""
    return without_missing(coding).encode(pd.Series(numbers))


def without_missing(coding: NumberCoding) -> NumberCoding:
    return replace(coding, column=replace(coding.column, missing=()))


def _numbers(texts: list[str] | tuple[str, ...]) -> Iterator[float]:
    """Yield the finite numbers among the texts, each also as a float32 holds it."""
    for text in texts:
        with suppress(ValueError):
            if abs(number := float(text)) <= float(np.finfo(np.float32).max):
                yield from (number, float(np.float32(number)))


def _codes(missing: tuple[str, ...]) -> tuple[float, ...]:
    numbers = np.unique(list(_numbers(missing)))
    return tuple(numbers[np.isnan(without_codes(numbers, missing))].tolist())


def _far_codes(sizes: Sizes | None) -> tuple[tuple[float, float], ...]:
    if not sizes:
        return ()
    ranges = Steps.of(lambda numbers: sizes.are_codes(numbers.clip(0)), sizes.code_edges).ranges()
    return tuple((low, high) for low, high, is_code in ranges if is_code)


def _known(coding: CategoryCoding) -> list[str]:
    renames = (text for pair in coding.column.rename for text in pair)
    return [*coding.levels, *renames, *coding.column.missing]


def _retypings(key: str) -> Iterator[str]:
    """Yield what a database or a spreadsheet may make of a text, or may have made it of."""
    if key.isdigit():
        yield key.lstrip("0") or "0"
    if re.fullmatch(r"-?\d{1,7}\.\d+", key):
        yield from (repr(float(np.float32(key))), str(np.float32(key)))
    if re.search(r"\d\d[-/.]\d", day := re.sub(r"[ t]00:00:00$", "", key)):
        yield from (day, f"{day} 00:00:00", f"{day}t00:00:00")


def _categories(coding: CategoryCoding, encode: Callable[[pd.Series], np.ndarray]) -> Categories:
    def codes_of(texts: list[str]) -> dict[str, int]:
        return dict(zip(texts, encode(pd.Series(texts, dtype="str")).tolist(), strict=True))

    spelled: dict[str, str] = {}
    for text in _known(coding):
        spelled.setdefault(match_key(text), tidy(text))
    unknown = "?" * (1 + max(map(len, spelled), default=0))
    gap, other = codes_of(["", unknown]).values()
    listed = codes_of([text for key, text in spelled.items() if key])
    forms = {"true", "false", "0", "1", *(form for key in spelled for form in _retypings(key))}
    retyped = codes_of(sorted(forms - spelled.keys()))
    digits = sorted({key.lstrip("0") for key in (*spelled, *forms) if key.isdigit()})
    padded = codes_of([_MANY_ZEROS + key for key in digits])
    return Categories(
        coding.column.name,
        listed,
        {text: code for text, code in retyped.items() if code != other},
        {text.lstrip("0"): code for text, code in padded.items() if code != other},
        gap,
        other,
    )
