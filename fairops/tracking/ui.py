"""The MLflow UI, started lean and opened on the page that lists runs."""

import os
import socket
import subprocess
import sys
from importlib.metadata import entry_points

from fairops.errors import InputError
from fairops.passwords import without_password
from fairops.tracking import links
from fairops.tracking.faults import allowing
from fairops.tracking.models import name_and_version
from fairops.tracking.reading import runs_of
from fairops.tracking.store import Store

_HOST, _USUAL_PORT = "127.0.0.1", 5000


def _page(store: Store, subject: str | None) -> str:
    """Link a model version, a run, or by default the runs beside the latest benchmark."""
    if subject and subject.startswith("models:/"):
        with allowing("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            name, version = name_and_version(store, subject)
            if version:
                return links.version_page(
                    name, store.client.get_model_version(name, version).version
                )
        raise InputError(f"There is no model version '{subject}'. Give models:/NAME/VERSION.")
    if subject:
        return links.run_page(store.get_run(subject))
    try:
        runs = runs_of(store, "benchmark")
    except InputError:  # The experiment that is set has yet to be made.
        runs = []
    return store.page(runs[0].info.experiment_id if runs else "0")


def _free_port(asked: int | None) -> int:
    """Return the port that was asked for, or else the usual one or any other that is free."""
    for port in [asked] if asked else [_USUAL_PORT, 0]:
        try:
            with socket.create_server((_HOST, port)) as listener:
                return int(listener.getsockname()[1])
        except OSError as error:
            reason = os.strerror(error.errno or 0)
    raise InputError(f"Cannot listen on port {port}: {reason}. Try another --port.")


def serve(subject: str | None, port: int | None) -> None:
    store = Store.open(create=False)
    with store.writing():
        page = _page(store, subject)
    if store.uri.startswith("http"):
        server = without_password(store.uri).rstrip("/")
        print(f"The store is a server with its own UI: {server}/{page}")
        return
    port = _free_port(port)
    print(
        f"Open http://{_HOST}:{port}/{page}\nIt takes a few seconds to start. Ctrl-C stops it.",
        flush=True,
    )
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1"]
    command += ["--host", _HOST, "--port", str(port)]
    if entry_points(group="mlflow.app", name="fairops"):  # A checkout may run uninstalled.
        command += ["--app-name", "fairops"]
    # Without its job runners, which fairops has no use for, it needs a seventh of the memory.
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": store.uri,
    }
    if os.name == "posix":
        os.execve(sys.executable, command, os.environ | settings)
    sys.exit(subprocess.call(command, env=os.environ | settings))
