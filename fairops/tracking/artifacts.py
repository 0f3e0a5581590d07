"""A run's files: writing them, reading them, and telling when one is lost or cut short."""

import io
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from mlflow.entities import DatasetInput, LoggedModel, Run

from fairops.errors import InputError
from fairops.model import storage
from fairops.tracking import kept, logged_models, models, schema, upgrades
from fairops.tracking.connection import local_path, sqlite_path
from fairops.tracking.faults import DamagedArtifact, reaching_artifacts
from fairops.tracking.logged_models import ModelArtifact
from fairops.tracking.store import Store

Artifact: TypeAlias = bytes | pd.DataFrame | ModelArtifact | dict[str, Any] | list[Any]
_UNIQUE_KINDS = ("float64", "int64")


def _write(artifact: Artifact, path: Path, **origin: str | None) -> None:
    if isinstance(artifact, ModelArtifact):
        models.save_model(artifact.model, path, artifact.notes, **origin)
        if artifact.card:
            (path / schema.CARD).write_bytes(artifact.card.encode())
    elif isinstance(artifact, bytes):
        path.write_bytes(artifact)
    elif not isinstance(artifact, pd.DataFrame):
        path.write_text(json.dumps(artifact, indent=2), encoding="utf-8")
    elif path.suffix == ".parquet":
        # Scores and the numbers of rows seldom repeat, so a dictionary of them is wasted work.
        repeating = [name for name, kind in artifact.dtypes.items() if kind not in _UNIQUE_KINDS]
        artifact.to_parquet(path, index=False, use_dictionary=repeating, write_statistics=False)
    else:
        artifact.to_json(path, orient="split", index=False, double_precision=15)


def _listed(folder: Path) -> str:
    """Return the size of each file in the folder, as JSON."""
    files = (file for file in folder.rglob("*") if file.is_file())
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
    return json.dumps(sizes, sort_keys=True)


def log_results(
    store: Store,
    run: Run,
    artifacts: Mapping[str, Artifact],
    inputs: Sequence[DatasetInput] = (),
    work: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
    tags: Mapping[str, Any] | None = None,
    series: Mapping[str, Sequence[tuple[int, float]]] | None = None,
) -> dict[str, LoggedModel]:
    """Log all of the run's files so far, and then its values. Returns its models, by folder.

    Each model becomes a logged model of the parent's key `work`, tied to its metrics on `inputs`.
    What holds people's rows stays on this machine, unless the store is local or they are shared.
    """
    private = _private(artifacts) if work and kept.keeps_rows(store, run) else {}
    if private:
        tags = {**(tags or {}), **_keep(run, private)}
        artifacts = {name: one for name, one in artifacts.items() if name not in private}
    elif artifacts and kept.sizes_of(run):
        tags = {**(tags or {}), schema.KEPT: "{}"}
    own = {name: one for name, one in artifacts.items() if isinstance(one, ModelArtifact)}
    logged = {name: logged_models.create(store, run, name, one, work) for name, one in own.items()}
    tags = {**(tags or {}), **(_upload(store, run, artifacts, logged) if artifacts else {})}
    if models.FOLDER in logged:
        tags[schema.MODEL_URI] = models.model_uri(run.info.run_id)
        tags[schema.MODEL_ID] = logged[models.FOLDER].model_id
    if own and inputs:
        store.client.log_inputs(run.info.run_id, list(inputs))
    owners = {
        key: logged[name].model_id
        for name in own
        for key in metrics or ()
        if key.startswith(own[name].metrics)
    }
    dataset = inputs[0].dataset if inputs else None
    store.log(run.info.run_id, params, metrics, tags, series, owners, dataset)
    for model in logged.values():
        logged_models.finish(store, run, model)
    return logged


def _private(artifacts: Mapping[str, Artifact]) -> dict[str, Artifact]:
    return {
        name: one
        for name, one in artifacts.items()
        if name in schema.PER_PERSON
        or (isinstance(one, ModelArtifact) and kept.holds_rows(one.model))
    }


def _keep(run: Run, artifacts: Mapping[str, Artifact]) -> dict[str, str]:
    """Write the files to this machine's folder for the run. Returns the tags that list them."""
    with kept.filling(run) as folder:
        for name, one in artifacts.items():
            _write(one, folder / name, run_id=run.info.run_id)
    tags = {schema.KEPT: _listed(folder)}
    if models.FOLDER in artifacts:
        tags[schema.MODEL_URI] = str(folder / models.FOLDER)
    return tags


def _upload(
    store: Store, run: Run, artifacts: Mapping[str, Artifact], logged: Mapping[str, LoggedModel]
) -> dict[str, str]:
    """Upload the files to the run and to its logged models. Returns the tags that list them."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, run_id = Path(scratch), run.info.run_id
        for name, one in artifacts.items():
            model_id = logged[name].model_id if name in logged else None
            _write(one, folder / name, run_id=run_id, model_id=model_id)
        for name, model in logged.items():
            with reaching_artifacts():
                store.client.log_model_artifacts(model.model_id, str(folder / name))
        store.upload(run_id, folder)
        tags = {schema.FILES: _listed(folder)}
    # As `log_table` tags them: the UI shows these as tables, and `load_table` reads them.
    tables = [
        {"path": name, "type": "table"}
        for name, artifact in artifacts.items()
        if isinstance(artifact, pd.DataFrame) and name.endswith(".json")
    ]
    return tags | ({"mlflow.loggedArtifacts": json.dumps(tables)} if tables else {})


def read_artifact(store: Store, run: Run, name: str, columns: list[str] | None = None) -> Any:
    """Read a Parquet file of the run as a table, or a JSON file as its value."""
    if name not in kept.sizes_of(run):
        return _parse(run, name, store.artifact(run, name), columns)
    if not kept.is_here(run):
        raise InputError(
            f"The rows of run {run.info.run_id} are not on this machine. Repeat its command with "
            "--share-rows on the machine that ran it, or here with --fresh."
        )
    return _parse(run, name, (kept.folder_of(run) / name).read_bytes(), columns)


def _parse(run: Run, name: str, content: bytes, columns: list[str] | None = None) -> Any:
    try:
        if name.endswith(".parquet"):
            return pd.read_parquet(io.BytesIO(content), columns=columns)
        return json.loads(content)
    except (pa.ArrowException, OSError, ValueError):
        raise DamagedArtifact(run, name, "is cut short or damaged") from None


def _check_sizes(run: Run, top: str, path: Path, sizes: Mapping[str, int], where: str = "") -> None:
    """Check the run's file or folder `top`, which lies at `path`, against the sizes."""
    for name in (name for name in sizes if name.partition("/")[0] == top):
        if not (file := path / name.partition("/")[2]).exists():
            raise DamagedArtifact(run, name, f"is missing{where}")
        if file.is_file() and file.stat().st_size < sizes[name]:
            raise DamagedArtifact(run, name, f"is cut short{where}")


def check_artifacts(store: Store, run: Run, logged: Sequence[LoggedModel] = ()) -> None:
    """Raise `DamagedArtifact` for the first file that is not as it was stored.

    Those of `logged` that the run made are checked too.
    """
    sizes = upgrades.file_sizes(run)
    for top in dict.fromkeys(name.partition("/")[0] for name in sizes):
        with store.download(run, top) as path:
            _check_sizes(run, top, path, sizes)
            if path.suffix in (".parquet", ".json"):
                _parse(run, top, path.read_bytes())
            elif top == models.FOLDER:
                try:
                    storage.load(path / models.DATA)
                except storage.DamagedModel as error:
                    name = error.path.relative_to(path.parent).as_posix()
                    raise DamagedArtifact(run, name, error.fault) from None
    # Where there is no such folder, a colleague's machine has the files.
    for top in sorted(kept.names_of(run)) if kept.folder_of(run).is_dir() else ():
        _check_sizes(run, top, kept.folder_of(run) / top, kept.sizes_of(run), " on this machine")
    for model in (model for model in logged if model.source_run_id == run.info.run_id):
        with logged_models.download(store, model) as path:
            where = f" in the logged model {model.model_id}"
            _check_sizes(run, model.tags[schema.FOLDER], path, sizes, where)


def has_rows(store: Store, run: Run) -> bool:
    """Whether this machine can read the run's files that are among `schema.PER_PERSON`."""
    return kept.is_here(run) if kept.sizes_of(run) else not is_elsewhere(store, run)


def is_elsewhere(store: Store, run: Run) -> bool:
    """Whether the run's files may be whole, but on a colleague's machine."""
    folder = local_path(run.info.artifact_uri)
    # The experiment's folder. A SQLite store has followed its files, so there they are lost.
    return bool(folder and not folder.parents[1].exists() and not sqlite_path(store.uri))
