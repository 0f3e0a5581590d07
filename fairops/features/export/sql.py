"""A recipe as one SELECT, in steps: cells, inputs, sums, the total and the decision."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairops.errors import InputError
from fairops.features.export.dialects import ROW, Dialect
from fairops.features.export.doubles import after, next_is_shorter
from fairops.features.export.recipe import (
    TIE,
    Buckets,
    Categories,
    Coded,
    Forest,
    Layers,
    Lookup,
    Node,
    Number,
    Recipe,
    Slope,
    Split,
    ramps,
    source_of,
)
from fairops.features.export.spellings import by_value, variants

_TERMS_IN_A_STEP = 200  # SQLite and DuckDB nest an expression 1,000 deep at most.
_SPLITTER = 2**29 + 1  # Veltkamp's, which leaves the 24 bits of a float32.


def query(recipe: Recipe, dialect: Dialect, table: str, outputs: tuple[str, str]) -> str:
    if any(isinstance(m.margin, Layers) and not m.margin.is_linear for m in recipe.members):
        raise InputError("A network with hidden layers cannot be SQL. Use --format onnx.")
    dialect.check_names(recipe.columns)
    score, prediction = map(dialect.quoted, outputs)
    steps = _Query(recipe, dialect).steps(dialect.table(table))
    notes = [
        f"A model for {dialect.title}, written by fairops export. It adds two columns:",
        f"{recipe.outputs_text(score, prediction)}.",
        *dialect.advice,
    ]
    names = {"table": dialect.table(table), "score": score, "prediction": prediction}
    names["kind"] = dialect.double if recipe.is_amount else "INTEGER"
    heading = "".join(f"-- {' '.join(note.split())}\n" for note in notes)
    return heading + dialect.source.format(row=ROW, steps=steps, **names) + "\n"


@dataclass(eq=False)
class _Query:
    recipe: Recipe
    sql: Dialect

    @cached_property
    def _names(self) -> dict[Number | Coded | Lookup, str]:
        """The column of each source, and of each tree's lookup that a list of codes would bloat."""
        forests = (m.margin for m in self.recipe.members if isinstance(m.margin, Forest))
        used = (one for forest in forests for one in forest.inputs if isinstance(one, Lookup))
        lookups = [one for one in used if len(set(one.values)) > 2]
        named = enumerate([*self.recipe.sources, *lookups], 1)
        return {one: f"x{place}_{_plain(source_of(one).name)}".rstrip("_") for place, one in named}

    def steps(self, table: str) -> str:
        sources = {self._names[one]: one for one in self.recipe.sources}
        lookups = {name: one for one, name in self._names.items() if isinstance(one, Lookup)}
        steps = {
            "cells": {name: self._cell(one) for name, one in sources.items()} or {"x0": "0"},
            "cleaned": {name: self._cleaned(name, one) for name, one in sources.items()},
            "inputs": {name: self._coded(name, one) for name, one in sources.items()},
            "ranks": {name: self._looked_up(one) for name, one in lookups.items()},
        }
        margins = []
        for member in self.recipe.members:
            total, terms = self._terms(member.margin)
            for start in range(0, max(len(terms), 1), _TERMS_IN_A_STEP):
                added = "\n    + ".join([total, *terms[start : start + _TERMS_IN_A_STEP]])
                total = f"sum{len(steps) - 3}"
                steps[f"with_{total}"] = {total: added}
            margins.append(total)
        self.sql.check_width(len(self._names) + len(steps))
        steps["totals"] = {"total": self._total(margins)}
        steps["decision"] = {"score": self._score("total"), "prediction": self._prediction()}
        written, before = [], f"{table} AS {ROW}" if self.sql.carried else ""
        for name, columns in steps.items():
            if columns:
                is_new = name in ("cells", "cleaned", "inputs", "decision")
                kept = self.sql.carried if is_new else ("*",)
                listed = ",\n  ".join([*kept, *(f"{v} AS {k}" for k, v in columns.items())])
                source = f"\nFROM {before}" if before else ""
                written.append(f"{name} AS (SELECT\n  {listed}{source}{self.sql.fence})")
                before = name
        return "WITH " + ",\n".join(written)

    # From cells to inputs

    def _cell(self, source: Number | Coded) -> str:
        cell = f"{ROW}.{self.sql.quoted(source.name)}"
        if isinstance(source, Categories):
            return self.sql.folded(cell)
        number = source.number if isinstance(source, Buckets) else source
        return self.sql.parsed(cell, number.name, number.blanks)

    def _cleaned(self, x: str, source: Number | Coded) -> str:
        """Turn a code into a gap, and the category 2.0 into 2."""
        if isinstance(source, Categories):
            known = (one for text in (*source.listed, *source.retyped) for one in variants(text))
            if not any(text.lstrip("-").isdigit() for text in known):
                return x
            digits = f"ltrim({x}, '-')"
            is_whole = f"rtrim(ltrim({digits}, '0123456789'), '0') = '.' AND {digits} NOT LIKE '.%'"
            return f"CASE WHEN {is_whole} THEN rtrim(rtrim({x}, '0'), '.') ELSE {x} END"
        number, size = source.number if isinstance(source, Buckets) else source, f"abs({x})"
        codes = ", ".join(map(self.sql.exact, number.codes))
        cases = [(f"{x} IN ({codes})", "NULL")] if codes else []
        for low, high in number.far:
            cases += [(self._at_most(size, low), x), (self._at_most(size, high), "NULL")]
        return _case(cases, x)

    def _coded(self, x: str, source: Number | Coded) -> str:
        if isinstance(source, Number):
            return x
        if isinstance(source, Buckets):
            *ranges, (_, _, last) = source.steps.ranges()
            cases = [(self._at_most(x, high), str(code)) for _, high, code in ranges]
            return _case([(f"{x} IS NULL", str(source.gap)), *cases], str(last))
        known = {"": source.gap} | source.listed | source.retyped
        spelled = by_value((one, code) for text, code in known.items() for one in variants(text))
        cases = [(f"{x} IN ({self.sql.keys(own)})", str(code)) for code, own in spelled.items()]
        cases += [
            (f"{x} LIKE '0%' AND ltrim({x}, '0') IN ({self.sql.keys(own)})", str(code))
            for code, own in by_value(source.padded).items()
        ]
        return _case(cases, str(source.other))

    def _looked_up(self, lookup: Lookup) -> str:
        *values, last = map(self.sql.number, np.ravel(lookup.values).tolist())
        cases = "".join(f" WHEN {code} THEN {value}" for code, value in enumerate(values))
        last = self.sql.typed(last)
        return f"CASE {self._names[lookup.source]}{cases} ELSE {last} END" if values else last

    def _at_most(self, x: str, upper: float, negated: bool = False) -> str:
        """Compare with `upper`, or with the next double if that is shorter to write."""
        if math.isinf(upper):
            return f"{x} IS NOT NULL" if (upper > 0) != negated else "1 = 0"
        if next_is_shorter(upper):
            return f"{x} {'>=' if negated else '<'} {self.sql.exact(after(upper))}"
        return f"{x} {'>' if negated else '<='} {self.sql.exact(upper)}"

    # From inputs to margins

    def _terms(self, margin: Forest | Layers) -> tuple[str, list[str]]:
        if isinstance(margin, Forest):
            base, terms = margin.base, [self._tree(tree)[0] for tree in margin.trees]
        else:
            base = float(margin.biases[0][0])
            terms = [
                self._slope(one) if isinstance(one, Slope) else self._looked_up(one)
                for one in margin.inputs
            ]
        return self.sql.typed(self.sql.number(base)), terms

    def _slope(self, slope: Slope) -> str:
        name, number = self._names[slope.source], self.sql.number
        x = f"floor({name})" if slope.floor else name
        if slope.limits:
            low, high = map(number, slope.limits)
            x = f"{self.sql.least}({self.sql.greatest}({x}, {low}), {high})"
        if slope.single:
            x = f"({x} * {_SPLITTER} - ({x} * {_SPLITTER} - {x}))"
        weighted = f"({x} - {number(slope.center)}) / {number(slope.spread)}"
        weighted += f" * {number(slope.weights[0])}"
        return _case([(f"{name} IS NULL", number(slope.gap[0]))], weighted)

    def _tree(self, node: Node) -> tuple[str, int]:
        """Return a tree as a CASE, and how deeply that nests.

        The deeper branch goes on in the same CASE, since SQLite's parser nests only a few.
        """
        if not isinstance(node, Split):
            return self.sql.number(node), 0
        sides = [(*self._tree(node.left), False), (*self._tree(node.right), True)]
        (inner, depth, is_right), (rest, rest_depth, _) = sorted(sides, key=lambda side: side[1])
        rest = rest.removeprefix("CASE ") if rest_depth else f"ELSE {self.sql.typed(rest)} END"
        case = f"CASE WHEN {self._test(node, is_right)} THEN {inner} {rest}"
        return case, max(depth + 1, rest_depth)

    def _test(self, split: Split, is_right: bool) -> str:
        """Write the condition for one side. For the other it is false, or NULL."""
        if isinstance(split.on, Lookup) and split.on not in self._names:
            chosen = (split.on.values <= split.upper) != is_right
            is_most = 2 * chosen.sum() > len(chosen)
            codes = ", ".join(map(str, np.flatnonzero(chosen != is_most))) or "-1"
            return f"{self._names[split.on.source]} {'NOT ' * int(is_most)}IN ({codes})"
        x = self._names[split.on]
        takes_gaps = isinstance(split.on, Number) and split.gap_left != is_right
        return self._at_most(x, split.upper, is_right) + f" OR {x} IS NULL" * takes_gaps

    # From margins to the decision

    def _total(self, margins: list[str]) -> str:
        if not self.recipe.is_mixed:
            return margins[0]
        return "\n    + ".join(self._shares(margins))

    def _shares(self, margins: list[str]) -> Iterator[str]:
        for member, margin in zip(self.recipe.members, margins, strict=True):
            if member.votes_above is not None:
                given = _case([(f"{margin} > {self.sql.exact(member.votes_above)}", "1")], "0")
            else:
                given = self._logistic(margin) if member.is_log_odds else margin
            yield f"{self.sql.typed(self.sql.number(member.weight))} * ({given})"

    def _logistic(self, margin: str) -> str:
        """PostgreSQL's `exp` raises an error where others give 0 or infinity."""
        return f"1 / (1 + exp(-{self.sql.least}({self.sql.greatest}({margin}, -600), 600)))"

    def _score(self, total: str) -> str:
        if self.recipe.is_log_odds:
            return self._logistic(total)
        if self.recipe.is_amount:
            return total
        return f"{self.sql.least}({self.sql.greatest}({total}, 0e0), 1e0)"

    def _prediction(self) -> str:
        cuts, tie = self.recipe.cuts, 0 if self.recipe.keeps_order else TIE
        names = [self._names[reader] for reader in cuts.readers]
        tests = [" AND ".join(map("{} = {}".format, names, group)) for group in cuts.of_groups]
        if self.recipe.is_amount:
            amount, floor = "total", self.recipe.floor
            if shifts := self.recipe.shifts:
                *own, common = map(self._shift, *ramps(shifts))
                amount += f" + {_case(list(zip(tests, own, strict=True)), common)}"
            return amount if floor is None else f"{self.sql.greatest}({amount}, {floor:e})"
        own = [self.sql.exact(cut + tie) for cut in cuts.of_groups.values()]
        common = self.sql.typed(self.sql.exact(cuts.common + tie))
        return _case([(f"total > {_case(list(zip(tests, own, strict=True)), common)}", "1")], "0")

    def _shift(self, *ramp: np.ndarray) -> str:
        knots, values, slopes = (list(map(self.sql.number, own.tolist())) for own in ramp)
        between = zip(knots, knots[1:], values, slopes, strict=False)
        cases = [
            (f"total <= {high}", f"{v} + (total - {low}) * {s}") for low, high, v, s in between
        ]
        return _case([(f"total <= {knots[0]}", values[0]), *cases], self.sql.typed(values[-1]))


def _plain(name: str) -> str:
    """Keep of a column's name what needs no quotes, so that a reviewer can follow the trees."""
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[:16]


def _case(cases: list[tuple[str, str]], otherwise: str) -> str:
    whens = "".join(f"WHEN {test} THEN {value} " for test, value in cases)
    return f"CASE {whens}ELSE {otherwise} END" if cases else otherwise
