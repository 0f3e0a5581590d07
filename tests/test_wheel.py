"""What a user gets who installs the package, and has no checkout."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution

import pytest

import fairops
from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The unpacked wheel. uv builds it from the source archive, so both are tested."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    ours = (path for path in found if path.suffix != ".pyc" and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix() for path in ours}


def test_the_wheel_holds_the_code_the_templates_and_the_data_and_nothing_else(installed):
    conf = {f"conf/{name}" for name in files_in(ROOT / "conf")}
    assert files_in(installed / "fairops") == files_in(ROOT / "fairops") | conf
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["fairops"]


def test_the_wheel_offers_mlflow_its_app(installed):
    points = PathDistribution(*installed.glob("*.dist-info")).entry_points
    (app,) = points.select(group="mlflow.app", name="fairops")
    assert (installed / f"{app.module.replace('.', '/')}.py").is_file()


def test_the_wheels_command_finds_its_data_from_an_empty_folder(installed, tmp_path):
    points = PathDistribution(*installed.glob("*.dist-info")).entry_points
    (script,) = points.select(group="console_scripts", name="fairops")
    code = (
        "import fairops.config\n"
        f"assert fairops.config.CONF.is_relative_to({str(installed)!r})\n"
        f"from {script.module} import {script.attr} as main\n"
        "main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "datasets", "communities", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["rows"] == len(fairops.load_dataset("communities").labels)
