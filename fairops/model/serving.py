"""What `mlflow.pyfunc.load_model` calls."""

from pathlib import Path
from typing import Any

import pandas as pd

from .storage import load


class ServedModel:
    def __init__(self, folder: Path) -> None:
        self.model = load(folder)

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self.model.predict(pd.DataFrame(data))


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(Path(path))
