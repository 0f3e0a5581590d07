"""`analyze`: which differences between models are real, from the MLflow store alone."""

import math
import shlex
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairops.errors import InputError, warn
from fairops.features.analyze.findings import Findings, all_tables
from fairops.features.analyze.levels import At, Level, parse_levels
from fairops.features.analyze.merging import by_dataset, merge
from fairops.features.analyze.report import REPORT, write_report
from fairops.features.analyze.result import Analysis, summary_markdown
from fairops.features.analyze.significance import TESTS, check_test
from fairops.features.analyze.sweeps import sweeps_of
from fairops.io.writing import check_folder, copy_whole
from fairops.render.result import with_notices
from fairops.render.text import prefixed
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.tracking import markdown, reading, schema
from fairops.tracking.reading import LeftOut, StoredBenchmark
from fairops.tracking.short_runs import logged_run
from fairops.tracking.store import Store

DEFAULT_SHARE = 0.2


@stopping_cleanly()
@with_notices
def analyze(
    run_ids: str | Sequence[str] | None = None,
    *,
    dataset: str | Sequence[str] | None = None,
    test: str | None = None,
    share: float = DEFAULT_SHARE,
    out: str | Path | None = None,
    tolerance: float | None = None,
    at: At = None,
    force: bool = False,
) -> Analysis:
    """Compare the models of finished benchmarks, write a report to `out` and log it.

    Parameters
    ----------
    run_ids : str or list of str
        The benchmarks, by default the latest. Those on the same splits are merged, and different
        datasets are ranked.
    dataset : str or list of str
        Read the latest benchmark of each of these datasets.
    test : str
        The significance test behind the verdicts. The default suits the protocol.
    share : float
        The share of the training rows that the top-share policy selects.
    out, force : str or Path, bool
        The report's folder, and whether to replace a `report.html` that fairops did not write.
    tolerance : float
        A model that loses less than this, in a metric's own units, is comparable.
    at : str, list of str or dict
        The levels of fairness at which to compare sweeps, as `"impact_ratio=0.9"` or
        `{"impact_ratio": [0.8, 0.9]}`. The default is a few round ones above the baseline's.

    Returns
    -------
    Analysis
        The report's path and its tables, such as `leaderboard` and `verdicts`.

    Examples
    --------
    >>> analysis = fairops.analyze(dataset="german", tolerance=0.01)
    >>> analysis.verdicts.query("finding == 'comparable'")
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
    levels = parse_levels(at)
    store, start = Store.open(create=False), time.perf_counter()
    ids = [part for given in _listed(run_ids) for part in given.replace(",", " ").split()]
    with store.writing():
        benchmarks, left_out = _read(store, ids, _listed(dataset))
        results = [merge(batch) for batch in by_dataset(benchmarks)]
    for merged in results if test else ():
        check_test(str(test), merged.protocol, merged.rows_are_independent, merged.has_rows)
        if TESTS[str(test)].metric:
            merged.target.need_classes(f"The test '{test}'")
    if share != DEFAULT_SHARE and all(merged.target.is_amount for merged in results):
        results[0].target.need_classes("--share")
    if levels and not any(map(sweeps_of, results)):
        raise InputError(
            "--at compares sweeps, and no model here belongs to one. Benchmark with --suite "
            "curves, or give a model of your own suite `sweep: {SETTING: [VALUES]}`."
        )
    folder = check_folder(out or "fairops-report", [REPORT], force=force)

    findings = [Findings(one, test, share, tolerance, levels) for one in results]
    for one in findings:
        for warning in one.warnings():
            warn(prefixed(one.results.dataset, warning))
    tables = all_tables(findings, left_out)
    ids = [benchmark.run_id for benchmark in benchmarks]
    command = _command(ids, test, share, tolerance, levels)
    # The run gets this report alone, whatever else the user's folder holds.
    with _staging_for(folder) as staging:
        page, files = write_report(staging, findings, tables, command)
        copy_whole(staging, folder, force=force)
        run = _log(store, benchmarks, findings, staging, time.perf_counter() - start)
    report, figures = folder / REPORT, [folder / file for file in files]
    return Analysis(
        run.info.run_id, ids, report, figures, tables, findings, page, store.ui_hint(run)
    )


def _listed(given: str | Sequence[str] | None) -> list[str]:
    """Return a list without empty strings, which are what an MLproject passes for no value."""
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
def _staging_for(folder: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as staging:
            yield Path(staging)
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {folder}: {error.strerror}. Any earlier report is as it "
            f"was. Give another folder as --out, or make room there and in {tempfile.gettempdir()}."
        ) from None


def _log(
    store: Store,
    benchmarks: list[StoredBenchmark],
    findings: list[Findings],
    folder: Path,
    seconds: float,
) -> Any:
    """Store the folder as an `analysis` run, linked to the benchmarks that it read."""
    datasets = ", ".join(one.results.dataset for one in findings)
    links = ", ".join(
        f"[{one.run_id}](#/experiments/{one.run.info.experiment_id}/runs/{one.run_id})"
        for one in benchmarks
    )
    header = f"The full report is report.html, under Artifacts. Benchmarks read: {links}.\n\n"
    tags = {
        schema.DATASET: datasets,
        schema.BENCHMARKS: ",".join(benchmark.run_id for benchmark in benchmarks),
        schema.DESCRIPTION: markdown.description(header + summary_markdown(findings)),
    }
    if len(findings) == 1 and (best := findings[0].recommendation.best):
        tags[schema.RECOMMENDED] = best
    with logged_run(store, "analysis", f"analysis of {datasets}", tags, folder, seconds) as run:
        return run


def _command(
    run_ids: list[str], test: str | None, share: float, tolerance: float | None, levels: list[Level]
) -> str:
    options = ["--test", test] if test else []
    options += ["--share", str(share)] if share != DEFAULT_SHARE else []
    options += ["--tolerance", str(tolerance)] if tolerance else []
    options += [word for level in levels for word in ("--at", str(level))]
    return shlex.join(["fairops", "analyze", *run_ids, *options])
