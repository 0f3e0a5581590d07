"""The data and training options, each declared once.

A field made by `flag` is an option of the commands that take its class, a keyword of their Python
functions and a `-P` parameter of `mlflow run`. Every data option is a key of the dataset YAML.
"""

import csv
import inspect
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce, wraps
from itertools import pairwise
from numbers import Number
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar, cast

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator

from fairops.config import Config, parse
from fairops.errors import InputError, listing, unknown, warn
from fairops.notices import notice

if TYPE_CHECKING:
    import numpy as np

    from fairops.io.table import Table
    from fairops.metrics import Target
    from fairops.model.policy import Direction, Policy

F = TypeVar("F", bound=Callable[..., Any])


def flag(metavar: str, text: str, default: Any = None, **limits: Any) -> Any:
    """Declare an option of the commands. One that can hold a tuple or a dict is repeatable."""
    return Field(default, description=text, json_schema_extra={"metavar": metavar}, **limits)


def _text(value: Any) -> Any:
    """Names and cells are text, also where Python gives them as numbers or dates."""
    return value if isinstance(value, list | tuple | dict | None) else str(value)


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | Number) else value


def _one_or_several(given: Any) -> Any:
    """Keep a single value a plain text, which is how run keys hold it."""
    if isinstance(given, Mapping | None):
        return given
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    values = list(dict.fromkeys(map(_text, given) if several else [_text(given)]))
    if isinstance(given, set | frozenset):
        values.sort()
    return values[0] if len(values) == 1 else values or None


def listed(values: object) -> tuple[Any, ...]:
    """Return the values of an option that holds none, one or several."""
    return (
        () if values is None else tuple(values) if isinstance(values, list | tuple) else (values,)
    )


def _edge(given: Any) -> float | str:
    """A number closes the lower bucket. One that opens the upper bucket is a text such as >=40."""
    text = str(given).strip().replace("≥", ">=").replace("≤", "<=")
    number = re.sub("^[<>]=?", "", text)
    with suppress(ValueError):
        if math.isfinite(value := float(number)):
            opens = text.removesuffix(number) in (">=", "<")
            return f">={int(value) if value.is_integer() else value}" if opens else value
    raise InputError(f"'{given}' is not a valid number. Give such as 40, or >=40 for 40 and over.")


def _edges(given: Any) -> tuple[float | str, ...]:
    several = given.split(",") if isinstance(given, str) else _several(given)
    if isinstance(several, Mapping) or not isinstance(several, Iterable):
        raise InputError("give a list of edges, such as [25, 60].")
    edges = tuple(map(_edge, several))
    places = [(float(str(edge).removeprefix(">=")), isinstance(edge, float)) for edge in edges]
    if any(a >= b for a, b in pairwise(places)):
        raise InputError("bucket edges must rise, as in 25, 60.")
    return edges


def _by_column(edges: Any) -> Any:
    """Read edges from {"age": [25, 60]}, or from texts such as "age=25,60" and "age=>=40"."""
    if isinstance(edges, Mapping):
        return edges
    found = {}
    for text in _several(edges):
        parts = re.fullmatch(r"(.*[^<>])=((?:[<>]=|[^=])*)", str(text), re.DOTALL)
        if not (parts and (name := parts[1].strip())):
            raise InputError(f"'{text}' should look like 'age=25,60' or 'age=>=40'.")
        if name in found:
            raise InputError(f"'{name}' is named twice. Give all its edges at once.")
        found[name] = parts[2]
    return found


def _codes(given: Any) -> Any:
    """Read codes from texts, or from {"months": [-7, -8]}, which is "months=-7" and "months=-8"."""
    if not isinstance(given, Mapping):
        return _several(given)
    return [f"{name}={code}" for name, codes in given.items() for code in listed(codes)]


def _pairs(given: Any, example: str, if_twice: str) -> Any:
    """Read one value for each name, from a mapping or from texts like the `example`."""
    if isinstance(given, Mapping):
        return given
    found: dict[str, str] = {}
    for text in _several(given):
        name, _, value = map(str.strip, str(text).partition("="))
        if not (name and value):
            raise InputError(f"'{text}' should look like '{example}'.")
        if found.setdefault(name, value) != value:
            raise InputError(f"'{name}' is named twice. {if_twice}")
    return found


def _references(given: Any) -> Any:
    return _pairs(given, "sex=male", "A column has one reference group.")


def _probabilities(given: Any) -> Any:
    return _pairs(given, "race=p_white,p_black,p_other", "Give all its columns at once.")


def _directions(given: Any) -> dict[str, str]:
    """Read directions from {"debt": "up"}, or from texts such as "debt=up"."""
    if isinstance(given, Mapping):
        given = [f"{name}={way}" for name, way in given.items()]
    found: dict[str, str] = {}
    for text in listed(given):
        name, _, way = map(str.strip, str(text).rpartition("="))
        if not name or (way := way.lower()) not in ("up", "down"):
            shown = name or str(text).strip("= ") or "debt"
            raise InputError(f"'{text}' should look like '{shown}=up' or '{shown}=down'.")
        if found.setdefault(name, way) != way:
            raise InputError(f"'{name}' is named as both up and down. Give it one direction.")
    return found


def _rows_or_share(text: str) -> str:
    form = re.fullmatch(r"([0-9]{1,9})|([0-9]{1,2}(?:\.[0-9]{1,9})?) ?%", text.strip())
    if not form:
        raise InputError(
            f"give a number of rows, such as 30, or a share, such as 2%, not '{text}'."
        )
    return str(int(form[1])) if form[1] else f"{float(form[2]):.9f}".rstrip("0").rstrip(".") + "%"


def _share(share: float) -> float:
    if not 0 < share < 1:
        hint = f" For {share:g}%, give {share / 100:g}." if 2 <= share < 100 else ""
        raise InputError(f"the share must lie between 0 and 1, not {share:g}.{hint}")
    return share


def _two_costs(given: Any) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        first, second = map(float, given.split(":") if isinstance(given, str) else given)
        if 0 < first < math.inf and 0 < second < math.inf:
            return first, second
    raise InputError(
        "give the cost of a false positive and of a false negative, both above 0, as in 1:5, "
        f"not '{given}'."
    )


def _costs_or_columns(given: Any) -> tuple[float | str, ...]:
    """Read two costs, of which either may be a column's name."""
    sides = given.split(":") if isinstance(given, str) else listed(given)
    names = [isinstance(side, str) and bool(re.search(r"[^\d\s.,eE+-]", side)) for side in sides]
    if len(sides) != 2 or not any(names):
        return _two_costs(given)
    numbers = _two_costs(
        [1 if is_name else side for side, is_name in zip(sides, names, strict=True)]
    )
    return tuple(sides[at].strip() if names[at] else numbers[at] for at in (0, 1))


def _either_mark(value: Any) -> Any:
    return {"point": ".", "comma": ","}.get(value, value) if isinstance(value, str) else value


def _names(given: Any) -> Any:
    """Read column names. A single text, as on the command line, has commas between them."""
    given = _several(given)
    if isinstance(given, list | tuple) and len(given) == 1 and isinstance(given[0], str):
        return next(csv.reader([" ".join(given[0].split())], skipinitialspace=True))
    return given


def _delimiter(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    if len(mark) != 1 or mark in '"\r\n\0':
        raise InputError(f"give one character, such as ';', or tab or space, not '{text}'.")
    return mark


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"'{name}' is not a known encoding. Give one such as utf-8, cp1250 or shift_jis."
        ) from None
    return name


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_names)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
Encoding = Annotated[Text, AfterValidator(_encoding)]
Values = Annotated[str | tuple[str, ...] | None, BeforeValidator(_one_or_several)]
Codes = Annotated[tuple[Text, ...], BeforeValidator(_codes)]
Edges = Annotated[tuple[float | str, ...], BeforeValidator(_edges)]
EdgesByColumn = Annotated[dict[Text, Edges], BeforeValidator(_by_column)]
References = Annotated[dict[Text, Text], BeforeValidator(_references)]
Directions = Annotated[dict[str, str], BeforeValidator(_directions)]
Probabilities = Annotated[dict[Text, Names], BeforeValidator(_probabilities)]
GroupSize = Annotated[Text, AfterValidator(_rows_or_share)]
Costs = Annotated[tuple[float, float], BeforeValidator(_two_costs)]
RowCosts = Annotated[tuple[float | str, ...], BeforeValidator(_costs_or_columns)]
DecimalMark = Annotated[Literal[".", ","] | None, BeforeValidator(_either_mark)]
MissingGroups = Literal["refuse", "drop", "group"]


@notice
def unused_option(option: str, source: str) -> str:
    return f"The option `{option}` has no effect on {source}."


class Options(Config):
    model_config = ConfigDict(defer_build=True)  # `--help` needs no validators.

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Parse those of a function's keywords that are this class's. None means not given."""
        own = {k: v for k, v in given.items() if k in cls.model_fields and v is not None}
        return parse(cls, own)

    def stated(self) -> dict[str, Any]:
        """Return the options that were given and say something, in their stored form."""
        given = self.model_dump(mode="json", exclude_unset=True)
        return {name: value for name, value in given.items() if value not in ([], {}, None)}


class CodeOptions(Options):
    """Cells that are codes, and not what they seem."""

    missing: Codes = flag(
        "[COL=]VALUE", "A text or number that means an empty cell, in that column or in any.", ()
    )
    category: Texts = flag("COL", "An input whose values are categories, also if numbers.", ())

    def missing_in(self, column: object) -> tuple[str, ...]:
        """Return the texts that mean an empty cell in one column."""
        from fairops.values import codes_in

        return codes_in(column, self.missing)


class Layout(CodeOptions):
    """What a file cannot say for itself."""

    encoding: Encoding | None = flag("NAME", "Such as cp1250 or shift_jis, if it is not UTF-8.")
    delimiter: Delimiter | None = flag("CHAR", "What separates the cells; also tab or space.")
    header: int | None = flag("ROW", "The row of the column names, counted from 1.", ge=1)
    columns: Names = flag("A,B,…", "The column names, for a file with no header row.", ())
    comment: str | None = flag("TEXT", "Skip the lines that start with this.", min_length=1)
    decimal: DecimalMark = flag("MARK", "point or comma, where the file leaves it open.")
    sheet: Text | None = flag("NAME", "The sheet of a workbook.")

    def warn_of_unused(self, source: str, but: Collection[str] = ()) -> None:
        for option in ("encoding", "delimiter", "header", "columns", "comment", "sheet"):
            if getattr(self, option) and option not in but:
                warn(unused_option(option, source))


class CellOptions(CodeOptions):
    """What the cells mean, wherever a file has groups."""

    edges: EdgesByColumn = flag(
        "COL=A,B", "Cut a number into buckets: 'age=25,60', or 'age=>=40' for 40 and over.", {}
    )
    probabilities: Probabilities = flag(
        "NAME=COLS",
        "Groups known only as probabilities, beside or for --group: 'race=p_white,p_black,…'.",
        {},
    )
    missing_groups: MissingGroups = flag(
        "HOW", "For rows with no group: refuse (default), drop or group.", "refuse"
    )


class ColumnRoles(Options):
    label: Text | None = flag("COL", "The column of true outcomes.")
    group: Texts = flag("COL", "A protected column; several make intersections.", ())
    drop: Texts = flag("COL", "A column that models may not read.", ())


class RowOptions(Options):
    """Columns that say how rows count. A model reads none of them."""

    weight: Text | None = flag("COL", "How much each row counts.")
    count: Text | None = flag("COL", "How many people the row stands for.")
    id: Text | None = flag("COL", "Who a row is about, where one person may have several.")


class ReferenceOptions(Options):
    """Which groups count, and which one they are set against."""

    reference: References = flag(
        "COL=VALUE", "The group that impact ratios refer to; by default the most selected.", {}
    )
    min_group: GroupSize | None = flag(
        "N|N%", "Smaller groups decide no gap and no ratio; by default 30 rows."
    )


class ClassOptions(Options):
    """Which of the label's values are the two classes."""

    positive: Values = flag("VALUE", "A value of the positive class, unless it is 1, yes or true.")
    negative: Values = flag(
        "VALUE|rest", "A value of the negative class, which drops other labels; or all the rest."
    )
    missing_labels: Literal["refuse", "drop"] = flag(
        "HOW", "For rows with no label: refuse (default) or drop.", "refuse"
    )


class GroupOptions(ReferenceOptions):
    """What is compared between the groups, and how."""

    favorable: Values = flag(
        "VALUE", "A label that is good for a person, or high or low. Impact ratios need it."
    )
    separately: bool | None = flag("", "Take each protected column alone, not intersections.")


class PolicyOptions(Options):
    """How scores become decisions."""

    threshold: float | None = flag("T", "A score above this is positive; by default 0.5.")
    select: float | None = flag("SHARE", "Give this share the favorable decision, as in 0.7.")
    cost: Costs | None = flag("FP:FN", "Cut where errors with these costs cost least, as in 1:5.")

    _check_share = field_validator("select")(_share)

    def check_suits(self, target: "Target") -> None:
        for name in self.stated():
            target.need_classes(f"--{name}")

    def policy(
        self, favorable: int = 1, any_scale: bool = False, direction: "Direction" = "unknown"
    ) -> "Policy":
        """Return the policy. Its threshold lies between 0 and 1 unless scores have `any_scale`."""
        from fairops.model.policy import Policy

        given = {
            name: v for name in PolicyOptions.model_fields if (v := vars(self)[name]) is not None
        }
        if len(given) > 1:
            flags = " and ".join(f"--{name}" for name in given)
            raise InputError(f"{flags} are different ways to decide. Give one of them.")
        if not any_scale and self.threshold is not None and not 0 < self.threshold < 1:
            raise InputError(
                f"--threshold must lie between 0 and 1, as the scores do, not {self.threshold:g}."
            )
        return Policy(**given, favorable=favorable, direction=direction)


class DataOptions(Layout, ClassOptions, CellOptions, GroupOptions, RowOptions, ColumnRoles):
    """How a table becomes a dataset."""

    regression: bool | None = flag("", "Predict the label as an amount, such as a price or a wage.")
    time: Text | None = flag("COL", "Each row's date or period; models are tested on later rows.")
    drop_rows_without: Texts = Field((), description="Drop the rows that lack any of these.")

    def unwanted_rows(self, table: "Table") -> Iterator[tuple[str, "np.ndarray", str]]:
        """Yield for each option that leaves rows out its name, a mask of those rows, and why."""
        if columns := self.drop_rows_without:
            gaps = (table.lacks([name], self.missing_in(name)) for name in columns)
            lacking = reduce(operator.or_, gaps)
            yield "drop_rows_without", lacking, f"lack one of: {listing(columns)}"


class ConstraintOptions(Options):
    """What every model's score may do with its inputs."""

    monotone: Directions = flag(
        "COL=up|down",
        "The amount, or the positive class's score, never falls (up) or rises (down) with this.",
        {},
    )
    additive: bool | None = flag(
        "", "No interactions: the log-odds or amount is a sum over the inputs."
    )


class GroupReading(CellOptions, ReferenceOptions):
    """How the protected columns of a file become groups."""


class ExplainOptions(GroupReading):
    favorable: Values = flag("VALUE", "A label that is good for a person; by default the model's.")
    seed: int = flag("N", "The seed of the samples.", 0, ge=0, lt=2**32)


class AmountOptions(Options):
    """An audit of pay, prices or limits."""

    amount: Texts = flag(
        "COL",
        "Audit this amount in place of a decision, with --favorable high or low. 'basic+bonus' "
        "adds up columns.",
        (),
    )
    missing_amounts: Texts = flag(
        "[COL=]HOW", "For empty amounts: refuse (default), zero, or drop them from that amount.", ()
    )
    min_shown: int = flag(
        "N",
        "Pages, spreadsheets, logs and the terminal show no amounts of fewer people, nor a mean "
        "from which theirs would follow.",
        5,
        ge=1,
    )


class AlikeOptions(Options):
    """Comparing like with like, and looking for pockets."""

    control: Texts = flag(
        "COL",
        "Also measure the gap among people who are alike in this. A column of numbers counts as "
        "a quantity, unless --category names it.",
        (),
    )
    percent: bool | None = flag("", "Controls move an amount by a percentage: fit its logarithm.")
    scan: bool | None = flag("", "Search the other columns for pockets with a wider gap.")
    drop: Texts = flag("COL", "A column that --scan leaves out.", ())


class AuditOptions(
    AlikeOptions, AmountOptions, ClassOptions, GroupReading, GroupOptions, PolicyOptions
):
    favorable: Values = flag(
        "VALUE", "A label that is good for a person; for a score or an amount, high or low."
    )
    cost: RowCosts | None = flag(  # type: ignore[assignment]
        "FP:FN",
        "Cut where errors with these costs cost least, as in 1:5. Either may be a column, as in "
        "5:amount.",
    )
    tiers: Names = flag(
        "A,B,…", "The values of --prediction from worst to best, to audit each boundary.", ()
    )
    cutoff: Text | None = flag(">=X", "The scores that get the favorable decision, as in '>=660'.")
    above_median: bool | None = flag("", "Select the scores above the median of them all.")
    log: Text | None = flag("MODEL_URI", "Store the audit as an MLflow run of this model.")
    require: Texts = flag("METRIC>=X", "Exit with status 1 unless it holds.", ())
    draws: int = flag("N", "Bootstrap draws.", 1000, ge=100, le=20_000)
    confidence: float = flag("LEVEL", "The level of the intervals.", 0.95, ge=0.5, le=0.999)
    seed: int = flag("N", "The seed of the draws, and of the scan's halves.", 0, ge=0)

    @property
    def cost_columns(self) -> list[str]:
        return [side for side in self.cost or () if isinstance(side, str)]


class CertificateOptions(Options):
    """What an alternative must show, and on how many rows."""

    metric: str = flag("METRIC", "What makes a model useful.", "auc")
    tolerance: float = flag("D", "How much of it may be lost, in its own units.", 0.01, gt=0)
    require: Texts = flag("METRIC>=X", "A further claim to certify.", ())
    confidence: float = flag("LEVEL", "The level of the certificate.", 0.95, gt=0.5, le=0.999)
    reserve: float = flag("SHARE", "The rows that are kept back for the certificate.", 0.3)

    _check_share = field_validator("reserve")(_share)


class Training(Options):
    epochs: int | None = flag("N", "Train every network for this many epochs.", ge=1)
    seed: int = flag("N", "Seeds the splits, the weights and the batches.", 0, ge=0, lt=2**32)


class Execution(Training):
    """Training that is spread over workers and can be resumed."""

    jobs: int | None = flag("N", "Worker processes; by default, every core or GPU is used.", ge=1)
    scheduler: str | None = flag("ADDRESS", "Train on this Dask cluster.")
    share_rows: bool | None = flag("", "Upload each row's label, groups and score to a server.")
    storage: str | None = flag("URL", "Optuna's database; by default, optuna.db beside the store.")


def flags(*kinds: type[Options]) -> Iterator[tuple[inspect.Parameter, Any]]:
    """Yield each flag as a keyword parameter, with its field."""
    for name, info in {n: i for kind in kinds for n, i in kind.model_fields.items()}.items():
        if info.json_schema_extra:
            yield (
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=info.default),
                info,
            )


def with_parameters(function: F, parameters: Iterable[inspect.Parameter]) -> F:
    """Give a function these parameters in place of its `**options`, and refuse any other."""
    written = inspect.signature(function)
    named = [one for one in written.parameters.values() if one.kind != one.VAR_KEYWORD]
    added = [one for one in parameters if one.name not in written.parameters]
    signature = written.replace(parameters=[*named, *added])

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - signature.parameters.keys():
            raise unknown("argument", name, signature.parameters)
        return function(*arguments, **keywords)

    vars(checked)["__signature__"] = signature
    checked.__annotations__ = {name: one.annotation for name, one in signature.parameters.items()}
    return cast(F, checked)


def takes(*kinds: type[Options]) -> Callable[[F], F]:
    """Spell out a Python function's `**options`."""
    return partial(with_parameters, parameters=[parameter for parameter, _ in flags(*kinds)])
