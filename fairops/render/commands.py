"""The command that repeats a call."""

import shlex
from collections.abc import Mapping
from typing import Any

_ONE_WORD = {"cost": ":", "tiers": ","}


def _joined(given: Any, separator: str) -> Any:
    return separator.join(map(str, given)) if isinstance(given, list | tuple) else given


def command_line(command: str, options: Mapping[str, Any], *arguments: str) -> str:
    words = ["fairops", command, *arguments]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(given, Mapping):
            given = [f"{key}={_joined(items, ',')}" for key, items in given.items()]
        elif name in _ONE_WORD:
            given = _joined(given, _ONE_WORD[name])
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, str(value)]
    return shlex.join(words)
