"""What a model's score may do with its inputs, as lenders and regulators demand it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from fairops.config import fingerprint
from fairops.errors import InputError, unknown
from fairops.model.columns import Column
from fairops.options import ConstraintOptions
from fairops.values import match_key

Kind = Literal["monotone", "additive", "interactions"]
EVERY_KIND: tuple[Kind, ...] = get_args(Kind)
_SIGNS = {"up": 1, "down": -1}
DIRECTIONS = {sign: word for word, sign in _SIGNS.items()}


@dataclass(frozen=True)
class Constraints:
    """Inputs go by name, so the constraints hold for any subset of them, in any order."""

    monotone: tuple[tuple[str, int], ...] = ()
    """Inputs with a sign: 1 if the positive class's score never falls as they rise, else −1."""
    additive: bool = False
    """Whether the score's log-odds are a sum of one term for each input."""
    interactions: tuple[tuple[str, ...], ...] = ()
    """If there are any, inputs act together only within one of these sets. Others act alone.

    This is about the branches of trees, so unlike `additive` it outlasts a calibration. One empty
    set says that all act alone."""

    @classmethod
    def of(
        cls,
        signs: Iterable[tuple[str, int]] = (),
        additive: bool = False,
        sets: Iterable[Iterable[str]] = (),
    ) -> Self:
        """Return the one spelling of these constraints, and refuse contradictory signs."""
        found: dict[str, int] = {}
        for name, sign in signs:
            if found.setdefault(name, sign) != sign:
                raise InputError(
                    f"The score cannot be monotone both up and down in '{name}'. Give it one "
                    "direction."
                )
        return cls(tuple(sorted(found.items())), additive, () if additive else _widest(sets))

    @classmethod
    def stated(
        cls, options: ConstraintOptions, inputs: Sequence[Column], others: Sequence[str] = ()
    ) -> Self:
        """Read the options. `others` are the table's columns, whether inputs or not."""
        signs = [(_number(n, inputs, others), _SIGNS[way]) for n, way in options.monotone.items()]
        return cls.of(signs, bool(options.additive))

    def __bool__(self) -> bool:
        return bool(self.kinds)

    def __or__(self, other: "Constraints") -> "Constraints":
        """Return what a model must keep in order to keep both."""
        ours, theirs = self.interactions, other.interactions
        shared = {frozenset(a).intersection(b) for a in ours for b in theirs}
        signs, additive = self.monotone + other.monotone, self.additive or other.additive
        return self.of(signs, additive, shared or ours or theirs)

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in EVERY_KIND if getattr(self, kind)]

    @property
    def digest(self) -> str | None:
        return fingerprint(self.to_json()) if self else None

    def signs(self, inputs: Sequence[str]) -> list[int]:
        """Return 1, −1 or 0 for each of these inputs."""
        signs = dict(self.monotone)
        return [signs.get(name, 0) for name in inputs]

    def sets(self, inputs: Sequence[str]) -> list[set[int]] | None:
        """Return the positions that may share a branch of a tree, or None if all may."""
        if not (self.additive or self.interactions):
            return None
        together = () if self.additive else self.interactions
        sets = [{place for place, name in enumerate(inputs) if name in own} for own in together]
        alone = set(range(len(inputs))).difference(*sets)
        return [*filter(None, sets), *({place} for place in sorted(alone))]

    def to_json(self) -> dict[str, Any]:
        return {
            "monotone": {name: DIRECTIONS[sign] for name, sign in self.monotone},
            "additive": self.additive,
            "interactions": list(map(list, self.interactions)),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        signs = ((name, _SIGNS[way]) for name, way in data["monotone"].items())
        return cls.of(signs, data["additive"], data["interactions"])


UNCONSTRAINED = Constraints()


def _widest(sets: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    """Leave out the sets that say nothing: those of one input, and those within another."""
    distinct = {own if len(own) > 1 else frozenset() for own in map(frozenset, sets)}
    most = max(map(len, distinct), default=0)
    widest = (a for a in distinct if len(a) == most or not any(a < b for b in distinct))
    return tuple(sorted(tuple(sorted(own)) for own in widest))


def _number(name: str, inputs: Sequence[Column], others: Sequence[str]) -> str:
    """Return an input's name as the table spells it, if it can rise and fall."""
    by_name = {match_key(c.name): c for c in inputs} | {c.name: c for c in inputs}
    column = by_name.get(name) or by_name.get(match_key(name))
    if column and not column.is_categorical:
        return column.name
    if column and column.edges:
        why = f"'{column.name}' is cut into buckets, which are categories. Leave its edges out."
    elif column:
        why = f"'{column.name}' is a category, with no order to rise in. Make it a number."
    elif match_key(name) in map(match_key, others):
        why = f"'{name}' is no input: it is dropped, protected or has another role. Leave it out."
    else:
        why = str(unknown("input", name, (c.name for c in inputs if not c.is_categorical)))
    raise InputError(f"--monotone: {why}")
