"""`analyze`: which differences between models are real, from the MLflow store alone."""

import math
import shlex
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from fairops.errors import InputError, listing, warn
from fairops.features.analyze.digest import summary_html, summary_markdown
from fairops.features.analyze.findings import Findings, all_tables
from fairops.features.analyze.merging import by_dataset, merge
from fairops.features.analyze.report import REPORT, write_report
from fairops.features.analyze.significance import check_test
from fairops.io.writing import check_folder, copy_whole
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.tracking import reading
from fairops.tracking.analyses import log_analysis
from fairops.tracking.reading import LeftOut, StoredBenchmark
from fairops.tracking.store import Store

DEFAULT_SHARE = 0.2


@dataclass(frozen=True)
class Analysis:
    run_id: str
    """Of the `analysis` run."""
    benchmark_ids: list[str]
    report: Path
    ui_hint: str = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    """By name, as written beside the report. Each is also an attribute: `.leaderboard`."""
    findings: list[Findings] = field(repr=False)
    """One for each dataset."""
    figures: list[Path] = field(default_factory=list, repr=False)
    """Each plot of the report, as PDF and as PNG."""

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"An analysis has no table or attribute {name!r}.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        chosen = (f"{one.recommendation.best} for {one.results.dataset}" for one in self.findings)
        return f"<Analysis {self.run_id}: {listing(chosen, 3)}>"

    def _repr_html_(self) -> str:
        return "".join(summary_html(one) for one in self.findings)

    def _repr_markdown_(self) -> str:
        return summary_markdown(self.findings)


@stopping_cleanly()
def analyze(
    run_ids: str | Sequence[str] | None = None,
    *,
    dataset: str | Sequence[str] | None = None,
    test: str | None = None,
    share: float = DEFAULT_SHARE,
    out: str | Path | None = None,
    tolerance: float | None = None,
    force: bool = False,
) -> Analysis:
    """Compare the models of finished benchmarks, write a report to `out` and log it.

    Without `run_ids`, read the latest benchmark, or the latest of each `dataset`. Benchmarks on
    the same splits are merged; different datasets are ranked. `test` decides the verdicts, and
    `share` is the part of the training rows that the top-share policy selects. A model that
    loses less than `tolerance`, in a metric's own units, is comparable. `force` replaces a
    `report.html` that fairops did not write.
    """
    if test:
        check_test(test)
    if not 0 < share < 1:
        raise InputError(f"--share must lie between 0 and 1, not {share:g}. For 20%, give 0.2.")
    if tolerance is not None and not 0 < tolerance < math.inf:
        raise InputError(
            f"--tolerance must be above 0, not {tolerance:g}. It is in the metric's own units: "
            "for one point of accuracy, give 0.01."
        )
    store, start = Store.open(create=False), time.perf_counter()
    ids = [part for given in _listed(run_ids) for part in given.replace(",", " ").split()]
    with store.writing():
        benchmarks, left_out = _read(store, ids, _listed(dataset))
        batches = by_dataset(benchmarks)
        results = [merge(batch) for batch in batches]
    for merged in results if test else ():
        check_test(str(test), merged.protocol, merged.rows_are_independent, merged.has_rows)
    folder = check_folder(out or "fairops-report", [REPORT], force=force)

    findings = [Findings.of(one, test, share, tolerance) for one in results]
    for one in findings:
        for warning in one.warnings():
            warn(f"{one.results.dataset}: {warning}")
    tables = all_tables(findings, left_out)
    ids = [benchmark.run_id for benchmark in benchmarks]
    # The run gets this report alone, whatever else the user's folder holds.
    with _writing_to(folder), tempfile.TemporaryDirectory() as staging:
        files = write_report(Path(staging), findings, tables, _command(ids, test, share, tolerance))
        copy_whole(Path(staging), folder, force=force)
        summary, seconds = summary_markdown(findings), time.perf_counter() - start
        best = findings[0].recommendation.best if len(findings) == 1 else None
        run = log_analysis(store, benchmarks, Path(staging), summary, seconds, recommended=best)
    report, figures = folder / REPORT, [folder / file for file in files]
    return Analysis(run.info.run_id, ids, report, store.ui_hint(run), tables, findings, figures)


def _listed(given: str | Sequence[str] | None) -> list[str]:
    """Without empty strings, which are what an MLproject passes for no value."""
    return [item for item in ([given] if isinstance(given, str) else given or ()) if item]


def _read(
    store: Store, run_ids: list[str], datasets: list[str]
) -> tuple[list[StoredBenchmark], list[LeftOut]]:
    left_out = []
    if run_ids:
        runs = [reading.resolve_benchmark(store, run_id) for run_id in run_ids]
        left_out += [reading.left_out(run) for run in runs if not reading.is_finished(run)]
        # With none finished, the first one's error says how to finish it.
        runs = list(filter(reading.is_finished, runs)) or [
            reading.find_benchmark(store, run_ids[0])
        ]
    else:
        runs = []
        for dataset in datasets or [""]:
            run, later = reading.latest_benchmark(store, dataset)
            note(reading.latest_text(store, run))
            runs.append(run)
            left_out += later
    distinct = {run.info.run_id: run for run in runs}
    benchmarks = [reading.read_benchmark(store, run) for run in distinct.values()]
    for benchmark in benchmarks:
        if datasets and benchmark.dataset not in datasets:
            raise InputError(
                f"Benchmark {benchmark.run_id} is of '{benchmark.dataset}', which --dataset does "
                "not name. With run ids, leave --dataset out."
            )
        left_out += benchmark.left_out
    return benchmarks, list(dict.fromkeys(left_out))


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {folder}: {error.strerror}. Any earlier report is as it "
            f"was. Give another folder as --out, or make room there and in {tempfile.gettempdir()}."
        ) from None


def _command(run_ids: list[str], test: str | None, share: float, tolerance: float | None) -> str:
    options = ["--test", test] if test else []
    options += ["--share", str(share)] if share != DEFAULT_SHARE else []
    options += ["--tolerance", str(tolerance)] if tolerance else []
    return shlex.join(["fairops", "analyze", *run_ids, *options])
