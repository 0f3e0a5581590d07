"""Comparing an export with its model, on the user's rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairops.features.export.engines import Engine
from fairops.features.export.recipe import Categories, Recipe
from fairops.features.predict import Screen, model_inputs
from fairops.io.table import Table
from fairops.model.columns import select
from fairops.model.fitted import FittedModel
from fairops.options import Layout
from fairops.values import as_numbers, places_among, row_at, tidy, widened


@dataclass
class Check:
    engine: str
    rows: int = 0
    differing_decisions: int = 0
    largest_score_difference: float = 0.0
    first_difference: str | None = None
    """In words, the first row whose decision differs, or else the first whose score does."""


def compare(
    model: FittedModel, recipe: Recipe, engine: Engine, chunks: Iterable[Table], layout: Layout
) -> Check:
    check, screen = Check(engine.name), Screen(model, "the table")
    for table in chunks:
        inputs = model_inputs(table, model, layout)
        scores, decisions = model.decide(*screen.encode(inputs))
        cells = _as_given(table, inputs, model, recipe)
        own_scores, own_decisions = engine.run(cells)
        differs = ~_agree(own_decisions, decisions, recipe)
        distances = np.nan_to_num(abs(own_scores - scores), nan=1)
        odd = differs if differs.any() else ~_agree(own_scores, scores, recipe)
        is_first = not (check.differing_decisions if differs.any() else check.first_difference)
        if is_first and odd.any():
            at = int(odd.argmax())
            cause = _cause(recipe, engine, cells.iloc[[at]], scores[at], decisions[at])
            check.first_difference = (
                f"In {row_at(cells, at)}, the model gives the score {scores[at]:.9g} and the "
                f"prediction {decisions[at]:.9g}, and the export {own_scores[at]:.9g} and "
                f"{own_decisions[at]:.9g}. {cause}"
            ).strip()
        check.rows += len(cells)
        check.differing_decisions += int(differs.sum())
        check.largest_score_difference = max(check.largest_score_difference, float(distances.max()))
    return check


def _agree(own: np.ndarray, given: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Whether an export's outputs are the model's, to within rounding. An amount's is relative."""
    return abs(own - given) <= recipe.tolerance * (abs(given).max() if recipe.is_amount else 1)


def _as_given(
    table: Table, inputs: pd.DataFrame, model: FittedModel, recipe: Recipe
) -> pd.DataFrame:
    """Return the cells as an engine gets them: categories untouched, numbers with their codes."""
    given = {}
    for column, cells in zip(model.columns, select(table.cells, model.columns), strict=True):
        given[column.name] = cells
        if recipe.columns[column.name]:
            read = as_numbers(widened(inputs[cells.name]), column.missing)
            if (gaps := np.isnan(read)).any():
                read = np.where(gaps, table.numbers.attempt(str(cells.name), ())[0], read)
            given[column.name] = pd.Series(read, cells.index)
    return pd.DataFrame(given, table.cells.index)


def _cause(recipe: Recipe, engine: Engine, row: pd.DataFrame, score: float, decision: int) -> str:
    """Spell the row's categories as training did, and blame those that the export needs so."""
    known = {}
    for source in recipe.sources:
        if isinstance(source, Categories) and pd.notna(cell := row[source.name].iloc[0]):
            texts = ["", *source.listed]
            if (place := places_among(texts, [tidy(cell)])[0]) >= 0 and texts[place] != str(cell):
                known[source.name] = texts[place]

    def outputs(respelled: dict[str, str]) -> tuple[bool, bool]:
        changed = pd.DataFrame(dict(row.items()) | respelled, row.index)
        same = _agree(np.ravel(engine.run(changed)), np.array([score, decision]), recipe)
        return same[0], same[1]

    if all(outputs(known)):
        for name, text in known.items():
            if not all(outputs({other: own for other, own in known.items() if other != name})):
                return (
                    f"Its '{name}' is {str(row[name].iloc[0])!r}, which the model takes for "
                    f"{text!r} and the export does not. Spell it so in the table."
                )
    if outputs({})[0]:
        return "Its score is on the cut, to within rounding."
    gaps = [name for name, cells in row.items() if cells.isna().all() and not recipe.columns[name]]
    if gaps:
        return (
            f"Its '{gaps[0]}' is empty. If pandas read a category such as NA so, pass "
            "keep_default_na=False."
        )
    return ""
