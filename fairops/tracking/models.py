"""Fitted models as MLflow models that need neither TensorFlow nor fairops to load."""

import hashlib
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow
from mlflow.models import Model, ModelSignature
from mlflow.store.artifact.utils.models import get_model_name_and_version
from mlflow.types import ColSpec, Schema

from fairops.errors import InputError
from fairops.model import storage
from fairops.model.fitted import FittedModel
from fairops.passwords import without_password
from fairops.tracking.connection import cause_of
from fairops.tracking.store import STORE_FAULTS, ArtifactStoreError, Store, reaching_artifacts

FOLDER = "model"
DATA = Path("data", "fairops")
_RUNTIME_NAME = "fairops_model_"
_PACKAGE = Path(__file__).parent.parent
_RUNTIME = ("errors.py", "limits.py", "values.py", "tracking/serving.py")
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "scipy")
_FORMS = "Give models:/NAME/VERSION, models:/NAME@ALIAS, runs:/RUN_ID/model or a model's folder."


@cache
def _runtime_files() -> dict[Path, bytes]:
    files = sorted([*(_PACKAGE / name for name in _RUNTIME), *(_PACKAGE / "model").glob("*.py")])
    return {file.relative_to(_PACKAGE): file.read_bytes() for file in files}


def _copy_runtime(folder: Path) -> Path:
    """Copy the code that scoring needs, under a name that cannot shadow an installed fairops."""
    digest = hashlib.sha256(b"".join(_runtime_files().values())).hexdigest()
    runtime = folder / f"{_RUNTIME_NAME}{digest[:10]}"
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
    decision: dict[str, Any] = {"policy": str(model.policy)}
    if classes := model.classes:
        decision |= {"classes": list(classes), "favorable": classes[model.policy.favorable]}
    columns = {column.name: column.kind for column in model.columns}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # An input example would put a row of the user's data into every model.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        storage.save(model, Path(scratch) / DATA.name)
        runtime = _copy_runtime(Path(scratch))
        mlflow.pyfunc.save_model(
            str(path),
            loader_module=f"{runtime.name}.tracking.serving",
            data_path=str(Path(scratch) / DATA.name),
            # Or MLflow copies the working folder's uv.lock, with any private index in it.
            uv_project_path=scratch,
            code_paths=[str(runtime)],
            conda_env={"dependencies": [f"python={python}", "pip", {"pip": requirements}]},
            signature=ModelSignature(outputs=outputs),
            metadata={"columns": columns, **decision, **(notes or {})},
        )


def model_uri(run_id: str, folder: str = FOLDER) -> str:
    return f"runs:/{run_id}/{folder}"


def load_model(uri: str) -> FittedModel:
    """A logged or registered model, or one in a folder, read by the installed code."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, shown = Path(uri).expanduser(), without_password(uri)
        if not folder.is_dir():
            folder = _download(uri, scratch)
        if not ((folder / DATA).is_dir() or any(folder.glob(f"code/{_RUNTIME_NAME}*"))):
            raise InputError(f"'{shown}' is not a model that fairops made. {_FORMS}")
        try:
            model = storage.load(folder / DATA)
        except storage.DamagedModel as error:
            raise InputError(
                f"The model '{shown}' is incomplete: its file {error.path.relative_to(folder)} "
                f"{error.fault}. Copy the model again, or repeat the command that made it."
            ) from None
        return model if model.classes else replace(model, classes=_noted_classes(folder))


def _noted_classes(folder: Path) -> tuple[str, str] | None:
    """A promoted model that has none in model.json has them in its metadata."""
    with suppress(Exception):  # Scoring needs nothing else of MLmodel, so it may even be damaged.
        negative, positive = (Model.load(str(folder)).metadata or {})["classes"]
        return negative, positive
    return None


def _download(uri: str, folder: str) -> Path:
    if ":" not in uri:
        raise InputError(f"There is no model folder '{uri}'. {_FORMS}")
    store = Store.open(create=False) if uri.startswith(("runs:/", "models:/")) else None
    try:
        with reaching_artifacts():
            place, tracking = (_location(store, uri), store.uri) if store else (uri, None)
            return Path(
                mlflow.artifacts.download_artifacts(place, dst_path=folder, tracking_uri=tracking)
            )
    except STORE_FAULTS as error:
        cause = cause_of(error).rstrip(".")
        moved = " If the store's folder was moved, move it back: MLflow stores absolute paths."
        way_out = "" if isinstance(error, ArtifactStoreError) else f" {_FORMS}"
        raise InputError(
            f"Cannot load the model '{without_password(uri)}': {cause}.{way_out}"
            + (moved if way_out and "No such" in cause else "")
        ) from None


def _location(store: Store, uri: str) -> str:
    """MLflow's own look-up takes the store's URL as typed, and hides why a download fails."""
    if uri.startswith("runs:/"):
        run_id, _, path = uri.removeprefix("runs:/").partition("/")
        return f"{store.client.get_run(run_id).info.artifact_uri}/{path}"
    name, *version = get_model_name_and_version(store.client, uri)
    if not version:
        return store.client.get_logged_model(name).artifact_location
    return store.client.get_model_version_download_uri(name, *version)
