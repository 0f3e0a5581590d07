"""What `bisg` warns of. No notice quotes a cell, since the cells are names and addresses."""

from fairops.errors import counted, listing
from fairops.notices import notice

ADVICE = {
    "surname": "It should hold the surname alone.",
    "first_name": "It should hold the first name.",
    "zip": "It should hold US ZIP codes; those of post-office boxes are not listed.",
    "tract": (
        "It should hold tracts of the 2020 census in 11 digits, with state and county, such as "
        "25017353101. A spreadsheet may have rounded them, as to 2.50174E+10."
    ),
}


@notice
def too_few_to_fit(rows: int, fewest: int) -> str:
    return (
        f"The census lists the surnames of {counted(rows, 'row')}, and fitting the table's own mix "
        f"of races takes {fewest:,}. The standard formula was used, which takes these people to be "
        "like their neighbours, or like the nation."
    )


@notice
def few_matched(column: str, matched: int, rows: int, first: int, advice: str) -> str:
    return (
        f"Only {matched:,} of {counted(rows, 'cell')} in '{column}' matched the census; the first "
        f"that did not is in row {first}. {advice}"
    )


@notice
def no_place() -> str:
    return (
        "Names alone hardly tell Black people from White people. Add --zip or --tract if the "
        "table has them."
    )


@notice
def gaps_written_as_nan(column: str, rows: int) -> str:
    return (
        f"'{column}' has NaN in {counted(rows, 'row')}, too many to be people of that name. They "
        "were read as empty."
    )


@notice
def estimates_replaced(columns: list[str]) -> str:
    return f"The table has been through bisg before. Its {listing(columns)} gave way to new ones."
