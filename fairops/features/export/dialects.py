"""What SQLite, PostgreSQL and DuckDB each need, to read a cell and a constant as the model does."""

from collections.abc import Iterable
from typing import ClassVar

import sqlglot
from sqlglot import exp

from fairops.errors import InputError
from fairops.features.export.spellings import INVISIBLE, SPACES, ascii_lower

ROW = "fairops_row"


class Dialect:
    name: ClassVar[str]
    title: ClassVar[str]
    double: ClassVar[str] = "DOUBLE PRECISION"
    least, greatest = "least", "greatest"
    source: ClassVar[str]
    """The whole query, given the table, the steps and the names of the two added columns."""
    carried: ClassVar[tuple[str, ...]] = ()
    """What each step hands on beside its own columns."""
    fence: ClassVar[str] = " LIMIT 1 OFFSET 0"
    """Keeps the planner from repeating a step's work wherever a later step uses it."""
    most_columns: ClassVar[int | None] = None
    advice: ClassVar[tuple[str, ...]] = ()

    def quoted(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def text(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.name)

    def parts(self, table: str) -> list[str]:
        """Split a name such as `loans.applicants`. Double quotes keep a dot within a part."""
        try:
            named = '"' in table and exp.to_table(table, dialect=self.name)
            parts = [part.name for part in named.parts] if named else table.split(".")
        except sqlglot.errors.SqlglotError:
            parts = []
        if not (all(parts) and 0 < len(parts) <= (2 if self.name == "sqlite" else 3)):
            raise InputError(f"--table '{table}' is no name of a table. Give NAME or SCHEMA.NAME.")
        return parts

    def table(self, table: str) -> str:
        return ".".join(map(self.quoted, self.parts(table)))

    def check_names(self, names: Iterable[str]) -> None:
        """Refuse columns that the engine could not tell apart."""

    def check_width(self, columns: int) -> None:
        if self.most_columns and columns > self.most_columns:
            raise InputError(
                f"This model needs about {columns:,} columns at once, and {self.title} allows "
                f"{self.most_columns:,}. Use --dialect duckdb or --format onnx."
            )

    def number(self, value: float) -> str:
        """Write a constant that is added or multiplied. With no exponent it would be a decimal."""
        return written if "e" in (written := repr(float(value))) else f"{written}e0"

    def exact(self, value: float) -> str:
        """Write a constant that a cell is compared with."""
        return self.number(value)

    def typed(self, constant: str) -> str:
        """Make a constant, and so the CASE that it is in, a double."""
        return constant

    def keys(self, texts: Iterable[str]) -> str:
        """List texts in the case in which `folded` leaves a cell."""
        return ", ".join(map(self.text, dict.fromkeys(map(ascii_lower, texts))))

    def folded(self, cell: str) -> str:
        """Return a category's cell as text in lower case, with single spaces and '' for a gap."""
        # NaN is a gap in a column of numbers, and a category in one of texts.
        is_nan = f"CAST({cell} AS TEXT) IN ('NaN', 'nan') AND {self._holds_floats(cell)}"
        text = f"CASE WHEN {cell} IS NULL OR {is_nan} THEN '' ELSE CAST({cell} AS TEXT) END"
        shown = f"regexp_replace({self._lower(text)}, {self._any_of(INVISIBLE)}, '', 'g')"
        return f"trim(regexp_replace({shown}, {self._any_of(SPACES)}, ' ', 'g'))"

    def parsed(self, cell: str, name: str, blanks: Iterable[str]) -> str:
        """Return a cell of any type as a double. A text that is no number stops the query."""
        text = f"CAST({cell} AS TEXT)"
        key = f"trim({self._lower(text)})"
        return (
            f"CASE WHEN {key} IN ({self.keys(blanks)}) THEN NULL ELSE CASE {key} WHEN 'true' "
            f"THEN 1 WHEN 'false' THEN 0 ELSE CAST({text} AS {self.double}) END END"
        )

    def _lower(self, text: str) -> str:
        return f"lower({text})"

    def _holds_floats(self, cell: str) -> str:
        raise NotImplementedError

    def _any_of(self, characters: str) -> str:
        raise NotImplementedError


class SQLite(Dialect):
    name, title, double, most_columns = "sqlite", "SQLite", "REAL", 2000
    least, greatest = "min", "max"
    # It has no lateral join, but a table-valued function may be given a correlated subquery.
    source = (
        "SELECT {row}.*, decided.value AS {score}, CAST(decided.key AS {kind}) AS {prediction}\n"
        "FROM {table} AS {row} CROSS JOIN json_each((\n{steps}\n"
        "SELECT json_object(quote(prediction), json(quote(score))) FROM decision\n"
        ")) AS decided"
    )
    advice = (
        "It needs SQLite's JSON and math functions. Thresholds are binary fractions, since",
        "SQLite may misread the last bit of a decimal.",
    )

    def number(self, value: float) -> str:
        # The shortest digits may lie so near the next double that its parser takes that one.
        return f"{value:.17e}" if len(repr(float(value))) > 12 else repr(float(value))

    def exact(self, value: float) -> str:
        top, bottom = float(value).as_integer_ratio()
        power = bottom.bit_length() - 1
        if abs(top) >= 2**53 or power > 248:
            return self.number(value)
        if power <= 4 and abs(top) < 2**32:
            return repr(float(value))
        shifts = [62] * (power // 62) + [power % 62]
        return f"{top}.0" + "".join(f" / (1 << {shift})" for shift in shifts if shift)

    def folded(self, cell: str) -> str:
        text = f"lower(coalesce({cell}, ''))"
        # Its parser nests only so deep, so the rarer spaces are only trimmed.
        for space in "\t\n\r\xa0":
            text = f"replace({text}, char({ord(space)}), ' ')"
        marked = f"replace(replace({text}, ' ', char(1, 2)), char(2, 1), '')"
        ends = ", ".join(str(ord(one)) for one in SPACES + INVISIBLE)
        return f"trim(replace({marked}, char(1, 2), ' '), char({ends}))"

    def parsed(self, cell: str, name: str, blanks: Iterable[str]) -> str:
        key, number = f"lower(trim({cell}))", f"CAST({cell} AS REAL)"
        # Its CAST makes 1 of '1,200'. A bad JSON path is the way to stop with a message.
        message = self.text(f"Column {name} holds numbers, but a cell is ")
        return (
            f"CASE WHEN {cell} IS NULL THEN NULL WHEN {number} = {cell} THEN {number} "
            f"WHEN {key} IN ({self.keys(blanks)}) THEN NULL WHEN {key} = 'true' THEN 1.0 "
            f"WHEN {key} = 'false' THEN 0.0 ELSE json_extract('0', {message} || {cell}) END"
        )


class Postgres(Dialect):
    name, title, most_columns = "postgres", "PostgreSQL", 1664
    source = (
        "SELECT {row}.*, decided.score AS {score}, decided.prediction AS {prediction}\n"
        "FROM {table} AS {row} CROSS JOIN LATERAL (\n{steps}\n"
        "SELECT score, prediction FROM decision\n) AS decided"
    )
    advice = ("PostgreSQL may spend seconds on compiling it, unless you first SET jit = off.",)

    def check_names(self, names: Iterable[str]) -> None:
        first: dict[str, str] = {}
        for name in names:
            if (
                other := first.setdefault(name.encode()[:63].decode(errors="ignore"), name)
            ) != name:
                raise InputError(
                    f"PostgreSQL keeps 63 bytes of a name, and so cannot tell '{other}' from "
                    f"'{name}'. Train with shorter names, or choose another --dialect."
                )

    def typed(self, constant: str) -> str:
        return f"CAST({constant} AS {self.double})"

    def _lower(self, text: str) -> str:
        return f'lower({text} COLLATE "C")'  # ASCII only, whatever the database's locale

    def _holds_floats(self, cell: str) -> str:
        return f"CAST(pg_typeof({cell}) AS TEXT) IN ('double precision', 'real', 'numeric')"

    def _any_of(self, characters: str) -> str:
        return "'[" + "".join(f"\\u{ord(one):04x}" for one in characters) + "]+'"


class DuckDB(Dialect):
    name, title, double, fence = "duckdb", "DuckDB", "DOUBLE", ""
    source = (
        "SELECT {row}.*, score AS {score}, prediction AS {prediction} FROM (\n{steps}\n"
        "SELECT * FROM decision\n)"
    )
    carried = (ROW,)

    def keys(self, texts: Iterable[str]) -> str:
        keys = dict.fromkeys(map(ascii_lower, texts))
        return ", ".join(self.text(k) if k.isascii() else f"lower({self.text(k)})" for k in keys)

    def parsed(self, cell: str, name: str, blanks: Iterable[str]) -> str:
        # As text, a FLOAT or a DECIMAL becomes the double that it prints as.
        return (
            f"CASE WHEN typeof({cell}) IN ('DOUBLE', 'BIGINT', 'INTEGER', 'SMALLINT', 'TINYINT') "
            f"THEN nullif(CAST({cell} AS DOUBLE), CAST('NaN' AS DOUBLE)) "
            f"ELSE {super().parsed(cell, name, blanks)} END"
        )

    def _holds_floats(self, cell: str) -> str:
        return f"typeof({cell}) IN ('DOUBLE', 'FLOAT')"

    def _any_of(self, characters: str) -> str:
        return "'[" + "".join(f"\\x{{{ord(one):x}}}" for one in characters) + "]+'"


DIALECTS: dict[str, Dialect] = {one.name: one for one in (SQLite(), Postgres(), DuckDB())}
