import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SMALL = {
    "tour": """
BENCHMARK = {"dataset": "german", "epochs": 20, "jobs": 1}  # as in german_store
AMOUNTS = {"dataset": "communities", "models": "Linear", "protocol": "holdout", "jobs": 1}
""",
    "replication": """
DISSERTATION_DATASETS, ARL_DATASETS = ["german"], ["compas"]
DISSERTATION_OPTIONS = {"models": "UnfairLR", "epochs": 2, "jobs": 1}
ARL_OPTIONS = {"models": "Baseline,ARL", "epochs": 1, "jobs": 1}
""",
}


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_the_notebook_runs_on_the_public_api(path, tmp_path, german_store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", german_store.uri)
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert not any(re.search(r"from fairops|import fairops\.", cell.source) for cell in cells)
    (parameters,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    parameters.source = SMALL[path.stem]
    NotebookClient(notebook, timeout=None, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}).get("text/html", "") for c in cells for output in c.outputs]
    assert any("UnfairLR" in table for table in shown)
