"""The spellings under which an engine with little knowledge of Unicode can find a category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from fairops.values import match_key

Key = TypeVar("Key")

SPACES = "\t\n\v\f\r \x85\xa0\u2002\u2003\u2007\u2009\u202f\u3000"
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_WHOLE = re.compile(r"(-*[0-9]+)\.0*")


def without_point(text: str) -> str:
    """Turn 2.0 into 2."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def variants(text: str) -> list[str]:
    """List the usual cases and Unicode forms of a text that the model takes for the same."""
    if text.isascii():
        return [without_point(text)]
    cases = text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold()
    forms = (unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD", "NFKC"))
    same = (without_point(one) for one in forms if match_key(one) == match_key(text))
    return list(dict.fromkeys([text, *same]))


def ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def by_value(pairs: Mapping[Key, int] | Iterable[tuple[Key, int]]) -> dict[int, list[Key]]:
    found = defaultdict(list)
    for key, value in dict(pairs).items():
        found[value].append(key)
    return dict(found)
