"""The project's own files agree with one another and with the code."""

import json
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.config import shipped
from fairops.methods.registry import METHODS, method_class
from fairops.metrics import METRICS, evaluate
from fairops.running.suites import load_suite
from tests.methods.small import fitted, problem
from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_requirements_pin_every_dependency_within_its_bounds():
    text = (ROOT / "requirements.txt").read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    for needed in map(Requirement, PROJECT["dependencies"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier
    assert "://" not in text
    assert PROJECT["version"] == fairops.__version__


def test_help_and_planning_load_nothing_heavy():
    script = (
        "import sys, fairops.cli\n"
        "assert not {'numpy', 'pandas', 'mlflow'} & set(sys.modules)\n"
        "import fairops.features.benchmark.steps, fairops.running.suites as suites\n"
        "suites.load_suite('dissertation'), suites.load_suite('frontier')\n"
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("suite", shipped("suites"))
def test_every_suite_loads_for_every_dataset_with_a_baseline_and_a_constant(suite):
    for dataset in shipped("datasets"):
        entries = load_suite(suite, dataset).entries
        assert sum(entry.baseline for entry in entries) == 1
        assert entries[-1].name == "Constant"


def test_settings_chosen_on_adult_sex_are_optimistic_on_every_split_of_adult():
    flags = {e.name: e.optimistic for e in load_suite("dissertation", "adult").entries}
    assert (flags["Zhang4DP"], flags["UnfairLR"]) == (True, False)
    assert not any(entry.optimistic for entry in load_suite("arl", "adult").entries)


def test_the_methods_command_and_the_docs_list_every_method():
    listed = json.loads(CliRunner().invoke(app, ["methods", "--json"]).stdout)
    assert [method["name"] for method in listed["methods"]] == list(METHODS)
    assert len(listed["suites"]["dissertation"]) == 18
    assert "alpha_schedule" in CliRunner().invoke(app, ["methods", "zhang"]).stdout
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    assert [name for name in METHODS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_method_in_the_guide_trains_and_narrows_the_gap():
    page = (ROOT / "docs" / "adding-a-method.md").read_text(encoding="utf-8")
    defined = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], defined)
    rows, gaps = problem(slice(None)), []
    for strength in (0, 10):
        method = defined["Covariance"](strength=strength, learning_rate=0.05, epochs=30)
        decisions = fitted(method, rows).model.decide(rows.table)[1]
        gaps.append(1 - evaluate(rows.labels, decisions, rows.groups)["dem_disp"])
    assert gaps[1] < gaps[0] - 0.1


def test_the_architecture_page_lists_the_layers_of_the_import_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    listed = [" | ".join(re.findall(r"`(\w+)", row)) for row in rows]
    assert listed == settings["contracts"][0]["layers"]


def test_the_docs_say_which_methods_read_groups_and_define_every_metric():
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \| .* \| (yes|no) \| .* \|$", page, re.MULTILINE)
    said = {name: reads == "yes" for names, reads in rows for name in re.findall(r"`(\w+)`", names)}
    assert said == {name: method_class(name).needs_groups for name in METHODS}
    page = (ROOT / "docs" / "metrics.md").read_text(encoding="utf-8")
    assert [key for key in METRICS if f"`{key}`" not in page] == []
