"""What the speed scripts share. They need a Unix, for `wait4`."""

import atexit
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "d8d9b3c"
Times = tuple[float, float]
"""Our CPU seconds, and those of what we are compared with."""
TURNS, PATIENCE = 200, 4.0
"""Two sides take turns this often at most, or until they have used this many CPU seconds."""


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


def measure(
    arguments: list[str],
    folder: str | Path | None = None,
    cores: int | None = None,
    code: Path = ROOT,
) -> Usage:
    """Run Python on the store and cache in `folder`, new by default. Its last line must be JSON.

    It imports fairops from `code`, which is this checkout or `release()`.
    """
    allowed = sorted(os.sched_getaffinity(0))[:cores] if cores else None
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        folder = folder or scratch
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ
            | {
                "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
                "FAIROPS_CACHE": str(folder),
                "PYTHONPATH": os.pathsep.join([str(_compiled(code)), os.getenv("PYTHONPATH", "")]),
            },
            stdout=output,
            stderr=errors,
            preexec_fn=(lambda: os.sched_setaffinity(0, allowed)) if allowed else None,
        )
        _, status, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            errors.seek(0)
            sys.exit(f"{errors.read().decode()}{' '.join(arguments)} failed")
        output.seek(0)
        result = json.loads(output.read().splitlines()[-1])
    gigabytes = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return Usage(wall, used.ru_utime + used.ru_stime, gigabytes, result)


def scratch_folder() -> Path:
    """Make a folder that is removed when the script ends."""
    folder = tempfile.mkdtemp(prefix="fairops-speed-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@cache
def _compiled(code: Path) -> Path:
    """Write the bytecode that an installation has, so that no side is timed while it compiles."""
    compileall.compile_dir(code / "fairops", quiet=1)
    return code


@cache
def release(commit: str = RELEASE) -> Path:
    """Unpack a commit from git's history."""
    folder, archive = (
        scratch_folder(),
        subprocess.check_output(["git", "archive", commit], cwd=ROOT),
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def fairops(*arguments: object, **where: Any) -> Usage:
    return measure(["-m", "fairops", *map(str, arguments), "--json"], **where)


def trainer(name: str) -> dict[str, float]:
    """One of trainers.py's timings, in a process of its own."""
    return measure([str(Path(__file__).with_name("trainers.py").absolute()), name]).output


def seconds(work: Callable[[], object]) -> float:
    """Return the CPU time of one call in this process."""
    start = time.process_time()
    work()
    return time.process_time() - start


def in_turns(ours: Callable[[], float], theirs: Callable[[], float]) -> Times:
    """Return the median of the seconds that each side reports. Slow work is done only once."""
    turns = [(ours(), theirs())]
    while len(turns) < TURNS and sum(map(sum, turns)) < PATIENCE:
        turns.append((ours(), theirs()))
    return median(one for one, _ in turns), median(other for _, other in turns)


def beside(ours: Callable[[], object], theirs: Callable[[], object]) -> Times:
    """Time two calls in this process."""
    return in_turns(partial(seconds, ours), partial(seconds, theirs))


def beside_release(*arguments: object, prepare: Callable[..., object] | None = None) -> Times:
    """Time a command of fairops here and in the release, each time on a new store and cache.

    `prepare` gives each side a store that it keeps. It is called once for each, with a `fairops`
    that runs that side's code there, as in `lambda run: run("benchmark", "--dataset", "german")`.
    """

    def side(code: Path) -> Callable[[], float]:
        run = partial(fairops, code=code, folder=prepare and scratch_folder())
        if prepare:
            prepare(run)
        return lambda: run(*arguments).cpu

    return in_turns(side(ROOT), side(release()))
