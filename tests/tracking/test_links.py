"""What leads from one page of the MLflow UI to another, and what its runs leave out."""

import math
import re
import socket
import sys

import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.tracking import schema, ui
from tests.browser import visiting
from tests.commands.work import benchmark, runs
from tests.support import free_port, listening, running, wait_until

AUDIT = ["audit", "hiring.csv", "--prediction", "hired", "--favorable", "1", "--group", "sex"]


def links(text):
    return dict(re.findall(r"\[([^]]+)\]\((#/[^)]+)\)", text))


def audit(*words):
    CliRunner().invoke(app, [*AUDIT, "--log", "models:/hiring 1/1", *words], catch_exceptions=False)
    return runs("audit")[0]


def test_a_version_leads_to_its_benchmark_report_and_audits_and_back(empty_store, gate):
    def description():
        return empty_store.client.get_model_version("hiring 1", "1").description

    run_id = benchmark(favorable="1", models="Late")["run_id"]
    fairops.promote(name="hiring 1")
    assert list(links(description())) == ["its benchmark"]
    assert run_id in links(description())["its benchmark"]
    empty_store.client.update_model_version(
        "hiring 1", "1", edited := description() + "\n\nOur note."
    )

    analysis, failed = fairops.analyze(), audit("--require", "impact_ratio>=1")
    _, (_, report), (verdict, page) = links(description()).items()
    assert f"/runs/{analysis.run_id}/artifacts/report.html" in report
    assert verdict.endswith("failed")
    assert failed.info.run_id in page
    assert description().partition("\n\n")[2] == edited.partition("\n\n")[2]
    (back,) = links(failed.data.tags[schema.DESCRIPTION]).values()
    assert back.startswith("#/models/hiring%201/versions/1?")

    # A description with no room left is not cut for the sake of links.
    empty_store.client.update_model_version("hiring 1", "1", "x" * 4990)
    audit()
    assert description() == "x" * 4990


def test_undefined_metrics_are_left_out_and_still_read_as_undefined(empty_store, gate):
    found = benchmark(models="Late")
    for model in found["models"]:
        logged = empty_store.get_run(model["run_id"]).data.metrics
        assert not any(map(math.isnan, logged.values()))
        assert "cost" not in logged
        assert model["metrics"]["cost"] is model["metrics"]["cost_std"] is None
        assert logged["by/sex/dem_disp"] == logged["column/0/dem_disp"] == logged["dem_disp"]
    text = empty_store.get_run(found["run_id"]).data.tags[schema.DESCRIPTION]
    assert text.startswith("**No model" if not found["recommended"] else "**Recommended")


def test_the_ui_takes_another_port_only_if_none_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        monkeypatch.setattr(ui, "_USUAL_PORT", taken)
        assert ui._free_port(None) not in (0, taken)
        with pytest.raises(fairops.InputError, match="another --port"):
            ui._free_port(taken)


@pytest.mark.slow
def test_an_experiment_opens_on_its_runs_and_the_leaderboard_fits(empty_store, gate, tmp_path):
    run_id, port = benchmark(favorable="1")["run_id"], free_port()
    command = [sys.executable, "-m", "fairops", "ui", run_id, "--port", str(port)]
    with running(command, tmp_path) as server, visiting(f"http://127.0.0.1:{port}") as page:
        wait_until(lambda: listening(port) or server.poll() is not None)
        page.set_viewport_size({"width": 1440, "height": 900})
        page.goto(re.search(r"Open (\S+)", (tmp_path / "process.log").read_text())[1])
        table = page.locator("table", has=page.get_by_text("Flags"))
        assert table.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
        page.goto("/#/experiments")
        page.get_by_role("link", name="Default").first.click()
        page.wait_for_url(re.compile(r"/experiments/0/\w"))
        assert "/experiments/0/runs" in page.url
