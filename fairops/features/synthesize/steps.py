"""Train a generator on a whole dataset, and write a fair synthetic table with its report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from fairops.data.constraints import UNCONSTRAINED
from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.errors import InputError, RunError, unknown, warn
from fairops.features.synthesize import notices
from fairops.features.synthesize.comparison import Comparison
from fairops.features.synthesize.result import Synthesis
from fairops.features.synthesize.unbinning import generated_table, real_table
from fairops.io.writing import SHEET_ROWS, check_destination, write_table
from fairops.methods._gan.generative import Generative
from fairops.methods._gan.sampler import GeneratorFit
from fairops.methods.base import Failure
from fairops.methods.fitting import fit_all
from fairops.methods.registry import METHODS, make_method, method_class
from fairops.options import DataOptions, Training, takes
from fairops.render.commands import command_line
from fairops.render.datasets import describe
from fairops.render.result import PAGE_SUFFIXES, with_notices
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.threads import one_thread
from fairops.yaml_files import parse_yaml

MOST_CELLS = 50_000_000


@stopping_cleanly()
@with_notices
@takes(DataOptions, Training)
def synthesize(
    dataset: str | Path | Dataset | None = None,
    *,
    data: Data | None = None,
    method: str = "fairgan",
    rows: int | None = None,
    out: str | Path | None = None,
    report: str | Path | None = None,
    settings: Mapping[str, Any] | Sequence[str] | None = None,
    force: bool = False,
    **options: Any,
) -> Synthesis:
    """Generate a fair synthetic table, and compare it with the real one.

    Parameters
    ----------
    dataset, data
        A dataset by name, as a YAML file or loaded; or a table, as a path or a DataFrame.
    method, settings
        "fairgan", "fairgan_plus" or "naive_fairgan", and its settings, such as {"steps": 2000}.
    rows
        How many rows to generate; by default as many as the real table has.
    out, report, force
        The files for the table and its page, and whether to replace others' files. With neither,
        nothing is written.
    **options
        The other options of `fairops synthesize`, such as `label`, `group` and `seed`.

    Returns
    -------
    Synthesis
        The generated `table` as a DataFrame, its `metrics`, and the page that `to_html` writes.

    Examples
    --------
    >>> fairops.synthesize("german", rows=500).table
    """
    training = Training.of(options)
    generator = _generator(method, settings or {}, training.epochs)
    out, report = _destinations(out, report, [dataset, data], force=True)
    # A dataset's constraints are for models that score, and none is handed over here.
    loaded = replace(as_dataset(dataset, data, options), constraints=UNCONSTRAINED)
    loaded.target.need_classes("A synthetic table")
    if loaded.probabilities:
        raise InputError("A synthetic table needs each row's true group, not --probabilities.")
    _destinations(out, report, loaded.files, force)
    rows = len(loaded.labels) if rows is None else rows
    _check_output(loaded, rows, out)
    problem = Problem.of(loaded, training.seed)
    generator.check(problem)
    if (loaded.ids is not None and not loaded.ids_are_inferred) or loaded.times is not None:
        raise InputError(
            "A generator makes independent rows, with no ids and no times. Leave those columns "
            "out with --drop instead."
        )
    if loaded.comparison.reference or loaded.comparison.stated().get("min_group"):
        warn(notices.comparison_options_ignored())

    if not loaded.is_bundled:
        note(describe(loaded))
    steps = generator.total_steps(len(problem))
    note(f"Training {method} on {len(problem):,} rows for {steps:,} steps.")
    with one_thread():
        ((fit,),) = fit_all([generator], [problem])
        if isinstance(fit, Failure):
            raise RunError(fit.reason)
        assert isinstance(fit, GeneratorFit)
        coded, binned = fit.sampler.sample(rows, training.seed), fit.sampler.problem
        cells = generated_table(loaded, binned, coded, training.seed)
        comparison = Comparison.of(binned, coded, real_table(loaded), cells)
    typed: dict[str, Any] = {"method": method, "rows": rows, "set": _as_typed(settings or ())}
    typed |= {"epochs": training.epochs, "seed": training.seed, "out": out.name if out else "FILE"}
    command = command_line("synthesize", (loaded.source or {"data": "<a DataFrame>"}) | typed)
    named = loaded.name, list(loaded.groups.columns), loaded.target.label, loaded.classes[1]
    result = Synthesis(*named, generator, training.seed, cells, comparison, out, report, command)
    if out:
        write_table(cells, out, force=force)
    if report:
        result.to_html(report, force)
    for sentence in result.warnings:
        warn(sentence)
    return result


def _generator(
    name: str, settings: Mapping[str, Any] | Sequence[str], epochs: int | None
) -> Generative:
    generative = [other for other in METHODS if issubclass(method_class(other), Generative)]
    if name not in generative:
        raise unknown("generative method", name, generative)
    if not isinstance(settings, Mapping):
        settings = _parse_settings([settings] if isinstance(settings, str) else settings)
    if epochs and settings.keys() & {"epochs", "steps"}:
        raise InputError("Give the length with either --epochs or --set, not both.")
    if "method" in settings:
        raise InputError("Choose the method with --method, not as a setting.")
    generator = make_method({"method": name, **settings})
    assert isinstance(generator, Generative)
    return generator.with_epochs(epochs) if epochs else generator


def _as_typed(settings: Mapping[str, Any] | Sequence[str]) -> Sequence[str]:
    if not isinstance(settings, Mapping):
        return settings
    return [f"{name}={json.dumps(value, default=str)}" for name, value in settings.items()]


def _parse_settings(texts: Sequence[str]) -> dict[str, Any]:
    settings, form = {}, "should look like 'steps=2000' or 'hidden=[128, 128]'."
    for text in texts:
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise InputError(f"--set '{text}' {form}")
        if name in settings:
            raise InputError(f"--set gives '{name}' twice.")
        try:
            settings[name] = parse_yaml(value, f"--set {name}")
        except InputError as error:
            raise InputError(f"{error} It {form}") from None
    return settings


def _destinations(
    out: str | Path | None, report: str | Path | None, inputs: Sequence[object], force: bool
) -> tuple[Path | None, Path | None]:
    table = None if out is None else check_destination(out, inputs=inputs, force=force)
    if table and report is None:
        packed = table.name.lower().endswith(".gz")
        report = table.with_name(f"{Path(table.stem).stem if packed else table.stem}-report.html")
    if report is None:
        return table, None
    return table, check_destination(report, PAGE_SUFFIXES, inputs=inputs, force=force)


def _check_output(dataset: Dataset, rows: int, out: Path | None) -> None:
    most = MOST_CELLS // (dataset.table.shape[1] + 1)
    if not isinstance(rows, Integral) or not 1 <= rows <= most:
        raise InputError(f"--rows must be a whole number from 1 to {most:,}, not {rows}.")
    if out and out.suffix.lower() == ".xlsx" and rows > SHEET_ROWS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows. Write CSV or Parquet.")
