"""A search, a benchmark of its winner beside the baseline, and the analysis, as linked runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairops import analyze, benchmark, search
from fairops.data.loading import Data, as_dataset
from fairops.data.protocols import default_protocol, make_splits
from fairops.errors import RunError
from fairops.features.analyze import Analysis
from fairops.features.benchmark import BenchmarkResult
from fairops.features.search import SearchResult, default_method
from fairops.options import ConstraintOptions, DataOptions, Execution, PolicyOptions, takes
from fairops.render.result import PageResult, with_notices
from fairops.running.suites import CONSTRAINED_SUITE, default_suite, load_suite
from fairops.tracking import schema
from fairops.tracking.store import Store


@dataclass(frozen=True)
class PipelineResult(PageResult):
    """The results of a pipeline's three steps. Its page is the analysis's report."""

    search: SearchResult
    benchmark: BenchmarkResult
    analysis: Analysis

    def to_dict(self) -> dict[str, Any]:
        """Return `search` and `benchmark` as their commands do, and `analysis` in brief."""
        analysis = {"run_id": self.analysis.run_id, "report": str(self.analysis.report)}
        steps = {"search": self.search.to_dict(), "benchmark": self.benchmark.to_dict()}
        return steps | {"analysis": analysis} | super().to_dict()

    def _page(self) -> str:
        return self.analysis.page


@with_notices
@takes(DataOptions, ConstraintOptions, PolicyOptions, Execution)
def pipeline(
    dataset: str | Path | None = None,
    *,
    data: Data | None = None,
    method: str | None = None,
    grid: str | Path | None = None,
    metric: str | None = None,
    **options: Any,
) -> PipelineResult:
    """Search a method's settings, benchmark the winner beside its baseline, and analyze the two.

    The arguments are those of `search`, and the three runs are linked by tags.

    Examples
    --------
    >>> fairops.pipeline("german", method="boosting").analysis.recommendation
    """
    shared = Execution.of(options).model_dump() | PolicyOptions.of(options).stated()
    loaded = as_dataset(dataset, data, options)
    protocol, method = default_protocol(loaded), method or default_method(loaded)
    make_splits(loaded, protocol)  # So that a search is not wasted on rows that it cannot split.
    found = search(loaded, method=method, grid=grid, metric=metric, **shared)
    if found.best is None:
        raise RunError(f"No trial of the study '{found.study}' can win: each collapsed or failed.")
    needs_trees = loaded.constraints and not loaded.target.is_amount
    suite = CONSTRAINED_SUITE if needs_trees else default_suite(loaded, method)
    baseline = [entry.name for entry in load_suite(suite).entries if entry.baseline]
    measured = benchmark(
        loaded,
        suite=suite,
        models=baseline,
        protocol=protocol,
        study=found.study,
        beside=True,
        **shared,
    )
    analysis = analyze([measured.run_id])
    store = Store.open()
    runs = {"search": found.run_id, "benchmark": measured.run_id, "analysis": analysis.run_id}
    links = {f"{schema.PIPELINE}.{kind}": run_id for kind, run_id in runs.items()}
    with store.writing():
        for run_id in runs.values():
            store.log(run_id, tags={schema.PIPELINE: found.run_id, **links})
    return PipelineResult(found, measured, analysis)
