"""The shared options of `fairops.options` as Typer's."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, get_args

import typer

from fairops.options import (
    AlikeOptions,
    AmountOptions,
    CertificateOptions,
    ConstraintOptions,
    DataOptions,
    Execution,
    F,
    GroupOptions,
    Layout,
    Options,
    PolicyOptions,
    Training,
    flags,
    with_parameters,
)

_PANELS: tuple[tuple[type[Options], str], ...] = (
    (PolicyOptions, "The decision"),
    (ConstraintOptions, "Constraints"),
    (GroupOptions, "Comparing groups"),
    (Layout, "Reading the file"),
    (DataOptions, "Data"),
)
_OWN_PANELS: tuple[tuple[type[Options], str], ...] = (
    (CertificateOptions, "The certificate"),
    (Execution, "Training"),
    (Training, "Training"),
)
_AUDIT_PANELS: tuple[tuple[type[Options], str], ...] = (
    (AmountOptions, "Amounts"),
    (AlikeOptions, "Like with like, and pockets"),
)

_data = partial(typer.Option, rich_help_panel="Data", show_default=False)
DatasetOption = Annotated[
    str | None, _data(metavar="NAME|YAML", help="A name from `fairops datasets`, or a YAML file.")
]
DatasetsOption = Annotated[
    list[str] | None,
    _data(
        metavar="NAME|YAML",
        help="A name from `fairops datasets`, or a YAML file. Repeat it for one benchmark each.",
    ),
]
DataOption = Annotated[
    str | None, _data(metavar="FILE", help="Your own table: CSV, Parquet, Excel and others.")
]


def with_flags(*kinds: type[Options]) -> Callable[[F], F]:
    """Give a command's `**options` the flags of these classes."""
    parameters = []
    # An audit has options of these names too.
    first, last = (
        [own for own in some if any(issubclass(kind, own[0]) for kind in kinds)]
        for some in (_AUDIT_PANELS, _OWN_PANELS)
    )
    panels = [*first, *_PANELS, *last]
    for parameter, info in flags(*kinds):
        is_data = parameter.name in DataOptions.model_fields
        repeats = info.default in ((), {}) or tuple[str, ...] in get_args(info.annotation)
        plain = {int, float, bool} & {info.annotation, *get_args(info.annotation)}
        typed: Any = list[str] if repeats else plain.pop() if plain else str
        panel = next((title for kind, title in panels if parameter.name in kind.model_fields), None)
        option = typer.Option(
            "--" + parameter.name.replace("_", "-"),
            metavar=info.json_schema_extra["metavar"],
            help=info.description + " Repeatable." * repeats,
            rich_help_panel=panel,
            show_default=not is_data,
        )
        default = None if is_data or repeats else info.default
        parameters.append(
            parameter.replace(annotation=Annotated[typed | None, option], default=default)
        )
    return partial(with_parameters, parameters=parameters)


def given(context: typer.Context) -> dict[str, Any]:
    """Return the options that were typed, as the command's Python function takes them."""
    typed = context.params.items()
    nothing: tuple[object, ...] = (None, "", (), [], ("",), [""])
    return {name: v for name, v in typed if name != "as_json" and v not in nothing}
