"""The MLflow UI, started lean and opened on the page that lists runs."""

import os
import socket
import subprocess
import sys

from fairops.errors import InputError
from fairops.passwords import without_password
from fairops.tracking.reading import runs_of
from fairops.tracking.store import Store

_HOST = "127.0.0.1"


def serve(port: int) -> None:
    store = Store.open(create=False)
    try:
        runs = runs_of(store, "benchmark")
    except InputError:  # The experiment that is set has yet to be made.
        runs = []
    page = store.page(runs[0].info.experiment_id if runs else "0")
    if store.uri.startswith("http"):
        print(f"The store is a server with its own UI: {without_password(store.uri)}{page}")
        return
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try another --port."
        ) from None
    print(
        f"Open http://{_HOST}:{port}{page}\nIt takes a few seconds to start. Ctrl-C stops it.",
        flush=True,
    )
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1"]
    command += ["--host", _HOST, "--port", str(port)]
    # Without its job runners, which fairops has no use for, it needs a seventh of the memory.
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": store.uri,
    }
    if os.name == "posix":
        os.execve(sys.executable, command, os.environ | settings)
    sys.exit(subprocess.call(command, env=os.environ | settings))
