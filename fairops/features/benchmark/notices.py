"""What a benchmark warns of."""

import math
from collections.abc import Sequence

from fairops.errors import listing
from fairops.metrics import FOUR_FIFTHS
from fairops.notices import notice


@notice
def optimistic_winner() -> str:
    return "Test rows of this benchmark took part in the search, so its result is optimistic."


@notice
def winner_of_other_policy(study: str, differences: str) -> str:
    return f"The study '{study}' chose its winner under another {differences}."


@notice
def different_shares(rates: dict[str, float], has_direction: bool) -> str:
    low, high = (end(rates, key=rates.__getitem__) for end in (min, max))
    verb = "select" if has_direction else "decide positive for"
    return (
        f"These models {verb} different shares, from {rates[low]:.1%} ({low}) to "
        f"{rates[high]:.1%} ({high}), which itself moves their gaps. To compare their fairness at "
        f"one share, use --select{'' if has_direction else ' with --favorable'}."
    )


@notice
def no_better_than_lottery(models: list[str]) -> str:
    names = listing(models)
    return f"These models select no better than a lottery, however fair they look: {names}."


@notice
def share_not_kept(share: float, rates: dict[str, float], are_tied: bool) -> str:
    cause = "Their cuts come from training rows, and the test rows scored differently."
    return (
        f"{share:.1%} were to be selected, but these models keep less well to that: "
        f"{listing(f'{name} {rate:.1%}' for name, rate in rates.items())} on average. "
        f"{'No cut can split their tied scores.' if are_tied else cause}"
    )


@notice
def hidden_disparity(columns: Sequence[str], pair: Sequence[str], ratio: float) -> str:
    return (
        f"By {' × '.join(columns)}, “{pair[0]}” are selected at most {math.floor(100 * ratio)}% as "
        f"often as “{pair[1]}”, beyond chance. So it would fail a requirement of "
        f"impact_ratio>={FOUR_FIFTHS}."
    )


@notice
def no_better_than_mean(models: list[str]) -> str:
    return (
        f"The errors of {listing(models)} are no smaller than those of predicting the average for "
        "everyone. Such a model is recommended only where none does better, and is of little use."
    )
