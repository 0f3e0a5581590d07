import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairops.cli.output import ForceFlag, JsonFlag, console, lasting_imports, print_json
from fairops.errors import InputError, RunError

if TYPE_CHECKING:
    from fairops.features.promote.result import Promotion

_OF_THE_COMMAND = ("card", "force", "as_json")


def promote(
    context: typer.Context,
    name: Annotated[
        str, typer.Option(metavar="NAME", help="The registered model that gets a new version.")
    ],
    run_id: Annotated[
        str | None,
        typer.Argument(help="A benchmark or a search for alternatives; by default the latest."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="This model of the benchmark.")
    ] = None,
    maximize: Annotated[
        str | None,
        typer.Option(
            metavar="METRIC",
            help="The best model by this. By default the one that analyze recommends, or with "
            "--require the most useful.",
        ),
    ] = None,
    minimize: Annotated[
        str | None, typer.Option(metavar="METRIC", help="The same where lower is better.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'METRIC>=X'", help="A bound that it must meet on new rows; repeatable."
        ),
    ] = None,
    unaware: Annotated[
        bool, typer.Option("--unaware", help="Only a model that reads no protected column.")
    ] = False,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this dataset's latest benchmark.")
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The benchmark's table or YAML, if it has moved."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The table's, if its benchmark did not record it."),
    ] = None,
    reason_codes: Annotated[
        Path | None,
        typer.Option(metavar="YAML", help="Your reason codes, for the model to carry and serve."),
    ] = None,
    card: Annotated[
        Path | None, typer.Option(metavar="FILE.md", help="Write the model card here too.")
    ] = None,
    share_rows: Annotated[
        bool | None,
        typer.Option(
            "--share-rows", help="Let a server have a model that holds its training rows."
        ),
    ] = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Register a benchmark's model, refitted on all rows, or a certified one, with a card."""
    with lasting_imports():
        from fairops.features.promote.steps import promote as run
        from fairops.io.writing import check_destination, replacing

    destination = card and check_destination(card, (".md",), inputs=[data], force=force)
    promotion = run(**{k: v for k, v in context.params.items() if k not in _OF_THE_COMMAND})
    if destination:
        try:
            with replacing(destination, force=force) as draft:
                draft.write_text(promotion.card, encoding="utf-8")
        except InputError as error:
            raise RunError(f"{error} {promotion.model_uri} is registered, with its card.") from None
    if as_json:
        print_json(promotion.to_dict())
    else:
        _show(promotion, str(destination or f"model_card.md in run {promotion.run_id}"))


def _show(promotion: "Promotion", card: str) -> None:
    from rich.table import Table

    from fairops.render.metric_layout import by_title, headline_metrics
    from fairops.render.text import figure_text, mean_text

    out, uri, metrics = console(), shlex.quote(promotion.model_uri), promotion.metrics
    headings = (
        ["reserved rows"] if promotion.certified else ["cross-validated", "refit, on its own rows"]
    )
    table = Table("", *headings, box=None)
    headline = headline_metrics(promotion.policy, promotion.groups)
    for title, keys in by_title(headline, promotion.policy).items():
        if not promotion.certified:
            table.add_row(title, style="bold")
        for key in filter(metrics.__contains__, keys):
            measured = mean_text(metrics[key], metrics.get(f"{key}_std", math.nan), key)
            refit = [] if promotion.certified else [figure_text(key, promotion.refit_metrics[key])]
            table.add_row(key, measured, *refit)
    out.print(
        f"Registered {promotion.model} as {promotion.model_uri}", style="bold", soft_wrap=True
    )
    out.print(f"It is {promotion.reason}. {promotion.decision}", "", table, "", sep="\n")
    out.print(
        f"Model card: {card}",
        f"Score a file: fairops predict {uri} FILE --out scored.csv",
        f"Serve it:     mlflow models serve -m {uri} --env-manager local --port 5001",
        promotion.ui_hint,
        sep="\n",
        soft_wrap=True,
    )
