"""`load_dataset` on a million rows of Adult and of credit, beside the release and a tenth of them.

python benchmarks/loading_speed.py
"""

import csv
import json
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

from measuring import ROOT, measure, release

RELEASE = "18248cf"
ROWS, PAIRS = 1_000_000, 3
ROLES = {"adult": ("income", "sex"), "credit": ("default", "SEX")}
FORMS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "quoted.csv": lambda rows, path: rows.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC),
    "parquet": lambda rows, path: rows.to_parquet(path, index=False),
}


def load(path: str, label: str, group: str) -> None:
    """In a process of its own."""
    import fairops

    warnings.simplefilter("ignore")
    fairops.load_dataset("german")  # so that no import is timed
    start = time.process_time()
    dataset = fairops.load_dataset(data=path, label=label, group=group)
    print(json.dumps({"seconds": time.process_time() - start, "digest": dataset.digest}))


def compare(name: str, form: str, folder: Path) -> None:
    from fairops import load_dataset

    dataset = load_dataset(name)
    rows = dataset.table.assign(**{ROLES[name][0]: dataset.labels}).convert_dtypes()
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str"))
    rows = rows.sample(ROWS, replace=True, random_state=0)
    large, small = folder / f"large.{form}", folder / f"small.{form}"
    FORMS[form](rows, large)
    FORMS[form](rows[: ROWS // 10], small)

    def timed(path: Path, code: Path = ROOT) -> dict:
        script = str(Path(__file__).absolute())
        return measure([script, str(path), *ROLES[name]], code=code).output

    runs = [(timed(large, release(RELEASE)), timed(large), timed(small)) for _ in range(PAIRS)]
    then, now, tenth = (statistics.median(run[k]["seconds"] for run in runs) for k in range(3))
    same = "the same" if runs[0][0]["digest"] == runs[0][1]["digest"] else "ANOTHER"
    print(
        f"{name} as {form}: {now:.2f} s CPU, {now / then:.2f}× {RELEASE}'s, {now / tenth:.1f}× "
        f"a tenth of the rows; {same} digest",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        load(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for table in ROLES:
                for form in FORMS:
                    compare(table, form, Path(scratch))
