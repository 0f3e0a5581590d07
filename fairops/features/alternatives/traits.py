"""Inputs that are named like other protected traits, by which no gap may be opened."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fairops.data.problem import Problem
from fairops.features.alternatives.claims import (
    RATIO,
    TRAIT,
    Claim,
    Terms,
    ratio_to_beat,
    side_by_side,
)
from fairops.features.alternatives.margins import judged_pairs, lower_bound, pair_ratios
from fairops.features.alternatives.vetoes import veto, veto_level
from fairops.metrics import Comparison, Groups, Predictions
from fairops.model.columns import looks_protected
from fairops.model.encoder import Encoder
from fairops.stats.bootstrap import bootstrap, reweigh

ROOM = 0.02
"""How far a trait's impact ratio may fall, as any other model moves it a little."""
_BANDS, _MOST_VALUES, _DRAWS = 4, 8, 200


@dataclass(frozen=True, eq=False)
class Traits:
    """How to group rows by each such input, as fixed from the searched rows."""

    encoder: Encoder
    edges: dict[str, np.ndarray]
    """For each number with many values, its quartiles."""
    comparison: Comparison

    @classmethod
    def of(cls, training: Problem) -> Self:
        inputs = tuple(c for c in training.unaware.inputs if looks_protected(c.name))
        own = replace(training, inputs=inputs)
        edges = {
            name: np.unique(np.nanquantile(cells, np.arange(1, _BANDS) / _BANDS, method="lower"))
            for name, cells in own.encoder.named(own.table, own.encoded.codes).items()
            if cells.dtype != "category" and cells.nunique() > _MOST_VALUES
        }
        return cls(own.encoder, edges, Comparison(min_group=training.groups.comparison.min_group))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.encoder.columns)

    def groups(self, table: pd.DataFrame) -> dict[str, Groups]:
        found = {}
        for name, cells in self.encoder.named(table, self.encoder.encode(table).codes).items():
            if (edges := self.edges.get(name)) is not None:
                bands = [*(f"up to {edge:g}" for edge in edges), f"over {edges[-1]:g}"]
                cells = pd.cut(cells, [-np.inf, *edges, np.inf], labels=bands)
            elif cells.dtype != "category":
                cells = cells.map("{:g}".format, na_action="ignore")
            found[name] = Groups.of(
                pd.DataFrame({name: cells.astype(object).fillna("missing")}), self.comparison
            )
        return found


def trait_ratios(rows: Predictions, traits: Mapping[str, Groups]) -> dict[str, float]:
    return {name: float(replace(rows, groups=own).value(RATIO)) for name, own in traits.items()}


def trait_vetoes(
    own: Predictions,
    incumbent: Predictions,
    traits: Mapping[str, Groups],
    claims: list[Claim],
    terms: Terms,
) -> Iterator[Claim]:
    """Fail a candidate whose impact ratio by a trait is surely lower than the incumbent's, and
    than the ratio that it set out to beat. It would only have moved the gap."""
    bar = ratio_to_beat(claims)
    units = len(own.labels) if own.ids is None else len(np.unique(own.ids))
    for name, groups in traits.items():
        rows, pairs = replace(side_by_side(incumbent, [own]), groups=groups), judged_pairs(groups)
        seen = pair_ratios(rows.confusion, pairs)
        before, after = np.fmin.reduce(seen, initial=1)
        if after >= (target := np.fmin(before, bar) - ROOM):
            continue
        of_pairs = {name: lambda counts, pairs=pairs: pair_ratios(counts, pairs)}
        drawn = bootstrap([rows], (), _DRAWS, weigh=reweigh, of_pooled=of_pairs)[name]
        drawn_before, drawn_after = np.fmin.reduce(drawn, initial=1)
        falls = np.fmin(drawn_before, bar) - drawn_after
        if (least := lower_bound(target - after, falls, veto_level(terms), units)) > 0:
            pair = [groups.names[code] for code in pairs[np.nanargmin(seen[:, 1])][1:]]
            yield veto(TRAIT, float(target - least), float(target), [name], pair)
