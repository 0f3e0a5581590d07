"""What an audit warns of."""

from fairops.data.notices import share_of_copies
from fairops.notices import notice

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
