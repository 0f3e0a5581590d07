"""Train a generator on a whole dataset, and write a fair synthetic table with its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.data.dataset import Dataset
from fairops.data.loading import Data, as_dataset
from fairops.data.problem import Problem
from fairops.errors import InputError, RunError, unknown, warn
from fairops.features.synthesize.comparison import Comparison
from fairops.features.synthesize.unbinning import generated_table, real_table
from fairops.io.writing import SHEET_ROWS, check_destination, write_table
from fairops.methods._gan.generative import Generative
from fairops.methods._gan.sampler import GeneratorFit
from fairops.methods.base import Failure, Method
from fairops.methods.fitting import fit_all
from fairops.methods.registry import METHODS, make_method, method_class
from fairops.options import DataOptions, Training, takes
from fairops.render.datasets import describe
from fairops.render.html import write_html
from fairops.render.result import PAGE_SUFFIXES
from fairops.running.progress import note
from fairops.signals import stopping_cleanly
from fairops.threads import one_thread
from fairops.yaml_files import parse_yaml

MOST_CELLS = 50_000_000
_FAIR_RISK_DIFFERENCE = 0.05
_FAIR_DEM_DISP = 0.9
_SURPLUS_OF_COPIES = 0.1


@dataclass(frozen=True, eq=False)
class Synthesis:
    dataset: str
    method: Method
    seed: int
    table: pd.DataFrame
    comparison: Comparison
    out: Path | None
    report: Path | None

    @property
    def metrics(self) -> dict[str, float]:
        return self.comparison.generated

    @property
    def warnings(self) -> list[str]:
        own, real = self.metrics, self.comparison.real
        checks = {
            f"The generated table's risk difference is still {own['risk_difference']:.3f}. "
            "Generate more rows if a group has few, or train longer.": (
                own["risk_difference"] > _FAIR_RISK_DIFFERENCE
            ),
            "A classifier that learns from the generated table is still unfair on the real rows: "
            f"its dem_disp is {own['classifier_dem_disp']:.3f}.": (
                own["classifier_dem_disp"] < _FAIR_DEM_DISP
            ),
            "A classifier that learns from the generated table nearly always gives one answer, "
            "so its fairness means little.": own["classifier_collapsed"],
            f"{own['near_copy_share']:.0%} of the generated rows match a real one in every "
            "category and bin, so the generator has memorised rows. Train for fewer steps.": (
                own["near_copy_share"] > real["near_copy_share"] + _SURPLUS_OF_COPIES
            ),
        }
        return [sentence for sentence, applies in checks.items() if applies]

    def to_dict(self) -> dict[str, Any]:
        return {
            "out": self.out and str(self.out),
            "report": self.report and str(self.report),
            "rows": len(self.table),
            "settings": self.method.spec(),
            "metrics": self.metrics,
            "real": self.comparison.real,
            "shuffled": self.comparison.shuffled,
            "groups": self.comparison.groups.reset_index().to_dict("records"),
            "warnings": self.warnings,
        }


@stopping_cleanly()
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
    """`fairops synthesize`; with no `out` or `report` it writes nothing."""
    training = Training.of(options)
    generator = _generator(method, settings or {}, training.epochs)
    out, report = _destinations(out, report, [dataset, data], force=True)
    loaded = as_dataset(dataset, data, options)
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
        warn("--reference and --min-group have no effect here: no impact ratio is measured.")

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
    result = Synthesis(loaded.name, generator, training.seed, cells, comparison, out, report)
    if out:
        write_table(cells, out, force=force)
    if report:
        named = {"protected": list(loaded.groups.columns), "positive": loaded.classes[1]}
        write_html(report, "synthesize/page.html.j2", force=force, result=result, **named)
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
