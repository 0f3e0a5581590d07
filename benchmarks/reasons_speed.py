"""Reasons for other libraries' models, beside those libraries' own contributions and `shap`'s.

python benchmarks/reasons_speed.py

Every row is refused, so each gets four reasons with their values and directions. The peers give
only contributions; the libraries' own are path-dependent, and need no background.
"""

import time
import warnings
from collections.abc import Callable

import shap
import xgboost
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairops
from fairops.threads import one_thread

SHAP_ROWS = 300


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(dataset: str) -> None:
    data = fairops.load_dataset(dataset)
    table = data.features.sample(frac=1, random_state=0)
    labels, background = data.labels[table.index], table[-100:]
    texts = make_column_selector(dtype_include="category")
    coding = make_column_transformer(
        (OneHotEncoder(sparse_output=False), texts), remainder="passthrough"
    )
    light = LGBMClassifier(n_jobs=1, verbose=-1).fit(table, labels)
    extreme = xgboost.XGBClassifier(n_jobs=1, enable_categorical=True).fit(table, labels)
    forest = RandomForestClassifier(min_samples_leaf=50, random_state=0)
    piped = make_pipeline(coding, forest).fit(table, labels)

    def of_xgboost(rows):
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        return seconds(lambda: extreme.get_booster().predict(matrix, pred_contribs=True))

    def of_shap(rows):
        explainer, some = shap.TreeExplainer(forest, coding.transform(background)), rows[:SHAP_ROWS]
        own = seconds(lambda: explainer.shap_values(coding.transform(some), check_additivity=False))
        return own * len(rows) / len(some)

    peers = [
        ("LightGBM", light, lambda rows: seconds(lambda: light.predict(rows, pred_contrib=True))),
        ("XGBoost", extreme, of_xgboost),
        ("forest, against shap", piped, of_shap),
    ]
    options = {"reasons": 4, "background": background, "favorable": 0, "threshold": 1e-12}
    for name, model, peer in peers:
        for count in (1000, 20_000):
            rows = table[:count]
            ours = seconds(lambda m=model, rows=rows: fairops.predict(m, rows, **options))
            theirs = peer(rows)
            print(f'{dataset},"{name}",{count},{ours:.2f},{theirs:.2f},{ours / theirs:.2f}')


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Table,Model,Rows,Our seconds,The peer's,Ratio")
    with one_thread():
        for name in ("credit", "mortgages"):
            main(name)
