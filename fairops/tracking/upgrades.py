"""What releases stored in MLflow, brought to today's form as it is loaded.

Schema 1 is the only version so far. It has gained tags, keys and files, and each function here
makes up for those that an older run lacks.
"""

import json
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from mlflow.entities import Run
from mlflow.models import Model

from fairops.config import shipped
from fairops.data.constraints import UNCONSTRAINED
from fairops.data.dataset import Dataset
from fairops.metrics import GAP
from fairops.model.fitted import FittedModel
from fairops.notices import Notice
from fairops.passwords import without_password
from fairops.tracking import notices, schema
from fairops.tracking.store import Store, as_params
from fairops.values import match_key

_USUAL_FILES = {
    "model": (schema.PREDICTIONS, schema.GROUP_RATES, schema.TRAIN_QUANTILES),
    "benchmark": (schema.CONFIG, schema.LEADERBOARD, schema.TRADE_OFF),
    "search": (schema.CONFIG, schema.TRIALS),
}
_MODEL_FILES = ("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "code")


def config(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a benchmark's config.json with all of today's keys."""
    comparison = {"reference": {}, "min_group": "30", "separately": False}
    words = pairwise(["", *shlex.split(stored["command"])])
    # A password in the command must not travel on to reports and cards.
    shown = (without_password(word) if flag == "--storage" else word for flag, word in words)
    return {
        **{"warnings": [], "roles": {}, "comparison": comparison},
        "constraints": UNCONSTRAINED.to_json(),
        **stored,
        "policy": policy(stored.get("policy", {}), stored["source"]),
        "models": [{"training": [1], "marks": [], **entry} for entry in stored["models"]],
        "command": shlex.join(shown),
    }


def policy(stored: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """Return a benchmark's policy with its direction, which the source of its data gives away."""
    # Of the bundled datasets, compas alone had a positive class that is bad for a person.
    is_known = source.get("dataset") in {*shipped("datasets")} - {"compas"}
    is_known = is_known and not source.keys() & {"label", "positive", "negative"}
    was_stated = is_known or "favorable" in source or stored.get("favorable") == 0
    return {"direction": "stated" if was_stated else "assumed", "cost": None, **stored}


def direction(run: Run) -> str:
    return str(run.data.tags.get(schema.DIRECTION, "assumed"))


def was_assumed(store: Store, key: str) -> bool:
    """Whether the work with this key is stored, and only by a release that assumed a direction."""
    runs = store.search(f"tags.`{schema.KEY}` = '{key}'", [store.experiment_id()])
    return set(map(direction, runs)) == {"assumed"}


def file_sizes(run: Run) -> dict[str, int]:
    """Return the least size of each of the run's files. An older run did not list them."""
    tags = run.data.tags
    if schema.FILES in tags:
        return dict(json.loads(tags[schema.FILES]))
    of_model = (f"model/{name}" for name in _MODEL_FILES if schema.MODEL_URI in tags)
    return dict.fromkeys([*_USUAL_FILES.get(tags[schema.KIND], ()), *of_model], 1)


def model_name(run: Run, config: Mapping[str, Any]) -> str:
    """Anyone may rename a run in the UI, so one without the tag is known by its settings."""
    if schema.MODEL in run.data.tags:
        return run.data.tags[schema.MODEL]
    fitting = [
        entry["name"]
        for entry in config["models"]
        if as_params({"method": entry["method"], **entry["settings"]}) == run.data.params
    ]
    return fitting[0] if fitting and run.info.run_name not in fitting else run.info.run_name


def has_outdated_rates(metrics: Mapping[str, float]) -> bool:
    """Whether a release logged these metrics that compared the groups' rates in another way."""
    return GAP not in metrics and "rmse" not in metrics  # Amounts have no rates.


def with_classes(model: FittedModel, folder: Path) -> FittedModel:
    """A promoted model of format 1 may have its classes in MLflow's metadata alone."""
    if not model.classes:
        with suppress(Exception):  # Scoring needs nothing else of MLmodel, so it may be damaged.
            negative, positive = (Model.load(str(folder)).metadata or {})["classes"]
            return replace(model, classes=(negative, positive))
    return model


def certified(
    model: FittedModel, certificate: Mapping[str, Any]
) -> tuple[FittedModel, list[Notice]]:
    """Return a certified model with its direction, and a notice if that was only assumed."""
    if model.policy.is_assumed and "--favorable" in shlex.split(certificate["command"]):
        model = replace(model, policy=replace(model.policy, direction="stated"))
    # The release warned of this itself, but only for a bare table.
    if not model.policy.is_assumed or any("--favorable" in one for one in certificate["warnings"]):
        return model, []
    return model, [notices.search_assumed_favorable(certificate["label"], certificate["favorable"])]


def seems_to_be_of(store: Store, search: Run, dataset: Dataset) -> bool:
    """Whether a search for alternatives that lacks `schema.TABLE` seems to have read this table.

    It recorded little that no order changes: the count of rows, the label and its positive share.
    """
    if schema.TABLE in search.data.tags:
        return False
    inputs = search.inputs.dataset_inputs if search.inputs else ()
    profiles = (json.loads(given.dataset.profile or "{}") for given in inputs)
    if not any(profile.get("num_rows") == len(dataset.labels) for profile in profiles):
        return False
    try:
        label = json.loads(store.artifact(search, schema.CERTIFICATE))["label"]
        page = store.artifact(search, schema.REPORT).decode(errors="replace")
    except ValueError:  # A file is missing or damaged.
        return False
    shares = dataset.labels.mean(), 1 - dataset.labels.mean()
    is_as_positive = any(f"class, in {share:.1%} of rows" in page for share in shares)
    return is_as_positive and match_key(label) == match_key(str(dataset.labels.name))
