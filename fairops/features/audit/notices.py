"""What an audit warns of."""

import shlex

from fairops.data.notices import Losses, dropped_rows, missing_flags, share_of_copies
from fairops.errors import listing
from fairops.notices import notice

DECISIONS = "the decisions"
_DISAGREE = "The parts and the whole disagree."


@notice
def parts_reverse_gap(by: str, group: str, versus: str, get: str, whole: str, within: str) -> str:
    """A gap looks different within the parts of `--by` than in the whole: Simpson's paradox."""
    return (
        f"{_DISAGREE} In all, '{group}' {get} {whole} times as often as '{versus}'; at the same "
        f"{by}, {within} times as often. The groups are spread differently over {by} (Simpson's "
        "paradox), so read both."
    )


@notice
def whole_hides_gap(by: str, column: str, parts: list[str]) -> str:
    """Some parts of `--by` have a gap beyond chance that the whole does not show."""
    more = f" and {len(parts) - 4} more" if parts[4:] else ""
    return (
        f"{_DISAGREE} The whole hides a gap by {column}, beyond chance, in {by}: "
        f"{'; '.join(parts[:4])}{more}."
    )


@notice
def copied_audit_rows(copies: int, rows: int) -> str:
    return (
        f"{share_of_copies(copies, rows)} The intervals are then too narrow, unless each is a "
        "person. Remove the copies, or say who is who with --id."
    )


@notice
def decisions_equal_labels() -> str:
    return (
        "The decisions equal the labels in every row. If --label names the decision and not "
        "what happened later, leave it out: the figures on errors then say nothing."
    )


@notice
def collapsed_predictions() -> str:
    return (
        "The predictions have collapsed: nearly every row gets the same decision, which looks "
        "fair and is of no use."
    )


@notice
def one_group(group: str) -> str:
    return f"Every row is in the group {group}, so no gap is defined."


@notice
def more_undefined_rates(groups: int) -> str:
    return f"{groups} more groups lack one of the labels."


@notice
def low_auc(column: str, auc: float) -> str:
    return (
        f"The AUC is {auc:.3f}, which may be chance among so few rows. "
        f"Check which way the scores in '{column}' run."
    )


@notice
def cut_chosen_here() -> str:
    return "The cheapest cut was chosen on these same rows, so new rows will cost a little more."


@notice
def share_not_reached(select: float, reached: float) -> str:
    return f"No cut selects {select:.1%} of these rows. The nearest selects {reached:.1%}."


@notice
def dropped_amounts(column: str, groups: Losses) -> str:
    """Rows with no amount were left out of that amount's figures, so many from each group."""
    return dropped_rows(f"from the figures on '{column}', in which it is missing", groups)


@notice
def dropped_controls(columns: list[str], groups: Losses) -> str:
    """Rows that lack a control are in no adjusted gap, so many from each group."""
    each = listing(f"{name} {lost:,} of {rows:,}" for name, lost, rows in groups)
    return (
        f"Rows with no {' or no '.join(columns)} are left out of the comparison of people who are "
        f"alike: {each}. The other figures have them."
    )


@notice
def code_among_amounts(column: str, codes: list[str]) -> str:
    return (
        f"Column '{column}' has {' and '.join(codes)} far apart from its other values, and read as "
        "a number. If that means that the value is unknown, give "
        f"{missing_flags([f'{column}={code}' for code in codes])}."
    )


@notice
def control_like_codes(column: str) -> str:
    return (
        f"The control '{column}' is read as a quantity, in which each step counts the same, but "
        f"its values act like codes or grades. If they are, give --category {shlex.quote(column)}."
    )


def copy_of_amount(control: str, amount: str) -> str:
    return (
        f"The control '{control}' all but repeats {amount}, so beside it any gap would look "
        f"explained. Leave it out. If it is a step on a fixed scale, give --category "
        f"{shlex.quote(control)}; if {amount} is paid by the unit of it, audit the rate per unit."
    )


def copy_of_decision(control: str) -> str:
    return (
        f"People who are alike in '{control}' nearly always get the same decision, so beside it "
        "any gap would look explained. Leave out a control that repeats the decision or that it is "
        "made from, such as its score."
    )


@notice
def nothing_alike(outcome: str, cause: str) -> str:
    """One outcome or protected column has no adjusted gap, though another has."""
    return f"One comparison of {outcome} among people who are alike is left out. {cause}"


@notice
def places_bear_on(outcome: str, column: str) -> str:
    """The rows contradict what the linear estimate assumes of names and places."""
    return (
        f"In these rows, names or places do bear on {outcome} in other ways than through {column}, "
        "or the probabilities are off. So go by the range, and not by the single figure."
    )
