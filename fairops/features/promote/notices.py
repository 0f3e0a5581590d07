"""What a promotion warns of."""

from typing import Any

from fairops.errors import listing, number
from fairops.notices import Notice, as_records, notice
from fairops.render.text import exact_percent


@notice
def later_benchmark_unfinished(run_id: str, reason: str) -> str:
    return f"The later benchmark {run_id} is passed over: {reason}."


@notice
def training_changed(model: str) -> str:
    return (
        f"The way {model} trains has changed since the benchmark, whose figures may not hold for "
        "the refit. Run the benchmark again to be sure."
    )


@notice
def other_version(then: str, now: str) -> str:
    return (
        f"fairops {then} ran the benchmark and {now} makes the refit, which may train differently."
    )


@notice
def reads_protected(columns: list[str]) -> str:
    return f"It reads the protected column {listing(columns)} to predict, which some uses forbid."


@notice
def optimistic_figures() -> str:
    return "Its figures are optimistic: the benchmark's test rows helped to choose its settings."


@notice
def refit_off_share(selected: float | None, share: float | None) -> str:
    return (
        f"It selects {selected:.1%} of its training rows, not {share:.1%}: "
        "no cut can split its tied scores."
    )


@notice
def tested_off_share(selected: float, share: float | None) -> str:
    return (
        f"It selected {selected:.1%} of the benchmark's test rows, not {share:.1%}. "
        "Expect the share to differ in use too."
    )


@notice
def under_four_fifths(ratio: float) -> str:
    return (
        f"Its impact ratio in the benchmark is {ratio:.3f}, under four fifths. "
        "To rule such models out, add --require 'impact_ratio>=0.8'."
    )


@notice
def refit_misses_requirements(unmet: list[str]) -> str:
    return (
        "It met the requirements in the benchmark, but on its own training rows the refit misses "
        f"{listing(unmet)}. Audit it on new rows before you rely on it."
    )


@notice
def no_better_than_constant(figures: dict[str, tuple[float, float]]) -> str:
    """The model does not beat giving everyone the same answer in the benchmark."""
    each = (f"{key} ({number(a)} against {number(b)})" for key, (a, b) in figures.items())
    start = "In the benchmark it does not beat giving everyone the same answer in"
    return f"{start} {' or '.join(each)}."


@notice
def repeated_looks(looks: int, confidence: float) -> str:
    each, any_one = round(1 - confidence, 6), min(round(looks * (1 - confidence), 6), 1)
    return (
        f"{looks} different searches have read reserved rows of this table. Each may be wrong "
        f"{exact_percent(each)} of the time, so the chance that one of them certifies falsely is "
        f"up to {exact_percent(any_one)}. Report them all, or certify on new rows."
    )


def looks_text(looks: int, confidence: float) -> str:
    """Say how many searches have read a table's reserved rows. More than one is a notice."""
    first = "This is the first search in this store to read reserved rows of this table."
    return first if looks < 2 else repeated_looks(looks, confidence)


def certificate_notices(certificate: dict[str, Any]) -> list[Notice]:
    """Restore the warnings that a certificate holds, with their codes. It has no values."""
    restored = []
    for record in certificate.get("notices") or as_records(certificate["warnings"]):
        restored.append(Notice(record["text"]))
        restored[-1].code, restored[-1].values = record["code"], {}
    return restored
