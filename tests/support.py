"""Real processes and servers for the tests, and a small table with a planted bias."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ROOT = Path(__file__).parent.parent
FAIROPS = [sys.executable, "-m", "fairops"]


def environment(**extra):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, **extra}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


@contextmanager
def running(command, folder, **variables):
    """A process that ends with the block, and its children with it."""
    with open(Path(folder) / "process.log", "a") as log:
        process = psutil.Popen(
            command, cwd=folder, env=environment(**variables), stdout=log, stderr=subprocess.STDOUT
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


@contextmanager
def tracking_server(folder, port, backend="sqlite:///server.db", options=(), **variables):
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", backend]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", *options]
    with running(command, folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", **variables):
        wait_until(lambda: listening(port))
        yield f"http://127.0.0.1:{port}"


def biased_table(rows=600, seed=0):
    """Hiring, where `sex` shifts the label and `club` gives `sex` away."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["F", "M"], rows)
    skill, years = rng.normal(size=rows), rng.integers(0, 30, rows)
    club = np.where(rng.random(rows) < np.where(sex == "M", 0.9, 0.1), "chess", "choir")
    merit = 1.5 * skill + 0.03 * years + 1.6 * (sex == "M") - 1.4 + rng.normal(size=rows) * 0.7
    city = rng.choice(["north", "south", "east", "west"], rows)
    columns = {"skill": skill, "years": years, "club": club, "city": city, "sex": sex}
    return pd.DataFrame(columns | {"hired": (merit > 0).astype(int)})


def pay_table(rows=600, seed=0):
    """Skewed pay, which `sex` raises and spreads, and `club` gives `sex` away."""
    table = biased_table(rows, seed).drop(columns="hired")
    noise, is_man = np.random.default_rng(seed + 1).normal(size=rows), table["sex"] == "M"
    merit = (0.2 + 0.1 * is_man) * table["skill"] + 0.01 * table["years"] + 0.4 * is_man
    return table.assign(pay=(30_000 * np.exp(merit + 0.1 * noise)).round(2))


def bumpy_loans(rows=600):
    """Lateness rises with `debt` and falls with `income`, but for bumps. Both have telling gaps."""
    rng = np.random.default_rng(0)
    debt, income, age, noise = rng.normal(size=(4, rows))
    city, sex = rng.choice(["north", "south", "east"], rows), rng.choice(["F", "M"], rows)
    risk = debt - 3 * (abs(debt - 0.5) < 0.4) - income + 3 * (abs(income - 0.5) < 0.4)
    risk += age * np.where(city == "north", 4, 0) + 0.5 * (sex == "M") + noise
    debt[rng.random(rows) < 0.1 + 0.1 * (risk > 0)] = np.nan
    income[rng.random(rows) < 0.2 - 0.1 * (risk > 0)] = np.nan
    columns = {"debt": debt, "city": city, "income": income, "age": age, "sex": sex}
    return pd.DataFrame(columns | {"late": (risk > 0).astype(int)})
