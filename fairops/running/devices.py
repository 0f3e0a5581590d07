"""One process for each GPU, arranged without the seconds of importing TensorFlow."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

_held: list[BaseFileLock] = []


def gpus() -> list[str]:
    """List the devices that the `gpu` extra can use, as CUDA_VISIBLE_DEVICES names them."""
    present = len(list(Path("/dev").glob("nvidia[0-9]*")))
    if not (present and find_spec("nvidia") and find_spec("nvidia.cudnn")):
        return []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(present))))
    names = (name.strip() for name in visible.split(","))
    return list(takewhile(lambda name: name not in ("", "-1"), names))


def claim_gpu(devices: Sequence[str], folder: str) -> None:
    """Keep a device to this process for its life. A dead worker's successor gets its device."""
    while True:
        for index, device in enumerate(devices):
            claim = FileLock(Path(folder) / f"{index}.lock")
            with suppress(Timeout):
                claim.acquire(timeout=0)
                _held.append(claim)
                os.environ["CUDA_VISIBLE_DEVICES"] = device
                return
        time.sleep(0.1)
