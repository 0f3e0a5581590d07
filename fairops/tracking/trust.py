"""Whether a stored model's pickle may be opened, which runs whatever code its maker put in it."""

import getpass
import os
from contextlib import suppress
from pathlib import Path

from fairops.tracking import schema
from fairops.tracking.connection import local_path
from fairops.tracking.faults import STORE_FAULTS
from fairops.tracking.store import Store


def distrust(shown: str) -> str:
    return (
        f"The model '{shown}' holds a classifier as a pickle, which can run any code when it is "
        "opened, and you did not make it in a store on this machine. If you trust its maker, add "
        "--trust-model."
    )


def is_own_work(store: Store, run_id: str | None, place: str) -> bool:
    """Whether the model at `place` comes from a run that this user made in a local store."""
    if not run_id or not (folder := local_path(place)):
        return False
    # An unknown user or run proves nothing.
    with suppress(OSError, KeyError, *STORE_FAULTS):
        run = store.client.get_run(run_id)
        return (
            store.is_local
            and run.data.tags[schema.USER] == getpass.getuser()
            and _lies_with(folder, run.info.artifact_uri)
            and (os.name == "nt" or all(f.stat().st_uid == os.geteuid() for f in folder.rglob("*")))
        )
    return False


def _lies_with(folder: Path, run_files: str) -> bool:
    """Anyone can register a folder under any run, so it must be among its experiment's files."""
    own = local_path(run_files)
    return bool(own and folder.resolve().is_relative_to(own.resolve().parents[1]))
