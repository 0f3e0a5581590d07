"""Things that the reader of a result should know, as codes with their values and wording."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec

_Values = ParamSpec("_Values")


class Notice(str):
    """A sentence that also has a `code` and the `values` that it was made of."""

    code: str
    values: dict[str, Any]


def notice(wording: Callable[_Values, str]) -> Callable[_Values, Notice]:
    """Make a function that words a notice return a `Notice`, whose code is the function's name.

    Such functions live in their package's notices.py, so that the logic only calls, for example,
    `notices.copied_rows(share=0.3)`. Users script against the codes: add to them, never rename.
    """

    @wraps(wording)
    def make(*args: _Values.args, **kwargs: _Values.kwargs) -> Notice:
        made = Notice(wording(*args, **kwargs))
        made.code = wording.__name__
        made.values = inspect.signature(wording).bind(*args, **kwargs).arguments
        return made

    return make


def as_records(notices: Iterable[str]) -> list[dict[str, str]]:
    """Return the "notices" of a result's JSON. Text stored by a release has the code `stored`."""
    return [{"code": getattr(one, "code", "stored"), "text": str(one)} for one in notices]
