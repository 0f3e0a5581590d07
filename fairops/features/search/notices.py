"""The warnings of `search`."""

from fairops.notices import notice


@notice
def trial_failed(trial: int, params: dict[str, object], reason: str) -> str:
    return f"Trial {trial} ({params}) failed. {reason}"


@notice
def winner_not_refitted(reason: str) -> str:
    return f"The winner could not be refitted on the training part. {reason}"
