"""The dataset YAML: which files hold the table, and what its columns mean."""

from pathlib import PureWindowsPath
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairops.config import Config
from fairops.options import DataOptions, Edges, Names, Text, Texts

Scale = Literal["standard", "minmax", "none"]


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

    @field_validator("sha256")
    @classmethod
    def _within_folder(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            path = PureWindowsPath(name)  # which knows both separators, and drives
            if path.anchor or ".." in path.parts or not path.name or "\0" in name:
                raise ValueError(
                    f"'{name}' is no file within the download's folder. Give its name alone, and "
                    "the rest of its address as `url`."
                )
        return files


class RandomSplit(Config):
    share: float = Field(0.3, gt=0, lt=1)
    seed: int = Field(42, ge=0, lt=2**32)


class Definition(DataOptions):
    is_checked: ClassVar[bool] = True

    label: Text
    group: Texts = Field(min_length=1)
    description: str = ""
    adverse: Text | None = None
    """An earlier way to say `favorable`: by the other class."""
    suite: Literal["dissertation", "frontier", "arl", "generative"] | None = None
    data: Texts = ()
    test_data: Texts = ()
    test_split: RandomSplit | None = None
    download: Download | None = None
    rows: int | None = Field(None, ge=1)
    protected_inputs: bool = False
    scale: Scale = "standard"
    min_category_rows: int = Field(10, ge=1)
    # In the YAML, `header` and `columns` were taken before they became options.
    columns: Names = Field((), alias="header")
    header: int | None = Field(None, ge=1, alias="header_row")
    rules: dict[Text, ColumnRule] = Field(default_factory=dict, alias="columns")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.test_data and self.test_split:
            raise ValueError("give `test_data` or `test_split`, not both.")
        if len(self.columns) == 1 and self.columns[0].isdigit():
            raise ValueError("`header` lists column names. Give the row's number as `header_row`.")
        for file in (*self.data, *self.test_data):
            if self.download and file not in self.download.sha256:
                raise ValueError(f"`download.sha256` lacks the checksum of {file}.")
        return self


class EarlierDefinition(Definition):
    """A definition as releases up to d8d9b3c read it, for the results that they stored."""

    is_checked: ClassVar[bool] = False

    def missing_in(self, column: object) -> tuple[str, ...]:
        return self.missing
