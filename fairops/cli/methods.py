"""`fairops methods`"""

import json
from typing import Annotated, Any

import typer

from fairops.cli.output import JsonFlag, console, print_json


def _summary(documented: Any) -> str:
    return (documented.__doc__ or "").strip().partition("\n")[0]


def _describe_classifier(name: str) -> dict[str, Any]:
    from fairops.methods.own_classifier import as_json
    from fairops.methods.registry import make_method

    method: Any = make_method({"method": name})
    classifier = method.built()
    settings = as_json(classifier.get_params(deep=False))
    return {"name": name, "summary": _summary(classifier), "settings": settings, "help": {}}


def _offered() -> list[dict[str, Any]]:
    """One broken package should not hide the other methods."""
    from fairops.errors import InputError, warn
    from fairops.methods.registry import offered

    described = []
    for name in offered():
        try:
            described.append(_describe(name))
        except InputError as error:
            warn(f"The method '{name}' of another package cannot be shown: {error}")
    return described


def _describe(name: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from fairops.methods.registry import is_classifier_itself, method_class

    if is_classifier_itself(name):
        return _describe_classifier(name)
    kind = method_class(name)
    fields = kind.model_fields
    return {
        "name": name,
        "summary": _summary(kind),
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
    described += [] if name else _offered()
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
