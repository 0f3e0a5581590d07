"""Write the tutorials' tables: loans.csv, applicants.csv and decisions.csv. Every row is made up.

The first two are untidy on purpose, as a European spreadsheet would save them. Women earn less and
the young have worked fewer years, so a model that reads neither sex nor age still approves them
less often.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


def invent(rows: int, seed: int, first_day: str, days: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    customer = random.integers(rows, size=rows)  # Some come back for another loan.
    is_man = (random.random(rows) < 0.6)[customer]
    age = (19 + 50 * random.beta(1.3, 2, rows)).astype(int)[customer]
    income = random.lognormal(10.25 + 0.3 * is_man, 0.35)
    debt, years = random.beta(2, 5, rows), (random.random(rows) * (age - 18)).astype(int)
    collateral = random.choice(["None", "Car", "House"], rows)
    typical = (random.random(rows) < 0.8)[customer]
    risk = -2 * np.log(income / 36_000) + 6 * (debt - 0.3) - 0.04 * (years - 10)
    risk += 0.8 * (collateral == "None") - 0.8 * (collateral == "House")
    points = (690 - 35 * risk).round().clip(300, 850).astype(int)
    risk += random.normal(0, 0.5, rows)[customer] + random.normal(0, 1, rows)
    applied = pd.Timestamp(first_day) + pd.to_timedelta(random.integers(days, size=rows), "D")
    return pd.DataFrame(
        {
            "Customer": [f"C-{seed}{number:05}" for number in customer],
            "Applied": applied.strftime("%d.%m.%Y"),
            " Income ": [_euros(x) if random.random() > 0.04 else "n/a" for x in income],
            "Debt ratio": [f"{ratio:.2f}".replace(".", ",") for ratio in debt],
            "Years employed": [str(n) if random.random() > 0.03 else "" for n in years],
            "Collateral": collateral,
            "Occupation": np.where(typical == is_man, "Trades", "Care"),
            "Branch": random.choice(["Köln", "Münster", "Gießen", "köln "], rows),
            "Sex": np.where(is_man, random.choice(["male", "Male ", "male"], rows), "female"),
            "Age": age,
            "Defaulted": np.where(risk > 1.4, "Yes", "no"),
            "Points": points,
        }
    )


def _euros(amount: float) -> str:
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def decided(table: pd.DataFrame) -> pd.DataFrame:
    """Return what a lender that approves from 660 points would have on record."""
    record = table[["Applied", "Sex", "Age", "Points", "Defaulted"]].rename(columns=str.lower)
    return record.assign(
        sex=record["sex"].str.strip().str.lower(),
        decision=np.where(record["points"] >= 660, "approved", "refused"),
    )


def save(table: pd.DataFrame, path: str, title: str) -> None:
    text = table.to_csv(sep=";", index=False, lineterminator="\r\n")
    Path(path).write_bytes(f"{title}\r\n\r\n{text}".encode("utf-8-sig"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=6000)
    past = invent(parser.parse_args().rows, 1, "2021-01-01", 3 * 365)
    decided(past).to_csv("decisions.csv", index=False)
    save(past.drop(columns="Points"), "loans.csv", "Past loans (made up)")
    new = invent(1000, 2, "2025-01-01", 90).drop(columns=["Defaulted", "Points"])
    save(new, "applicants.csv", "New applications (made up)")
