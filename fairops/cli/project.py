"""The command line as `mlflow run` writes it, turned into what a person would type.

MLflow starts an entry point in the project's folder, gives every `-P` a value, and refuses a
repeated `-P`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import typer
import yaml

from fairops.errors import InputError, unknown, warn
from fairops.notices import notice
from fairops.passwords import without_password

_FILE_OPTIONS = ("--dataset", "--data", "--suite", "--grid", "--incumbent")
_SWITCH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@notice
def logged_password() -> str:
    return "mlflow run has logged the password in -P storage. Change it; use PGPASSWORD."


def callers_folder() -> Path:
    """Return where `mlflow run` was typed: the folder of the first ancestor but our own shell."""
    with suppress(psutil.Error):
        for process in psutil.Process().parents() if "MLFLOW_RUN_ID" in os.environ else []:
            if "--mlproject" not in " ".join(process.cmdline()):
                return Path(process.cwd())
    return Path.cwd()


def _items(flag: str, value: str) -> list[str]:
    """`a,b` is two values. `[a, "b, c"]` is for values that hold commas, as `--edges` do."""
    if flag in ("--edges", "--probabilities") and not value.startswith("["):
        return [value]
    if not value.startswith("["):
        # The name of a bucket, such as (25, 60], is one value.
        return [item.strip() for item in re.split(r",(?! -?[\d.]+[)\]])", value)]
    try:
        items = yaml.load(value, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        items = None
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise InputError(f'-P {flag[2:]}: {value} is not a list such as [sex, "born, where"].')
    return items


def _words(option: Any, flag: str, value: str, caller: Path) -> Iterator[str]:
    if option.is_flag:
        if value.lower() not in _SWITCH:
            raise InputError(f"-P {flag[2:]} takes true or false, not '{value}'.")
        if _SWITCH[value.lower()]:
            yield flag
        return
    is_file = flag in _FILE_OPTIONS and (os.path.isfile(value) or os.path.isfile(caller / value))
    for item in _items(flag, value) if option.multiple and not is_file else [value]:
        in_project = flag in _FILE_OPTIONS and os.path.isfile(item)
        if in_project and not os.path.isfile(caller / item):
            item = os.path.abspath(item)
        yield f"{flag}={item}"


def translate(app: typer.Typer, words: Sequence[str], caller: Path) -> list[str]:
    """Rewrite a command, its argument if any, and `--name value` pairs; "" means not given."""
    start = 2 - len(words) % 2
    command = typer.main.get_command(app).commands[words[0]]  # type: ignore[attr-defined]
    options = {flag[2:]: one for one in command.params for flag in one.opts if flag[:2] == "--"}
    typed = list(filter(None, words[:start]))
    for flag, value in zip(words[start::2], words[start + 1 :: 2], strict=True):
        name = flag.removeprefix("--").replace("_", "-")
        if name not in options:
            raise unknown("parameter", name, options)
        if name == "storage" and without_password(value) != value:
            warn(logged_password())
        if value:
            typed += _words(options[name], f"--{name}", value, caller)
    return typed


def enter(app: typer.Typer, words: Sequence[str]) -> list[str]:
    """Move to the caller's folder, where relative paths and the report belong."""
    caller = callers_folder()
    typed = translate(app, words, caller)
    os.chdir(caller)
    return typed
