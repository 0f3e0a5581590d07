"""Opening whatever a user gives as a model: a URI, a folder or a fitted object."""

import tempfile
import weakref
from pathlib import Path
from typing import Any

from fairops.errors import InputError
from fairops.model.fitted import FittedModel
from fairops.model.pickled import comes_from
from fairops.outside.given import Given, said_by
from fairops.passwords import without_password
from fairops.tracking.nearby import nearby_model

_NATIVE = {"sklearn", "lightgbm", "xgboost"}


def any_model(model: Any, trust: bool = False) -> FittedModel | Given:
    """Return a model of fairops as it is, and any other as it was given."""
    if isinstance(model, str | Path):
        return nearby_model(str(model)) or _stored(str(model), trust)
    if comes_from(model, "mlflow.pyfunc"):
        return _of_pyfunc(model, model.model_id or "the MLflow model")
    if comes_from(model, "fairops.estimator"):
        from fairops.estimator.standalone import model_of

        return model_of(model)
    return Given.of(model)


def model_name(model: Any) -> str:
    """Return what results call a model."""
    return without_password(str(model)) if isinstance(model, str | Path) else type(model).__name__


def _stored(uri: str, trust: bool) -> FittedModel | Given:
    import mlflow

    from fairops.tracking import models

    scratch, shown = tempfile.TemporaryDirectory(), without_password(uri)
    folder, is_own = models.fetch(uri, scratch.name)
    if own := models.read_folder(folder, shown, trust, is_own):
        scratch.cleanup()
        return own
    if not (folder / "MLmodel").is_file():
        raise InputError(f"'{shown}' is no MLflow model: it has no MLmodel file. {models.FORMS}")
    if not (trust or is_own):
        raise InputError(
            f"Opening the model '{shown}' can run any code, and you did not make it in a store on "
            "this machine. If you trust its maker, add --trust-model."
        )
    try:
        loaded = mlflow.pyfunc.load_model(str(folder), suppress_warnings=True)
    except Exception as error:  # Loading runs the model's own code.
        way_out = " Install the packages in its requirements.txt." * isinstance(error, ImportError)
        raise InputError(f"Cannot open the model '{shown}': {said_by(error)}.{way_out}") from None
    given = _of_pyfunc(loaded, shown)
    weakref.finalize(given, scratch.cleanup)  # Its code may read its files at any time.
    return given


def _of_pyfunc(loaded: Any, name: str) -> Given:
    """Take the library's own model where there is one, since its pyfunc gives only decisions."""
    schema, types = loaded.metadata.get_input_schema(), {}
    if schema and schema.has_input_names():
        types = {spec.name: getattr(spec.type, "name", "any") for spec in schema.inputs}
    is_native = not _NATIVE.isdisjoint(loaded.metadata.flavors)
    return Given.of(loaded.get_raw_model() if is_native else loaded, name, types)
