"""Numbers as people type them: 1,234.5 or 1.234,5 or $12 or 7%."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..values import factorized

Mark = Literal[".", ","]

NOT_A_NUMBER = ("NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None", "?", "-", "–", ".", "\\N")
"""Texts that mean an empty cell among numbers. Among categories they are categories."""

_BATCH_CELLS = 50_000
_CURRENCY = "$€£¥₹"
_UNIT = f"[{_CURRENCY}%]+"


def _pattern(decimal: str, thousands: str) -> str:
    separators = f"{thousands}'’ "
    in_threes = rf"[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    grouped = f"{in_threes}|{in_lakhs}"
    point = re.escape(decimal)
    return rf"[+-]?(?:(?:{grouped}|\d+)(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"


_PATTERNS: dict[Mark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def readings(texts: pd.Series) -> dict[Mark, np.ndarray]:
    """What each text means under either decimal mark; NaN where it is no number."""
    if not texts.str.isascii().all():
        # Full-width digits and odd spaces become plain; the 2 of 10² must not.
        texts = texts.str.replace("[²³¹⁰-₉①-⓿]", "^", regex=True).str.normalize("NFKC")
    texts = texts.str.strip().str.replace("−", "-")
    percent = texts.str.contains("%", regex=False).to_numpy(dtype=bool)
    texts = (
        texts.str.replace(rf"^([(+-]*) *{_UNIT} *", r"\1", regex=True)
        .str.replace(rf" *{_UNIT} *([)-]*)$", r"\1", regex=True)
        .str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        .str.replace(r"^(.*\d[.,]\d+)-$", r"-\1", regex=True)
    )
    # In 12€50 the sign is the decimal mark, whichever the file uses elsewhere.
    cents = texts.str.replace(rf"^(.*\d) ?[{_CURRENCY}] ?(\d\d?)$", r"\1¤\2", regex=True)
    result = {}
    for mark, pattern in _PATTERNS.items():
        texts = cents.str.replace("¤", mark)
        valid = texts.str.fullmatch(pattern).to_numpy(dtype=bool)
        numbers = np.full(len(texts), np.nan)
        if valid.any():
            plain = (
                texts[valid].str.replace(rf"[^\deE{mark}-]", "", regex=True).str.replace(",", ".")
            )
            numbers[valid] = plain.to_numpy(dtype=object).astype(float)
        result[mark] = np.where(percent, numbers / 100, numbers)
    return result


def votes(read: dict[Mark, np.ndarray]) -> set[Mark]:
    """The decimal marks that some text proves, being a number under that mark alone."""
    point, comma = ~np.isnan(read["."]), ~np.isnan(read[","])
    proofs: dict[Mark, np.ndarray] = {".": point & ~comma, ",": comma & ~point}
    return {mark for mark, proof in proofs.items() if proof.any()}


class Cells(NamedTuple):
    """A column's distinct cells, and for each row the place of its cell, or −1 for a gap."""

    codes: np.ndarray
    read: dict[Mark, np.ndarray]
    empty: np.ndarray
    is_text: np.ndarray
    has_comma: np.ndarray


def read_columns(columns: Sequence[pd.Series], missing: Collection[str]) -> Iterator[Cells]:
    """Short columns are read together, since each call of pandas costs more than their cells."""
    together = max(_BATCH_CELLS // max(len(columns[0]), 1), 1) if columns else 1
    for start in range(0, len(columns), together):
        found = [
            factorized(values) if values.dtype == "category" else values.array.factorize()
            for values in columns[start : start + together]
        ]
        distinct = np.concatenate([np.asarray(cells, dtype=object) for _, cells in found])
        is_text = np.array([isinstance(value, str) for value in distinct], dtype=bool)
        texts = pd.Series(distinct, dtype=object).astype("str").str.strip()
        empty = texts.str.lower().isin([text.lower() for text in ("", *NOT_A_NUMBER, *missing)])
        read = readings(texts.mask(empty, ""))
        # A spreadsheet's true numbers, among its text, have no decimal mark to guess.
        read[","] = np.where(is_text, read[","], read["."])
        flags = empty.to_numpy(), is_text, texts.str.contains(",", regex=False).to_numpy(dtype=bool)
        end = 0
        for codes, cells in found:
            own = slice(end, end := end + len(cells))
            yield Cells(codes, {m: read[m][own] for m in read}, *(flag[own] for flag in flags))
