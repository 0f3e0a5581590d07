"""Finding names, as people type them, in the census's lists, which have only the letters A to Z."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairops.features.bisg import census
from fairops.features.bisg.census import EMPTY, UNLISTED

_UNDECOMPOSED = {"Æ": "AE", "Œ": "OE", "Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Þ": "TH", "Ħ": "H"}
# Apostrophes and what is typed for them, the okina, accents once split off, and invisible marks.
_DROPPED = [0x27, 0x60, 0xAD, 0x2018, 0x2019, 0x2032, 0x2060, 0xFEFF]
_DROPPED += [*range(0x2B9, 0x2C0), *range(0x300, 0x370), *range(0x200B, 0x2010)]
_PLAIN = str.maketrans(_UNDECOMPOSED) | dict.fromkeys(_DROPPED)
# Any other sign stays in its word. Cut at the mark of a lost letter, Mu?oz would be the name Mu.
_WORD = re.compile(r'[^\s,.;/&+_*()\[\]"“”\-\u2010-\u2015\u2212]+')


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TITLES = _set("MR MRS MS MX MISS DR PROF REV")
_SUFFIXES = _set("JR JNR JUNIOR SR SNR II III IV VI 2ND 3RD 4TH ESQ MD PHD DDS CPA")
_PARTICLES = _set(
    "ABU AL BEN BIN D DA DAS DE DEL DELA DELLA DEN DER DI DO DOS DU EL IBN LA LAS LE LOS MAC MC O "
    "SAINT SAN SANTA ST TEN TER VAN VANDER VON"
)
_NO_NAME = _set(
    "FNU LNU MISSING NA NONAME NONE NONEGIVEN NOTAVAILABLE NOTGIVEN NOTKNOWN NOTPROVIDED NULL "
    "REDACTED UNKNOWN"
)


def match_surnames(texts: pa.Array) -> np.ndarray:
    """Return each surname's row in the census, or a code. Of two, the first one listed counts."""
    return _match(texts, census.names("surnames"), _surname_forms)


def match_first_names(texts: pa.Array) -> np.ndarray:
    """Return each first name's row in the census, or a code. An initial says nothing."""
    return _match(texts, census.names("first_names"), _first_name_forms)


def _match(
    texts: pa.Array, listed: census.Counts, forms: Callable[[list[str]], Iterator[str]]
) -> np.ndarray:
    capitals = pc.ascii_upper(pc.ascii_trim_whitespace(texts))
    rows = listed.find(capitals)
    # Most names are one plain word, which has no other form to try.
    settled = pc.and_(pc.ascii_is_alpha(capitals), pc.greater(pc.binary_length(capitals), 1))
    settled = pc.and_not(settled, pc.is_in(capitals, pa.array(_NO_NAME | _TITLES, texts.type)))
    others = np.flatnonzero((rows < 0) & ~settled.to_numpy(zero_copy_only=False))
    for place, text in zip(others, texts.take(others).to_pylist(), strict=True):
        words = _words(text)
        tried = [] if "".join(words) in _NO_NAME else [form for form in forms(words) if form]
        found = (listed.rows[form] for form in tried if form in listed.rows)
        rows[place] = next(found, UNLISTED if tried else EMPTY)
    return rows


def _words(text: str) -> list[str]:
    """Return a name's words in capitals, without accents, titles or suffixes."""
    if not text.isascii():  # The spacing accent, typed for an apostrophe, would become a space.
        text = unicodedata.normalize("NFKD", text.replace("\xb4", ""))
    words = _WORD.findall(text.upper().translate(_PLAIN))
    while words and words[0] in _TITLES:
        del words[0]
    return words[:1] + [word for word in words[1:] if word not in _SUFFIXES]


def _surname_forms(words: list[str]) -> Iterator[str]:
    """Yield the whole name as one word, then each surname with its particles and without them."""
    last = len(words) - 1
    words = [w for i, w in enumerate(words) if len(w) > 1 or (w in _PARTICLES and i < last)]
    yield "".join(words)
    start = 0
    for end, word in enumerate(words, 1):
        if word not in _PARTICLES or end == len(words):  # At the end, Le or Do is a surname.
            yield from ("".join(words[first:end]) for first in range(start, end))
            start = end


def _first_name_forms(words: list[str]) -> Iterator[str]:
    """Yield Mary Ann as one word and then as two. John A must not become Johna."""
    words = [word for word in words if len(word) > 1]
    yield "".join(words)
    yield from words
