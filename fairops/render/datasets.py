"""A dataset in plain text, to be checked by eye before training."""

import textwrap
from typing import Any

import numpy as np

from fairops.data.dataset import Dataset
from fairops.data.rows import SAME_INPUTS
from fairops.metrics import Groups, counts
from fairops.model.columns import Column
from fairops.model.policy import Policy
from fairops.render.constraints import constraint_sentences
from fairops.render.text import amount_text, comparison_text

_WIDTH = 80
_MOST_LISTED = 40


def positive_share(dataset: Dataset) -> str:
    share = f"{dataset.labels.mean():.1%} of rows"
    if dataset.weights is None:
        return share
    return f"{share}, {dataset.labels @ dataset.weights / dataset.weights.sum():.1%} by weight"


def label_text(dataset: Dataset) -> str:
    if dataset.target.is_amount:
        low, middle, high = map(amount_text, np.quantile(dataset.labels, [0, 0.5, 1]))
        return f"an amount from {low} to {high}, with the median {middle}"
    negative, positive = dataset.classes
    return f"positive class '{positive}' ({positive_share(dataset)}), negative '{negative}'"


def describe(dataset: Dataset) -> str:
    """Column types, the positive class, group sizes and label rates, within 80 columns."""
    own_test = "" if dataset.test_rows is None else f", {len(dataset.test_rows):,} kept for tests"
    lines = [
        f"{dataset.name}: {len(dataset.labels):,} rows{own_test}",
        f"Label: {dataset.labels.name}; {label_text(dataset)}",
        f"Favorable: {_favorable(dataset)}",
    ]
    kinds = {
        "Numbers": [c for c in dataset.inputs if not c.is_categorical],
        "Numbers in buckets": [c for c in dataset.inputs if c.edges],
        "Categories": [c for c in dataset.inputs if c.kind == "category"],
    }
    for kind, columns in kinds.items():
        if columns:
            shown = ", ".join(_column(dataset, column) for column in columns[:_MOST_LISTED])
            rest = len(columns) - _MOST_LISTED
            lines.append(f"{kind}: {shown}" + (f" and {rest:,} more" if rest > 0 else ""))
    seen = "an input" if set(dataset.protected) & set(dataset.inputs) else "not an input"
    groups = dataset.intersections
    names = [name + ", estimated" * (name in groups.probable) for name in groups.columns]
    lines.append(f"Protected: {' × '.join(names)} ({seen})")
    lines += [*comparison_text(dataset.comparison), *_row_lines(dataset)]
    lines += constraint_sentences(dataset.constraints, dataset.labels.name, dataset.target.positive)
    wrapped = [
        textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines
    ]
    return "\n".join([*wrapped, *_group_lines(dataset)]).replace("\xa0", " ")


def _favorable(dataset: Dataset) -> str:
    label = str(dataset.labels.name)
    if dataset.direction == "unknown":
        what = "the gap in means" if dataset.target.is_amount else "impact ratios"
        return f"not stated. For {what}, add {dataset.target.favorable_choices}."
    return dataset.target.directed(Policy()).meaning(label, dataset.classes)


def _row_lines(dataset: Dataset) -> list[str]:
    lines, roles = [], dataset.roles
    if "count" in roles:
        lines.append(f"Count: {roles['count']}; each person is one of the rows shown here")
    if (weights := dataset.weights) is not None:
        lines.append(
            f"Weight: {roles['weight']}, from {weights.min():g} to {weights.max():g}; the shares "
            "shown here are unweighted"
        )
    if dataset.ids is not None:
        source = "copies of a row share one" if roles["id"] == SAME_INPUTS else roles["id"]
        lines.append(f"Id: {source}, {dataset.ids.max() + 1:,} different")
    if dataset.times is not None and dataset.period:
        first, last = dataset.period
        lines.append(f"Time: {roles['time']}, {dataset.times.max() + 1:,} from {first} to {last}")
    return lines


def outline(dataset: Dataset) -> dict[str, Any]:
    """Return the facts of `describe` for programs."""
    groups, sizes, rates = _group_figures(dataset)
    return {
        "name": dataset.name,
        "rows": len(dataset.labels),
        "test_rows": None if dataset.test_rows is None else len(dataset.test_rows),
        "label": dataset.labels.name,
        "regression": (is_amount := dataset.target.is_amount),
        "positive": dataset.target.positive,
        "negative": None if is_amount else dataset.classes[0],
        "favorable": None if dataset.direction == "unknown" else dataset.classes[dataset.favorable],
        "roles": dataset.roles,
        "constraints": dataset.constraints.to_json(),
        "inputs": [
            {"name": c.name, "kind": c.kind, "edges": list(c.edges)} for c in dataset.inputs
        ],
        "groups": [
            {
                "group": key,
                "rows": int(size),
                "label_mean" if is_amount else "label_rate": float(rate),
            }
            for key, size, rate in zip(groups.keys.to_dict("records"), sizes, rates, strict=True)
        ],
        "digest": dataset.digest,
    }


def _group_figures(dataset: Dataset) -> tuple[Groups, np.ndarray, np.ndarray]:
    groups = dataset.intersections
    mean = counts.divide if dataset.target.is_amount else counts.rate
    rates = mean(groups.totals(dataset.labels.to_numpy()), groups.totals())
    return groups, groups.head_counts(), np.where(groups.are_clear, rates, np.nan)


def _column(dataset: Dataset, column: Column) -> str:
    values = dataset.table[column.name]
    notes = [f"{len(column.categories(values).categories):,}"] if column.is_categorical else []
    if empty := values.isna().sum():
        notes.append(f"{empty:,} empty")
    text = f"{column.name} ({', '.join(notes)})" if notes else column.name
    return text.replace(" ", "\xa0")  # so that a line does not break inside it


def _share(rate: float) -> str:
    return "–" if np.isnan(rate) else f"{rate:.1%}"


def _group_lines(dataset: Dataset) -> list[str]:
    groups, sizes, rates = _group_figures(dataset)
    room = _WIDTH - 24
    names = [name if len(name) <= room else f"{name[: room - 1]}…" for name in groups.names]
    width = max(len("group"), *map(len, names))
    heading, text = ("mean", amount_text) if dataset.target.is_amount else ("positive", _share)
    return [f"  {'group':<{width}} {'rows':>10} {heading:>9}"] + [
        f"  {name:<{width}} {size:>10,} {text(rate):>9}"
        for name, size, rate in zip(names, sizes, rates, strict=True)
    ]
