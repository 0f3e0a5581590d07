"""Fitted models as MLflow models that need neither TensorFlow nor fairops to load."""

import getpass
import hashlib
import io
import os
import platform
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import mlflow
import yaml
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from fairops.errors import InputError
from fairops.model import storage
from fairops.model.fitted import FittedModel
from fairops.passwords import without_password
from fairops.tracking import schema, upgrades
from fairops.tracking.connection import cause_of, local_path
from fairops.tracking.faults import STORE_FAULTS, ArtifactStoreError, reaching_artifacts
from fairops.tracking.nearby import DATA
from fairops.tracking.serving import pickle_ban
from fairops.tracking.store import Store, in_unity_catalog

FOLDER = "model"
_CODE = "code"
_RUNTIME_NAME = "fairops_model_"
_TYPES = {"number": "double", "category": "string"}
_PACKAGE = Path(__file__).parent.parent
_RUNTIME = ("errors.py", "limits.py", "values.py", "tracking/serving.py")
_REQUIREMENTS = ("mlflow", "numpy", "pandas", "pyarrow", "scipy")
FORMS = "Give models:/NAME/VERSION, models:/NAME@ALIAS, runs:/RUN_ID/model or a model's folder."


@cache
def _runtime() -> tuple[str, dict[Path, bytes]]:
    """Pack the code that scores, under a name that cannot shadow an installed fairops.

    It is one archive, since a server takes a request for each file of each model.
    """
    files = sorted([*(_PACKAGE / name for name in _RUNTIME), *(_PACKAGE / "model").glob("*.py")])
    code = {file.relative_to(_PACKAGE).as_posix(): file.read_bytes() for file in files}
    name = _RUNTIME_NAME + hashlib.sha256(b"".join(code.values())).hexdigest()[:10]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for file, content in (code | {"tracking/__init__.py": b""}).items():
            archive.writestr(zipfile.ZipInfo(file), content, zipfile.ZIP_DEFLATED)
    package = {"__init__.py": b'__path__[0] += "/source.zip"\n', "source.zip": buffer.getvalue()}
    return name, {Path(_CODE, name, file): content for file, content in package.items()}


@cache
def _environment(extra_requirements: tuple[str, ...]) -> dict[Path, bytes]:
    pins = [*(f"{name}=={metadata.version(name)}" for name in _REQUIREMENTS), *extra_requirements]
    python = platform.python_version()
    files = {
        "requirements.txt": "\n".join(pins),
        "conda.yaml": yaml.safe_dump({"dependencies": [f"python={python}", "pip", {"pip": pins}]}),
        "python_env.yaml": yaml.safe_dump(
            {
                "python": python,
                "build_dependencies": ["pip", "setuptools", "wheel"],
                "dependencies": ["-r requirements.txt"],
            }
        ),
    }
    return {Path(name): text.encode() for name, text in files.items()}


def _signature(model: FittedModel) -> ModelSignature:
    """List the inputs only for Unity Catalog, which registers no model without them.

    MLflow enforces listed inputs, which is slow and refuses valid rows, such as integers.
    """
    inputs: list[Any] = [ColSpec(_TYPES[column.kind], column.name) for column in model.columns]
    predicted = "double" if model.policy.is_amount else "long"
    outputs = Schema([ColSpec("double", "score"), ColSpec(predicted, "prediction")])
    listed = Schema(inputs) if inputs and in_unity_catalog() else None
    return ModelSignature(listed, outputs, ParamSchema([ParamSpec("reasons", "long", 0)]))


def save_model(
    model: FittedModel, path: Path, notes: Mapping[str, Any] | None = None, **origin: Any
) -> None:
    """Write an MLflow model. `origin` is the `run_id` and `model_id` of a logged one.

    `mlflow.pyfunc.save_model` would scan every installed package, and copy the working folder's
    uv.lock with any private index in it.
    """
    runtime, code = _runtime()
    files = code | _environment(tuple(getattr(model.predictor, "requirements", ())))
    for folder in {DATA.parent, *(name.parent for name in files)}:
        (path / folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / name).write_bytes(content)
    storage.save(model, path / DATA)
    decision: dict[str, Any] = {"policy": str(model.policy)}
    if (classes := model.classes) and not model.policy.is_amount:
        decision["classes"] = list(classes)
    if classes and model.policy.is_stated:
        decision["favorable"] = classes[model.policy.favorable]
    columns = {column.name: column.kind for column in model.columns}
    described = Model(
        signature=_signature(model),
        metadata={"columns": columns, **decision, **(notes or {})},
        model_size_bytes=sum(file.stat().st_size for file in (path / DATA).iterdir()),
        **origin,
    )
    loader = f"{runtime}.tracking.serving"
    mlflow.pyfunc.add_to_model(
        described, loader, DATA.as_posix(), _CODE, "conda.yaml", "python_env.yaml"
    )
    described.save(path / "MLmodel")


def model_uri(run_id: str, folder: str = FOLDER) -> str:
    return f"runs:/{run_id}/{folder}"


def load_model(uri: str, trust: bool = False) -> FittedModel:
    """Read a logged or registered model, or one in a folder, with the installed code.

    A pickle in it is opened only to score, and only with `trust` or if it is this user's own work.
    """
    if not (model := read_model(uri, trust)):
        raise InputError(
            f"'{without_password(uri)}' is not a model that fairops made. Give one from "
            "`benchmark`, `alternatives` or `promote`, which can also train your own classifier."
        )
    return model


def read_model(uri: str, trust: bool = False) -> FittedModel | None:
    """Do as `load_model`, but return None for a model that fairops did not make."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, is_own = fetch(uri, scratch)
        return read_folder(folder, without_password(uri), trust, is_own)


def read_folder(folder: Path, shown: str, trust: bool, is_own: bool) -> FittedModel | None:
    if not ((folder / DATA).is_dir() or any(folder.glob(f"{_CODE}/{_RUNTIME_NAME}*"))):
        return None
    ban = pickle_ban()
    refusal = ban or (None if trust else _distrust(shown))
    try:
        model = storage.load(folder / DATA, refusal, is_own and not ban)
    except storage.DamagedModel as error:
        raise InputError(
            f"The model '{shown}' is incomplete: its file {error.path.relative_to(folder)} "
            f"{error.fault}. Copy the model again, or repeat the command that made it."
        ) from None
    return upgrades.with_classes(model, folder)


def fetch(uri: str, folder: str) -> tuple[Path, bool]:
    """Find or download the model's files, and say whether they are this user's own work."""
    if (local := Path(uri).expanduser()).is_dir():
        return local, False
    if ":" not in uri:
        raise InputError(f"There is no model folder '{uri}'. {FORMS}")
    store = Store.open(create=False) if uri.startswith(("runs:/", "models:/")) else None
    try:
        with reaching_artifacts():
            place, run_id = _location(store, uri) if store else (uri, None)
            files = mlflow.artifacts.download_artifacts(
                place, dst_path=folder, tracking_uri=store.uri if store else None
            )
            return Path(files), bool(store and _is_own_work(store, run_id, place))
    except STORE_FAULTS as error:
        cause = cause_of(error).rstrip(".")
        way_out = "" if isinstance(error, ArtifactStoreError) else f" {FORMS}"
        raise InputError(
            f"Cannot load the model '{without_password(uri)}': {cause}.{way_out}"
        ) from None


def _distrust(shown: str) -> str:
    return (
        f"The model '{shown}' holds a classifier as a pickle, which can run any code when it is "
        "opened, and you did not make it in a store on this machine. If you trust its maker, add "
        "--trust-model."
    )


def _is_own_work(store: Store, run_id: str | None, place: str) -> bool:
    """Whether the model at `place` comes from a run that this user made in a local store."""
    if not run_id or not (folder := local_path(place)):
        return False
    # An unknown user or run proves nothing.
    with suppress(OSError, KeyError, *STORE_FAULTS):
        run = store.client.get_run(run_id)
        return (
            store.is_local
            and run.data.tags[schema.USER] == getpass.getuser()
            and _lies_with(folder, run.info.artifact_uri)
            and (os.name == "nt" or all(f.stat().st_uid == os.geteuid() for f in folder.rglob("*")))
        )
    return False


def _lies_with(folder: Path, run_files: str) -> bool:
    """Anyone can register a folder under any run, so it must be among its experiment's files."""
    own = local_path(run_files)
    return bool(own and folder.resolve().is_relative_to(own.resolve().parents[1]))


def _location(store: Store, uri: str) -> tuple[str, str | None]:
    """Return where a model's files are, and the run that made it.

    MLflow's own look-up takes the store's URL as typed, and hides why a download fails.
    """
    if uri.startswith("runs:/"):
        run_id, _, path = uri.removeprefix("runs:/").partition("/")
        run = store.client.get_run(run_id)
        # MLflow's own `log_model` puts the files with a logged model, and not with the run.
        if schema.KIND not in run.data.tags and run.outputs:
            for output in run.outputs.model_outputs[::-1]:
                if (logged := store.client.get_logged_model(output.model_id)).name == path:
                    return logged.artifact_location, run_id
        return f"{run.info.artifact_uri}/{path}", run_id
    name, version = name_and_version(store, uri)
    if version is None:
        logged = store.client.get_logged_model(name)
        return logged.artifact_location, logged.source_run_id
    registered = store.client.get_model_version(name, version)
    return store.client.get_model_version_download_uri(name, version), registered.run_id


def name_and_version(store: Store, uri: str) -> tuple[str, str | None]:
    """Resolve a `models:/` URI to a name and a version, or to a logged model's id and None."""
    name, _, version = urlparse(uri, allow_fragments=False).path.lstrip("/").partition("/")
    if version.isdigit():
        return name, version
    if version:
        latest = store.client.get_registered_model(name).latest_versions or []
        fitting = [v for v in latest if version.lower() in ("latest", v.current_stage.lower())]
        if not fitting:
            raise MlflowException(f"'{name}' has no version '{version}'")
        return name, str(max(int(one.version) for one in fitting))
    if "@" in name:
        name, _, alias = name.rpartition("@")
        return name, str(store.client.get_model_version_by_alias(name, alias).version)
    return name, None
