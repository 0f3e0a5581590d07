"""What a reader should know about a table, its groups and its splits."""

import math
import shlex
from collections.abc import Sequence

from fairops.errors import counted, listing, shortened
from fairops.notices import notice

Sizes = Sequence[tuple[str, int]]
"""Groups, each with its number of rows."""
Losses = Sequence[tuple[str, int, int]]
"""Groups, each with the rows that it lost and the rows that it had."""


def _sizes(groups: Sizes) -> str:
    return listing([f"'{name}' ({rows:,})" for name, rows in groups], 8)


def _quoted(values: Sequence[str], most: int = 20) -> str:
    return listing([f"'{value}'" for value in values], most)


def dropped_rows(reason: str, groups: Losses) -> str:
    each = [f"{name} {lost:,} of {rows:,}" for name, lost, rows in groups]
    lost, rows = sum(group[1] for group in groups), sum(group[2] for group in groups)
    return (
        f"Dropped {lost:,} of {rows:,} rows, {reason}: {listing(each)}. "
        "Every rate and gap describes only the rows that are left."
    )


def missing_flags(values: Sequence[str]) -> str:
    return " ".join(f"--missing {shlex.quote(value)}" for value in values)


def share_of_copies(copies: int, rows: int) -> str:
    return f"{copies / rows:.1%} of the rows ({copies:,} of {rows:,}) are copies of another row."


@notice
def no_header(names: Sequence[str]) -> str:
    return (
        f"The first row ({listing(names, 4)}) looks like data, not like column names. If the file "
        "has no header, name its columns with --columns A,B,… (`header` in a dataset YAML)."
    )


@notice
def row_names() -> str:
    return (
        "The first column has no name and differs in every row, so it is taken for row names "
        "and is no input. If it is one, name it."
    )


@notice
def unused_rename(column: str, values: Sequence[str]) -> str:
    return f"`rename` lists {_quoted(values)}, which '{column}' does not hold. Check the spelling."


@notice
def unused_missing(code: str, column: str | None) -> str:
    place = "" if column is None else f" of '{column}'"
    return f"No cell{place} is '{code}', so that value of --missing has no effect."


@notice
def dropped_unwanted(dropped: int, rows: int, reason: str) -> str:
    return f"Dropped {dropped:,} of {rows:,} rows that {reason}."


@notice
def dropped_weightless(dropped: int, rows: int, column: str) -> str:
    return f"Dropped {dropped:,} of {rows:,} rows, in which '{column}' is 0."


@notice
def dropped_ungrouped(dropped: int, rows: int, column: str) -> str:
    return f"Dropped {dropped:,} of {rows:,} rows, in which '{column}' is missing."


@notice
def dropped_unlabelled(column: str, groups: Losses) -> str:
    """Rows with no label were dropped, so many from each group."""
    return dropped_rows(f"in which '{column}' is missing", groups)


@notice
def dropped_other_labels(column: str, values: Sequence[str], groups: Losses) -> str:
    """Rows whose label is in neither class were dropped, so many from each group."""
    return dropped_rows(f"in which '{column}' is {_quoted(values, 8)}", groups)


@notice
def unknown_is_negative(negatives: Sequence[str], unknown: Sequence[str]) -> str:
    return (
        f"--negative rest counts {listing(map(repr, negatives), 8)} as negative. "
        f"Where the outcome is unknown, give {missing_flags(unknown)} --missing-labels drop."
    )


@notice
def weights_like_counts(column: str, rows: int, people: float) -> str:
    return (
        f"--weight takes these {rows:,} rows for the whole sample, in group sizes, intervals and "
        f"tests. If they stand for {people:,.0f} people, give --count {shlex.quote(column)} "
        "instead."
    )


@notice
def joined_groups(column: str, usual: str, other: str) -> str:
    return (
        f"'{usual}' and '{other}' in '{column}' are read as one group. If they are two groups, "
        f"give --category {shlex.quote(column)}."
    )


@notice
def similar_groups(column: str, first: str, second: str) -> str:
    return (
        f"'{first}' and '{second}' in '{column}' count as two groups. If they are one, "
        "spell them alike."
    )


@notice
def placeholder_group(column: str, value: str, in_estimator: bool) -> str:
    way_out = (
        "make those cells None, and set missing_groups."
        if in_estimator
        else f"say so with {missing_flags([value])} (missing= in Python), and add "
        "--missing-groups drop or group."
    )
    return (
        f"'{value}' in '{column}' counts as a group, but looks like a missing value. If it is one, "
        + way_out
    )


@notice
def small_groups(groups: Sizes, decide_gaps: bool) -> str:
    effect = (
        "They still decide gaps such as dem_disp, since fewer than two groups are larger."
        if decide_gaps
        else "They are shown, but decide no gap (--min-group)."
    )
    return (
        f"Some groups are too small to judge: {_sizes(groups)}. {effect} "
        "Check that none is a misspelling."
    )


@notice
def unjudged_groups(column: str, groups: Sizes, least: int, is_undefined: bool) -> str:
    return (
        f"The impact ratio for '{column}' leaves out groups of under {least:,} rows "
        f"(--min-group): {_sizes(groups)}."
    ) + " With fewer than two groups left, it is undefined." * is_undefined


@notice
def inferred_id(column: str) -> str:
    return (
        f"The rows that share a value of '{column}' also share inputs and nearly always the "
        f"label, so they are kept on one side of every split, as with --id {shlex.quote(column)}."
    )


@notice
def copied_rows(copies: int, rows: int, kept_together: bool) -> str:
    """Many rows are copies of others, and a model must not be tested on what it has learned."""
    effect = (
        "Each stays with its copies on one side of every split, and they count as one person in "
        "tests. If they are different people, number the rows and give --id."
        if kept_together
        else "Unless they are different people, a model is tested on rows that it has learned: "
        "remove them, or name the column that says who is who with --id."
    )
    return f"{share_of_copies(copies, rows)} {effect}"


@notice
def missing_code(column: str, codes: Sequence[str], rows: int, low: float, high: float) -> str:
    flags = missing_flags([f"{column}={code}" for code in codes])
    return (
        f"Column '{column}' has {' and '.join(codes)} in {counted(rows, 'row')}, apart from its "
        f"other values ({low:g} to {high:g}), and read as an amount. If that means that the value "
        f"is unknown, give {flags}."
    )


@notice
def outlier(column: str, row: str, value: float, more: int, low: float, high: float) -> str:
    like = f", like {counted(more, 'more cell')}" * bool(more)
    return (
        f"In column '{column}', {row} is {value:.15g}, which is far outside the others ({low:g} to "
        f"{high:g}){like}. Models clip such a cell. If it is a mistake, correct it; if it means "
        f"that the value is unknown, give {missing_flags([f'{column}={value:.15g}'])}."
    )


@notice
def numbers_as_categories(column: str, cell: str) -> str:
    return f"Column '{column}' holds numbers, but {cell}, so it is read as categories."


@notice
def empty_input(column: str) -> str:
    return f"Column '{column}' is empty. Leave it out with --drop '{column}'."


@notice
def date_input(column: str, may_be_time: bool) -> str:
    return (
        f"Column '{column}' holds dates, which a model reads as unrelated categories. Leave it out "
        f"with --drop '{column}'."
    ) + f" To test on later rows than are trained on, give --time '{column}'." * may_be_time


@notice
def identifier_input(column: str, may_be_id: bool) -> str:
    return (
        f"Column '{column}' looks like an identifier, from which a model learns nothing that "
        f"carries over. If it is one, leave it out with --drop '{column}'."
    ) + f" If its repeats are the same people, give --id '{column}' instead." * may_be_id


@notice
def label_giveaway(column: str, may_be_weight: bool) -> str:
    return (
        f"Column '{column}' gives the label away: it predicts it almost perfectly by itself. "
        f"Leave it out with --drop '{column}'."
    ) + f" If it holds sampling weights, give --weight '{column}' instead." * may_be_weight


@notice
def code_as_amount(column: str) -> str:
    return (
        f"Column '{column}' is named like an identifier or a code, but is read as an amount. If "
        f"its numbers are codes, give --category '{column}'."
    )


@notice
def rare_categories(column: str, count: int, example: str) -> str:
    return (
        f"Column '{column}' is read as {count:,} categories, such as '{shortened(example, 40)}', "
        "most of them too rare to learn from. If they are amounts, write them as plain numbers; "
        "if they are codes, merge them into fewer."
    )


def _share(share: float) -> str:
    """Write a share with about two digits of whichever is smaller, it or the rest."""
    return f"{share:.{1 - math.floor(math.log10(min(share, 1 - share)) + 0.5)}f}"


@notice
def rare_label(label: str, shares: dict[str, float], threshold: float, is_directed: bool) -> str:
    """One class is so rare that the default cut will give nearly everyone the same answer."""
    if is_directed:
        favored = next(iter(shares.values()))  # The favorable class comes first.
        way = f"--select {_share(favored)} for the share that gets the favorable decision"
    else:
        way = ", or ".join(
            f"--favorable {shlex.quote(name)} --select {_share(share)} if {label} = {name} "
            "is good for a person"
            for name, share in shares.items()
        )
    rarer = min(shares, key=shares.__getitem__)
    return (
        f"Only {shares[rarer]:.1%} of the rows have the rarer label, so a cut at {threshold:g} "
        f"will decide {label} = {rarer} for almost no one, and most models will be called "
        f"collapsed. Say how you decide: add {way}, or --cost FP:FN."
    )


@notice
def select_inverted(select: float, label: str, good: str, other: str, favored: float) -> str:
    return (
        f"--select {select:g} decides {label} = {good} for {select:.1%} of the rows, though "
        f"{favored:.1%} have that label. To decide {label} = {other} for that share, give "
        f"--select {1 - select:g}."
    )


@notice
def time_ignored(protocol: str, column: str) -> str:
    return (
        f"The protocol '{protocol}' trains on rows that are as late as those it tests, which "
        f"flatters the models. To follow '{column}', leave --protocol out."
    )


@notice
def groups_are_estimated(column: str) -> str:
    return (
        f"No one's {column} is known here: it is estimated. Its figures are right if names and "
        f"places bear on the outcome only through {column}. If they also do in other ways, as "
        "through income, the truth lies toward the weighted estimate, whose gaps are smaller."
    )


@notice
def flat_probabilities(column: str, groups: list[str]) -> str:
    names = listing(f"'{name}'" for name in groups)
    return (
        f"By {column}, the probabilities are too vague to tell who belongs to {names}, so "
        f"{'those groups are' if groups[1:] else 'that group is'} not judged."
    )


@notice
def left_out_as_names(columns: list[str]) -> str:
    return (
        f"The probabilities follow {listing(columns)} as they do a name or a place, so no model "
        "reads that."
    )
