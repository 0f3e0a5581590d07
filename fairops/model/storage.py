"""A model on disk: `model.json` for its structure and `arrays.npz` for its weights."""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from ..errors import InputError
from .columns import Column
from .encoder import Encoder
from .fitted import FittedModel, GroupShifts, GroupThresholds
from .pickled import Pickled
from .policy import Policy
from .predictors import PREDICTORS
from .reason_codes import codes_from_json
from .summary import Summary
from .upgrades import FORMAT, upgraded


def save(model: FittedModel, folder: Path) -> None:
    arrays: dict[str, Any] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"a{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if isinstance(value, Column):
            return {"column": asdict(value)}
        if is_dataclass(value):
            given = {field.name: getattr(value, field.name) for field in fields(value)}
            given.pop("refusal", None)
            packed = {name: pack(own) for name, own in given.items() if own is not None}
            return {"kind": type(value).__name__, "fields": packed}
        return [pack(item) for item in value] if isinstance(value, list) else value

    structure = {
        "format": FORMAT,
        "encoder": model.encoder.to_json(),
        "predictor": pack(model.predictor),
        "rule": asdict(model.rule) if model.rule else None,
        "classes": model.classes,
        "policy": asdict(model.policy),
        "summary": model.summary and vars(model.summary),
        "reason_codes": model.reason_codes,
        # Storing someone else's pickle again does not make it one's own work.
        "copied": any(own.refusal for own in model.pickles),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(structure), encoding="utf-8")
    np.savez_compressed(folder / "arrays.npz", **arrays)


class DamagedModel(InputError):
    """A file of a model is missing or unreadable."""

    def __init__(self, path: Path) -> None:
        self.path, self.fault = path, "is damaged" if path.exists() else "is missing"
        super().__init__(f"The model's file {path} {self.fault}. Copy or download the model again.")


def _read(path: Path, reader: Callable[[IO[bytes]], Any]) -> Any:
    try:
        with path.open("rb") as file:
            return reader(file)
    except (FileNotFoundError, ValueError, EOFError, BadZipFile, zlib.error):
        raise DamagedModel(path) from None


def _rule(protected: list[Any], groups: list[Any], **own: Any) -> GroupThresholds | GroupShifts:
    by_group = tuple(map(Column.from_json, protected)), tuple(map(tuple, groups))
    if "shifts" in own:
        return GroupShifts(*by_group, **own)
    return GroupThresholds(*by_group, tuple(own["thresholds"]), own["common"])


def load(folder: Path, refusal: str | None = None, is_own: bool = False) -> FittedModel:
    """Read a model without unpickling anything, which waits until a score is needed.

    A pickle then raises the `refusal`, if there is one, unless it `is_own` work of this user.
    """
    structure = upgraded(_read(folder / "model.json", json.load))
    if is_own and not structure["copied"]:
        refusal = None
    arrays = _read(folder / "arrays.npz", lambda file: dict(np.load(file, allow_pickle=False)))

    def unpack(value: Any) -> Any:
        if isinstance(value, dict) and "array" in value:
            return arrays[value["array"]]
        if isinstance(value, dict) and "column" in value:
            return Column.from_json(value["column"])
        if isinstance(value, dict):
            unpacked = {name: unpack(field) for name, field in value["fields"].items()}
            if (kind := PREDICTORS[value["kind"]]) is Pickled:
                unpacked["refusal"] = refusal
            return kind(**unpacked)
        return [unpack(item) for item in value] if isinstance(value, list) else value

    rule = structure["rule"] and _rule(**structure["rule"])
    encoder = Encoder.from_json(structure["encoder"])
    classes = structure["classes"] and tuple(structure["classes"])
    policy = Policy.from_json(structure["policy"])
    summary = structure["summary"] and Summary.from_json(structure["summary"])
    predictor, codes = unpack(structure["predictor"]), structure.get("reason_codes", [])
    return FittedModel(encoder, predictor, rule, classes, policy, summary, codes_from_json(codes))
