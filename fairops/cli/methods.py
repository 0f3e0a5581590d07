"""`fairops methods`"""

import json
from typing import Annotated, Any

import typer

from fairops.cli.output import JsonFlag, console, print_json


def _describe(name: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from fairops.methods.registry import method_class

    kind = method_class(name)
    fields = kind.model_fields
    return {
        "name": name,
        "summary": (kind.__doc__ or "").splitlines()[0],
        "settings": {key: to_jsonable_python(field.get_default()) for key, field in fields.items()},
        "help": {key: field.description for key, field in fields.items() if field.description},
    }


def methods(
    name: Annotated[str | None, typer.Argument(help="Explain this method's settings.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the methods with their default settings, and the suites."""
    from rich.padding import Padding

    from fairops.config import locate, shipped
    from fairops.methods.registry import METHODS
    from fairops.yaml_files import read_yaml

    described = [_describe(method) for method in ([name] if name else METHODS)]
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
        out.print(method["name"], style="bold")
        out.print(Padding(f"{method['summary']}\n{details}".strip(), (0, 0, 1, 2), expand=False))
    for suite, models in ({} if name else suites).items():
        out.print(f"Suite {suite}", style="bold")
        out.print(Padding(", ".join(models), (0, 0, 1, 2), expand=False))
