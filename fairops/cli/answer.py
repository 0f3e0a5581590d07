"""A result's answer in the terminal, before anything else."""

from typing import TYPE_CHECKING

from fairops.cli.output import console

if TYPE_CHECKING:
    from fairops.render.answer import Answer

_STYLES = {"plain": "bold", "good": "bold green", "bad": "bold red", "unsure": "bold"}


def print_answer(answer: "Answer") -> None:
    from rich.text import Text

    out = console()
    out.print(Text(answer.line, _STYLES[answer.tone]))
    for one in answer.figures:
        out.print(Text.assemble("  ", (f"{one.label}: ", "bold"), one.text))
    if answer.sureness:
        out.print(Text.assemble(("How sure: ", "bold"), answer.sureness))
    for caveat in answer.caveats:
        out.print(Text(f"! {caveat}", "yellow"))
    if answer.detail:
        out.print(Text(answer.detail, "dim"))
