import json
from typing import Annotated

import typer

from fairops.cli.output import JsonFlag, console, print_json


def methods(
    name: Annotated[str | None, typer.Argument(help="Explain this method's settings.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the methods with their default settings, and the suites."""
    from rich.padding import Padding

    from fairops.config import locate, shipped
    from fairops.methods.describing import describe, describe_all
    from fairops.yaml_files import read_yaml

    described = [describe(name)] if name else describe_all()
    suites = {
        suite: list(read_yaml(locate("suite", suite))["models"]) for suite in shipped("suites")
    }
    if as_json:
        print_json({"methods": described, "suites": suites})
        return
    out = console()
    for method in described:
        pairs = {
            k: f"{k}={json.dumps(v, separators=(',', ':'))}" for k, v in method["settings"].items()
        }
        explained = [f"{pair}  {method['help'].get(key, '')}" for key, pair in pairs.items()]
        details = "\n".join(explained) if name else "  ".join(pairs.values())
        out.print(f"{method['name']}, for {' and '.join(method['targets'])}", style="bold")
        out.print(Padding(f"{method['summary']}\n{details}".strip(), (0, 0, 1, 2), expand=False))
    for suite, models in ({} if name else suites).items():
        out.print(f"Suite {suite}", style="bold")
        out.print(Padding(", ".join(models), (0, 0, 1, 2), expand=False))
