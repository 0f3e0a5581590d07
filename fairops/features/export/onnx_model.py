"""A recipe as an ONNX model, in doubles throughout. Inside, each value has one row a person."""

from collections.abc import Iterable, Iterator
from functools import cache, reduce

import numpy as np
from onnx import ModelProto, TensorProto, helper

from fairops import __version__
from fairops.features.export.doubles import Steps
from fairops.features.export.graphs import ML, Graph
from fairops.features.export.recipe import (
    TIE,
    Categories,
    Coded,
    Forest,
    Layers,
    Lookup,
    Member,
    Node,
    Number,
    Recipe,
    Slope,
    Split,
    ramps,
)
from fairops.features.export.spellings import INVISIBLE, SPACES, variants
from fairops.model.predictors import LEAK

_OPSETS, _IR_VERSION = {"": 20, ML: 5}, 10
_PATTERN_LENGTH = 20_000  # RE2 refuses a pattern that needs too much memory.
_NEAR = 1e-9
_DOUBLE, _LONG = TensorProto.DOUBLE, TensorProto.INT64


def onnx_model(recipe: Recipe, outputs: tuple[str, str]) -> ModelProto:
    graph = Graph([*recipe.columns, *outputs])
    for name, value in zip(outputs, _Writer(recipe, graph).decided(), strict=True):
        graph("Reshape", value, [-1], outputs=[name])
    inputs = [
        helper.make_tensor_value_info(name, _DOUBLE if is_number else TensorProto.STRING, ["rows"])
        for name, is_number in recipe.columns.items()
    ]
    results = [
        helper.make_tensor_value_info(name, kind, ["rows" if inputs else 1])
        for name, kind in zip(
            outputs, (_DOUBLE, _DOUBLE if recipe.is_amount else _LONG), strict=True
        )
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "fairops", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="fairops",
        producer_version=__version__,
        doc_string=(
            f"A gap is NaN or the empty text. {recipe.outputs_text(*map('`{}`'.format, outputs))}."
        ),
    )


class _Writer:
    def __init__(self, recipe: Recipe, graph: Graph) -> None:
        self.recipe, self.add = recipe, graph
        self.number, self.code = cache(self._number), cache(self._code)
        self.matrix = cache(self._matrix)

    def decided(self) -> tuple[str, str]:
        add, recipe = self.add, self.recipe
        margins = [self._margin(member.margin) for member in recipe.members]
        shares = map(self._share, recipe.members, margins)
        total = add("Sum", *shares) if recipe.is_mixed else margins[0]
        if recipe.is_amount:
            floor = -np.inf if recipe.floor is None else recipe.floor
            return total, add("Max", add("Add", total, self._shift(total)), floor)
        score = self._logistic(total) if recipe.is_log_odds else add("Clip", total, 0.0, 1.0)
        cut, first = self._cut(), recipe.members[0].margin
        if recipe.keeps_order and isinstance(first, Forest) and first.inputs:
            total = self._in_order_near(cut, first, total)
        return score, add("Cast", add("Greater", total, cut), to=_LONG)

    # From cells to inputs

    def _number(self, number: Number) -> str:
        cells = self.add.column(number.name)
        ends = [sign * end for pair in number.far for end in pair for sign in (-1, 1)]
        gaps = Steps.of(number.is_gap, [*number.codes, *ends])
        if not len(gaps.uppers):
            return cells
        nans = gaps._replace(values=np.where(gaps.values, np.nan, 0.0))
        return self.add("Add", cells, self._stepped(number, cells, nans))

    def _stepped(self, number: Number, cells: str, steps: Steps) -> str:
        """A step function is a search tree. NaN takes its last value."""

        def tree(first: int, last: int) -> Node:
            if first == last:
                return float(steps.values[first])
            middle = (first + last) // 2
            upper = float(steps.uppers[middle])
            return Split(number, upper, False, tree(first, middle), tree(middle + 1, last))

        return self.add.trees(cells, [tree(0, len(steps.uppers))], {number: 0})

    def _code(self, source: Coded) -> str:
        """Return the codes as a vector."""
        if isinstance(source, Categories):
            return self._category(source)
        add, numbers = self.add, self.number(source.number)
        codes = add("Cast", self._stepped(source.number, numbers, source.steps), to=_LONG)
        return add("Reshape", add("Where", add("IsNaN", numbers), source.gap, codes), [-1])

    def _category(self, source: Categories) -> str:
        """ONNX cannot tidy a text, but it can match one. Only the distinct cells are matched."""
        add = self.add
        distinct, _, places = names = [add.name() for _ in range(3)]
        add("Unique", source.name, outputs=names, sorted=1)
        known = {"": source.gap} | source.listed | source.retyped
        patterns = {_pattern(one): code for text, code in known.items() for one in variants(text)}
        padded = {f"0+{digits}{_POINT}": code for digits, code in source.padded.items()}
        codes = add.constant(source.other)
        for tier in filter(None, (padded, patterns)):
            found = self._matched(distinct, tier)
            codes = add("Where", add("Less", found, 0), codes, found)
        return add("Gather", codes, places)

    def _matched(self, texts: str, patterns: dict[str, int]) -> str:
        """Give each text the code of its pattern, or −1. One match tells one bit of the code."""
        add, found = self.add, self.add.constant(-1)
        for bit in (1 << place for place in range((max(patterns.values()) + 1).bit_length())):
            own = [pattern for pattern, code in patterns.items() if (code + 1) & bit]
            if matches := [add("RegexFullMatch", texts, pattern=one) for one in _joined(own)]:
                is_set = reduce(lambda first, second: add("Or", first, second), matches)
                found = add("Add", found, add("Where", is_set, bit, 0))
        return found

    def _looked_up(self, lookup: Lookup) -> str:
        values = lookup.values.reshape(len(lookup.values), -1).astype(float)
        return self.add("Gather", values, self.code(lookup.source))

    # From inputs to margins

    def _margin(self, margin: Forest | Layers) -> str:
        if isinstance(margin, Layers):
            return self._layers(margin)
        if margin.inputs:
            return self._forest(margin, self.matrix(margin))
        return self._for_each_row(np.array([margin.base, *margin.trees]).cumsum()[-1:])

    def _for_each_row(self, values: np.ndarray) -> str:
        if not self.recipe.columns:
            return self.add.constant(values[None])
        rows = self.add("Shape", self.add.column(next(iter(self.recipe.columns))))
        return self.add("Expand", values[None], rows)

    def _matrix(self, forest: Forest) -> str:
        columns = [
            self.number(one) if isinstance(one, Number) else self._looked_up(one)
            for one in forest.inputs
        ]
        return self.add("Concat", *columns, axis=1)

    def _forest(self, forest: Forest, matrix: str, apart: bool = False) -> str:
        places = {one: place for place, one in enumerate(forest.inputs)}
        return self.add.trees(matrix, [forest.base, *forest.trees], places, apart)

    def _layers(self, layers: Layers) -> str:
        add = self.add
        terms = [self._looked_up(one) for one in layers.inputs if isinstance(one, Lookup)]
        if slopes := [one for one in layers.inputs if isinstance(one, Slope)]:
            terms += self._slopes(slopes)
        values = add("Sum", *terms) if terms else self._for_each_row(0 * layers.biases[0])
        kernels = [None, *layers.kernels]
        for kernel, bias, activation in zip(
            kernels, layers.biases, layers.activations, strict=True
        ):
            values = add("Add", values if kernel is None else add("MatMul", values, kernel), bias)
            if activation != "linear":  # onnxruntime has no LeakyRelu for doubles.
                least = {"relu": 0.0, "leaky_relu": LEAK}[activation]
                values = add("Max", values, add("Mul", values, least) if least else least)
        return values

    def _slopes(self, slopes: list[Slope]) -> list[str]:
        add = self.add
        numbers = add("Concat", *map(self._rounded, slopes), axis=1)
        gaps = add("IsNaN", numbers)
        centred = add("Sub", numbers, [one.center for one in slopes])
        scaled = add("Where", gaps, 0.0, add("Div", centred, [one.spread for one in slopes]))
        return [
            add("MatMul", scaled, [one.weights for one in slopes]),
            add("MatMul", add("Cast", gaps, to=_DOUBLE), [one.gap for one in slopes]),
        ]

    def _rounded(self, slope: Slope) -> str:
        add, numbers = self.add, self.number(slope.source)
        numbers = add("Floor", numbers) if slope.floor else numbers
        # Unlike Clip, a comparison is sure to keep NaN.
        for beyond, limit in zip(("Less", "Greater"), slope.limits or (), strict=False):
            numbers = add("Where", add(beyond, numbers, float(limit)), float(limit), numbers)
        if slope.single:
            numbers = add("Cast", add("Cast", numbers, to=TensorProto.FLOAT), to=_DOUBLE)
        return numbers

    # From margins to the decision

    def _logistic(self, margin: str) -> str:
        add = self.add
        return add("Reciprocal", add("Add", add("Exp", add("Neg", margin)), 1.0))

    def _share(self, member: Member, margin: str) -> str:
        if member.votes_above is not None:
            votes = self.add("Greater", margin, member.votes_above)
            return self.add("Where", votes, member.weight, 0.0)
        return self.add(
            "Mul", self._logistic(margin) if member.is_log_odds else margin, member.weight
        )

    def _cut(self) -> str:
        add, cuts = self.add, self.recipe.cuts
        tie = 0.0 if self.recipe.keeps_order else TIE
        if not cuts.readers:
            return add.constant(cuts.common + tie)
        totals = np.array([*cuts.of_groups.values(), cuts.common])[:, None] + tie
        return add("Gather", totals, self._group())

    def _shift(self, total: str) -> str | float:
        """Add up the part of each ramp that lies below the total."""
        if not (shifts := self.recipe.shifts):
            return 0.0
        add, group, (knots, values, slopes) = self.add, self._group(), ramps(shifts)
        parts = knots[:, :-1], knots[:, 1:], slopes, values[:, :1]
        lows, highs, rises, first = (add("Gather", part, group) for part in parts)
        climbed = add("Sub", add("Min", add("Max", total, lows), highs), lows)
        return add("Add", first, add("ReduceSum", add("Mul", climbed, rises), [1]))

    def _group(self) -> str:
        """Return each row's place among the groups, or one more for an unknown group."""
        add, cuts = self.add, self.recipe.cuts
        # A group is one number, whose digits are its codes in the protected columns.
        sizes = [len(names) + 1 for names in cuts.names]
        units = np.cumprod([1, *sizes[:-1]])
        digits = (add("Mul", self.code(one), u) for one, u in zip(cuts.readers, units, strict=True))
        return add(
            "LabelEncoder",
            reduce(lambda first, second: add("Add", first, second), digits),
            domain=ML,
            keys_int64s=(np.array(list(cuts.of_groups)) @ units).tolist(),
            values_int64s=list(range(len(cuts.of_groups))),
            default_int64=len(cuts.of_groups),
        )

    def _in_order_near(self, cut: str, forest: Forest, total: str) -> str:
        """Add up again, in the model's order, the rows next to the cut: threads take another."""
        add = self.add
        near = add("Less", add("Abs", add("Sub", total, cut)), _NEAR)
        rows = add("Reshape", add("NonZero", add("Reshape", near, [-1])), [-1])
        leaves = self._forest(forest, add("Gather", self.matrix(forest), rows), apart=True)
        sums = add("Gather", add("CumSum", leaves, 1), [-1], axis=1)
        return add("ScatterElements", total, add.column(rows), sums)


def _any_of(characters: str) -> str:
    return "[" + "".join(f"\\x{{{ord(one):x}}}" for one in characters) + "]"


_BLANK, _POINT = _any_of(SPACES + INVISIBLE) + "*", r"(?:\.0*)?"


def _pattern(text: str) -> str:
    """Match a tidy text in RE2's syntax, with any spacing and, if a whole number, a final .0."""
    spelled = (one if one.isalnum() else f"\\x{{{ord(one):x}}}" for one in text)
    spaced = "".join(spelled).replace(r"\x{20}", _any_of(SPACES) + "+")
    return spaced + _POINT * text.lstrip("-").isdigit()


def _joined(patterns: Iterable[str]) -> Iterator[str]:
    """Yield a few patterns that together match what any of these does, in any case."""
    batches, length = list[list[str]](), _PATTERN_LENGTH
    for pattern in sorted(patterns):
        if (length := length + len(pattern)) >= _PATTERN_LENGTH:
            batches.append([])
            length = len(pattern)
        batches[-1].append(pattern)
    for batch in batches:
        yield f"(?i){_BLANK}(?:{'|'.join(batch)}){_BLANK}"
