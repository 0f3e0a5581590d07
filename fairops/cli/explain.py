from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.options import with_flags
from fairops.cli.output import JsonFlag, console, figure_table, print_json
from fairops.cli.predict import ForceFlag, TrustFlag
from fairops.errors import number
from fairops.options import ExplainOptions, Layout, RowOptions

if TYPE_CHECKING:
    from fairops.features.explain.result import Explanation


@with_flags(Layout, RowOptions, ExplainOptions)
def explain(
    model_uri: Annotated[str, typer.Argument(help="As `benchmark` or `promote` gave it.")],
    file: Annotated[Path, typer.Argument(help="Rows with the model's columns and the groups.")],
    group: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A protected column. Repeatable.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page.")] = None,
    force: ForceFlag = False,
    trust_model: TrustFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Find which of a model's inputs are proxies for a group, and which make the gap."""
    from fairops.features.explain.steps import explain as run
    from fairops.io.writing import check_destination
    from fairops.render.result import PAGE_SUFFIXES

    page = html and check_destination(html, PAGE_SUFFIXES, inputs=[file], force=force)
    result = run(
        model_uri, file, group=group or (), force=force, trust_model=trust_model, **options
    )
    if page:
        result.to_html(page, force)
    if as_json:
        print_json(result.to_dict() | {"report": page and str(page)})
    else:
        _show(result)
        if page:
            print(f"Page: {page}")


def _show(result: "Explanation") -> None:
    from fairops.features.explain.words import CAVEAT

    out = console()
    out.print(f"{len(result.scores):,} rows. {result.decision}", end="\n\n")
    for finding in result.findings():
        out.print(finding, end="\n\n")
    for column in result.protected:
        aucs = result.proxies_of(column)[0]
        for gap in result.main_gaps(column):
            title = f"{gap.group} less {gap.reference}"
            table = figure_table(title, f"Gap in {result.scale}", "Share", "Proxy AUC")
            for name, value in [*gap.largest_parts(), ("(in all)", gap.gap)]:
                auc = number(aucs[name], 2) if name in aucs else ""
                table.add_row(name or "(the others)", number(value), f"{value / gap.gap:z.0%}", auc)
            out.print(table, "")
    out.print(CAVEAT)
