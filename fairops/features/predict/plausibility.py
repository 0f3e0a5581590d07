"""Whether a table holds a model's inputs as training did: filled, spelled alike, in one unit."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fairops.data.summarizing import MOSTLY, bins_of
from fairops.errors import InputError, counted, warn
from fairops.features.predict import notices
from fairops.model.columns import MISSING, Column, select
from fairops.model.encoder import CategoryCoding, Encoded
from fairops.model.fitted import FittedModel
from fairops.model.summary import Sizes, code_cells, emptied
from fairops.values import as_floats, as_numbers, cell_at

FEWEST_ROWS = 30
"""A smaller file can look odd by chance."""
_NEARLY_ALL, _MANY_UNGROUPED, _FEWEST_NUMBERS = 0.95, 0.2, 5
_FAR = 1000  # in training deviations
_UNLIKELY = 1e-6
_MET_SHARE = 0.7  # a guess, where an older model has met such cells but not kept how many
_INDEPENDENT_ROWS = 100  # The rows of one file resemble each other, so more prove no more.


@dataclass(eq=False)
class Screen:
    """Checks a table against the training rows: `encode` each chunk, and then `judge`."""

    model: FittedModel
    source: str
    force: bool = False
    rows: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each column, how many cells were of each kind, such as "empty" or "far"."""
    examples: dict[tuple[str, str], str] = field(default_factory=dict)

    def encode(self, inputs: pd.DataFrame) -> tuple[pd.DataFrame, Encoded]:
        """Count the odd cells, and return the inputs with gaps for codes such as 999999999."""
        model, self.rows = self.model, self.rows + len(inputs)
        cells = dict(zip(self._columns, select(inputs, model.columns), strict=True))
        codes = dict(code_cells(inputs, model.columns, self._sizes))
        if summary := model.summary:  # An older model scores as it always has.
            inputs = emptied(inputs, codes)
            for name, (other, bins) in summary.empty_in.items():
                places = bins_of(self._columns[other], cells[other], summary.background[other])
                self.counts[name]["rightly empty"] += int(np.isin(places, bins).sum())
        encoded = model.encoder.encode(inputs)
        for name, own in cells.items():
            if (column := self._columns[name]).kind == "number":
                self._note_numbers(column, own, codes.get(str(own.name), np.zeros(len(own), bool)))
        for number, scaled in zip(model.encoder.numbers, encoded.numbers.T, strict=True):
            if number.column.scale != "none":
                self._note(number.column, "far", cells[number.column.name], abs(scaled) > _FAR)
        known = dict(zip(model.encoder.categories, encoded.codes.T, strict=True))
        for coding, places in known.items():
            self._note(coding.column, "unknown", cells[coding.column.name], places < 0)
        for name, coding in self._codings.items():
            places = known[coding] if coding in known else coding.encode(cells[name])
            self._note_categories(coding, cells[name], places)
        return inputs, encoded

    def _note(self, column: Column, kind: str, cells: pd.Series, mask: np.ndarray) -> None:
        if count := int(mask.sum()):
            self.counts[column.name][kind] += count
            if (column.name, kind) not in self.examples:
                self.examples[column.name, kind] = _cell(cells, int(mask.argmax()))

    def _note_numbers(self, column: Column, cells: pd.Series, codes: np.ndarray) -> None:
        numbers = np.where(codes, np.nan, as_numbers(cells, column.missing))
        self._note(column, "code", cells, codes)
        self._note(column, "empty", cells, np.isnan(numbers))
        if sizes := self._sizes.get(column.name):
            own = abs(numbers)
            self._note(column, "zero", cells, own == 0)
            self._note(column, "large", cells, own > sizes.high)
            self._note(column, "small", cells, (own > 0) & (own < sizes.low))

    def _note_categories(self, coding: CategoryCoding, cells: pd.Series, codes: np.ndarray) -> None:
        strange = _is_strange(coding, codes)
        empty = codes == (coding.levels.index(MISSING) if MISSING in coding.levels else -2)
        if strange.any():
            empty[strange] = coding.column.categories(cells[strange]) == MISSING
        self._note(coding.column, "empty", cells, empty)
        self._note(coding.column, "strange", cells, strange & ~empty)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {column.name: column for column in self.model.columns}

    @cached_property
    def _codings(self) -> dict[str, CategoryCoding]:
        """The known categories of each input, and of each column that has group thresholds."""
        found, rule = {c.column.name: c for c in self.model.encoder.categories}, self.model.rule
        for place, column in enumerate(rule.protected if rule else ()):
            assert rule
            levels = tuple(sorted({group[place] for group in rule.groups}))
            found[column.name] = CategoryCoding(column, levels, pooled=False)
        return {name: c for name, c in found.items() if self._columns[name].kind == "category"}

    @cached_property
    def _sizes(self) -> dict[str, Sizes]:
        if self.model.summary:
            return self.model.summary.sizes
        # An older model knows just the scale of each number. Its limits show that it met codes.
        found = {}
        for one in self.model.encoder.numbers:
            usual = (
                math.hypot(one.center, one.spread) if one.column.scale == "standard" else one.fill
            )
            if usual and not (one.spread == 1 and one.center == one.fill):
                largest = math.inf if one.limits else abs(usual) * 10
                found[one.column.name] = Sizes(abs(usual) / 300, abs(usual) * 100, largest, True)
        return found

    @cached_property
    def _unused(self) -> set[str]:
        scaled = (one for one in self.model.encoder.numbers if one.column.scale != "none")
        return {c.column.name for c in scaled if (c.fill, c.center, c.spread) == (0, 0, 1)}

    @cached_property
    def _training(self) -> tuple[pd.DataFrame, list[np.ndarray]] | None:
        """The background, and its parts that a file may be: all, the selected or the refused."""
        if not self.model.summary or not len(rows := self.model.summary.rows(self.model.columns)):
            return None
        decisions = self.model.decide(rows)[1]
        parts = [np.isfinite(decisions), decisions == 0, decisions == 1]
        return rows, [part for part in parts if part.sum() >= 3]

    def _usual_share(self, column: Column, kind: str) -> float:
        """Return the share of training cells of this kind, or a guess if the model has none."""
        coding = self._codings.get(column.name)
        if not self._training:
            if not coding:  # Of a column with no number but 0, training has learned nothing.
                return float(column.name in self._unused)
            met = MISSING in coding.levels if kind == "empty" else coding.pooled
            return _MET_SHARE if met and set(coding.levels) - {MISSING} else float(met)
        rows, parts = self._training
        empty = rows[column.name].isna().to_numpy()
        if kind == "empty":
            return max((empty[part].mean() for part in parts), default=1)
        assert coding
        strange = _is_strange(coding, coding.encode(rows[column.name]))
        return max((strange[own].mean() for p in parts if (own := p & ~empty).any()), default=1)

    def _is_too_many(self, column: Column, kind: str, among: int) -> bool:
        if (count := self.counts[column.name][kind]) < _NEARLY_ALL * among:
            return False
        usual = self._usual_share(column, kind)
        if count < among:
            return bool(self.model.summary) and not usual
        return usual ** min(among, _INDEPENDENT_ROWS) < _UNLIKELY

    def _fault(self, column: Column) -> str | None:
        name, rows = column.name, self.rows
        counts, example = self.counts[name], lambda kind: self.examples[name, kind]
        filled = rows - counts["empty"]
        if counts["code"] and not self.model.summary:
            return (
                f"'{name}' has what looks like a code for an empty cell ({example('code')}). If it "
                f"is one, add --missing '{name}=VALUE'."
            )
        if rows < FEWEST_ROWS:
            return None
        if counts["rightly empty"] < MOSTLY * rows and self._is_too_many(column, "empty", rows):
            code = f" or a code ({example('code')})" if counts["code"] else ""
            return (
                f"'{name}' is empty{code} in {counts['empty']:,} of {rows:,} rows, unlike the rows "
                "that the model learned from."
            )
        is_group = self.model.rule and column in self.model.rule.protected
        if (is_group and counts["strange"] >= _MANY_UNGROUPED * rows) or (
            filled >= min(FEWEST_ROWS, rows / 2) and self._is_too_many(column, "strange", filled)
        ):
            known = ", ".join(f"'{level}'" for level in self._codings[name].levels[:3])
            return (
                f"'{name}' has values that the model does not know in {counts['strange']:,} of "
                f"{rows:,} rows ({example('strange')}). It knows such as {known}."
            )
        for kind in ("large", "small"):
            if counts[kind] >= _FEWEST_NUMBERS and 2 * counts[kind] > filled - counts["zero"]:
                return (
                    f"'{name}' seems to be in another unit: its numbers are far too {kind} for "
                    f"those that the model learned from ({example(kind)})."
                )
        if counts["zero"] == filled >= rows / 2 and not self._sizes[name].has_zeros:
            return f"'{name}' is 0 in {filled:,} of {rows:,} rows, and never was in training."
        if counts["far"]:
            return (
                f"'{name}' lies far outside the numbers that the model learned from "
                f"({example('far')}). If that is a code for an empty cell, add --missing "
                f"'{name}=VALUE'."
            )
        return None

    def _doubts(self, column: Column) -> Iterator[str]:
        name, counts = column.name, self.counts[column.name]
        # A model that pools rare categories expects new ones, but not in every row.
        coding = self._codings.get(name)
        all_pooled = coding and coding.pooled and coding.levels and counts["strange"] == self.rows
        new = "strange" if all_pooled else "unknown"
        worded = {"code": notices.code_scored_as_empty, "far": notices.far_from_training}
        for kind, notice in (worded | {new: notices.new_category}).items():
            if counts[kind]:
                share = f"{counts[kind]:,} of {counted(self.rows, 'row')}"
                yield notice(name, share, self.examples[name, kind])
        odd = counts["large"] + counts["small"]
        if self.model.summary and 2 * odd > self.rows and not counts["far"]:
            example = self.examples[name, "large" if counts["large"] else "small"]
            yield notices.maybe_another_unit(name, example)
        if counts["empty"] - counts["code"] == self.rows and column.kind == "number":
            yield notices.input_always_empty(name)

    def judge(self) -> None:
        """Refuse the file if its scores would be wrong, unless forced. Warn of lesser doubts."""
        faults = {column: self._fault(column) for column in self.model.columns}
        if (found := list(filter(None, faults.values()))) and not self.force:
            more = f" Likewise {counted(len(found) - 3, 'more column')}." * (len(found) > 3)
            raise InputError(
                f"In {self.source}, {' '.join(found[:3])}{more} Correct the file, or add --force "
                "to use it as it is."
            )
        for column, fault in faults.items():
            if fault:
                warn(notices.forced_despite_fault(self.source, fault))
            for doubt in () if fault else self._doubts(column):
                warn(doubt)


def _is_strange(coding: CategoryCoding, codes: np.ndarray) -> np.ndarray:
    """Say which codes are unknown, or pooled with the rare categories."""
    return (codes < 0) | (codes == len(coding.levels))


def _cell(cells: pd.Series, place: int) -> str:
    """Quote a cell for a message, with a number as it was typed: 30 and not 30.0."""
    if pd.api.types.is_float_dtype(cells):
        one = cells.iloc[[place]]
        return cell_at(pd.Series([f"{as_floats(one)[0]:.15g}"], one.index), 0)
    return cell_at(cells, place)
