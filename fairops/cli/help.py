"""How a command shows its options in `--help`, and takes each of them once."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperGroup

from fairops.errors import InputError


def _hide_flag_types(command: Any, context: Any) -> None:
    """Typer would print <bool> beside an option that takes no value."""
    for option in command.get_params(context):
        if getattr(option, "is_flag", False):
            option.metavar = ""


class Commands(TyperGroup):
    def format_help(self, context: Any, formatter: Any) -> None:
        _hide_flag_types(self, context)
        super().format_help(context, formatter)


class Command(TyperCommand):
    def parse_args(self, context: Any, words: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one; Typer would keep the last."""
        _, _, typed = self.make_parser(context).parse_args(list(words))
        for option, times in Counter(typed).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} takes one value, but is given {times} times.")
        return super().parse_args(context, words)

    def format_help(self, context: Any, formatter: Any) -> None:
        _hide_flag_types(self, context)
        super().format_help(context, formatter)


class ListingChoices(Command):
    """Fills in {protocols} and {tests} when its help is shown, since finding them takes time."""

    def format_help(self, context: Any, formatter: Any) -> None:
        from fairops.data.protocols import PROTOCOLS
        from fairops.features.analyze.significance import TESTS

        lists = {"protocols": ", ".join(PROTOCOLS), "tests": ", ".join(TESTS)}
        for option in map(vars, self.params):
            option["help"] = option["help"] and option["help"].format(**lists)
        super().format_help(context, formatter)
