"""What fairops raises and warns with."""

import difflib
import math
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class InputError(ValueError):
    """Bad input. The message names the cause and the way out; commands exit with status 2."""


class RunError(RuntimeError):
    """Work stopped for a reason outside the input; the status is 1, or 3 in a gate."""


class UnmetError(RunError):
    """No model meets what was required of it; commands exit with status 1."""


class FairopsWarning(UserWarning):
    """Something that the reader of a result should know."""


LISTENERS: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())
"""A list for each call in progress that will return its warnings with its result."""


def warn(message: str) -> None:
    for heard in LISTENERS.get():
        heard.append(message)
    warnings.warn(message, FairopsWarning, stacklevel=3)


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the warnings of a block from the user and from the result, as they were given before."""
    token = LISTENERS.set(())
    try:
        with warnings.catch_warnings(action="ignore", category=FairopsWarning):
            yield
    finally:
        LISTENERS.reset(token)


def shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def listing(values: Iterable[object], most: int = 20) -> str:
    texts = [shortened(str(value)) for value in values]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float | None, digits: int = 3) -> str:
    """A figure for people to read; a dash where it is undefined."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:z,.0f}" if 1000 <= abs(value) < math.inf else f"{value:z.{digits}f}"


def favorable_choices(label: object, classes: Iterable[object]) -> str:
    """Both ways to say which class, or which end of an amount, is good for a person."""
    if (classes := tuple(classes)) == ("low", "high"):
        return f"--favorable high if a high {label} is good for a person, or --favorable low if not"
    return ", or ".join(
        f"--favorable {shlex.quote(str(name))} if {label} = {name} is good for a person"
        for name in classes
    )


def needs_favorable(what: str, label: object, classes: Iterable[object]) -> InputError:
    return InputError(
        f"{what} needs to know which outcome is the good one. "
        f"Add {favorable_choices(label, classes)}."
    )


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.55)
    hint = f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
    choices = f" Choose from: {listing(by_folded.values())}." if by_folded else " There are none."
    return InputError(f"Unknown {kind} '{name}'.{hint}{choices}")
