"""Awkward tables, the models that are trained on them, and rows that are hard to decide alike."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.problem import Problem
from fairops.data.summarizing import for_storing
from fairops.methods.fitting import fit_all
from fairops.methods.registry import make_method
from fairops.metrics import Target
from fairops.model.columns import Column
from fairops.model.policy import Policy
from fairops.model.predictors import Network, Trees
from fairops.tracking.models import save_model

NAMES = ["select", 'say "when"', "it's", "Order By", "a.b", "größe %s", "x1", "{table}", "--", "v0"]
NAMES += ["total", "back\\slash", "?", "cells", "=1+1", "key", "value", "[0]", "NULL", "row"]
WORDS = ["O'Brien", 'the "best"', "DROP TABLE", "null", "NA", "a,b", "50%", "École Élan", "Straße"]
WORDS += ["=SUM(A1)", "'=x", "c:\\dir", "a.*", "(other)", "Москва", "東京", "-- no", "NaN", "a  b"]
TREES = {"method": "boosting", "trees": 12, "leaves": 6, "leaf_rows": 5, "learning_rate": 0.3}
ADDITIVE = TREES | {"trees": 40, "leaves": 3}
_FILLERS = [999, 9999.5, -99998, 7777777, 77776, 99999999, 1e15, 123456.0, 888890, 1e5]


class Awkward:
    """A table with a column for each way of reading one, under names that the seed draws."""

    def __init__(self, seed, rows=500):
        self.random = random = np.random.default_rng(seed)
        name = iter(random.permutation(NAMES).tolist())
        self.words = random.permutation(WORDS).tolist()

        def gaps(cells, share=0.1):
            return pd.Series(cells).mask(random.random(rows) < share)

        def among(values):
            return pd.Series(random.choice(np.array(values, dtype=object), rows))

        rare = among(self.words[:6]).mask(np.arange(rows) < 3, self.words[6])
        with_outliers = np.append(random.normal(size=rows - 2), [-1e6, 1e6])
        merged = (("north", "cold"), ("Far East", "cold"), ("2", "mild"))
        made = {
            ("number", "learned"): (gaps(random.normal(5, 2, rows).round(1)), {}),
            ("number", "whole"): (random.integers(-3, 9, rows), {"missing": ("-3", "n.a.")}),
            ("number", "floored"): (random.uniform(0, 9, rows), {"floor": True, "scale": "minmax"}),
            ("number", "clipped"): (gaps(with_outliers, 0.005), {}),
            ("number", "single"): (random.random(rows).round(2).astype("f4"), {"scale": "none"}),
            ("number", "buckets"): (gaps(random.random(rows).round(1)), {"edges": (0.2, ">=0.7")}),
            ("number", "flag"): (random.integers(0, 2, rows), {}),
            ("category", "pooled"): (gaps(rare), {"missing": ("unknown",)}),
            ("category", "words"): (among(self.words[7:]), {}),
            ("category", "codes"): (among(["02139", "7", "10", "2.5", "0"]), {}),
            ("category", "flags"): (among(["True", "False"]), {}),
            ("category", "renamed"): (
                gaps(among(["north", "far east", "2", "south", "west"])),
                {"rename": merged, "rest": random.choice(["warm", None])},
            ),
        }
        self.columns = {
            role: Column(next(name), kind, **own) for (kind, role), (_, own) in made.items()
        }
        cells = zip(self.columns.values(), made.values(), strict=True)
        self.table = pd.DataFrame({column.name: own for column, (own, _) in cells})
        risk = random.normal(size=rows)
        for own in self.table.to_dict("series").values():
            codes = pd.factorize(own, sort=True)[0]
            effects = random.normal(size=codes.max() + 2)
            risk += 0.6 * (np.sort(effects) if len(effects) > 20 else effects)[codes]
        self.labels = pd.Series((risk > np.median(risk)).astype(int))
        sex = Column(next(name), "category", rename=(("f", "female"), ("m", "male")))
        self.table[sex.name] = among(["f", "m"])
        # The second is an input too.
        self.protected = sex, replace(self.columns["whole"], edges=(">=4",))

    def model(self, spec, **constraints):
        inputs = tuple(self.columns.values())
        data = Dataset("t", self.table, self.labels, Target(), inputs, self.protected)
        rows = Problem.of(data)
        rows = replace(rows, constraints=replace(rows.constraints, **constraints))
        with warnings.catch_warnings(action="ignore"):
            ((fit,),) = fit_all([make_method(spec)], [rows])
            return for_storing(fit.model, rows, ("no", "yes"))

    def network(self, *hidden, activation="relu"):
        """Its weights are drawn, which spares the quick tests TensorFlow."""
        model = self.model(TREES | {"trees": 1})
        sizes = [model.encoder.encode(self.table).dense().shape[1], *hidden, 1]
        kernels = [self.random.normal(0, 0.5, pair).astype("f4") for pair in pairwise(sizes)]
        biases = [self.random.normal(0, 0.5, size).astype("f4") for size in sizes[1:]]
        activations = [*[activation] * len(hidden), "linear"]
        return replace(model, predictor=Network(kernels, biases, activations))

    def hard_rows(self, model, rows=600):
        """Draw each cell from training's, those on and beside a split, and those it never saw."""
        cells = {}
        for column in [*self.columns.values(), self.protected[0]]:
            usual = self.table[column.name]
            if column.kind == "number":
                usual, odd = usual.astype(float), self._odd_numbers(model, column)
            else:
                usual, odd = usual.astype("str"), self._odd_texts(usual)
            drawn = usual.sample(rows, replace=True, random_state=self.random, ignore_index=True)
            odd = pd.Series(
                self.random.choice(np.array(odd, dtype=object), rows), dtype=usual.dtype
            )
            cells[column.name] = drawn.mask(self.random.random(rows) < 0.4, odd)
        return pd.DataFrame(cells)

    def _odd_numbers(self, model, column):
        points = [0.2, 0.7, float(np.float32(0.2)), float(np.float32(0.7)), 4, -3, 0.25]
        for place, coding in enumerate(model.encoder.numbers):
            if coding.column.name == column.name:
                points += coding.limits or ()
                for trees in getattr(model.predictor, "members", [model.predictor]):
                    if isinstance(trees, Trees):
                        cuts = trees.threshold[(trees.feature == place) & (trees.threshold < 1e99)]
                        points += list(cuts * coding.spread + coding.center)
        points = np.unique(points)
        near = [points + steps * np.spacing(points) * (points != 0) for steps in range(-2, 3)]
        return [*np.concatenate(near), *np.floor(points), *_FILLERS, *[np.nan] * 5]

    def _odd_texts(self, usual):
        known = usual.dropna().unique().tolist()
        spelled = [own for text in known for own in (text.upper(), f" {text.lower()}\t")]
        spelled += [text.replace(" ", " \xa0 ") for text in known]
        unseen = ["never seen", "x'; DROP TABLE t; --", "Unknown", "COLD", "(missing)", "a.b", "."]
        return [
            *spelled,
            *unseen,
            "",
            " ",
            None,
            "2139",
            "007",
            "7.00",
            "2.0",
            "1",
            "0",
            "00",
            "-7",
        ]


awkward = cache(Awkward)


def cut_at(model, threshold):
    return replace(model, policy=Policy(threshold=float(threshold)))


def saved(model, folder="model"):
    save_model(model, Path(folder))
    return folder
