"""The controls of an audit: reading them, and who has a counterpart in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from fairops.data.inference import numbers_or_texts
from fairops.data.labels import losses
from fairops.data.rows import Rows
from fairops.errors import InputError, listing
from fairops.features.audit import notices
from fairops.features.audit.inputs import odd_codes
from fairops.metrics.outcomes import Outcomes
from fairops.options import AuditOptions
from fairops.stats.design import Term
from fairops.values import as_categories, as_floats, match_key, widened

_MOST_CODES, _ROWS_A_CODE = 5000, 5


@dataclass(frozen=True)
class Controls:
    terms: list[Term]
    """Each control's value in each audited row."""
    complete: np.ndarray
    """Marks the rows that have every control."""
    left_out: dict[str, int]
    """How many rows of each group do not."""
    warnings: list[str]

    @classmethod
    def read(cls, rows: Rows, names: Sequence[str], options: AuditOptions) -> Self:
        """Take a column of numbers as numbers, unless --category names it."""
        declared, terms, lacking = set(map(match_key, options.category)), [], []
        complete, warnings = np.ones(len(rows), bool), list[str]()
        for name in names:
            missing, cells = options.missing_in(name), widened(rows.table.cells[name])
            if match_key(name) not in declared:
                cells = _numbers_or_texts(rows, name, missing)
            if cells.dtype.kind == "f" and match_key(name) not in declared:
                empty = np.isnan(values := as_floats(cells))
                warnings += odd_codes(name, values)
            else:
                empty = (values := as_categories(cells, missing).codes.astype(np.int32)) < 0
            terms.append(Term(name, values))
            lacking += [name] * bool(empty.any())
            complete &= ~empty
        if not complete.any():
            raise InputError(
                f"No row has a value in each of {listing(lacking)}. Give fewer controls."
            )
        lost = losses(complete, rows.protected, rows.probabilities) if lacking else []
        warnings += [notices.dropped_controls(lacking, lost)] if lacking else []
        return cls(terms, complete, {name: count for name, count, _ in lost}, warnings)

    def of(self, rows: Outcomes) -> list[Term]:
        """Return the controls of some complete rows. A table's own columns control nothing."""
        own = (one for one in self.terms if one.name not in rows.groups.columns)
        return [one.take(rows.places) for one in own]


def _numbers_or_texts(rows: Rows, name: str, missing: Sequence[str]) -> pd.Series:
    cells = rows.table.cells[name]
    if cells.dtype.kind == "M":  # A date counts as its number of days.
        return (cells - cells.min()) / np.timedelta64(1, "D")
    return numbers_or_texts(rows.table, name, missing)


def unmatched(rows: Outcomes, terms: Sequence[Term], reference: int) -> np.ndarray:
    """Count the rows with no counterpart, indexed [group, (its own, the reference's)].

    Those are in a category that no one of the other group is in, or have a number of which the
    other group's whole range lies to one side of their own group's. Stacked rows count by their
    weights, which must be their probabilities.
    """
    coded, heads = [_codes(one) for one in terms], rows.weights if rows.is_stacked else None
    counts = [None if c is None else rows.groups.totals(heads, c, c.max() + 1) for c in coded]
    found = np.zeros((len(rows.groups), 2), int)
    for group in np.flatnonzero(rows.groups.sizes).tolist():
        for way, (own, other) in enumerate([(group, reference), (reference, group)]):
            mine, theirs = rows.members[own], rows.members[other]
            alone = np.full(len(mine), not len(theirs))
            for one, codes, table in zip(terms, coded, counts, strict=True):
                if codes is not None and table is not None:
                    alone |= (table[other] < 0.5)[codes[mine]]
                elif len(mine) and len(theirs) and own != other:
                    a, b = one.values[mine], one.values[theirs]
                    alone |= a.min() > b.max() or a.max() < b.min()
            found[group, way] = alone.sum() if heads is None else round(heads[mine] @ alone)
    return found


def _codes(term: Term) -> np.ndarray | None:
    """Return a control's categories. A number with only two values is two categories."""
    if not term.is_number:
        return term.values
    is_high = term.values == term.values.max()
    return is_high.astype(np.int8) if (is_high | (term.values == term.values.min())).all() else None


def likely_codes(terms: Sequence[Term], residuals: np.ndarray) -> Iterator[str]:
    """Name the whole numbers whose values leave clearly different residuals, as codes would."""
    total = residuals @ residuals
    for name, values in (one for one in terms if one.is_number and total > 0):
        if (values[:1000] % 1).any():
            continue
        codes, distinct = pd.factorize(values)
        count, rest = len(distinct), len(values) - len(distinct)
        if 2 < count <= min(_MOST_CODES, len(values) / _ROWS_A_CODE):
            between = (np.bincount(codes, residuals) ** 2 / np.bincount(codes)).sum()
            f = between / (count - 2) / max((total - between) / rest, 1e-300)
            if between / total - count / len(values) > 0.05 and fdtrc(count - 2, rest, f) < 1e-4:
                yield name
