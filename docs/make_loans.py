"""Write loans.csv and applicants.csv for own-data.md. Every row is made up.

They are untidy on purpose, as a European spreadsheet would save them. Past decisions favoured
men, and `occupation` partly gives the sex away.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


def invent(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    is_man = random.random(rows) < 0.6
    income = random.lognormal(10.4 + 0.15 * is_man, 0.35)
    debt, years = random.beta(2, 5, rows), random.integers(0, 30, rows)
    collateral = random.choice(["None", "Car", "House"], rows)
    typical = random.random(rows) < 0.8
    merit = 2 * np.log(income / 36_000) - 5 * (debt - 0.3) + 0.04 * (years - 15)
    merit += 0.8 * (collateral == "House") - 0.8 * (collateral == "None") + 0.9 * (is_man - 0.6)
    return pd.DataFrame(
        {
            "Application": [f"A-{seed}{row:05}" for row in range(rows)],
            " Income ": [_euros(x) if random.random() > 0.04 else "n/a" for x in income],
            "Debt ratio": [f"{ratio:.2f}".replace(".", ",") for ratio in debt],
            "Years employed": [str(n) if random.random() > 0.03 else "" for n in years],
            "Collateral": collateral,
            "Occupation": np.where(typical == is_man, "Trades", "Care"),
            "Branch": random.choice(["Köln", "Münster", "Gießen", "köln "], rows),
            "Sex": np.where(is_man, random.choice(["male", "Male ", "male"], rows), "female"),
            "Approved": np.where(merit + random.normal(0, 0.7, rows) > 0, "Yes", "no"),
        }
    )


def _euros(amount: float) -> str:
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def save(table: pd.DataFrame, path: str, title: str) -> None:
    text = table.to_csv(sep=";", index=False, lineterminator="\r\n")
    Path(path).write_bytes(f"{title}\r\n\r\n{text}".encode("cp1252"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    save(invent(parser.parse_args().rows, 1), "loans.csv", "Loan decisions (made up)")
    save(invent(40, 2).drop(columns="Approved"), "applicants.csv", "New applications (made up)")
