"""Writing an `analysis` run: the report and its tables, linked to the benchmarks that it read."""

from collections.abc import Sequence
from pathlib import Path

from mlflow.entities import Run

from fairops.tracking import schema
from fairops.tracking.reading import StoredBenchmark
from fairops.tracking.store import Store


def log_analysis(
    store: Store, benchmarks: Sequence[StoredBenchmark], folder: Path, summary: str
) -> Run:
    """`folder` holds the artifacts; `summary` is Markdown for the run's description."""
    datasets = ", ".join(dict.fromkeys(benchmark.dataset for benchmark in benchmarks))
    links = ", ".join(
        f"[{benchmark.run_id}](#/experiments/{benchmark.run.info.experiment_id}"
        f"/runs/{benchmark.run_id})"
        for benchmark in benchmarks
    )
    header = f"The full report is report.html, under Artifacts. Benchmarks read: {links}.\n\n"
    tags = {
        schema.DATASET: datasets,
        schema.BENCHMARKS: ",".join(benchmark.run_id for benchmark in benchmarks),
        schema.DESCRIPTION: whole_lines(header + summary, 5000),
    }
    with store.writing():
        run = store.start_top_run("analysis", f"analysis of {datasets}"[:200], tags)
        try:
            store.upload(run.info.run_id, folder)
        except BaseException as error:
            store.finish(run.info.run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        store.finish(run.info.run_id, "FINISHED")
    return run


def whole_lines(text: str, most: int) -> str:
    """MLflow limits the length of a tag."""
    return text if len(text) <= most else text[: most - 3].rpartition("\n")[0] + "\n\n…"
