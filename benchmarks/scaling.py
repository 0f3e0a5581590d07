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
from fairops.model.encoder import MAX_CATEGORIES

if __name__ == "__main__":
    epochs = sys.argv[1] if len(sys.argv) > 1 else "100"
    adult = load_dataset("adult_race")
    table = adult.table.assign(rich=adult.labels)
    # The worst case: as many categories as a model keeps are too common to be pooled.
    codes = np.append(np.arange(10_000), np.arange(len(table) - 10_000) % MAX_CATEGORIES)
    np.random.default_rng(0).shuffle(codes)
    tables = {
        "Adult": table,
        "ten times the rows": pd.concat([table] * 10),
        "10,000 categories": table.assign(zone=[f"z{code}" for code in codes]),
    }
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder) / "table.parquet", None
        for name, rows in tables.items():
            rows.to_parquet(path, index=False)
            options = f"--label rich --group race --suite dissertation --epochs {epochs}".split()
            usage = fairops("benchmark", "--data", str(path), *options)
            first = first or usage
            print(f"{name:20} {usage}: {usage.cpu / first.cpu:.1f}× the CPU time", flush=True)
