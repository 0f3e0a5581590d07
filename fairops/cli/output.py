"""What all commands share: standard output, standard error and the exit status."""

import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from fairops.cli import failures, streams
from fairops.cli.supervisor import supervised
from fairops.engine.backend import tune_process, without_collection
from fairops.own_warnings import once_each, show_warnings_with
from fairops.signals import Terminated, stopping_cleanly

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

T = TypeVar("T")
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ForceFlag = Annotated[
    bool, typer.Option("--force", help="Replace a file that fairops did not write.")
]


def console(stderr: bool = False) -> "Console":
    """A console that prints users' text as text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def figure_table(first: str, *others: str) -> "Table":
    """Make a table with names in the first column, and figures in the others."""
    from rich import box
    from rich.table import Column, Table

    columns = [Column(header, justify="right", no_wrap=True) for header in others]
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD, show_edge=False)


def print_json(result: dict[str, Any]) -> None:
    from fairops.io.writing import json_text

    print(json_text(result))


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Spare a quick command the collector's scans of what its imports make, which is no garbage."""
    with without_collection():
        yield
        gc.freeze()


@contextmanager
def warnings_after() -> Iterator[None]:
    """Hold the block's warnings until its end, so that what it prints comes first."""
    try:
        with warnings.catch_warnings(record=True) as held:
            yield
    finally:
        for one in held:
            warnings.showwarning(one.message, one.category, one.filename, one.lineno)


def train(job: Callable[..., T], options: dict[str, Any]) -> T:
    """Call a job. Standard output is kept for its result, whatever classifiers or workers print."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            return job(**options)
    except (KeyboardInterrupt, Terminated):
        print("Interrupted. Finished work is kept; the same command continues.", file=sys.stderr)
        raise
    finally:
        os.dup2(original, 1)
        os.close(original)


@stopping_cleanly()
def run_app(app: typer.Typer) -> None:
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    words = sys.argv[1:]
    command = next((word for word in words if not word.startswith("-")), "")
    with supervised(command):
        try:
            show_warnings_with(once_each(lambda text: print(f"Warning: {text}", file=sys.stderr)))
            streams.harden()
            tune_process()
            if words[:1] == ["--mlproject"] and words[1:]:
                from fairops.cli.project import enter

                words = enter(app, words[1:])
            app(words, prog_name="fairops")
        except KeyboardInterrupt:
            sys.exit(130)
        except SystemExit as end:
            # Typer ends with 1 on an EOFError and on a broken socket too.
            if end.code != 1 or isinstance(end.__context__, typer.Exit):
                raise
            cause = end.__context__ or end
            sys.exit(failures.report(cause.__cause__ or cause, command))
        except BaseException as error:  # A panic in a library written in Rust is no Exception.
            sys.exit(failures.report(error, command))
