"""What a model's score may do with its inputs, as lenders and regulators demand it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Constraints:
    """Inputs go by name, so the constraints hold for any subset of them, in any order."""

    monotone: tuple[tuple[str, int], ...] = ()
    """Inputs with a sign: 1 if the positive class's score never falls as they rise, else −1."""
    additive: bool = False
    """Whether the score's log-odds are a sum of one term for each input."""
    interactions: tuple[tuple[str, ...], ...] = ()
    """If there are any, inputs act together only within one of these sets. Others act alone."""

    def __bool__(self) -> bool:
        return bool(self.monotone or self.additive or self.interactions)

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


UNCONSTRAINED = Constraints()
