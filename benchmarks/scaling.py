"""The dissertation suite on Adult, on ten times its rows, and with a column of 10,000 categories.

python benchmarks/scaling.py [EPOCHS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import fairops

from fairops import load_dataset

if __name__ == "__main__":
    epochs = sys.argv[1] if len(sys.argv) > 1 else "100"
    adult = load_dataset("adult_race")
    table = adult.table.assign(rich=adult.labels)
    codes = np.random.default_rng(0).integers(0, 10_000, 10 * len(table))
    tables = {
        "Adult": table,
        "ten times the rows": pd.concat([table] * 10),
        "10,000 categories": table.assign(zone=[f"z{code}" for code in codes[: len(table)]]),
    }
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder) / "table.parquet", None
        for name, rows in tables.items():
            rows.to_parquet(path, index=False)
            options = f"--label rich --group race --suite dissertation --epochs {epochs}".split()
            usage = fairops("benchmark", "--data", str(path), *options)
            first = first or usage
            print(f"{name:20} {usage}: {usage.cpu / first.cpu:.1f}× the CPU time", flush=True)
