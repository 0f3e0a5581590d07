"""What `predict` warns of. `explain` shares those on rows that are unlike the training rows."""

from fairops.errors import counted
from fairops.notices import notice


@notice
def model_lacks_labels() -> str:
    return (
        "This model does not store its labels, so the output has no `predicted_label`; its "
        "`prediction` is 1 for the positive class. Promote it, or train it with --fresh."
    )


@notice
def column_renamed(column: str, kept_as: str) -> str:
    return f"The file already has a column '{column}'; the output keeps it as '{kept_as}'."


@notice
def rows_of_unknown_group(count: int, rows: int, first: int) -> str:
    return (
        f"{count:,} of {rows:,} rows, starting at row {first}, are of no group that the model "
        "knows, and were decided by the common threshold."
    )


@notice
def small_background(source: str, rows: int) -> str:
    return (
        f"Reasons say how a row differs from the background, and {source} has only "
        f"{counted(rows, 'row')}."
    )


@notice
def forced_despite_fault(source: str, fault: str) -> str:
    """A column is so unlike the training rows that only `--force` lets the table be scored."""
    return f"In {source}, {fault}"


@notice
def code_scored_as_empty(column: str, share: str, example: str) -> str:
    return f"In {share}, '{column}' held a code, which was scored as an empty cell ({example})."


@notice
def far_from_training(column: str, share: str, example: str) -> str:
    return (
        f"In {share}, '{column}' lies far outside the numbers that the model learned from "
        f"({example})."
    )


@notice
def new_category(column: str, share: str, example: str) -> str:
    return (
        f"In {share}, '{column}' was scored as a category that the model does not know ({example})."
    )


@notice
def maybe_another_unit(column: str, example: str) -> str:
    return f"'{column}' may be in another unit than in training ({example})."


@notice
def input_always_empty(column: str) -> str:
    return f"'{column}' is empty in every row."
