"""What every public function returns: data for programs, and a page for people if it has one."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fairops.io.writing import check_destination, replacing

PAGE_SUFFIXES = (".html", ".htm")


class Result(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with `--json`."""


class PageResult(Result):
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
        return {key: value for key, value in asdict(self).items() if key != "ui_hint"}
