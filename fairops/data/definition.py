"""The dataset YAML: which files hold the table, and what its columns mean."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairops.config import Config
from fairops.options import ConstraintOptions, DataOptions, Edges, Names, Text, Texts

Scale = Literal["standard", "minmax", "none"]
SuiteName = Literal["dissertation", "frontier", "arl", "generative", "curves", "regression"]


class ColumnRule(Config):
    kind: Literal["number", "category"] | None = None
    scale: Scale | None = None
    edges: Edges = ()
    floor: bool = Field(False, description="Round down first.")
    rename: dict[Text, Text] = Field({}, description="New names for categories.")
    rest: Text | None = Field(None, description="The name for those that `rename` does not list.")
    sources: dict[Text, Text] = Field(
        {}, alias="from", description="Make this column from 0/1 columns, each with its category."
    )

    @property
    def stated_kind(self) -> Literal["number", "category"] | None:
        if self.edges or self.floor or self.scale:
            return "number"
        return "category" if self.rename or self.sources else self.kind

    @field_validator("sources", mode="before")
    @classmethod
    def _named_sources(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or not all(
            value is not None and str(value).strip() for value in given.values()
        ):
            raise ValueError(
                "give each 0/1 column its category, as in {black: Black, white: White}."
            )
        return given

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.sources and "number" in (self.stated_kind, self.kind):
            raise ValueError("`from` makes categories, not numbers.")
        if len(self.sources) == 1:
            raise ValueError("`from` needs two columns or more. Use a single 0/1 column as it is.")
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


class Definition(ConstraintOptions, DataOptions):
    is_checked: ClassVar[bool] = True
    """False reads a table as an earlier release did: see `upgrades.py`."""

    label: Text
    description: str = Field("", description="One line about the data.")
    adverse: Text | None = Field(None, description="The bad label, in place of `favorable`.")
    suite: SuiteName | None = Field(None, description="What `benchmark` runs by default.")
    data: Texts = Field((), description="One file or several, relative to this YAML.")
    test_data: Texts = Field((), description="The test rows of the protocol `fixed`.")
    test_split: RandomSplit | None = Field(None, description="Or a random test part.")
    download: Download | None = Field(None, description="Where the files are fetched from.")
    rows: int | None = Field(None, ge=1, description="Refuse the files unless so many are left.")
    protected_inputs: bool = Field(False, description="Let models read the protected columns.")
    scale: Scale = Field("standard", description="How numbers are scaled.")
    min_category_rows: int = Field(10, ge=1, description="Pool categories with fewer rows.")
    # In the YAML, `header` and `columns` were taken before they became options.
    columns: Names = Field((), alias="header", description="As --columns.")
    header: int | None = Field(None, ge=1, alias="header_row", description="As --header.")
    rules: dict[Text, ColumnRule] = Field({}, alias="columns", description="Rules by column.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.group or self.probabilities):
            raise ValueError("name a protected column under `group`.")
        if self.test_data and self.test_split:
            raise ValueError("give `test_data` or `test_split`, not both.")
        if len(self.columns) == 1 and self.columns[0].isdigit():
            raise ValueError("`header` lists column names. Give the row's number as `header_row`.")
        for file in (*self.data, *self.test_data):
            if self.download and file not in self.download.sha256:
                raise ValueError(f"`download.sha256` lacks the checksum of {file}.")
        return self
