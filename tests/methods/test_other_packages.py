"""The package of docs/guide/adding-a-method.md, installed apart and used by real processes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairops.errors import InputError
from fairops.methods.base import Fit, Method
from fairops.methods.boosting import Boosting
from fairops.methods.fitting import fit_all
from fairops.methods.registry import make_method
from fairops.model.fitted import FittedModel
from fairops.tuning.grids import load_grid, tuned
from tests.commands.work import write_yaml
from tests.docs_examples import blocks
from tests.methods.small import problem
from tests.support import FAIROPS, biased_table, environment

STUMPS = """

from fairops.methods.boosting import Boosting


class Stumps(Boosting):
    name = "stumps"
    leaves: int = 2
"""


class Gridded(Boosting):
    grid = {"trees": [2, 3]}  # noqa: RUF012


class Unsavable(Method):
    def fit_one(self, problem):
        return Fit(FittedModel(problem.encoder, object()))


def test_a_subclass_is_known_by_its_path_and_not_by_its_parents_name():
    method = make_method({"method": f"{__name__}.Gridded", "trees": 2})
    assert method.identity() == {"method": f"{__name__}:Gridded", "trees": 2}
    assert make_method(method.spec()) == method
    assert [candidate.trees for candidate in tuned(method, None).candidates] == [2, 3]


def test_a_method_with_no_grid_or_no_way_to_be_saved_says_so():
    with pytest.raises(InputError, match="has no grid of its own"):
        load_grid({"method": f"{__name__}:Unsavable"})
    assert tuned(Unsavable(), None) == Unsavable()
    assert "cannot be saved" in fit_all([Unsavable()], [problem()])[0][0].reason


@pytest.mark.slow
def test_a_separate_package_is_benchmarked_searched_promoted_and_served(tmp_path):
    source, site = tmp_path / "package", tmp_path / "site"
    source.mkdir()
    (source / "groupshift.py").write_text(blocks("adding-a-method.md", "python")[0] + STUMPS)
    (source / "pyproject.toml").write_text(blocks("adding-a-method.md", "toml")[0])
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", site, source]
    subprocess.run(install, check=True)

    def fairops(*words, path=site):
        variables = environment(PYTHONPATH=str(path))
        return subprocess.run([*FAIROPS, *words], env=variables, capture_output=True, text=True)

    def answer(*words):
        done = fairops(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    table = biased_table(600)
    table.to_csv("t.csv", index=False)
    data = ["--data", "t.csv", "--label", "hired", "--group", "sex"]
    assert answer("methods")["methods"][-1]["settings"] == {"amount": 1.0}

    grid = write_yaml("g.yaml", amount=[0, 0.5])
    searching = ["--method", "shift", "--grid", grid, "--study", "s", "--jobs", "1"]
    best = answer("search", *data, *searching)["best"]["params"]
    models = {"Shift": {"method": "shift"}, "Stumps": {"method": "groupshift:Stumps", "trees": 5}}
    choices = ["--suite", write_yaml("s.yaml", models=models), "--study", "s", "--beside"]
    result = answer("benchmark", *data, *choices, "--protocol", "holdout", "--jobs", "2")
    aucs = {model["name"]: model["metrics"]["auc"] for model in result["models"]}
    assert list(aucs) == ["Shift", "Stumps", "GroupShift-tuned", "Constant"]
    assert min(list(aucs.values())[:3]) > 0.75
    assert best["amount"] in (0, 0.5)

    uri = answer("promote", "--name", "m", "--model", "Shift")["model_uri"]
    assert answer("predict", uri, "t.csv", "--out", "scored.csv")["rows"] == 600
    assert np.mean(pd.read_csv("scored.csv")["prediction"] == table["hired"]) > 0.75
    without = fairops("predict", uri, "t.csv", "--out", "other.csv", path=tmp_path)
    assert (without.returncode, Path("other.csv").exists()) == (2, False)
    assert "groupshift==1.0" in without.stderr
