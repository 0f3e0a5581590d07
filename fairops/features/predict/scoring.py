"""Adding a model's scores, decisions and reasons to a table, one chunk at a time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, tee

import numpy as np
import pandas as pd

from fairops.errors import warn
from fairops.features.predict import notices
from fairops.features.predict.inputs import model_inputs
from fairops.features.predict.plausibility import Screen
from fairops.features.predict.reason_codes import Tally
from fairops.io.appending import make_room
from fairops.io.respelling import unambiguous
from fairops.io.table import Table
from fairops.model.columns import select
from fairops.model.reasons import Reasons
from fairops.options import Layout

ADDED = ("score", "prediction", "predicted_label")


@dataclass(eq=False)
class Scorer:
    """Scores one table, and counts the rows as it goes."""

    screen: Screen
    layout: Layout
    reasons: Reasons | None
    selected: int = 0

    def scored(self, first: Table, chunks: Iterable[Table], typed: bool) -> Iterator[pd.DataFrame]:
        """Yield each chunk with the added columns. `typed` reads a text file's numeric inputs."""
        model, ungrouped = self.screen.model, list[int]()
        classes = None if model.policy.is_amount else model.classes
        labels = _as_cells(classes, typed=first.delimiter is None) if classes else None
        tally = self.reasons and Tally(self.reasons)
        own = (
            *ADDED[: 2 if model.policy.is_amount else 3],
            *(self.reasons.columns if self.reasons else ()),
        )
        renames = make_room(list(first.cells.columns), own)
        tables, shown = tee(chain([first], chunks))
        if first.delimiter and not typed:
            texts = select(first.cells, [c for c in model.columns if c.kind == "category"])
            shown = unambiguous(shown, self.layout, [str(own.name) for own in texts], strict=False)
        for table, written in zip(tables, shown, strict=True):
            read = model_inputs(table, model, self.layout)
            inputs, encoded = self.screen.encode(read)
            added = model.predict(inputs, encoded)
            decisions = added["prediction"].to_numpy()
            self.selected += int((decisions == model.policy.favorable).sum())
            if labels is not None:
                added["predicted_label"] = labels[decisions]
            if tally:
                tally.add(reasons := tally.reasons.table(inputs, decisions))
                added = added.join(reasons.astype("str"))
            if model.rule:
                ungrouped.extend(inputs.index[model.rule.unseen(inputs)])
            cells = written.cells
            if typed and table.delimiter:
                numbers = read.select_dtypes("number")
                cells = cells.drop(columns=numbers.columns).join(numbers)[cells.columns]
            yield cells.rename(columns=renames).join(added)
        self.screen.judge()  # while a refusal still discards what was written
        if ungrouped:
            warn(notices.rows_of_unknown_group(len(ungrouped), self.screen.rows, ungrouped[0]))
        for notice in tally.notices() if tally else ():
            warn(notice)


def _as_cells(classes: tuple[str, str], typed: bool) -> np.ndarray:
    """Return the labels as they would stand in the table: beside typed cells, 0 is a number."""
    if typed and set(classes) == {"False", "True"}:
        return np.array([name == "True" for name in classes])
    if typed and all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name) for name in classes):
        return np.array([int(name) for name in classes])
    return np.array(classes, dtype=object)
