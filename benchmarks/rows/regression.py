"""The main job for a label that is an amount."""

import numpy as np
from measuring import Times, fairops, scratch_folder

from rows import row

_WAGES = "--label", "wage", "--group", "ethnicity", "--regression", "--favorable", "high"


@row("The `wages` benchmark", "28,155 rows", "that of `adult_race`", target=1)
def wages() -> Times:
    ours, theirs = (fairops("benchmark", "--dataset", name) for name in ("wages", "adult_race"))
    return ours.cpu, theirs.cpu


@row("The same with ten times the rows", "281,550 rows", "28,155 rows", target=12)
def tenfold() -> Times:
    from fairops import load_dataset

    data, random, times = load_dataset("wages"), np.random.default_rng(0), []
    for copies in (10, 1):
        table = data.table.join(data.labels).sample(frac=copies, replace=True, random_state=0)
        # With noise, no row is a copy and nearly every label differs, which is the hardest case.
        table["wage"] *= random.lognormal(0, 0.2, len(table))
        table["experience"] += random.random(len(table))
        table.to_csv(file := scratch_folder() / "wages.csv", index=False)
        times.append(fairops("benchmark", "--data", file, *_WAGES).cpu)
    return times[0], times[1]
