"""What `search` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairops.errors import counted, number
from fairops.render.result import RunResult, short_table


@dataclass(frozen=True)
class Best:
    params: dict[str, Any]
    value: float | None


@dataclass(frozen=True)
class SearchResult(RunResult):
    """The state of a search after a call: its study, and the best settings so far."""

    study: str
    storage: str
    metric: str
    remaining: int
    best: Best | None
    model_uri: str | None
    """The winner refitted on the training part, once the search is complete."""
    next_command: str
    decision: str = ""
    """The policy, and what it means to be selected, in words."""

    def to_dict(self) -> dict[str, Any]:
        """Return `run_id`, `study`, `storage`, `metric`, `trained`, `remaining`, `best` (with its
        `params` and `value`), `model_uri`, `next_command` and `decision`."""
        return super().to_dict()

    def __repr__(self) -> str:
        return f"<SearchResult {self.study}: {self._outcome}>"

    def _repr_html_(self) -> str:
        params = self.best.params if self.best else {}
        table = pd.DataFrame({"best value": list(map(str, params.values()))}, list(params))
        notes = [self.decision, "No trial can win yet: none has finished without collapsing."]
        if self.best:
            notes[1:] = ["The score is from validation rows, and flatters the winner."]
            notes += [f"Next: {self.next_command}"]
        return short_table(f"Search {self.study}: {self._outcome}", table, notes)

    @property
    def _outcome(self) -> str:
        found = f"best {self.metric} {number(self.best.value)}" if self.best else "no winner"
        return found + f", {counted(self.remaining, 'trial')} to go" * bool(self.remaining)
