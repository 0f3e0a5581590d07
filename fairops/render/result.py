"""What every public function returns: data for programs, and a page or a short table for people."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import wraps
from html import escape
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pandas as pd

from fairops.errors import LISTENERS, number
from fairops.io.writing import check_destination, json_text, replacing
from fairops.notices import as_records

PAGE_SUFFIXES = (".html", ".htm")


_Options = ParamSpec("_Options")
_Returned = TypeVar("_Returned")
_MOST_ROWS = 30


class Result:
    """What a public function of fairops returns."""

    notices: Sequence[str] = ()
    """What the call warned of, each a `Notice` with its code."""

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""
        return {"notices": as_records(self.notices)}

    def _as_json(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return these fields and the notices as a reader of `--json` gets them: NaN is None."""
        return json.loads(json_text({**fields, **Result.to_dict(self)}))


def with_notices(job: Callable[_Options, _Returned]) -> Callable[_Options, _Returned]:
    """Make a public function add what it warned of to the `notices` of its result."""

    @wraps(job)
    def run(*args: _Options.args, **kwargs: _Options.kwargs) -> _Returned:
        heard: list[str] = []
        token = LISTENERS.set((*LISTENERS.get(), heard))
        try:
            result = job(*args, **kwargs)
        finally:
            LISTENERS.reset(token)
        if isinstance(result, Result):  # Most are frozen.
            vars(result)["notices"] = tuple(dict.fromkeys([*result.notices, *heard]))
        return result

    return run


class PageResult(Result, ABC):
    """A result that also has a self-contained HTML page."""

    @abstractmethod
    def _page(self) -> str:
        """Return the whole page as HTML."""

    def to_html(self, path: str | Path, force: bool = False) -> Path:
        """Write the page to `path`. With `force`, replace a file that fairops did not write."""
        path = check_destination(path, PAGE_SUFFIXES, force=force)
        with replacing(path, force=force) as draft:
            draft.write_text(self._page(), encoding="utf-8")
        return path


@dataclass(frozen=True)
class RunResult(Result):
    """The result of training that is logged as one MLflow run."""

    run_id: str
    trained: int
    """How many models or trials this call trained."""
    ui_hint: str

    def to_dict(self) -> dict[str, Any]:
        own = {key: value for key, value in asdict(self).items() if key != "ui_hint"}
        return self._as_json(own)


def short_table(heading: str, table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    """Return a notebook's view of a result. The classes keep MathJax off names' dollar signs."""
    cells = table.to_html(max_rows=_MOST_ROWS, float_format=number, na_rep="–", border=0)
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes if note)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>'
        f"{cells if len(table) else ''}{paragraphs}</div>"
    )
