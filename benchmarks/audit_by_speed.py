"""`fairops audit` on a file of a million rows, with and without `--by` over 24 months.

python benchmarks/audit_by_speed.py
"""

import subprocess
import sys
import tempfile

from measuring import fairops


def write(path: str) -> None:
    import numpy as np
    import pandas as pd
    from audit_speed import make_rows

    rows = make_rows(1_000_000)
    seconds = np.random.default_rng(1).integers(0, 730 * 86_400, len(rows))
    rows["moment"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
    rows.assign(day=rows["moment"].dt.date).to_csv(path, index=False)


if __name__ == "__main__" and sys.argv[1:]:
    write(sys.argv[1])
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, or its memory would count as the audit's.
        subprocess.run([sys.executable, __file__, f"{folder}/rows.csv"], check=True)
        command = ["audit", "rows.csv", "--label=label", "--score=score"]
        command += ["--group=race", "--group=sex", "--favorable=1"]
        plain = fairops(*command, folder=folder)
        print(f"plain             {plain}")
        for column in ("day", "moment"):
            split = fairops(*command, f"--by={column}:month", folder=folder)
            assert len(split.output["periods"]) == 24
            print(f"--by {column + ':month':12} {split}: {split.cpu / plain.cpu:.2f}× the CPU")
