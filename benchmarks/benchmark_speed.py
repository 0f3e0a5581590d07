"""The full adult_race benchmark against Keras, on all cores against one, and its analysis.

python benchmarks/benchmark_speed.py
"""

import subprocess
import sys
import tempfile
import time
from statistics import median

from measuring import fairops, trainer

# 18 networks × 10 folds × 100 epochs × 354 batches of 64. Beutel's batch of 32 takes twice as
# many steps, which are not charged to Keras.
STEPS = 18 * 10 * 100 * 354
PAIRS = 5

if __name__ == "__main__":
    command = "benchmark", "--dataset", "adult_race"
    before = trainer("keras_laftr")["step"]
    with tempfile.TemporaryDirectory() as folder:
        full = fairops(*command, folder=folder)
        after = trainer("keras_laftr")["step"]
        analysis = fairops("analyze", folder=folder)
    step = (before + after) / 2  # A shared machine's speed drifts.
    print(
        f"Keras      {before * 1e6:.0f} and {after * 1e6:.0f} µs a step: {step * STEPS:.0f} s CPU"
    )
    print(f"benchmark  {full}: {step * STEPS / full.cpu:.1f}× Keras")
    print(f"analyze    {analysis}: {analysis.cpu / full.cpu:.2f} of the benchmark", flush=True)
    # Drift moves a single pair's ratio by a fifth, so the two sides take turns.
    ratios = []
    for _ in range(PAIRS):
        alone, both = fairops(*command, "--jobs", "1", cores=1), fairops(*command)
        ratios.append(alone.wall / both.wall)
        print(f"one core   {alone}\nall cores  {both}: {ratios[-1]:.2f}× its speed", flush=True)
    print(f"           the median is {median(ratios):.2f}×")
    same = [m["metrics"] for m in alone.output["models"]] == [
        m["metrics"] for m in full.output["models"]
    ]
    print(f"           the metrics are {'identical' if same else 'DIFFERENT'}")
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "fairops", "--help"], capture_output=True, check=True)
    print(f"--help     {time.perf_counter() - start:.2f} s")
