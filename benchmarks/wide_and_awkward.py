"""Inputs that are small but awkward, each beside an ordinary one of its kind.

    python benchmarks/wide_and_awkward.py

Exits with 1 if one row of 1,500 columns takes `predict` over 1.5 times as long as one of ten.
"""

import json
import statistics
import sys
import tempfile
import time
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from measuring import fairops as command

import fairops
from fairops.tracking.models import save_model


def table(rows: int, columns: int, categories: bool = False) -> pd.DataFrame:
    random = np.random.default_rng(0)
    cells = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return cells.map(lambda number: "ab"[number > 0]) if categories else cells


def one_row(folder: Path, kind: str) -> float:
    """The time of the whole command with 1,500 columns over that with ten."""
    words = {}
    for columns in (10, 1500):
        rows, name = table(60, columns, kind == "categories"), folder / f"{kind}{columns}"
        model = fairops.FairClassifier("boosting", trees=3).fit(rows, np.arange(60) % 2).model_
        save_model(replace(model, classes=("0", "1")), name)
        rows[:1].to_csv(f"{name}.csv", index=False)
        words[columns] = ["predict", str(name), f"{name}.csv", "--out", f"{name}-out.csv"]
    pairs = [[command(*words[columns]).cpu for columns in words] for _ in range(3)]
    narrow, wide = map(statistics.median, zip(*pairs, strict=True))
    print(f"predict, one row of {kind}: {wide:.1f} s with 1,500, {narrow:.1f} s with 10")
    return wide / narrow


def styled_sheet(folder: Path) -> float:
    plain, styled = folder / "plain.xlsx", folder / "styled.xlsx"
    table(20, 4).assign(y=[0, 1] * 10, s=[*"aabb"] * 5).to_excel(plain, index=False)
    cells = "".join(f'<c r="{letter}{{0}}" s="0"/>' for letter in "ABCDEF")
    blanks = "".join(map(f'<row r="{{0}}">{cells}</row>'.format, range(22, 2**20 + 1))).encode()
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(styled, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", blanks + b"</sheetData>"))
    usual, awkward = (
        command("datasets", f"--data={file}", "--label=y", "--group=s") for file in (plain, styled)
    )
    print(f"20 rows on a sheet styled to its last row: {awkward}; unstyled: {usual}")
    return awkward.cpu / usual.cpu


def served_forest(folder: Path) -> float:
    """A later request's time over the first's, which unpickles the forest."""
    rows = table(5000, 10)
    forest = fairops.FairClassifier("sklearn", classifier="sklearn.ensemble.ExtraTreesClassifier")
    save_model(forest.fit(rows, np.arange(5000) % 2).model_, folder / "forest")
    served, seconds = mlflow.pyfunc.load_model(str(folder / "forest")), []
    for _ in range(21):
        start = time.process_time()
        served.predict(rows[:1])
        seconds.append(time.process_time() - start)
    later = statistics.median(seconds[1:])
    print(f"A served forest: {1e3 * seconds[0]:.0f} ms at first, then {1e3 * later:.0f} ms")
    return later / seconds[0]


def main() -> int:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ratios = {kind: one_row(folder, kind) for kind in ("numbers", "categories")}
        others = {"styled sheet": styled_sheet(folder), "later requests": served_forest(folder)}
    print(json.dumps({name: round(ratio, 2) for name, ratio in (ratios | others).items()}))
    return int(max(ratios.values()) > 1.5)


if __name__ == "__main__":
    sys.exit(main())
