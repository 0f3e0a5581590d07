"""URLs and messages as they may be shown and logged."""

import re
from urllib.parse import quote_plus

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

MASK = "***"
_SECRET = r"(pass(?!file)|pwd|secret|token|credential|(api|access|account|private)_?key|\bsig)\w*"
_SECRET_KEY, _SECRET_SETTING = re.compile(_SECRET, re.I), re.compile(rf"{_SECRET}\s*=", re.I)
_URL_IN_TEXT = re.compile(r"\w[\w+]*://(?:[^\s:/]*:[^@\n]*@)?[^\s'\"]+")


def parse_url(uri: str) -> URL | None:
    """Parse a URL, or return None if SQLAlchemy cannot, or would misplace part of a password."""
    try:
        url = make_url(uri)
    except (ArgumentError, ValueError):
        return None
    after_password = uri.partition("://")[2].partition(":")[2].partition("@")[2]
    has_raw_at = url.password is not None and "@" in after_password.partition("=")[0]
    parts = (url.username, url.password and url.password.partition("?")[2], url.host, url.database)
    misplaced = any(_SECRET_SETTING.search(part or "") for part in parts)
    return None if has_raw_at or misplaced else url


def without_password(uri: str) -> str:
    url = parse_url(uri)
    if url is None:
        scheme = re.match(r"[\w+]+://", uri)
        is_secret = scheme or re.search(r":[^/\\].*@", uri) or _SECRET_SETTING.search(uri)
        # Any other is a path, or such as models:/NAME@ALIAS.
        return f"{scheme[0] if scheme else ''}{MASK}" if is_secret else uri
    hidden = {
        key: MASK
        for key, values in url.normalized_query.items()
        # Such as odbc_connect, whose value is a whole connection string.
        if _SECRET_KEY.search(key) or any(map(_SECRET_SETTING.search, values))
    }
    if not (url.password or hidden):
        return uri
    return url.update_query_dict(hidden).render_as_string().replace(quote_plus(MASK), MASK)


def without_passwords(text: str) -> str:
    """Mask the password of each URL in a text, such as a library's message."""
    return _URL_IN_TEXT.sub(lambda found: without_password(found[0]), text)
