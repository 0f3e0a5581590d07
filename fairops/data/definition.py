"""The dataset YAML: which files hold the table, and what its columns mean."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fairops.config import Config


def _text(value: Any) -> Any:
    """Names and cells are text, also where Python gives them as numbers."""
    return str(value) if isinstance(value, int | float | np.generic) else value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(a >= b for a, b in pairwise(edges)):
        raise ValueError("bucket edges must rise, as in 25, 60.")
    return edges


def _either_mark(value: Any) -> Any:
    return {"point": ".", "comma": ","}.get(value, value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]
Edges = Annotated[tuple[float, ...], BeforeValidator(_several), AfterValidator(_rising)]
Decimal = Annotated[Literal[".", ","] | None, BeforeValidator(_either_mark)]
Scale = Literal["standard", "minmax", "none"]
MissingGroups = Literal["refuse", "drop", "group"]
EdgesOption = Mapping[str, Any] | list[str] | tuple[str, ...] | str | None


class ColumnRule(Config):
    kind: Literal["number", "category"] | None = None
    scale: Scale | None = None
    edges: Edges = ()
    floor: bool = False
    rename: dict[Text, Text] = Field(default_factory=dict)
    rest: Text | None = None

    @property
    def stated_kind(self) -> Literal["number", "category"] | None:
        if self.edges or self.floor or self.scale:
            return "number"
        return "category" if self.rename else self.kind

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.stated_kind == "number" and (self.rename or self.kind == "category"):
            raise ValueError("`edges`, `floor` and `scale` are for numbers, not categories.")
        if self.rename and self.kind == "number":
            raise ValueError("`rename` is for categories, not numbers.")
        if self.rest is not None and not self.rename:
            raise ValueError("`rest` needs a `rename` that lists the other values.")
        return self


class Download(Config):
    url: str
    folder: str = Field(pattern=r"^\w[\w.-]*$")
    sha256: dict[str, str]


class RandomSplit(Config):
    share: float = Field(0.3, gt=0, lt=1)
    seed: int = Field(42, ge=0, lt=2**32)


class Definition(Config):
    description: str = ""
    data: Texts = ()
    test_data: Texts = ()
    test_split: RandomSplit | None = None
    download: Download | None = None
    header: Texts = ()
    comment: str | None = Field(None, min_length=1)
    sheet: Text | None = None
    decimal: Decimal = None
    rows: int | None = Field(None, ge=1)
    label: Text
    positive: Text | None = None
    group: Texts = Field(min_length=1)
    missing_groups: MissingGroups = "refuse"
    protected_inputs: bool = False
    drop: Texts = ()
    missing: Texts = ()
    drop_rows_without: Texts = ()
    scale: Scale = "standard"
    min_category_rows: int = Field(10, ge=1)
    columns: dict[Text, ColumnRule] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.test_data and self.test_split:
            raise ValueError("give `test_data` or `test_split`, not both.")
        for file in (*self.data, *self.test_data):
            if self.download and file not in self.download.sha256:
                raise ValueError(f"`download.sha256` lacks the checksum of {file}.")
        return self
