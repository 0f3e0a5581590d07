"""Reading a lender's file of reason codes, and what to tell the lender of the reasons given."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from fairops.config import Config, parse
from fairops.errors import InputError, listing, warn
from fairops.features.predict import notices
from fairops.model.fitted import FittedModel
from fairops.model.reason_codes import EMPTY, TOO_HIGH, TOO_LOW, ReasonCode
from fairops.model.reasons import Reasons
from fairops.options import Text, Texts
from fairops.values import match_key
from fairops.yaml_files import read_yaml


class _Entry(Config):
    inputs: Texts = Field(min_length=1)
    text: Text = Field(min_length=1)
    when: Literal["too high", "too low", "empty"] | None = None


def with_reason_codes(model: FittedModel, file: str | Path | None) -> FittedModel:
    """Give a model the codes of a YAML file. One file can serve several models, so inputs that
    this one lacks are passed over."""
    if file is None:
        return model
    path = Path(file).expanduser()
    entries = {}
    for code, given in read_yaml(path, as_text=True).items():
        if not isinstance(given, dict):
            raise InputError(f"{path.name}: give the code '{code}' its `inputs` and its `text`.")
        if cut_off := [key for key, value in given.items() if value is None and " " in str(key)]:
            raise InputError(
                f"{path.name}, code {code}: '{cut_off[0]}' was cut off at a comma. Put the whole "
                "text in quotation marks."
            )
        entries[str(code)] = parse(_Entry, given, f"{path.name}, code {code}")
    _check_sets(entries, path.name)
    own = {match_key(column.name): column.name for column in model.columns}
    named = {match_key(name): name for entry in entries.values() for name in entry.inputs}
    for key in (key for key in named if key not in own):
        # PAY_1 beside PAY_2 is another input, and no slip.
        uncoded = [other for other in own if other not in named and not _are_numbered(key, other)]
        for near in difflib.get_close_matches(key, uncoded, n=1, cutoff=0.85):
            raise InputError(f"{path.name} names '{named[key]}'. Did you mean '{own[near]}'?")
    codes = tuple(
        ReasonCode(code, inputs, entry.text.strip(), entry.when)
        for code, entry in entries.items()
        if (inputs := tuple(own[key] for key in own if key in map(match_key, entry.inputs)))
    )
    if not codes:
        raise InputError(f"{path.name} names none of the model's inputs: {listing(own.values())}.")
    return replace(model, reason_codes=codes)


def _are_numbered(first: str, second: str) -> bool:
    return first.rstrip("0123456789") == second.rstrip("0123456789")


def _check_sets(entries: dict[str, _Entry], where: str) -> None:
    """Refuse a file by which one reason could get either of two codes."""
    earlier: dict[str, list[str]] = defaultdict(list)
    for code, entry in entries.items():
        keys = {match_key(name): name for name in entry.inputs}
        for key, name in keys.items():
            for other in earlier[key]:
                if {*map(match_key, entries[other].inputs)} != {*keys}:
                    raise InputError(
                        f"{where}: '{name}' counts with other inputs in {other} than in {code}. "
                        "Put it in one set."
                    )
                if entries[other].when == entry.when:
                    raise InputError(
                        f"{where}: {other} and {code} are both for '{name}'. Tell them apart by "
                        f"`when`: {TOO_HIGH}, {TOO_LOW} or {EMPTY}."
                    )
            earlier[key].append(code)


def carrying_codes(model: FittedModel, file: str | Path | None) -> FittedModel:
    """Do as `with_reason_codes` for a model that is to be stored, since a server cannot warn."""
    model = with_reason_codes(model, file)
    coded = {name for one in model.reason_codes for name in one.inputs}
    if file and (names := [c.name for c in model.columns if c.name not in coded]):
        warn(notices.inputs_without_reason_code(names))
    return model


@dataclass(eq=False)
class Tally:
    """Counts the reasons of a table's chunks by their input, direction and code."""

    reasons: Reasons
    counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def add(self, table: pd.DataFrame) -> None:
        for place in range(1, self.reasons.count + 1):
            own = table.reindex(columns=[f"reason_{place}{p}" for p in ("", "_direction", "_code")])
            own = own[own.iloc[:, 0].notna()].astype(object).fillna("")
            self.counts.update(own.value_counts().to_dict())

    def notices(self) -> Iterator[str]:
        protected, empty, uncoded = Counter[str](), Counter[str](), Counter[str]()
        ways: dict[tuple[str, str], set[str]] = defaultdict(set)
        for (name, direction, code), count in sorted(self.counts.items()):
            protected[name] += count * (name in self.reasons.protected)
            empty[name] += count * (direction == EMPTY)
            uncoded[f"{name} is {direction}" if direction else name] += count * (not code)
            ways[code, name].add(direction)
        if +protected:
            yield notices.protected_reasons(dict(+protected))
        if +empty:
            yield notices.empty_reasons(dict(+empty))
        if self.reasons.model.reason_codes and +uncoded:
            yield notices.reasons_without_code(dict(+uncoded))
        if both := [key for key, own in ways.items() if key[0] and {TOO_HIGH, TOO_LOW} <= own]:
            yield notices.code_for_both_directions([f"{code} ({name})" for code, name in both])
