"""Finding and checking the settings files in conf/ and users' own."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fairops.errors import InputError, shortened, unknown

_PACKAGE = Path(__file__).parent
# The wheel carries conf/ inside the package; a checkout has it at the top level.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


class Config(BaseModel):
    """A frozen block of settings in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    key_noun: ClassVar[str] = "key"

    @model_validator(mode="before")
    @classmethod
    def _name_nearest_key(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            keys = [info.alias or name for name, info in cls.model_fields.items()]
            for key in data:
                if key not in keys:
                    raise unknown(cls.key_noun, key, keys)
        return data


C = TypeVar("C", bound=BaseModel)


def parse(kind: type[C], data: Any, where: str = "") -> C:
    """Validate `data`, turning the first fault into one plain message. `where` is its file."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [*map(str, fault["loc"])]
        if path and not where:
            where = "--" + path.pop(0).replace("_", "-")
        place = ", ".join(filter(None, [where, ".".join(path)]))
        if fault["type"] == "value_error":
            cause = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            cause = "this key is required."
        else:
            cause = f"{fault['msg']}, not {shortened(repr(fault['input']))}."
        raise InputError(f"{place}: {cause}") from None


def shipped(folder: str) -> list[str]:
    """The names of the YAML files in one folder of conf/."""
    return sorted(path.stem for path in (CONF / folder).glob("*.yaml"))


def locate(kind: str, name_or_path: str | Path) -> Path:
    """The file of a shipped dataset, suite or grid, or the user's own."""
    folder = f"{kind}s"
    if str(name_or_path) in shipped(folder):
        return CONF / folder / f"{name_or_path}.yaml"
    path = Path(name_or_path).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise unknown(kind, name_or_path, shipped(folder))
    if not path.is_file():
        raise InputError(f"There is no {kind} file at {path.absolute()}.")
    return path


def fingerprint(*parts: Any) -> str:
    """A stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
