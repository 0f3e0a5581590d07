"""`explain` beside the benchmark that made its model, and its Shapley values beside `shap`'s.

python benchmarks/explain_speed.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from fairops import load_dataset
from fairops.data.background import BACKGROUND_ROWS
from fairops.model.contributions import sample_rows
from fairops.model.predictors import Trees, ranked
from fairops.model.tree_shapley import tree_contributions

SHAP_ROWS = 2000


def shap_values(trees: Trees, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """It works in single precision, so each number is given as its rank among the thresholds."""
    import shap

    cuts = [np.unique(trees.threshold[trees.feature == f]) for f in range(rows.shape[1])]
    thresholds = [
        cuts[f].searchsorted(t) + 0.5 for f, t in zip(trees.feature, trees.threshold, strict=True)
    ]
    members = []
    for start, end in zip(trees.roots, [*trees.roots[1:], len(trees.feature)], strict=True):
        own = slice(start, end)
        left, right = (
            np.where(trees.feature[own] < 0, -1, side[own] - start)
            for side in (trees.left, trees.right)
        )
        members.append(
            {"children_left": left, "children_right": right, "children_default": left}
            | {"features": trees.feature[own], "thresholds": np.array(thresholds[own])}
            | {"values": trees.value[own, None], "node_sample_weight": np.ones(end - start)}
        )
    rows, background = (
        np.column_stack([own.searchsorted(cells) for own, cells in zip(cuts, table.T, strict=True)])
        * 1.0
        for table in (rows, background)
    )
    explainer = shap.TreeExplainer(
        {"trees": members}, background, feature_perturbation="interventional"
    )
    return explainer.shap_values(rows)


def main(dataset: str, group: str) -> None:
    from measuring import fairops

    from fairops.tracking.models import load_model

    data = load_dataset(dataset)
    with tempfile.TemporaryDirectory() as folder:
        data.features.assign(**{"protected": data.groups[group]}).to_csv(
            f"{folder}/rows.csv", index=False
        )
        options = "--dataset", dataset, "--suite", "frontier", "--models", "Boosting"
        trained = fairops("benchmark", *options, folder=folder)
        (stored,) = Path(folder).glob(f"**/{trained.output['models'][0]['run_id']}/artifacts/model")
        explained = fairops("explain", str(stored), "rows.csv", "--group=protected", folder=folder)
        model = load_model(str(stored))
    print(f"{dataset}\n  benchmark  {trained}")
    print(f"  explain    {explained}: {explained.cpu / trained.cpu:.2f} of the benchmark's CPU")

    trees, tables = model.predictor, (data.features, sample_rows(data.features, BACKGROUND_ROWS))
    rows, background = (ranked(model.encoder.encode(table), trees.ranks) for table in tables)
    shap_values(trees, rows[:1], background)  # its import
    start = time.process_time()
    ours = tree_contributions(trees, rows, background, np.arange(rows.shape[1]), rows.shape[1])
    middle = time.process_time()
    theirs = shap_values(trees, rows[:SHAP_ROWS], background)
    scaled = (time.process_time() - middle) * len(rows) / SHAP_ROWS
    print(f"  Shapley values: {middle - start:.1f} s; shap, scaled to all the rows, {scaled:.0f} s")
    print(f"  they differ by at most {abs(ours[:SHAP_ROWS] - theirs).max():.1e}")


if __name__ == "__main__":
    main("credit", "SEX")
    main("adult_race", "race")
