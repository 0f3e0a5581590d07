"""Time `fairops analyze` against the benchmark that it reads, start-up included.

    python benchmarks/analysis_speed.py

Both run as commands on a new SQLite store. The exit status is 1 if the analysis takes a quarter
of the benchmark's wall time or more, as it will with few epochs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

TARGET = 1 / 4


def wall_seconds(folder: str, *arguments: str) -> float:
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
    command = [sys.executable, "-m", "fairops", *arguments, "--json"]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="adult_race")
    parser.add_argument("--epochs", help="by default, the suite's own")
    options = parser.parse_args()
    epochs = ["--epochs", options.epochs] if options.epochs else []
    with tempfile.TemporaryDirectory() as folder:
        benchmark = wall_seconds(folder, "benchmark", "--dataset", options.dataset, *epochs)
        analysis = wall_seconds(folder, "analyze")
    print(f"{options.dataset} on {os.cpu_count()} cores, wall time")
    print(f"benchmark {benchmark:6.1f} s")
    print(f"analysis  {analysis:6.1f} s")
    print(f"ratio     {analysis / benchmark:6.3f} (the target is under {TARGET})")
    return int(analysis / benchmark >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
