"""`bisg` beside `surgeo`: CPU time, memory, and how far their probabilities agree.

pip install --no-deps --target FOLDER surgeo==1.1.2
python benchmarks/bisg_speed.py FOLDER [--rows 1000000]

Each is timed in a new process from a CSV file to a CSV file, and again on a DataFrame, after its
imports but with the opening of its tables. Times are the least of three. `bisg` fits its mix when
it is timed, and uses `--standard` when it is compared. surgeo's tables are of the 2010 census.
"""

import argparse
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from drawn_names import COLUMNS, UNLISTED_NAME, draw
from measuring import Usage, measure

import fairops
from fairops.features.bisg import census

DOUBLE_NAMES = 0.05
OUR_FLAGS = ["--surname", "surname", "--zip", "zip", "--out", "ours.csv", "--json"]
START = """
import sys, time, warnings, pandas as pd
warnings.simplefilter("ignore")
sys.path.append({folder!r})
{imports}
table = pd.read_csv("people.csv", dtype=str, keep_default_na=False)
start = time.process_time()
"""
THEIR_CALL = "surgeo.SurgeoModel().get_probabilities(table['surname'], table['zip'])"
OUR_CALL = "bisg(table, surname='surname', zip='zip')"
THEIR_COLUMNS = ["white", "black", "hispanic", "api", "native", "multiple"]


def people(rows: int) -> pd.DataFrame:
    everyone = census.names("first_names").everyone
    races = np.random.default_rng(0).choice(census.RACES, rows, p=everyone / everyone.sum())
    table = draw(races, 0)
    names, random = table["surname"], np.random.default_rng(1)
    # Real names that are not listed differ from one another, and some people have two.
    made_up = random.integers(ord("A"), ord("Z"), (rows, 9), dtype=np.uint8).view("S9")[:, 0]
    names = names.mask(names == UNLISTED_NAME, made_up.astype(str))
    names = names.mask(random.random(rows) < DOUBLE_NAMES, names + "-" + names.shift(fill_value=""))
    return pd.DataFrame({"surname": names.str.title(), "zip": table["zip"]})


def save(rows: int, folder: str) -> None:
    people(rows).to_csv(Path(folder, "people.csv"), index=False)


def least(arguments: list[str], folder: str) -> Usage:
    return min((measure(arguments, folder) for _ in range(3)), key=lambda usage: usage.cpu)


def timings(peer: str, rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # A process's peak memory starts at its parent's.
            apart.submit(save, rows, folder).result()
        theirs = START.format(folder=peer, imports="import surgeo") + f"found = {THEIR_CALL}\n"
        ours = START.format(folder=peer, imports="from fairops import bisg") + f"{OUR_CALL}\n"
        files = [
            least(["-m", "fairops", "bisg", "people.csv", *OUR_FLAGS], folder),
            least(["-c", f"{theirs}found.to_csv('theirs.csv', index=False); print(0)"], folder),
        ]
        end = "print(time.process_time() - start)"
        frames = [least(["-c", script + end], folder).output for script in (ours, theirs)]
    for form, (own, other) in (("file", [one.cpu for one in files]), ("DataFrame", frames)):
        sizes = [f"{one.gigabytes:.2f}" if form == "file" else "" for one in files]
        print(f"{rows},{form},{own:.2f},{other:.2f},{own / other:.2f},{','.join(sizes)}")


def agreement(peer: str) -> None:
    sys.path.append(peer)
    import surgeo

    table = people(100_000)
    ours = fairops.bisg(table, surname="surname", zip="zip", standard=True)[COLUMNS]
    theirs = surgeo.SurgeoModel().get_probabilities(table["surname"], table["zip"])[THEIR_COLUMNS]
    answered = theirs.notna().all(axis=1)
    ours, theirs = ours[answered].to_numpy(), theirs[answered].to_numpy()
    same = (ours.argmax(axis=1) == theirs.argmax(axis=1)).mean()
    print(
        f"\nsurgeo answers {answered.mean():.1%} of rows; {same:.1%} have the same likeliest race."
    )
    print("Column,Correlation,Mean absolute difference")
    for name, own, other in zip(COLUMNS, ours.T, theirs.T, strict=True):
        print(f"{name},{np.corrcoef(own, other)[0, 1]:.3f},{np.abs(own - other).mean():.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where surgeo is installed.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print("Rows,From,Our CPU seconds,surgeo's,Ratio,Our GB,surgeo's GB")
    for count in (10, given.rows):
        timings(str(given.folder.absolute()), count)
    agreement(str(given.folder.absolute()))
