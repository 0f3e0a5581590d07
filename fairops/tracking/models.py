"""Fitted models as MLflow models that need neither TensorFlow nor fairops to load."""

import hashlib
import sys
import tempfile
import warnings
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from fairops.errors import InputError
from fairops.model import storage
from fairops.model.fitted import FittedModel
from fairops.tracking.connection import cause_of, without_password
from fairops.tracking.store import STORE_FAULTS, Store

FOLDER = "model"
_DATA = "fairops"
_PACKAGE = Path(__file__).parent.parent
_RUNTIME = (
    "errors.py",
    "values.py",
    "model/*.py",
    "data/limits.py",
    "data/numbers.py",
    "data/table.py",
    "tracking/serving.py",
)
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "scipy")
_FORMS = "Give models:/NAME/VERSION, models:/NAME@ALIAS, runs:/RUN_ID/model or a model's folder."


@cache
def _runtime_files() -> dict[Path, bytes]:
    files = sorted(file for pattern in _RUNTIME for file in _PACKAGE.glob(pattern))
    return {file.relative_to(_PACKAGE): file.read_bytes() for file in files}


def _copy_runtime(folder: Path) -> Path:
    """Copy the code that scoring needs, under a name that cannot shadow an installed fairops."""
    digest = hashlib.sha256(b"".join(_runtime_files().values())).hexdigest()
    runtime = folder / f"fairops_model_{digest[:10]}"
    for name, code in _runtime_files().items():
        (runtime / name.parent).mkdir(parents=True, exist_ok=True)
        (runtime / name.parent / "__init__.py").touch()
        (runtime / name).write_bytes(code)
    return runtime


def save_model(model: FittedModel, path: Path, notes: Mapping[str, Any] | None = None) -> None:
    """Write an MLflow model.

    Its signature types the outputs alone. MLflow enforces input types: `double` refuses integers,
    `long` gaps, `string` categoricals, and `any` CSV requests. The metadata lists the inputs.
    """
    requirements = [f"{name}=={metadata.version(name)}" for name in _REQUIREMENTS]
    requirements += getattr(model.predictor, "requirements", [])
    python = ".".join(map(str, sys.version_info[:3]))
    outputs = Schema([ColSpec("double", "score"), ColSpec("long", "prediction")])
    columns = {column.name: column.kind for column in model.columns}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # An input example would put a row of the user's data into every model.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        storage.save(model, Path(scratch) / _DATA)
        runtime = _copy_runtime(Path(scratch))
        mlflow.pyfunc.save_model(
            str(path),
            loader_module=f"{runtime.name}.tracking.serving",
            data_path=str(Path(scratch) / _DATA),
            code_paths=[str(runtime)],
            conda_env={"dependencies": [f"python={python}", "pip", {"pip": requirements}]},
            signature=ModelSignature(outputs=outputs),
            metadata={"columns": columns, **(notes or {})},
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
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(uri).expanduser()
        if not folder.is_dir():
            folder = _download(uri, scratch)
        if not (folder / "data" / _DATA / "model.json").is_file():
            raise InputError(f"'{uri}' is not a model that fairops made. {_FORMS}")
        return storage.load(folder / "data" / _DATA)


def _download(uri: str, folder: str) -> Path:
    if ":" not in uri:
        raise InputError(f"There is no model folder '{uri}'. {_FORMS}")
    tracking = Store.open(create=False).uri if uri.startswith(("runs:", "models:")) else None
    try:
        return Path(
            mlflow.artifacts.download_artifacts(uri, dst_path=folder, tracking_uri=tracking)
        )
    except (*STORE_FAULTS, ValueError) as error:
        cause = cause_of(error).rstrip(".")
        moved = " If the store's folder was moved, move it back: MLflow stores absolute paths."
        raise InputError(
            f"Cannot load the model '{without_password(uri)}': {cause}. {_FORMS}"
            + (moved if "artifact" in cause else "")
        ) from None
