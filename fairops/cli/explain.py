from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import with_flags
from fairops.cli.output import JsonFlag, console, figure_table, print_json
from fairops.cli.predict import ForceFlag, ThresholdOption, TrustFlag
from fairops.errors import number
from fairops.options import ExplainOptions, Layout, RowOptions

if TYPE_CHECKING:
    from fairops.features.explain.result import Proxies


@with_flags(Layout, RowOptions, ExplainOptions)
def explain(
    model_uri: Annotated[
        str, typer.Argument(help="Any MLflow model. For the proxies alone, give just the file.")
    ],
    file: Annotated[
        Path | None, typer.Argument(help="Rows with the model's columns and the groups.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A protected column. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="No input, if no model names the inputs. Repeatable."),
    ] = None,
    background: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Typical rows to compare with; by default the file's."),
    ] = None,
    threshold: ThresholdOption = None,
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

    inputs = [model_uri, file, background]
    page = html and check_destination(html, PAGE_SUFFIXES, inputs=inputs, force=force)
    options |= {"drop": drop or (), "background": background, "threshold": threshold}
    result = run(
        model_uri, file, group=group or (), force=force, trust_model=trust_model, **options
    )
    if page:
        result.to_html(page, force)
    if as_json:
        print_json(result.to_dict() | {"report": page and str(page)})
    else:
        print_answer(result.answer)
        _show_inputs(result)
        if page:
            print(f"Page: {page}")


def _show_inputs(result: "Proxies") -> None:
    """List the inputs behind the widest gap or, with no model, the strongest proxies."""
    from fairops.features.explain.result import Explanation

    if not isinstance(result, Explanation):
        for column in result.protected:
            table = figure_table(f"Reveals {column}", "Proxy AUC")
            for name, auc in result.proxies_of(column)[0][:10].items():
                table.add_row(str(name), number(auc, 2))
            console().print("", table, sep="\n")
    elif (gap := result.widest_gap) and gap.is_clear:
        aucs, title = result.proxies_of(gap.column)[0], f"{gap.group} less {gap.reference}"
        table = figure_table(title, f"Gap in {result.scale}", "Share", "Proxy AUC")
        for name, value in [*gap.largest_parts(), ("(in all)", gap.gap)]:
            auc = number(aucs[name], 2) if name in aucs else ""
            table.add_row(name or "(the others)", number(value), f"{value / gap.gap:z.0%}", auc)
        console().print("", table, sep="\n")
