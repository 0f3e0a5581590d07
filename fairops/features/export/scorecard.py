"""A recipe with no interactions as a table of points, which a person can add up."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fairops.errors import InputError, listing
from fairops.features.export import words
from fairops.features.export.doubles import Steps, after, last_where, next_is_shorter
from fairops.features.export.recipe import (
    TIE,
    Buckets,
    Coded,
    Forest,
    Layers,
    Lookup,
    Node,
    Number,
    Recipe,
    Slope,
    Split,
    source_of,
    splits_of,
)
from fairops.model.columns import MISSING

BASE, CUTOFF, OTHER, BY = "(base points)", "(cutoff)", "(other)", " × "
FLOOR, EMPTY = "(floor)", "empty"
COLUMNS = ("input", "from", "to", "category", "points")
FURTHER_COLUMNS = ("points_per_unit", "rounding", "group", "when", "codes")
"""These follow, where some row has them."""
_Row = dict[str, Any]


def scorecard(recipe: Recipe) -> pd.DataFrame:
    """List the base points, each input's points, the protected groups if any, and the cutoffs."""
    margin = recipe.members[0].margin
    if recipe.is_mixed or (isinstance(margin, Layers) and not margin.is_linear):
        kind = "A mixture of models" if recipe.is_mixed else "A network with hidden layers"
        raise _refusal(
            f"{kind} has no points to add up", "sql or onnx" if recipe.is_mixed else "onnx"
        )
    if recipe.shifts:
        raise InputError("A scorecard cannot move amounts by group. Use --format sql or onnx.")
    base, rows = _of_forest(margin) if isinstance(margin, Forest) else _of_linear(margin)
    places = {name: place for place, name in enumerate(recipe.columns)}
    rows.sort(key=lambda row: places[row["input"]])
    first = {"input": BASE, "points": base, "when": "always"}
    card = pd.DataFrame([first, *rows, *_cutoffs(recipe)])
    return card.reindex(columns=[*COLUMNS, *(name for name in FURTHER_COLUMNS if name in card)])


def _refusal(reason: str, formats: str) -> InputError:
    return InputError(
        f"{reason}, so it cannot be a scorecard. Train it with --additive, or use --format "
        f"{formats}."
    )


def _of_forest(forest: Forest) -> tuple[float, list[_Row]]:
    base, trees = forest.base, defaultdict(list)
    for tree in forest.trees:
        used = list(dict.fromkeys(source_of(split.on) for split in splits_of(tree)))
        if len(used) > 1:
            names = listing((f"'{one.name}'" for one in used), 3)
            raise _refusal(f"This model's trees have interactions, as of {names}", "sql or onnx")
        if isinstance(tree, Split):
            trees[used[0]].append(tree)
        else:
            base += tree
    rows: list[_Row] = []
    for source, own in trees.items():

        def points(values: np.ndarray, own: list[Split] = own) -> np.ndarray:
            return np.sum([_leaves(tree, values) for tree in own], axis=0)

        if isinstance(source, Number):
            steps = Steps.of(points, {split.upper for tree in own for split in splits_of(tree)})
            ranges = [(low, high, {"points": value}) for low, high, value in steps.ranges()]
            rows += _of_number(source, ranges, {"points": points(np.array([np.nan]))[0]})
        else:
            width = max(len(tree.on.values) for tree in own if isinstance(tree.on, Lookup))
            rows += _of_codes(source, "points", points(np.arange(width)).tolist())
    return base, rows


def _leaves(node: Node, values: np.ndarray) -> np.ndarray:
    """Return a tree's leaf for each of these numbers or codes of its only input."""
    if not isinstance(node, Split):
        return np.full(len(values), node)
    own = node.on.values[values] if isinstance(node.on, Lookup) else values
    left = (own <= node.upper) | (np.isnan(own) & node.gap_left)
    return np.where(left, _leaves(node.left, values), _leaves(node.right, values))


def _of_linear(layers: Layers) -> tuple[float, list[_Row]]:
    rows: list[_Row] = []
    for one in layers.inputs:
        if isinstance(one, Slope):
            rows += _of_number(one.source, _slope_ranges(one), {"points": float(one.gap[0])})
        else:
            rows += _of_codes(one.source, "points", one.values[:, 0].tolist())
    return float(layers.biases[0][0]), rows


def _slope_ranges(slope: Slope) -> list[tuple[float, float, _Row]]:
    per_unit = float(slope.weights[0]) / slope.spread
    between: _Row = {"points": -per_unit * slope.center, "points_per_unit": per_unit}
    if slope.floor or slope.single:
        between["rounding"] = "down" if slope.floor else "float32"
    if not slope.limits:
        return [(-math.inf, math.inf, between)]
    limits = np.array(slope.limits)
    low, high = last_where(lambda x: (np.floor(x) if slope.floor else x) <= limits, 2).tolist()
    clipped = limits.astype(np.float32).astype(float) if slope.single else limits
    below, above = ({"points": per_unit * (limit - slope.center)} for limit in clipped.tolist())
    ranges = [(-math.inf, low, below), (low, high, between), (high, math.inf, above)]
    return [one for one in ranges if one[0] < one[1]]


def _of_number(
    number: Number, ranges: list[tuple[float, float, _Row]], gap: _Row
) -> Iterator[_Row]:
    largest = max((abs(high) for _, high, _ in ranges[:-1]), default=0)
    for low, high, given in ranges:
        ends = {key: end for key, end in (("from", low), ("to", high)) if math.isfinite(end)}
        when = words.number_range(low, high, largest)
        yield {"input": number.name, **ends, **given, "when": when}
    listed = [*map(_plain, number.codes), *(f"size {_interval(*pair)}" for pair in number.far)]
    codes = {"codes": "; ".join(listed)} if listed else {}
    when = EMPTY + ", or one of the codes" * bool(codes)
    yield {"input": number.name, "category": MISSING, **gap, "when": when, **codes}


def _plain(number: float) -> str:
    return repr(number).removesuffix(".0")


def _interval(low: float, high: float) -> str:
    """Write low < x <= high, as [7777, 7780) where that says the same in fewer digits."""
    start = f"[{_plain(after(low))}" if next_is_shorter(low) else f"({_plain(low)}"
    if math.isinf(high):
        return f"{start}, inf)"
    return f"{start}, " + (
        f"{_plain(after(high))})" if next_is_shorter(high) else f"{_plain(high)}]"
    )


def _of_codes(source: Coded, key: str, values: list[Any]) -> Iterator[_Row]:
    if isinstance(source, Buckets):
        ranges = [
            (low, high, {key: values[int(code)]}) for low, high, code in source.steps.ranges()
        ]
        yield from _of_number(source.number, ranges, {key: values[source.gap]})
        return
    listed = {text: code for text, code in source.listed.items() if text != MISSING}
    other = OTHER
    while other in listed:
        other = f"({other})"
    rows = [(text, code, f"is {text}") for text, code in listed.items()]
    gap = EMPTY + f", or {MISSING}" * (source.listed.get(MISSING) == source.gap)
    rows += [(MISSING, source.gap, gap), (other, source.other, "any other value")]
    for category, code, when in rows:
        yield {"input": source.name, "category": category, key: values[code], "when": when}


def _cutoffs(recipe: Recipe) -> Iterator[_Row]:
    cuts = recipe.cuts
    if recipe.floor is not None:
        yield {"input": FLOOR, "points": recipe.floor, "when": "in place of a lower total"}
    if recipe.is_amount:
        return
    for reader, names in zip(cuts.readers, cuts.names, strict=True):
        yield from _of_codes(reader, "group", [*names, "(unknown)"])
    rule = f"prediction {recipe.meanings[1]} if the total is above this, else {recipe.meanings[0]}"
    for codes, cut in cuts.of_groups.items():
        group = BY.join(names[code] for names, code in zip(cuts.names, codes, strict=True))
        yield {
            "input": CUTOFF,
            "points": cut + TIE,
            "group": group,
            "when": f"in this group, {rule}",
        }
    when = f"in any other group, {rule}" if cuts.readers else rule
    yield {"input": CUTOFF, "points": cuts.common + TIE, "when": when}
