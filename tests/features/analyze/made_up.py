"""Results made in memory, with no training and no store."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from fairops.data.protocols import PROTOCOLS
from fairops.features.analyze.fold_results import Fold, FoldResults
from fairops.metrics import Groups, mostly_collapsed
from fairops.model.policy import DEFAULT_POLICY
from fairops.render.metric_layout import shown_keys
from fairops.tracking import upgrades

AWKWARD_NAMES = ["Asian, other", "<25", ">25", "=1+1", "<b>x</b>"]
# Each model's noise, and how far its scores favour the first group.
MODELS = {"Plain": (0.6, 1.5), "Fair": (0.6, 0), "Twin": (0.6, 0), "Noisy": (3, 0)}


def made_up_results(
    models=MODELS,
    protocol="5x2",
    rows=600,
    groups=None,
    dataset="made-up",
    policy=DEFAULT_POLICY,
    **columns,
):
    """`Constant` is added last and the first model is the baseline; `columns` replace flags."""
    random = np.random.default_rng(0)
    groups = groups or {"sex": ["F", "M"]}
    names = [*models, "Constant"]
    folds, halves = [], np.random.default_rng(1)
    for index in range(5 if protocol == "holdout" else 10):
        if index == 0 or protocol != "fixed":
            labels = (random.random(rows) < 0.4).astype(np.int8)
            frame = pd.DataFrame({key: random.choice(v, rows) for key, v in groups.items()})
            grouped = Groups.of(frame)
        if index % 2 == 0:
            order = halves.permutation(2 * rows).reshape(2, rows)
        logits = [
            2 * labels - 1 + random.normal(0, noise, rows) + bias * (grouped.codes == 0)
            for noise, bias in models.values()
        ]
        scores = np.vstack([1 / (1 + np.exp(-np.array(logits))), np.full(rows, 0.4)])
        quantiles = np.quantile(scores, np.linspace(0, 1, 1001), axis=1).T
        train = rows if protocol == "5x2" else 4 * rows
        folds.append(
            Fold(
                labels,
                np.stack([policy.fit(own, labels).decide(own) for own in scores]),
                grouped,
                scores=scores,
                ids=order[index % 2] if protocol == "5x2" else None,
                policy=policy,
                train_quantiles=quantiles,
                train_rows=train,
            )
        )
    scored = [pd.DataFrame(f.of_model(m).measure() for f in folds) for m in range(len(names))]
    described = {
        "method": ["mlp"] * len(models) + ["constant"],
        "collapsed": [mostly_collapsed(table["collapsed"]) for table in scored],
        "optimistic": False,
        "reads_groups": False,
        "off_share": False,
        "baseline": [name == names[0] for name in names],
        "family": "",
        "fairness_weight": np.nan,
        "run_id": "0" * 32,
    }
    steps = np.arange(1, 21) * 50
    curves = {
        name: pd.DataFrame({"label": noise + 50 / steps}, steps)
        for name, (noise, _) in models.items()
    }
    config = {
        "source": {"dataset": dataset},
        "rows": rows + folds[0].train_rows,
        "label": "outcome",
        "classes": ["no", "yes"],
        "groups": list(groups),
        "suite": "made-up",
        "seed": 0,
        "policy": asdict(policy),
        "folds": [{"train": fold.train_rows, "test": rows} for fold in folds],
        "models": [{"name": name, "method": "mlp", "settings": {}} for name in names],
        "versions": {"numpy": np.__version__},
        "command": f"fairops benchmark --dataset {dataset}",
    }
    return FoldResults(
        dataset=dataset,
        protocol=PROTOCOLS[protocol],
        models=pd.DataFrame(described | columns, pd.Index(names, name="model")),
        values={
            key: np.stack([table[key] for table in scored]) for key in shown_keys(list(groups))
        },
        folds=folds,
        curves=curves | {"Constant": pd.DataFrame()},
        configs={"b" * 32: upgrades.config(config)},
        digests={"data": "d" * 32, "splits": "5" * 32},
    )
