"""Does `fairops.audit` find the true impact ratio from the probabilities of `fairops.bisg`?

python benchmarks/probable_audits.py [--draws 20] [--rows N] [--surnames]

The decisions and races are real, and names and places are drawn as in drawn_names.py, which
flatters every method. Each line has the means over the draws, for Black against White people, and
the shares of the draws in which a range with its interval holds the truth, or the audit warns.
"Two" is the range of the linear and the weighted estimate, which is all that an audit has of a
table without its places; "all" takes in the estimate within places too.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from drawn_names import COLUMNS, Lender, draw, real_rows

import fairops

LENDERS: list[tuple[Lender, float]] = [("nation", 0), ("less_white", 0)]
LENDERS += [("income", correlation) for correlation in (0.1, 0.3, 0.5, 0.7)]
HEADINGS = (
    "Table,Lender,Correlation,True ratio,Linear,Deviation,Weighted,Within places,"
    "Two hold,All hold,Width of all,Warned"
)


def audited(table: pd.DataFrame) -> tuple[dict[str, float], bool]:
    """Return the range of Black people's ratio, and whether the audit doubts its assumption."""
    audit = fairops.audit(
        table,
        prediction="decision",
        favorable=1,
        probabilities={"race": COLUMNS},
        reference={"race": "white"},
        draws=100,
    )
    found = next(one for one in audit.to_dict()["ranges"] if one["group"] == "black")
    return found, any("do bear on" in warning for warning in audit.warnings)


def main(draws: int, size: int | None, first_name: str | None) -> None:
    print(HEADINGS)
    for name, rows in real_rows():
        rows = rows.sample(size, random_state=0) if size else rows
        rates = rows.groupby("race")["decision"].mean()
        truth = rates["black"] / rates["white"]
        for lender, correlation in LENDERS:
            figures = []
            for seed in range(draws):
                people = draw(rows["race"], seed, lender, rows["income"], correlation=correlation)
                people["decision"] = rows["decision"].astype(int)
                table = fairops.bisg(people, surname="surname", first_name=first_name, zip="zip")
                (two, _), (every, warned) = audited(table.drop(columns="zip")), audited(table)
                estimates = [every[key] for key in ("linear", "weighted", "within_places")]
                hold = [one["range_low"] <= truth <= one["range_high"] for one in (two, every)]
                width = every["range_high"] - every["range_low"]
                figures.append([*estimates, *hold, width, warned])
            linear, *others = np.mean(figures, axis=0)
            line = [truth, linear, np.std(figures, axis=0)[0], *others]
            print(name, lender, correlation, *(f"{one:.3f}" for one in line), sep=",", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--rows", type=int, help="Use a sample of each dataset.")
    parser.add_argument("--surnames", action="store_true", help="Use no first names.")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    main(given.draws, given.rows, None if given.surnames else "first_name")
