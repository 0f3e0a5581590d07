"""The warnings about grids and studies."""

from fairops.errors import counted
from fairops.notices import notice


@notice
def study_busy(study: str) -> str:
    return f"Another process is working on the study '{study}'. Waiting for it to end."


@notice
def study_unfinished(study: str, trials: int) -> str:
    return f"The study '{study}' is unfinished; this is its best of {counted(trials, 'trial')}."


@notice
def study_on_other_data(study: str) -> str:
    return (
        f"The study '{study}' ran on other data. Its rows may overlap these test rows, so the "
        "result is tagged optimistic."
    )


@notice
def metric_ignored(maximised: str) -> str:
    return f"--metric has no effect on `auto`, which maximises {maximised}."
