"""What all commands share: standard output, standard error and the exit status."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli import streams
from fairops.engine.backend import tune_process
from fairops.errors import FairopsWarning, InputError, RunError
from fairops.signals import Terminated, stopping_cleanly

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ForceFlag = Annotated[
    bool, typer.Option("--force", help="Replace a file that fairops did not write.")
]


def console(stderr: bool = False) -> "Console":
    """A console that prints users' text as text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def figure_table(first: str, *others: str) -> "Table":
    """Names in the first column, and figures in the others."""
    from rich import box
    from rich.table import Column, Table

    columns = [Column(header, justify="right", no_wrap=True) for header in others]
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False)


def print_json(result: dict[str, Any]) -> None:
    from fairops.io.writing import json_text

    print(json_text(result))


@contextmanager
def training_output() -> Iterator[None]:
    """Keep standard output for the result, whatever a user's classifier or a worker prints."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (KeyboardInterrupt, Terminated):
        print("Interrupted. Finished work is kept; the same command continues.", file=sys.stderr)
        raise
    finally:
        os.dup2(original, 1)
        os.close(original)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    if issubclass(category, FairopsWarning):
        print(f"Warning: {message}", file=sys.stderr)


@stopping_cleanly()
def run_app(app: typer.Typer) -> None:
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    warnings.showwarning = _show_warning
    streams.harden()
    tune_process()
    words = sys.argv[1:]
    try:
        if words[:1] == ["--mlproject"] and words[1:]:
            from fairops.cli.project import enter

            words = enter(app, words[1:])
        app(words, prog_name="fairops")
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:  # such as a full disk under the output or the temporary folder
        place = f" ({error.filename})" if error.filename else ""
        print(f"Error: {error.strerror or error}{place}.", file=sys.stderr)
        sys.exit(1)
