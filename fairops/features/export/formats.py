"""The three formats: what each needs, how it is written, and what runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fairops.errors import InputError, unknown, warn
from fairops.features.export import engines, notices, scorecard_files
from fairops.features.export.engines import Engine
from fairops.features.export.recipe import Recipe
from fairops.features.export.scorecard import scorecard
from fairops.features.export.spellings import ascii_lower
from fairops.values import match_key

if TYPE_CHECKING:
    from fairops.features.export.dialects import Dialect

_OUTPUTS = ("score", "prediction")


class Format(ABC):
    """The libraries of the extra are imported late, so that each format needs only its own."""

    suffixes: ClassVar[tuple[str, ...]]
    table: str | None = None
    dialect: str | None = None

    def __init__(self, suffix: str, table: str | None, dialect: str | None) -> None:
        if table is not None or dialect is not None:
            raise InputError("--table and --dialect are for --format sql. Leave them out.")
        self.suffix = suffix

    @staticmethod
    def needs(dialect: str | None, checks: bool) -> list[str]:
        return []

    def outputs(self, columns: Iterable[str]) -> tuple[str, str]:
        """Name the score and the prediction, clear of a user's column such as a credit score."""
        taken, names = set(map(match_key, columns)), []
        for usual in _OUTPUTS:
            name = usual
            while name in taken:
                name = f"model_{name}"
            if name != usual:
                warn(notices.export_output_renamed(usual, name))
            names.append(name)
        return names[0], names[1]

    def finds(self, column: str, header: str) -> bool:
        """Whether its engine would find a column under a header that the model takes for it."""
        return column == header

    @abstractmethod
    def write(self, recipe: Recipe, outputs: tuple[str, str], file: Path) -> None: ...

    @abstractmethod
    def engine(self, recipe: Recipe, file: Path) -> Engine: ...


class Onnx(Format):
    suffixes = (".onnx",)

    @staticmethod
    def needs(dialect: str | None, checks: bool) -> list[str]:
        return ["onnx", *["onnxruntime"] * checks]

    def write(self, recipe: Recipe, outputs: tuple[str, str], file: Path) -> None:
        from fairops.features.export.onnx_model import onnx_model

        file.write_bytes(onnx_model(recipe, outputs).SerializeToString())

    def engine(self, recipe: Recipe, file: Path) -> Engine:
        return engines.of_onnx(file)


class Sql(Format):
    suffixes = (".sql",)
    table: str

    def __init__(self, suffix: str, table: str | None, dialect: str | None) -> None:
        from fairops.features.export.dialects import DIALECTS

        self.table, self.dialect = "applicants" if table is None else table, dialect or "sqlite"
        if self.dialect not in DIALECTS:
            raise unknown("dialect", dialect, DIALECTS)
        self._sql: Dialect = DIALECTS[self.dialect]
        self._sql.parts(self.table)

    @staticmethod
    def needs(dialect: str | None, checks: bool) -> list[str]:
        return ["sqlglot", *["duckdb"] * (checks and dialect in ("duckdb", "postgres"))]

    def finds(self, column: str, header: str) -> bool:
        ignores_case = self.dialect != "postgres"
        return column == header or (ignores_case and ascii_lower(column) == ascii_lower(header))

    def write(self, recipe: Recipe, outputs: tuple[str, str], file: Path) -> None:
        from fairops.features.export.sql import query

        file.write_bytes(query(recipe, self._sql, self.table, outputs).encode())

    def engine(self, recipe: Recipe, file: Path) -> Engine:
        engine = engines.of_sql(file, self._sql, self.table)
        if self.dialect != "postgres":
            return engine
        warn(notices.checked_by_stand_in(engine.name))
        return engine._replace(name=f"{engine.name}, in place of PostgreSQL")


class Scorecard(Format):
    suffixes = (".csv", ".xlsx")

    def outputs(self, columns: Iterable[str]) -> tuple[str, str]:
        return _OUTPUTS

    def finds(self, column: str, header: str) -> bool:
        return True

    def write(self, recipe: Recipe, outputs: tuple[str, str], file: Path) -> None:
        scorecard_files.write(scorecard(recipe), file, self.suffix, recipe.is_log_odds)

    def engine(self, recipe: Recipe, file: Path) -> Engine:
        return engines.of_scorecard(file, self.suffix, recipe.is_log_odds)


FORMATS: dict[str, type[Format]] = {"onnx": Onnx, "sql": Sql, "scorecard": Scorecard}
