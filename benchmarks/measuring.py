"""What the speed scripts share. They need a Unix, for `wait4`."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RELEASE = "18248cf"


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    """Seconds in all the command's processes."""
    gigabytes: float
    """The peak memory of its largest process."""
    output: Any

    def __str__(self) -> str:
        return f"{self.wall:.1f} s wall, {self.cpu:.1f} s CPU, {self.gigabytes:.2f} GB"


def measure(arguments: list[str], folder: str | None = None, cores: int | None = None) -> Usage:
    """Run Python on the store and cache in `folder`, new by default. Its last line must be JSON."""
    allowed = sorted(os.sched_getaffinity(0))[:cores] if cores else None
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        folder = folder or scratch
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ
            | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db", "FAIROPS_CACHE": folder},
            stdout=output,
            preexec_fn=(lambda: os.sched_setaffinity(0, allowed)) if allowed else None,
        )
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit(f"{' '.join(arguments)} failed")
        output.seek(0)
        result = json.loads(output.read().splitlines()[-1])
    gigabytes = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return Usage(wall, used.ru_utime + used.ru_stime, gigabytes, result)


def unpack_release(folder: str, release: str = RELEASE) -> None:
    archive = subprocess.check_output(["git", "archive", release], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder, quiet=1)


def fairops(*arguments: str, **where: Any) -> Usage:
    return measure(["-m", "fairops", *arguments, "--json"], **where)


def trainer(name: str) -> dict[str, float]:
    """One of trainers.py's timings, in a process of its own."""
    return measure([str(Path(__file__).with_name("trainers.py").absolute()), name]).output
