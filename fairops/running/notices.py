"""The warnings about suites, plans and workers."""

from fairops.errors import listing
from fairops.notices import notice


@notice
def suite_lists_similar_dataset(file: str, section: str, listed: str, dataset: str) -> str:
    return (
        f"{file}: `{section}` lists '{listed}', which does not apply to this dataset, '{dataset}'."
    )


@notice
def epochs_ignored() -> str:
    return "--epochs has no effect: no model here is a network."


@notice
def models_left_out(models: list[str], obstacle: str) -> str:
    return f"Leaving out {listing(models)}: {obstacle}."


@notice
def cut_in_sample(models: list[str]) -> str:
    return (
        "The first training rows hold too few times to validate on later ones, so there "
        f"the cut of {listing(models)} comes from the rows that it was fitted to."
    )


@notice
def jobs_ignored() -> str:
    return "--jobs has no effect with --scheduler, whose workers do the training."


@notice
def no_workers_yet(scheduler: str) -> str:
    return f"The Dask scheduler at {scheduler} has no workers yet. Waiting for one."


@notice
def worker_died() -> str:
    return "A worker process died. Its work is being repeated."
