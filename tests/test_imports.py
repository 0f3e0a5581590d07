"""Programs written against a release import what its docs named."""

import subprocess
import sys

import pytest

import fairops

RELEASED = [
    *(f"fairops:{name}" for name in ("FairClassifier", "InputError", "fu_scorer", "load_dataset")),
    *(f"fairops:{name}" for name in ("analyze", "audit", "benchmark", "predict", "promote")),
    *(f"fairops:{name}" for name in ("search", "synthesize")),
    "fairops.analysis.audit_page:write_page",
    "fairops.engine.backend:Tensor,tf",
    "fairops.engine.game:Phase,Player,Step",
    "fairops.engine.nets:ROW,Net",
    "fairops.engine.noise:__name__",
    "fairops.engine.shape:Shape",
    "fairops.errors:FairopsWarning,InputError,RunError",
    "fairops.estimator:FairClassifier,fu_scorer",
    "fairops.estimator.classifier:FairClassifier",
    "fairops.estimator.scorer:FuScorer,fu_scorer",
    "fairops.experiments.benchmark:benchmark",
    "fairops.experiments.results:BenchmarkResult,SearchResult",
    "fairops.methods.base:RESULTS_VERSION,Failure,Fit,Method",
    "fairops.methods.losses:mean,mean_label_loss",
    "fairops.methods.network:NetworkMethod,Weight",
    "fairops.methods.registry:METHODS",
    "fairops.metrics:METRICS,Groups,evaluate",
    "fairops.model.fitted:FittedModel",
    "fairops.model.predictors:Network,Trees",
    "fairops.model.storage:FORMAT,load,save",
    "fairops.tracking.schema:KIND,VERSION",
]


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_import_works(path):
    module, names = path.split(":")
    found = {}
    exec(f"from {module} import {names}", found)
    assert found.keys() >= set(names.split(","))


def test_an_old_path_gives_the_object_of_the_new():
    from fairops.analysis.audit_page import write_page
    from fairops.experiments.benchmark import benchmark

    assert (write_page, benchmark) == (fairops.reporting.audit.write_page, fairops.benchmark)


def test_importing_the_package_alone_reaches_the_documented_paths():
    script = (
        "import fairops\n"
        "fairops.errors.RunError, fairops.analysis.audit_page.write_page\n"
        "fairops.methods.base.RESULTS_VERSION, fairops.tracking.schema.VERSION\n"
        "assert callable(fairops.audit)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
