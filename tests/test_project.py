"""The project's own files agree with one another and with the code."""

import json
import re
import runpy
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
from tests.docs_examples import DOCS, PAGES, blocks
from tests.methods.small import fitted, problem
from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_requirements_pin_every_dependency_within_its_bounds():
    text = (ROOT / "requirements.txt").read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))
    for needed in map(Requirement, PROJECT["dependencies"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier
    assert "://" not in text
    assert PROJECT["version"] == fairops.__version__


@pytest.mark.slow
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
    page = (DOCS / "reference/methods.md").read_text(encoding="utf-8")
    assert [name for name in METHODS if f"`{name}`" not in page] == []


def test_links_between_pages_lead_somewhere():
    """As Markdown in the repository; the site has other paths for the pages at the root."""
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == [], page


def test_the_pages_that_the_code_names_exist():
    files = [ROOT / "MLproject", *ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("conf/*/*.yaml")]
    files += [
        *ROOT.glob("fairops/**/*.py"),
        *ROOT.glob("benchmarks/*.py"),
        *ROOT.glob("tests/**/*.py"),
    ]
    named = {
        path for file in files for path in re.findall(r"docs/[\w/-]+\.\w+", file.read_text("utf-8"))
    }
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) < 20_000


@pytest.mark.slow
def test_the_reference_is_what_the_code_generates():
    made = runpy.run_path(str(DOCS / "make_reference.py"))["pages"]()
    kept = {path.name: path.read_text(encoding="utf-8") for path in DOCS.glob("reference/*.md")}
    stale = [name for name in made | kept if made.get(name) != kept.get(name)]
    assert stale == [], "Run `python docs/make_reference.py`."


@pytest.mark.slow
def test_the_site_builds_with_every_link_and_anchor_in_place(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "impact ratio" in (tmp_path / "search/search_index.json").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_method_in_the_guide_trains_and_narrows_the_gap():
    defined = {}
    exec(blocks("adding-a-method.md", "python")[-1], defined)
    rows, gaps = problem(slice(None)), []
    for strength in (0, 10):
        method = defined["Covariance"](strength=strength, learning_rate=0.05, epochs=30)
        decisions = fitted(method, rows).model.decide(rows.table)[1]
        gaps.append(1 - evaluate(rows.labels, decisions, rows.groups)["dem_disp"])
    assert gaps[1] < gaps[0] - 0.1


def test_the_architecture_page_lists_the_layers_of_the_import_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    page = (DOCS / "guide/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    listed = [" | ".join(re.findall(r"`(\w+)", row)) for row in rows]
    assert listed == settings["contracts"][0]["layers"]


def test_the_docs_say_which_methods_read_groups_and_define_every_metric():
    page = (DOCS / "reference/methods.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\[`.*?) \| (yes|no) \|", page, re.MULTILINE)
    said = {name: reads == "yes" for names, reads in rows for name in re.findall(r"`(\w+)`", names)}
    assert said == {name: method_class(name).needs_groups for name in METHODS}
    page = (DOCS / "reference/metrics.md").read_text(encoding="utf-8")
    assert [key for key in METRICS if f"`{key}`" not in page] == []
