from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairops.cli.answer import print_answer
from fairops.cli.options import DataOption, DatasetOption, given, with_flags
from fairops.cli.output import ForceFlag, JsonFlag, console, print_json, train
from fairops.cli.predict import TrustFlag
from fairops.errors import counted
from fairops.options import (
    CertificateOptions,
    ConstraintOptions,
    DataOptions,
    Execution,
    PolicyOptions,
)

if TYPE_CHECKING:
    from fairops.features.alternatives.result import AlternativesResult


def _text(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@with_flags(DataOptions, ConstraintOptions, PolicyOptions, CertificateOptions, Execution)
def alternatives(
    context: typer.Context,
    dataset: DatasetOption = None,
    data: DataOption = None,
    incumbent: Annotated[
        str | None,
        _text(
            "MODEL|YAML|URI",
            "The model to beat: a suite's, its settings, or an MLflow model. By default Boosting.",
        ),
    ] = None,
    incumbent_score: Annotated[
        str | None, _text("COL", "Or the column of your present model's scores.")
    ] = None,
    cutoff: Annotated[
        str | None, _text(">=X", "Those of its scores that get the favorable decision: '>=660'.")
    ] = None,
    suite: Annotated[str | None, _text("NAME|YAML", "The suite that has the incumbent.")] = None,
    grid: Annotated[
        str | None, _text("YAML", "Its learner's settings to try, for the usual four.")
    ] = None,
    candidates: Annotated[
        str | None, _text("NAME|YAML", "A suite of your own models, to search beside ours.")
    ] = None,
    trials: Annotated[int | None, _text("N", "The most trials that this call adds.")] = None,
    study: Annotated[str | None, _text("NAME", "A name for the study.")] = None,
    out: Annotated[
        str | None, _text("DIR", "Where the document goes; by default fairops-alternatives.")
    ] = None,
    force: ForceFlag = False,
    trust_model: TrustFlag = False,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Search for a less discriminatory model, and certify it. The same command again resumes."""
    from fairops.features.alternatives.steps import alternatives as run

    result = train(run, given(context))
    if as_json:
        print_json(result.to_dict())
    else:
        _show(result)


def _show(result: "AlternativesResult") -> None:
    print_answer(result.glance)
    lines = [*result.certificate.get("constraints_kept", [])]
    lines += [f"Study {result.study}: {counted(result.trained, 'trial')} trained by this call."]
    if result.report:
        lines += [f"Looks at the reserved rows: {result.looks}", f"Document: {result.report}"]
    lines += [f"Register it: {result.next_command}"] * result.certified
    console().print("", *lines, result.ui_hint, sep="\n", soft_wrap=True)
