"""Fitted models as MLflow models that need neither TensorFlow nor fairops to load."""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow

from fairops.errors import InputError
from fairops.model import storage
from fairops.model.fitted import FittedModel
from fairops.tracking.store import STORE_FAULTS, Store

FOLDER = "model"
_DATA = "fairops"
_PACKAGE = Path(__file__).parent.parent


def _copy_runtime(folder: Path) -> Path:
    """Copy the code that scoring needs, under a name that cannot shadow an installed fairops."""
    files = [_PACKAGE / "errors.py", _PACKAGE / "values.py", *sorted(_PACKAGE.glob("model/*.py"))]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    runtime = folder / f"fairops_model_{digest[:10]}"
    (runtime / "model").mkdir(parents=True)
    (runtime / "__init__.py").touch()
    for file in files:
        shutil.copyfile(file, runtime / file.relative_to(_PACKAGE))
    return runtime


def save_model(model: FittedModel, path: Path, notes: Mapping[str, Any] | None = None) -> None:
    """Write an MLflow model. It has no signature: one would refuse either integers or gaps."""
    requirements = [
        f"{name}=={metadata.version(name)}" for name in ("mlflow", "numpy", "pandas", "scipy")
    ]
    requirements += getattr(model.predictor, "requirements", [])
    python = ".".join(map(str, sys.version_info[:3]))
    with tempfile.TemporaryDirectory() as scratch:
        storage.save(model, Path(scratch) / _DATA)
        runtime = _copy_runtime(Path(scratch))
        mlflow.pyfunc.save_model(
            str(path),
            loader_module=f"{runtime.name}.model.serving",
            data_path=str(Path(scratch) / _DATA),
            code_paths=[str(runtime)],
            conda_env={"dependencies": [f"python={python}", "pip", {"pip": requirements}]},
            metadata={"columns": [column.name for column in model.columns], **(notes or {})},
        )


def model_uri(run_id: str) -> str:
    return f"runs:/{run_id}/{FOLDER}"


def log_model(
    store: Store, run_id: str, model: FittedModel, notes: Mapping[str, Any] | None = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        save_model(model, Path(scratch) / FOLDER, notes)
        store.client.log_artifacts(run_id, str(Path(scratch) / FOLDER), FOLDER)
    return model_uri(run_id)


def load_model(uri: str) -> FittedModel:
    """A logged or registered model, or one in a folder, read by the installed code."""
    tracking = Store.open(create=False).uri if uri.startswith(("runs:", "models:")) else None
    with tempfile.TemporaryDirectory() as scratch:
        try:
            folder = Path(uri)
            if not folder.is_dir():
                folder = Path(
                    mlflow.artifacts.download_artifacts(
                        uri, dst_path=scratch, tracking_uri=tracking, registry_uri=tracking
                    )
                )
        except STORE_FAULTS as error:
            raise InputError(
                f"Cannot load the model '{uri}': {str(error).strip().splitlines()[0]} "
                "Give a URI such as models:/NAME/1 or runs:/RUN_ID/model. If the store's folder "
                "was moved, move it back: MLflow stores absolute paths."
            ) from None
        if not (folder / "data" / _DATA / "model.json").is_file():
            raise InputError(f"'{uri}' is not a model that fairops made.")
        return storage.load(folder / "data" / _DATA)
