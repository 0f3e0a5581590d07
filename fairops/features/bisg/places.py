"""Finding ZIP codes and census tracts, as spreadsheets save them, in the census's lists."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairops.features.bisg import census
from fairops.features.bisg.census import EMPTY, UNLISTED

Rewrites = Sequence[tuple[str, str]]
_GAP = r"[\s\pZ\p{Pd}]"
_ANY_CODE: Rewrites = (
    (r"""^[\s\pZ\pC'"=]+|[\s\pZ\pC'"]+$""", ""),  # as in ="02139", which keeps the zero
    (r"^(\d{1,3})[,.'\pZ](\d{3})(?:[,.'\pZ](\d{3}))?(?:[,.'\pZ](\d{3}))?$", r"\1\2\3\4"),
)
_WHOLE = (r"^(\d+)[.,]0*$", r"\1")
_ZIP: Rewrites = (
    (r"^(\d{3})[.,]000$", r"\1"),  # These are decimals, since no ZIP code has six digits.
    *_ANY_CODE,
    _WHOLE,
    (rf"^(?:[A-Za-z]{{2}},?{_GAP}*)?(\d{{3,5}})(?:(?:{_GAP}|\+)+\d{{0,4}})?$", r"\1"),
)
_TRACT: Rewrites = (
    *_ANY_CODE,
    (r"^\d{7}US", ""),
    (rf"^(\d\d?){_GAP}?(\d{{3}}){_GAP}?(\d{{4}})[.,](\d\d)$", r"\1\2\3\4"),
    (rf"^(\d\d?){_GAP}?(\d{{3}}){_GAP}(\d{{6}})$", r"\1\2\3"),
    _WHOLE,
)
# A spreadsheet rounds to 6.03711E+09, which may well be another tract. Longer ones are exact.
_NUMBER = r"^(\d{1,15}|\d\.\d{7,14}[eE]\+?(0?\d|1[0-4]))$"


def match_zip_codes(texts: pa.Array) -> np.ndarray:
    """Return the row of each ZIP code's area in the census, or a code."""
    numbers = _numbers(texts, _ZIP)
    plus_four = numbers >= 10**6  # Even 00601-0001 has seven digits left.
    return _rows("zip_areas", np.where(plus_four, numbers // 10**4, numbers), texts)


def match_tracts(texts: pa.Array) -> np.ndarray:
    """Return each tract's row in the census, or a code. A block or its group gives its tract."""
    numbers = _numbers(texts, _TRACT)
    rows = _rows("tracts", np.where(numbers >= 10**13, numbers // 10**4, numbers), texts)
    return np.where(rows == UNLISTED, _rows("tracts", numbers // 10, texts), rows)


def _numbers(texts: pa.Array, rewrites: Rewrites) -> np.ndarray:
    """Read codes as numbers, for which leading zeros do not matter. Other text gives 0."""
    untidy = pc.invert(pc.ascii_is_decimal(texts))
    tidied = texts.filter(untidy)
    for pattern, replacement in rewrites:
        tidied = pc.replace_substring_regex(tidied, pattern, replacement)
    texts = pc.replace_with_mask(texts, untidy, tidied)
    numbers = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, "0").cast("float64")
    return pc.if_else(pc.equal(pc.floor(numbers), numbers), numbers, 0).cast("int64").to_numpy()


def _rows(kind: str, numbers: np.ndarray, texts: pa.Array) -> np.ndarray:
    blank = pc.equal(pc.utf8_trim_whitespace(texts), "").to_numpy(zero_copy_only=False)
    return np.where(blank, EMPTY, census.places(kind).find(pa.array(numbers)))
