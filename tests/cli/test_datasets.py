import json

from typer.testing import CliRunner

from fairops.cli import app


def run(*arguments):
    return CliRunner().invoke(app, ["datasets", *arguments], catch_exceptions=False).stdout


def test_the_list_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIROPS_DATA", str(tmp_path))
    entries = json.loads(run("--json"))["datasets"]
    assert len(entries) == 12
    downloaded = [entry["name"] for entry in entries if entry["needs_download"]]
    assert downloaded == ["acs_income", "lsac", "mortgages"]
    assert {entry["name"] for entry in entries if entry["own_split"]} == {"adult", "compas", "lsac"}
    assert "45,222" in run()
    assert not list(tmp_path.iterdir())


def test_options_change_a_bundled_dataset():
    shown = json.loads(run("german", "--group", "age", "--edges", "age=25", "--json"))
    assert {row["group"]["age"]: row["rows"] for row in shown["groups"]} == {
        "<=25": 190,
        ">25": 810,
    }
    assert "positive class '1' (70.0% of rows)" in run("german")
