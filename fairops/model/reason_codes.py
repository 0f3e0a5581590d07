"""A lender's own codes and sentences for the reasons of an adverse decision."""

from typing import Any, NamedTuple

TOO_HIGH, TOO_LOW, EMPTY = "too high", "too low", "empty"


class ReasonCode(NamedTuple):
    code: str
    inputs: tuple[str, ...]
    """The inputs that count together. Two codes have the same inputs, or none in common."""
    text: str
    when: str | None = None
    """The direction that the code is for. Without one, it is for all that have no code."""


def codes_from_json(data: list[list[Any]]) -> tuple[ReasonCode, ...]:
    return tuple(ReasonCode(code, tuple(inputs), text, when) for code, inputs, text, when in data)


def worded(codes: tuple[ReasonCode, ...], name: str, direction: str | None) -> tuple[Any, str]:
    """Return the code and the sentence of a reason. With no code, it is still a reason to give."""
    own = {one.when: one for one in codes if name in one.inputs}
    if found := own.get(direction) or own.get(None):
        return found.code, found.text
    return None, f"{name} is {direction}" if direction else name
