"""Writing an `analysis` run: the report and its tables, linked to the benchmarks that it read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow.entities import Run

from fairops.tracking import markdown, schema
from fairops.tracking.abandoned import short_run
from fairops.tracking.reading import StoredBenchmark
from fairops.tracking.store import Store


def log_analysis(
    store: Store,
    benchmarks: Sequence[StoredBenchmark],
    folder: Path,
    summary: str,
    seconds: float,
    recommended: str | None = None,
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
        schema.DESCRIPTION: markdown.description(header + summary),
        **({schema.RECOMMENDED: recommended} if recommended else {}),
    }
    with logged_run(store, "analysis", f"analysis of {datasets}", tags, folder, seconds) as run:
        return run


@contextmanager
def logged_run(
    store: Store, kind: str, name: str, tags: Mapping[str, Any], folder: Path, seconds: float = 0
) -> Iterator[Run]:
    """A run with the folder's files, which is finished once the block has ended well."""
    with store.writing(), short_run(store, kind, name[:200], tags, seconds) as run:
        store.upload(run.info.run_id, folder)
        yield run
