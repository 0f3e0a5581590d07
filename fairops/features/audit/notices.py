"""What an audit warns of."""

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
