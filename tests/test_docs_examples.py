"""The commands of docs/own-data.md and the code of docs/python.md, run as they are written."""

import json
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from tests.support import ROOT, environment, free_port, listening, running, wait_until

DOCS = ROOT / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def shell(command):
    done = subprocess.run(
        ["bash", "-ec", command], env=environment(), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stderr + done.stdout


def test_from_a_messy_csv_to_a_served_model(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Each worker would import TensorFlow again.
    Path("docs").symlink_to(DOCS)
    port = free_port()
    *steps, serve, ask = (block.replace("5001", str(port)) for block in blocks("own-data.md", "sh"))
    printed = "".join(map(shell, steps))
    assert blocks("own-data.md", "text")[0] in printed
    assert Path("fairops-report/report.html").is_file()
    assert "reads the protected column" not in Path("card.md").read_text(encoding="utf-8")

    scored = pd.read_csv("scored.csv", keep_default_na=False)
    assert (len(scored), set(scored["prediction"])) == (40, {0, 1})
    assert "None" in set(scored["Collateral"])  # pandas would read this category as a gap
    rows, url = scored.drop(columns=["score", "prediction"]), f"http://127.0.0.1:{port}/invocations"
    with running(["bash", "-ec", serve], Path()) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        (first,) = json.loads(shell(ask))["predictions"]
        answers = [
            requests.post(url, json={"dataframe_records": rows.to_dict("records")}),
            requests.post(url, rows.to_csv().encode(), headers={"Content-Type": "text/csv"}),
        ]
    assert first == {"score": pytest.approx(scored["score"][0], rel=1e-12), "prediction": 1}
    for answer in answers:
        served = pd.DataFrame(answer.json()["predictions"])
        np.testing.assert_allclose(served["score"], scored["score"], rtol=1e-12)
        np.testing.assert_array_equal(served["prediction"], scored["prediction"])


def test_the_python_examples_run():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert not names["audit"].collapsed
    assert names["search"].best_score_ > 0.7


def test_the_transferred_representation_hides_more_of_the_group_and_still_predicts():
    transfer = runpy.run_path(str(DOCS / "laftr_transfer.py"))["transfer"]
    raw, laftr = transfer(rows=6000, epochs=60, gammas=[4], seed=0).itertuples()
    assert laftr.sex_auc < raw.sex_auc - 0.05
    assert laftr.auc > 0.6
