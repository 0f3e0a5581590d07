"""YAML as people write it, within limits that docs/reference/limits.md states."""

import re
from pathlib import Path
from typing import Any

import yaml

from fairops.errors import InputError

MAX_BYTES = 2**20
"""Bytes in a YAML file."""
MAX_DEPTH = 32
"""Levels of nesting in YAML, `--set` included."""
MAX_VALUES = 100_000
"""Values in YAML, with its aliases written out."""
MAX_CHARACTERS = 10_000_000
"""Characters in those values, with the aliases written out."""
# Text that is copied from a web page has these, and YAML takes them for part of the key.
_NO_BREAK = re.compile(r" *([\xa0\u202f]\s*(- |[^:#]+:(\s|$))|\w+:\xa0)")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which PyYAML would silently overwrite."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """Leaves 010 and no as they are written, for files that name a table's cells."""


def _number(loader: _Loader, node: yaml.ScalarNode) -> int | float | str:
    if ":" in node.value:
        return node.value
    if re.fullmatch(r"[-+]?\d[\d_]*", node.value):
        return int(node.value.replace("_", ""))
    return yaml.SafeLoader.yaml_constructors[node.tag](loader, node)


# PyYAML follows YAML 1.1, in which 016 is fourteen, 1:30 is ninety, and 08 and 1e-3 are text.
# A parser of YAML 1.2 would mend that, but read `no` and `off` as text, which counts as true.
_TAG = "tag:yaml.org,2002:"
for _kind, _form in {"int": r"\d+", "float": r"(\d+\.?\d*|\.\d+)[eE][-+]?\d+"}.items():
    _Loader.add_constructor(_TAG + _kind, _number)
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"[-+]?{_form}$"), list("-+.0123456789"))
for _kind in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(_TAG + _kind, lambda _, node: node.value)


def _past(place: str, limit: int, unit: str) -> InputError:
    return InputError(
        f"{place}: with aliases written out, it passes the limit of {limit:,} {unit}."
    )


def _check_limits(text: str | bytes, where: str) -> None:
    """Measure the document with its aliases written out, without building it."""
    anchors: dict[str | None, tuple[int, int, int] | None] = {}  # values, characters, levels
    enclosing: list[tuple[str | None, int, int]] = []
    deepest, values, characters = [0], 0, 0
    event: Any
    for event in yaml.parse(text, yaml.CSafeLoader):
        place, size = f"{where}, line {event.start_mark.line + 1}", (0, 0, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, values, characters))
            deepest.append(0)
            anchors[event.anchor], size = None, (1, 0, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, earlier_values, earlier_characters = enclosing.pop()
            levels = deepest.pop() + 1
            anchors[anchor] = values - earlier_values, characters - earlier_characters, levels
            size = 0, 0, levels
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = size = 1, len(event.value), 0
        elif isinstance(event, yaml.AliasEvent):
            if (known := anchors.get(event.anchor, size)) is None:
                raise InputError(f"{place}: *{event.anchor} is used inside &{event.anchor} itself.")
            size = known
        values, characters = values + size[0], characters + size[1]
        deepest[-1] = max(deepest[-1], size[2])
        for amount, limit, unit in (
            (len(enclosing) + deepest[-1], MAX_DEPTH, "levels of nesting"),
            (values, MAX_VALUES, "values"),
            (characters, MAX_CHARACTERS, "characters"),
        ):
            if amount > limit:
                raise _past(place, limit, unit)


def _check_spaces(text: str | bytes, where: str) -> None:
    for number, line in enumerate(yaml.reader.Reader(text).prefix(len(text)).splitlines(), 1):
        if _NO_BREAK.match(line):
            raise InputError(
                f"{where}, line {number} has a no-break space beside its key. Type plain spaces."
            )


def parse_yaml(text: str | bytes, where: str, as_text: bool = False) -> Any:
    try:
        _check_spaces(text, where)
        _check_limits(text, where)
        return yaml.load(text, _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if "nesting depth" in str(error.problem):  # The scanner looks ahead, and gives up first.
            raise _past(where + line, MAX_DEPTH, "levels of nesting") from None
        is_bare = re.search(rb"[:\[,-] *>=", text.encode() if isinstance(text, str) else text)
        way_out = ' Put a value such as ">=40" in quotation marks.' * bool(is_bare)
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}.{way_out}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{where} is not UTF-8 text. Save it as UTF-8.") from None
    except InputError:
        raise
    except (ValueError, KeyError) as error:  # such as the date 2024-13-45
        raise InputError(f"{where}: not valid YAML: {error}.") from None


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**20} MiB, which is the limit for YAML.")
    data = parse_yaml(text, str(path), as_text)
    if not isinstance(data, dict):
        raise InputError(f"{path} should hold `key: value` lines.")
    return data
