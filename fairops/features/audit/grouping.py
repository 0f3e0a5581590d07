"""The groups of an audit's rows, where some rows may lack one of the protected columns."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from fairops.data.names import bisg_places
from fairops.data.rows import Rows
from fairops.errors import InputError, listing
from fairops.features.audit.inputs import Inputs
from fairops.metrics import Comparison, Groups
from fairops.metrics.probable import ProbableGroups
from fairops.model.columns import MISSING
from fairops.options import AuditOptions
from fairops.values import match_key


class Grouped(NamedTuple):
    everyone: Rows
    rows: Rows
    """Those that have a group."""
    drops: bool
    """Whether a row is kept for any protected column that it has, and left out of the others."""

    @classmethod
    def read(cls, inputs: Inputs, options: AuditOptions) -> Self:
        everyone = Rows.of(inputs.table, inputs.roles, options.missing)
        roles = inputs.roles
        drops = options.missing_groups == "drop" and bool(roles.groups)
        drops = drops and len(roles.groups) + len(roles.probable) > 1
        rows = _in_any_group(everyone, options) if drops else everyone.grouped_as(options)
        if roles.probable:  # A row with no probabilities is in no table.
            lacking = dict.fromkeys(roles.probable, len(everyone) - len(rows))
            rows = replace(rows, unknown=rows.unknown | lacking)
        return cls(everyone, rows, drops)

    @property
    def dropped(self) -> int:
        return len(self.everyone) - len(self.rows)

    @property
    def drops_missing(self) -> bool:
        """Whether some of the rows that are kept do lack a column."""
        return self.drops and bool((self.rows.protected == MISSING).to_numpy().any())

    def groups(self, rows: Rows, options: AuditOptions) -> Groups:
        """Return the groups of some rows. A share in --min-group counts those with none too."""
        if options.missing_groups == "drop" and rows.roles.groups:
            _lacking(rows)  # The complete rows may have gone with their labels.
        comparison = Comparison(min_group=options.min_group or Comparison.min_group)
        least = comparison.least_rows(len(rows) + self.dropped)
        groups = rows.groups(options.model_copy(update={"min_group": str(least)}))
        if isinstance(groups, ProbableGroups):
            return replace(groups, places=bisg_places(rows.table, rows.roles.of_chances))
        return groups


def _in_any_group(rows: Rows, options: AuditOptions) -> Rows:
    """Drop only the rows that lack every protected column. The others count where they can."""
    rows = rows.with_probabilities("drop")
    rows = rows.grouped_as(options.model_copy(update={"missing_groups": "group"}))
    lacking = _lacking(rows)
    if match_key(MISSING) in map(match_key, options.reference.values()):
        raise InputError(f"--missing-groups drop leaves no group {MISSING} to be the --reference.")
    return rows if rows.probabilities else rows.take(np.asarray(~lacking.all(1)))


def _lacking(rows: Rows) -> np.ndarray:
    """Return which groups are unknown, indexed [row, column], unless every row lacks one."""
    lacking = (rows.protected == MISSING).to_numpy()
    if lacking.any(1).all():
        raise InputError(f"No row has a group in each of {listing(rows.protected)}. Give fewer.")
    return lacking
