"""Telling the warnings of a user's own classifier from the libraries' noise, in any process."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fairops.errors import FairopsWarning, shortened
from fairops.notices import notice

_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_CAUSED_BY_US = "X does not have valid feature names"  # LightGBM says so of any array.
_running: list[str] = []
_heard: list[str] = []


@contextmanager
def speaking(classifier: str) -> Iterator[None]:
    """Take the warnings in this block for that classifier's. In Python they stay as they are."""
    _running.append(classifier)
    try:
        yield
    finally:
        _running.remove(classifier)


@notice
def classifier_warned(classifier: str, text: str) -> str:
    return f"{classifier} warned: {shortened(text, 400)}"


def _worded(message: Warning | str, category: type[Warning]) -> str | None:
    """Return a warning as its user should read it, or None if it is noise."""
    if issubclass(category, FairopsWarning):
        return message if isinstance(message, str) else message.args[0]  # `str` drops the code.
    names, text = _running[-1:], " ".join(str(message).split())
    if not names or issubclass(category, _FOR_DEVELOPERS) or text.startswith(_CAUSED_BY_US):
        return None
    return classifier_warned(names[0], text)


def once_each(show: Callable[[str], None]) -> Callable[[str], None]:
    """Show no warning twice. A classifier's differ from fold to fold only in their figures."""
    seen = set()

    def unless_seen(text: str) -> None:
        name, mark, said = text.partition(" warned: ")
        if (key := name + mark + re.sub(r"[-+]?\d[\d.e+-]*", "0", said)) not in seen:
            seen.add(key)
            show(text)

    return unless_seen


def show_warnings_with(show: Callable[[str], None]) -> None:
    def unless_noise(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if text := _worded(message, category):
            show(text)

    warnings.showwarning = unless_noise


def with_warnings(task: Callable[[], Any]) -> tuple[Any, list[str]]:
    """Run a task in a worker, and return its result with the warnings for the driver to give."""
    with warnings.catch_warnings():  # which also forgets what an earlier command was told
        show_warnings_with(_heard.append)
        result = task()
    texts, _heard[:] = list(dict.fromkeys(_heard)), []
    return result, texts
