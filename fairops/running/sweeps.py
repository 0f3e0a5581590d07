"""Sweeps: the models that one entry of a suite makes, one for each value of one setting."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairops.errors import InputError, listing
from fairops.methods.registry import make_method

SWEEP = "sweep"
_EXAMPLE = "`sweep: {strength: [0, 0.5, 1]}`"


@dataclass(frozen=True)
class Swept:
    """A model's place in a sweep."""

    sweep: str
    setting: str
    """Dots lead into an inner method, as in `base.trees`."""
    value: Any

    @property
    def value_text(self) -> str:
        """The value without commas, since those part the names in `--models`."""
        text = self.value if isinstance(self.value, str) else json.dumps(self.value, default=str)
        return text.replace(", ", " ").replace(",", " ")

    @property
    def name(self) -> str:
        return f"{self.sweep} {self.setting}={self.value_text}"

    @property
    def sets_length(self) -> bool:
        return self.setting.rpartition(".")[2] in ("epochs", "steps")


def members(name: str, given: Any, where: str) -> list[Swept]:
    """Read what an entry gives as its `sweep`."""
    if not (isinstance(given, Mapping) and given and all(isinstance(key, str) for key in given)):
        raise InputError(f"{where}: a sweep names a setting and lists its values: {_EXAMPLE}.")
    if len(given) > 1:
        raise InputError(
            f"{where}: a sweep varies one setting, and this has {listing(given)}. Give each an "
            "entry of its own."
        )
    ((setting, values),) = given.items()
    if setting == "method":
        raise InputError(f"{where}: a sweep is of one method. Give each an entry of its own.")
    if not (isinstance(values, list) and values):
        raise InputError(f"{where}: list the values of `{setting}` to sweep, as in {_EXAMPLE}.")
    found = [Swept(name, setting, value) for value in values]
    for place, member in enumerate(found):
        if any(member.value == one.value or member.name == one.name for one in found[:place]):
            raise InputError(f"{where}: the sweep lists {setting}={member.value_text} twice.")
    return found


def with_value(spec: Mapping[str, Any], setting: str, value: Any, where: str) -> dict[str, Any]:
    """Return the settings with the swept one among them."""
    own, dot, rest = setting.partition(".")
    if not dot:
        if own in spec:
            raise InputError(f"{where}: `{own}` is both set and swept. Leave one of them out.")
        return {**spec, own: value}
    inner = spec.get(own)
    if inner is None and "method" in spec:
        inner = make_method(spec, where).setting(own)
    if own == "base" and isinstance(inner, str):
        inner = {"method": inner}
    if not isinstance(inner, Mapping):
        raise InputError(f"{where}: to sweep `{setting}`, the entry needs a method as its `{own}`.")
    return {**spec, own: with_value(inner, rest, value, where)}
