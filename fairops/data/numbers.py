"""Numbers as people type them: 1,234.5 or 1.234,5 or $12 or 7%."""

import re
from typing import Literal

import numpy as np
import pandas as pd

Mark = Literal[".", ","]

NOT_A_NUMBER = ("NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None", "?", "-", "–", ".", "\\N")
"""Texts that mean an empty cell among numbers. Among categories they are categories."""

_CURRENCY = "$€£¥₹"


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
        texts = texts.str.normalize("NFKC")  # Full-width digits and odd spaces become plain.
    texts = texts.str.strip()
    percent = texts.str.endswith("%").to_numpy(dtype=bool)
    texts = (
        texts.str.replace("−", "-")
        .str.replace(rf" *[{_CURRENCY}%] *", "", regex=True)
        .str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        .str.replace(r"^(.*\d[.,]\d+)-$", r"-\1", regex=True)
    )
    result = {}
    for mark, pattern in _PATTERNS.items():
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
