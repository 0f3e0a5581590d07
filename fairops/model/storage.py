"""A model on disk: `model.json` for its structure and `arrays.npz` for its weights."""

import json
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .columns import Column
from .encoder import Encoder
from .fitted import FittedModel, GroupThresholds
from .predictors import PREDICTORS

FORMAT = 1


def save(model: FittedModel, folder: Path) -> None:
    arrays: dict[str, Any] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"a{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if is_dataclass(value):
            packed = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
            return {"kind": type(value).__name__, "fields": packed}
        return [pack(item) for item in value] if isinstance(value, list) else value

    structure = {
        "format": FORMAT,
        "encoder": model.encoder.to_json(),
        "predictor": pack(model.predictor),
        "rule": asdict(model.rule) if model.rule else None,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(structure), encoding="utf-8")
    np.savez_compressed(folder / "arrays.npz", **arrays)


def load(folder: Path) -> FittedModel:
    structure = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    if structure["format"] > FORMAT:
        raise InputError(
            f"This model has format {structure['format']}, and this version of fairops reads "
            f"formats up to {FORMAT}. Upgrade fairops."
        )
    with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
        arrays = dict(stored)

    def unpack(value: Any) -> Any:
        if isinstance(value, dict) and "array" in value:
            return arrays[value["array"]]
        if isinstance(value, dict):
            unpacked = {name: unpack(field) for name, field in value["fields"].items()}
            return PREDICTORS[value["kind"]](**unpacked)
        return [unpack(item) for item in value] if isinstance(value, list) else value

    rule = structure["rule"] and GroupThresholds(
        tuple(map(Column.from_json, structure["rule"]["protected"])),
        tuple(map(tuple, structure["rule"]["groups"])),
        tuple(structure["rule"]["thresholds"]),
        structure["rule"]["common"],
    )
    encoder = Encoder.from_json(structure["encoder"])
    return FittedModel(encoder, unpack(structure["predictor"]), rule)
