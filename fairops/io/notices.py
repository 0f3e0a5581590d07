"""The wording of the notices about how a file was read or written."""

from fairops.errors import listing
from fairops.notices import notice


@notice
def title_skipped(file: str, header_row: int) -> str:
    return f"{file}: the header is row {header_row}; the text above it was skipped."


@notice
def units_skipped(file: str, row: int) -> str:
    return f"{file}: row {row} has units under the header, and no data; it was skipped."


@notice
def totals_skipped(file: str, row: int) -> str:
    return f"{file}: row {row} has the totals of the rows above it; it was skipped."


@notice
def row_names(file: str) -> str:
    return f"{file}: the header is one cell short, as R writes it, so rows start with a name."


@notice
def repeated_column_names(file: str, repeats: list[str]) -> str:
    return f"{file} repeats a column's name. The repeats are read as {listing(repeats, 5)}."


@notice
def several_sheets(file: str, sheets: list[str]) -> str:
    return (
        f"{file} has tables on the sheets {listing(sheets)}; the first was read. "
        "Choose another with --sheet."
    )


@notice
def column_renamed(column: str, kept_as: str) -> str:
    return f"The file already has a column '{column}'; the output keeps it as '{kept_as}'."


@notice
def numbers_respelled(columns: list[str]) -> str:
    return (
        f"The added columns have decimal points, and the table has decimal commas. So that "
        f"{listing(columns)} cannot be misread, 1.234 is written 1234, and 1,234 is written 1,2340."
    )
