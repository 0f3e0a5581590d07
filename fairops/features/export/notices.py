"""What `export` warns of."""

from fairops.errors import counted
from fairops.notices import notice


@notice
def export_differs(differing: int, rows: int, first: str) -> str:
    """`--check` found a decision that differs, so nothing was written."""
    return (
        f"The export decides {differing:,} of {counted(rows, 'row')} otherwise than the model, so "
        f"it was not written. {first}"
    )


@notice
def export_scores_differ(largest: float, first: str) -> str:
    return f"Every decision is the same, but scores differ by up to {largest:.2g}. {first}"


@notice
def checked_by_stand_in(engine: str) -> str:
    return (
        f"No PostgreSQL server ran the check: {engine} ran the query in its place. Compare your "
        "server's output with `fairops predict` once."
    )


@notice
def export_output_renamed(column: str, written_as: str) -> str:
    return f"The table already has a column '{column}', so the export's own is '{written_as}'."


@notice
def export_names_column_otherwise(header: str, column: str) -> str:
    return f"The table has '{header}', which the export calls '{column}', as training did."


@notice
def model_adds_in_float32(classifier: str) -> str:
    return (
        f"{classifier} adds up in float32, and the export in doubles. A score within about 1e-6 of "
        "the cut can fall on its other side."
    )


@notice
def unknown_category_is_scored(column: str, category: str) -> str:
    return (
        f"The model's pipeline refuses an unknown category in '{column}'. An export cannot, and "
        f"scores it as '{category}'."
    )


@notice
def export_not_logged(cause: str) -> str:
    return f"The export was written, but not logged beside the model. {cause}"
