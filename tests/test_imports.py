"""Programs written against a release import what its docs named."""

import subprocess
import sys

import pytest

RELEASED = [
    *(f"fairops:{name}" for name in ("FairClassifier", "InputError", "fu_scorer", "load_dataset")),
    *(f"fairops:{name}" for name in ("analyze", "audit", "benchmark", "predict", "promote")),
    *(f"fairops:{name}" for name in ("alternatives", "explain", "search", "synthesize")),
    "fairops.engine.backend:Tensor,tf",
    "fairops.engine.game:Phase,Player,Step",
    "fairops.engine.nets:ROW,Net",
    "fairops.engine.noise:__name__",
    "fairops.engine.shape:Shape",
    "fairops.errors:FairopsWarning,InputError,RunError",
    "fairops.estimator:FairClassifier,fu_scorer",
    "fairops.estimator.classifier:FairClassifier",
    "fairops.estimator.scorer:FuScorer,fu_scorer",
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


def test_importing_the_package_alone_reaches_the_documented_paths():
    script = "import fairops\nfairops.errors.RunError\nassert callable(fairops.audit)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
