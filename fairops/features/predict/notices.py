"""What `predict` warns of. `explain` shares those on rows that are unlike the training rows."""

from fairops.errors import counted, listing
from fairops.notices import notice


@notice
def model_lacks_labels() -> str:
    return (
        "This model does not store its labels, so the output has no `predicted_label`; its "
        "`prediction` is 1 for the positive class. Promote it, or train it with --fresh."
    )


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


def _with_counts(counts: dict[str, int]) -> str:
    return listing(f"'{name}' in {counted(count, 'row')}" for name, count in counts.items())


@notice
def protected_reasons(rows: dict[str, int]) -> str:
    return (
        f"A protected trait, or a column named like one, is among the reasons: "
        f"{_with_counts(rows)}. It counted against those people, which the law may forbid. "
        "`reason_note` marks them."
    )


@notice
def empty_reasons(rows: dict[str, int]) -> str:
    return (
        f"An empty cell is among the reasons: {_with_counts(rows)}. With the cell filled in, the "
        "decision might differ. `reason_note` marks those rows."
    )


@notice
def reasons_without_code(rows: dict[str, int]) -> str:
    return f"No reason code fits these reasons, whose code is left empty: {_with_counts(rows)}."


@notice
def code_for_both_directions(codes: list[str]) -> str:
    return (
        f"One sentence went both to people whose number was too high and to those whose number was "
        f"too low: {listing(codes)}. If it suits only one of them, give its code a `when`."
    )


@notice
def inputs_without_reason_code(inputs: list[str]) -> str:
    return f"No reason code is for {listing(inputs)}. As reasons, they will have an empty code."
