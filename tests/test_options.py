"""An option is declared once, and is the same on the command line, in Python and in YAML."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.cli.project import translate
from fairops.errors import InputError
from tests.commands.work import write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
DATA = {"label", "group", "positive", "drop", "edges", "missing", "missing_groups"}
DATA |= {"decimal", "sheet"}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("benchmark", DATA | {"data", "epochs", "seed", "jobs", "scheduler", "storage"}),
        ("search", DATA | {"data", "epochs", "seed", "jobs", "scheduler", "storage"}),
        ("synthesize", DATA | {"data", "epochs", "seed"}),
        ("audit", DATA - {"label", "group", "drop", "decimal", "sheet"} | {"threshold", "draws"}),
        ("predict", {"decimal", "sheet"}),
    ],
)
def test_a_command_and_its_function_take_the_same_options(command, options):
    typed = typer.main.get_command(app).commands[command].params
    assert {f"--{name}".replace("_", "-") for name in options} <= {o.opts[0] for o in typed}
    assert options <= inspect.signature(getattr(fairops, command)).parameters.keys()


def test_every_way_of_giving_data_options_loads_the_same_dataset():
    biased_table(200).to_csv("t.csv", index=False)
    given = {"label": "hired", "group": ["sex", "years"], "positive": 0, "drop": "city"}
    given |= {"edges": {"years": [10, 20]}, "missing": "chess", "missing_groups": "drop"}
    digest = fairops.load_dataset(data="t.csv", **given).digest
    assert fairops.load_dataset(write_yaml("t.yaml", data="t.csv", **given)).digest == digest
    arrays = {"group": pd.Index(given["group"]), "edges": {"years": np.array([10, 20])}}
    arrays |= {"positive": np.int64(0)}
    assert fairops.load_dataset(data="t.csv", **given | arrays).digest == digest
    as_parameters = given | {"group": "sex,years", "edges": "years=10,20", "data": "t.csv"}
    words = [word for key, value in as_parameters.items() for word in (f"--{key}", str(value))]
    typed = translate(app, ["datasets", *words], Path.cwd())
    assert digest in CliRunner().invoke(app, [*typed, "--json"]).stdout
    assert fairops.load_dataset(data="t.csv", **given | {"missing": None}).digest != digest


def test_an_unknown_keyword_is_refused_with_the_nearest():
    with pytest.raises(InputError, match=r"Unknown argument 'epoch'\. Did you mean 'epochs'"):
        fairops.benchmark("german", epoch=3)


def test_help_lists_the_protocols_and_the_tests():
    for command, choice in {"benchmark": "holdout", "analyze": "hanley-mcneil"}.items():
        assert choice in CliRunner().invoke(app, [command, "--help"], env={"COLUMNS": "200"}).stdout


def test_the_version_is_the_package_s():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"fairops {fairops.__version__}\n")


def test_no_help_shows_a_type_for_an_option_and_long_ones_have_panels():
    commands = [[], *([name] for name in typer.main.get_command(app).commands)]
    pages = {" ".join(c): CliRunner().invoke(app, [*c, "--help"]).stdout for c in commands}
    assert [name for name, page in pages.items() if re.search(r"--[\w-]+ +<\w", page)] == []
    assert re.findall(r"╭─ ([\w ]+) ─", pages["benchmark"]) == [
        "Options",
        "Data",
        "Comparing groups",
        "Reading the file",
        "Constraints",
        "The decision",
        "Training",
    ]
