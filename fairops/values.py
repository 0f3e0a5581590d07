"""Cells as text or as numbers, read the same way in training and in serving.

Saved models carry a copy of this file, so its imports are relative.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError
from .limits import MAX_COLUMNS

# Zero-width marks, and control codes that a terminal would obey.
_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


def tidy(value: object) -> str:
    """One spelling for a value: 2, 2.0 and ' 2 ' are all '2'."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).split())


def match_key(value: object) -> str:
    """What two spellings of one name or category have in common."""
    text = unicodedata.normalize("NFKC", tidy(value)).casefold()
    whole, point, zeros = text.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not zeros.strip("0") else text


def column_codes(text: str) -> list[tuple[str, str]]:
    """List each way to read a text as COL=VALUE. A cell such as <=5 or =NA() has none."""
    signs = re.finditer(r"(?<=[^<>!=])=", text := text.strip())
    return [(text[: sign.start()], text[sign.end() :].strip()) for sign in signs]


def codes_in(column: object, missing: Collection[str]) -> tuple[str, ...]:
    """Pick the values of --missing that apply to this column.

    One that names no column of the table is a plain value with = in it. Which those are is not
    known here, so every text is also kept whole.
    """
    pairs = (pair for text in missing for pair in column_codes(text))
    return (*missing, *(code for name, code in pairs if match_key(name) == match_key(column)))


def as_written(numbers: np.ndarray) -> np.ndarray:
    """Return doubles. A float32 becomes the decimal that it prints as: 0.3, not 0.30000001."""
    return (numbers.astype(str) if is_narrow(numbers) else numbers).astype(float)


def is_narrow(values: np.ndarray | pd.Series) -> bool:
    """Whether these are floats of under 64 bits."""
    return values.dtype.kind == "f" and values.dtype.itemsize < 8


def is_plain(dtype: object) -> bool:
    """Whether a column of this type holds NumPy's doubles or integers."""
    return isinstance(dtype, np.dtype) and dtype.char in "dbBhHiIlLqQ"


def widened(values: pd.Series) -> pd.Series:
    """The column with `as_written` floats, so that it compares as it would from a CSV file."""
    if not is_narrow(values):
        return values
    numbers = values.to_numpy(dtype=f"f{values.dtype.itemsize}", na_value=np.nan)
    return pd.Series(as_written(numbers), values.index, name=values.name)


def _retyped_key(key: str) -> str:
    """What is left of 02139, 0.3, true or a date once a spreadsheet or pandas has typed it."""
    if key.isdigit():
        return key.lstrip("0") or "0"
    if re.fullmatch(r"-?\d{1,7}\.\d+", key) and float(np.float32(key)) == float(key):
        return str(np.float32(key))
    return {"true": "1", "false": "0"}.get(key) or re.sub(r"(?<=\d)[ t]00:00:00$", "", key)


def places_among(known: Sequence[str], names: Sequence[str]) -> list[int]:
    """Find each name in `known`, or −1. A retyped form counts if just one known name has it."""
    places = {match_key(name): place for place, name in enumerate(known)}
    keys = [match_key(name) for name in names]
    if places.keys() >= set(keys):
        return [places[key] for key in keys]
    forms = Counter(map(_retyped_key, places))
    retyped = {_retyped_key(k): place for k, place in places.items() if forms[_retyped_key(k)] == 1}
    return [places.get(key, retyped.get(_retyped_key(key), -1)) for key in keys]


def factorized(values: pd.Series) -> tuple[np.ndarray, Any]:
    """Do as `pandas.factorize`, but reuse the codes that a categorical column has already."""
    cells = values.array
    if isinstance(cells, pd.Categorical):
        used = np.zeros(len(cells.categories) + 1, bool)
        used[codes := cells.codes.astype(np.intp)] = True
        if used[:-1].all():
            return codes, cells.categories
    return pd.factorize(values)


def as_categories(values: pd.Series, missing: Collection[str] = ()) -> pd.Categorical:
    """Return sorted categories. Spellings of one value merge under the commonest of them."""
    codes, distinct = factorized(values)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    texts = [tidy(value) for value in distinct]
    keys = [match_key(text) for text in texts]
    blank = {"", *map(match_key, missing)}
    spelling: dict[str, str] = {}
    for index in sorted(range(len(keys)), key=lambda index: (-counts[index], texts[index])):
        if keys[index] not in blank:
            spelling.setdefault(keys[index], texts[index])
    position = {key: index for index, key in enumerate(sorted(spelling))}
    recode = np.array([*(position.get(key, -1) for key in keys), -1])
    names = pd.Index([spelling[key] for key in position], dtype="str")
    narrow = recode.astype(np.min_scalar_type(-len(recode)))
    return pd.Categorical.from_codes(narrow[codes], names, validate=False)


def as_floats(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, np.dtype):  # many times as quick, which wide tables feel
        return np.asarray(values.array, dtype=float)
    return values.to_numpy(dtype=float, na_value=np.nan)


def as_numbers(values: pd.Series, missing: Collection[str] = ()) -> np.ndarray:
    """Return floats, with NaN for an empty cell. Any other text, and infinity, is refused."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = as_floats(values)
        bad = np.isinf(numbers)
    else:
        cells = as_categories(values, missing)
        parsed = np.asarray(pd.to_numeric(cells.categories, errors="coerce"), dtype=float)
        numbers = np.append(parsed, np.nan)[cells.codes]
        bad = (cells.codes >= 0) & ~np.isfinite(numbers)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"Column '{values.name}' holds numbers, but row {row + 1} is '{values.iloc[row]}'. "
            "Correct the cell or leave it empty."
        )
    return without_codes(numbers, missing)


def without_codes(numbers: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """Put NaN in place of the numbers, such as −999, that stand for an empty cell."""
    codes = _missing_codes(tuple(missing))
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


@lru_cache
def _missing_codes(missing: tuple[str, ...]) -> list[float]:
    codes = [float(text) for text in missing if re.fullmatch(r"-?\d+(\.\d+)?", text)]
    return codes + [float(np.float32(code)) for code in codes if not code.is_integer()]


def cell_at(values: pd.Series, position: int) -> str:
    """Describe a cell, as in "row 7 is 'x'". The index holds rows, or files and rows."""
    return f"{row_at(values, position)} is '{str(values.iloc[position])[:60]}'"


def row_at(values: pd.Series | pd.DataFrame, position: int) -> str:
    row = values.index[position]
    return f"row {row[1]} of {row[0]}" if isinstance(row, tuple) else f"row {row}"


def column_names(header: Sequence[object], source: str) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. Remove some."
        )
    names = [tidy(name) or f"column {place}" for place, name in enumerate(header, 1)]
    first: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if first.setdefault(match_key(name), place) != place:
            raise InputError(
                f"{source} has two columns named '{name}' (columns {first[match_key(name)]} and "
                f"{place}). Rename one, or add a header row if there is none."
            )
    return names


def numbered(frame: pd.DataFrame, source: str = "The table") -> pd.DataFrame:
    """Return the table with checked column names, and rows numbered from 1 for messages."""
    named = frame.set_axis(column_names(list(frame.columns), source), axis="columns")
    return named.set_axis(pd.RangeIndex(1, len(frame) + 1))


def unlearned(codes: Iterable[str], levels: Iterable[str]) -> list[str]:
    """Keep the codes of missing values that a model has not learned as categories."""
    learned = set(map(match_key, levels))
    return [code for code in codes if match_key(code) not in learned]
