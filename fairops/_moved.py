"""The import paths of earlier releases, which stay importable."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_COMMANDS = "analyze benchmark pipeline predict promote results search synthesize"
MOVED = {
    "fairops.analysis.audit": "fairops.commands.audit",
    "fairops.analysis.audit_page": "fairops.reporting.audit",
    "fairops.analysis.audit_result": "fairops.reporting.audit",
    "fairops.experiments": "fairops.commands",
    **{f"fairops.experiments.{name}": f"fairops.commands.{name}" for name in _COMMANDS.split()},
}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(getattr, import_module(MOVED[module.__name__]))


def forward_old_imports() -> None:
    sys.meta_path.insert(0, _Forwarder())
