"""Set up a made-up lender: its model in use, as models:/in-use/1, and its database, bank.db.

Neither uses fairops. The model has learned from other loans than those in loans.csv.
"""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

NUMBERS = ["Income", "Debt ratio", "Years employed"]
CATEGORIES = ["Collateral", "Occupation", "Branch"]
invent = runpy.run_path(str(Path(__file__).with_name("make_loans.py")))["invent"]


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=str.strip)
    for name in NUMBERS:
        digits = table[name].str.replace(r"[^\d,]", "", regex=True).str.replace(",", ".")
        table[name] = pd.to_numeric(digits, errors="coerce")
    return table.assign(Branch=table["Branch"].str.strip().str.title())


if __name__ == "__main__":
    older = tidy(invent(6000, 3, "2018-01-01", 3 * 365))
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), CATEGORIES), ("passthrough", NUMBERS)),
        HistGradientBoostingClassifier(max_depth=3, random_state=0),
    ).fit(older[NUMBERS + CATEGORIES], older["Defaulted"] == "Yes")
    with mlflow.start_run():
        mlflow.sklearn.log_model(
            model,
            name="model",
            registered_model_name="in-use",
            serialization_format="cloudpickle",
            pip_requirements=["scikit-learn", "pandas"],
        )
    new = tidy(invent(1000, 2, "2025-01-01", 90)).drop(columns=["Defaulted", "Points"])
    with closing(sqlite3.connect("bank.db")) as bank:
        new.to_sql("applicants", bank, index=False, if_exists="replace")
