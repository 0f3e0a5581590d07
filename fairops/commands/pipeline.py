"""A search, a benchmark of its winner beside the baseline, and the analysis, as linked runs."""

from pathlib import Path
from typing import Any

from fairops.commands.analyze import Analysis, analyze
from fairops.commands.benchmark import benchmark, default_suite
from fairops.commands.results import BenchmarkResult, SearchResult
from fairops.commands.search import search
from fairops.data.loading import as_dataset
from fairops.errors import RunError
from fairops.running.suites import load_suite
from fairops.tracking import schema
from fairops.tracking.store import Store


def pipeline(
    dataset: str | Path | None = None,
    *,
    method: str = "arl",
    grid: str | Path | None = None,
    metric: str = "auc",
    storage: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **table: Any,
) -> tuple[SearchResult, BenchmarkResult, Analysis]:
    loaded = as_dataset(dataset, table)
    shared: dict[str, Any] = {
        "storage": storage,
        "seed": seed,
        "jobs": jobs,
        "scheduler": scheduler,
    }
    found = search(loaded, method=method, grid=grid, metric=metric, epochs=epochs, **shared)
    if found.best is None:
        raise RunError(f"No trial of the study '{found.study}' can win: each collapsed or failed.")
    suite = default_suite(loaded, method)
    baseline = [entry.name for entry in load_suite(suite).entries if entry.baseline]
    measured = benchmark(
        loaded,
        suite=suite,
        models=baseline,
        protocol="5x2",
        study=found.study,
        beside=True,
        epochs=epochs,
        **shared,
    )
    analysis = analyze([measured.run_id])
    store = Store.open()
    runs = {"search": found.run_id, "benchmark": measured.run_id, "analysis": analysis.run_id}
    links = {f"{schema.PIPELINE}.{kind}": run_id for kind, run_id in runs.items()}
    with store.writing():
        for run_id in runs.values():
            store.log(run_id, tags={schema.PIPELINE: found.run_id, **links})
    return found, measured, analysis
