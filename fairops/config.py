"""Finding, reading and checking the YAML files in conf/ and users' own."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fairops.errors import InputError, unknown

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
            for key in data:
                if key not in cls.model_fields:
                    raise unknown(cls.key_noun, key, cls.model_fields)
        return data


C = TypeVar("C", bound=BaseModel)


def parse(kind: type[C], data: Any, where: str) -> C:
    """Validate `data`, turning the first fault into one plain message."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ", ".join(filter(None, [where, ".".join(map(str, fault["loc"]))]))
        if fault["type"] == "value_error":
            cause = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            cause = "this key is required."
        else:
            cause = f"{fault['msg']}, not {fault['input']!r}."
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


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which PyYAML would silently overwrite."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """Leaves 010 and no as they are written, for files that name a table's cells."""


def _whole_number(loader: _Loader, node: yaml.ScalarNode) -> int:
    return int(node.value) if node.value.isdigit() else loader.construct_yaml_int(node)


# PyYAML follows YAML 1.1, in which 016 is fourteen and 1e-3 is text.
_TAG = "tag:yaml.org,2002:"
_Loader.add_constructor(f"{_TAG}int", _whole_number)
_Loader.add_implicit_resolver(
    f"{_TAG}float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)
for _kind in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"{_TAG}{_kind}", lambda _, node: node.value)


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    try:
        data = yaml.load(path.read_bytes(), _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} should hold `key: value` lines.")
    return data


def fingerprint(*parts: Any) -> str:
    """A stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
