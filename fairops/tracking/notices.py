"""The wording of the notices about the store."""

from pathlib import Path

from fairops.errors import listing
from fairops.notices import notice


@notice
def store_moved(old: Path, new: Path) -> str:
    return f"The store was copied or moved. Its files are now in {new}, not {old}."


@notice
def files_elsewhere(run_id: str, place: str) -> str:
    return (
        f"The files of run {run_id} are not at {place} on this machine. MLflow stores absolute "
        "paths: move or link them there, or train again with --fresh."
    )


@notice
def damaged_run(run_id: str, name: str, reason: str) -> str:
    return f"Run {run_id} ({name}) is made again: {reason}."


@notice
def rows_not_shared(runs: list[str]) -> str:
    return (
        f"The rows of {listing(runs, 5)} are not on this machine, so they were not shared. "
        "Repeat the command on the machine that ran it."
    )


@notice
def search_assumed_favorable(label: str, favorable: str) -> str:
    return (
        f"This search only assumed that {label} = {favorable} is good for a person, unless its "
        "dataset said so. If it is bad, every finding is the wrong way round: search again with "
        "--favorable."
    )
