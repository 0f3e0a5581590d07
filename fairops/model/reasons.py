"""The reasons for adverse decisions: which inputs, with what values, and which way they erred."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..values import tidy, widened
from .columns import MISSING, Column, group_places, looks_protected, select
from .contributions import Explainer
from .directions import Trials
from .fitted import FittedModel, GroupShifts
from .reason_codes import EMPTY, worded

NOTE = "reason_note"


@dataclass(frozen=True, eq=False)
class Reasons:
    """Gives up to `count` reasons for each adverse decision of the explainer's model."""

    explainer: Explainer
    count: int

    @property
    def model(self) -> FittedModel:
        return self.explainer.model

    @property
    def columns(self) -> list[str]:
        parts = ["", "_value", "_direction", *["_code", "_text"] * bool(self.model.reason_codes)]
        return [*(f"reason_{k + 1}{part}" for k in range(self.count) for part in parts), NOTE]

    @cached_property
    def protected(self) -> set[str]:
        """The model's columns that were protected in training, or are named like such a trait."""
        model = self.model
        named = {column.name for column in model.columns if looks_protected(column.name)}
        stated = model.summary.protected if model.summary else ()
        return {*named, *stated, *(column.name for column in model.protected)}

    @cached_property
    def _usual_amount(self) -> float:
        return float(self.model.decide(self.explainer.background)[1].mean())

    def are_adverse(self, decisions: np.ndarray) -> np.ndarray:
        """An amount is adverse if it is worse than the background's mean prediction."""
        if not self.model.policy.is_amount:
            return decisions != self.model.policy.favorable
        return self._sign * (decisions - self._usual_amount) < 0

    def table(self, rows: pd.DataFrame, decisions: np.ndarray) -> pd.DataFrame:
        """Return the `columns` for all these rows, with None where there is no reason."""
        cells = np.full((len(rows), len(self.columns)), None, dtype=object)
        if (adverse := self.are_adverse(decisions)).any() and self.model.columns:
            parts = self._parts(rows[adverse])
            cells[adverse, :-1] = np.stack(parts, 2).reshape(adverse.sum(), -1)
            cells[adverse, -1] = self._notes(*parts)
        return pd.DataFrame(cells, rows.index, self.columns, dtype=object)

    def _parts(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """Return the reasons' inputs, values, directions and so on, each indexed [row, place]."""
        names = self.inputs(rows)
        directions = Trials(self.explainer, rows, self._sign).directions(names)
        values, codes, texts = np.full((3, *names.shape), None, dtype=object)
        for column, cells in zip(self.model.columns, select(rows, self.model.columns), strict=True):
            if len((where := np.nonzero(names == column.name))[0]):
                empty = _is_empty(column, own := widened(cells.iloc[where[0]]))
                places, distinct = pd.factorize(own)
                spelled = np.array([*map(tidy, distinct), None], dtype=object)
                values[where] = spelled[np.where(empty, -1, places)]
                directions[where] = np.where(empty, EMPTY, directions[where])
        if not self.model.reason_codes:
            return [names, values, directions]
        for name, direction in set(zip(names.ravel(), directions.ravel(), strict=True)):
            if name is not None:
                alike = (names == name) & (directions == direction)
                codes[alike], texts[alike] = worded(self.model.reason_codes, name, direction)
        return [names, values, directions, codes, texts]

    def _notes(
        self, names: np.ndarray, _: np.ndarray, directions: np.ndarray, *coded: np.ndarray
    ) -> np.ndarray:
        """Mark the rows whose reasons a person should look at before they are sent."""
        kinds = {"protected": np.isin(names, list(self.protected)), "empty": directions == EMPTY}
        kinds |= {"no code": pd.isna(coded[0]) & pd.notna(names)} if coded else {}
        notes = np.full(len(names), None, dtype=object)
        for row in np.flatnonzero(np.any(list(kinds.values()), (0, 2))):
            notes[row] = "; ".join(
                f"{kind}: {name}" for kind, mask in kinds.items() for name in names[row, mask[row]]
            )
        return notes

    def inputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Name the inputs that pushed each row most toward its adverse decision, indexed
        [row, place], with None where fewer did. A set goes by the input that pushed most."""
        pushes = self._pushes(rows)
        for members in dict.fromkeys(one.inputs for one in self.model.reason_codes):
            own = pushes[list(members)].to_numpy()
            leads = own.argmax(1)[:, None] == np.arange(len(members))
            pushes[list(members)] = np.where(leads, own.sum(1, keepdims=True), 0)
        adverse = pushes.to_numpy().round(12)
        order = np.argsort(-adverse, axis=1, kind="stable")[:, : self.count]
        names = np.full((len(rows), self.count), None, dtype=object)
        pushed = np.take_along_axis(adverse, order, 1) > 0
        names[:, : order.shape[1]][pushed] = pushes.columns.to_numpy(dtype=object)[order[pushed]]
        return names

    @property
    def _sign(self) -> int:
        """1 if a higher score is better for a person, and else −1."""
        return 1 if self.model.policy.favorable else -1

    def _pushes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Tabulate how far each column pushed each row toward the adverse decision."""
        explainer, rule = self.explainer, self.model.rule
        values = -self._sign * explainer.contributions(rows).values
        pushes = pd.DataFrame(values, columns=explainer.inputs)
        if isinstance(rule, GroupShifts):
            own, usual = (rule.at(explainer.scores(t), t) for t in (rows, explainer.background))
            share = self._sign * (usual.mean() - own) / len(rule.protected)
            for column in rule.protected:
                pushes[column.name] = pushes.get(column.name, 0) + share
        elif rule:  # A group's higher threshold counts as a lower score.
            own, usual = (explainer.on_scale(rule.of(t)) for t in (rows, explainer.background))
            share = self._sign * (own - usual.mean()) / len(rule.protected)
            for name, decisive in self._decided_by_group(rows):
                pushes[name] = np.where(decisive, np.inf, pushes.get(name, 0) + share)
        return pushes

    def _decided_by_group(self, rows: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        """Find, for each protected column, the rows that another of its values would have got
        selected. Nothing may outrank that reason."""
        rule, favorable = self.model.thresholds, self.model.policy.favorable
        assert rule
        scores, keys = self.model.decide(rows)[0], np.array(rule.groups)
        places = group_places(rows, rule.protected, rule.groups)
        passes = ((scores[:, None] > rule.thresholds) == favorable) & (places >= 0)[:, None]
        same = keys[:, None] == keys
        for place, column in enumerate(rule.protected):
            yield column.name, (passes & np.delete(same, place, 2).all(2)[places]).any(1)


def _is_empty(column: Column, cells: pd.Series) -> np.ndarray:
    if column.kind == "number":
        return np.isnan(column.numbers(cells))
    return np.asarray(column.categories(cells) == MISSING)
