"""Boosting, and the commands that fit many of its models."""

import json

from measuring import RELEASE, ROOT, Times, beside, beside_release, fairops, scratch_folder

from rows import row


def _beside_lightgbm(dataset: str, size: int, peer: dict, **settings: object) -> Times:
    """Time `fair_boosting` beside LightGBM with its default settings and those of `peer`."""
    from lightgbm import LGBMClassifier

    from fairops import FairClassifier, load_dataset

    data = load_dataset(dataset)
    table = data.table.sample(size, random_state=0)
    rows, labels = data.features.loc[table.index], data.labels[table.index]
    groups = data.intersections.keys.iloc[data.intersections.codes[table.index]]
    ours = FairClassifier("fair_boosting", **settings)
    theirs = LGBMClassifier(n_jobs=1, verbose=-1, **peer)
    return beside(
        lambda: ours.fit(rows, labels, sensitive_features=groups.set_axis(table.index)),
        lambda: theirs.fit(rows, labels),
    )


@row("`fair_boosting` with `select`", "5,000 rows of `acs_income`", "LightGBM's fit", size=5000)
@row("`fair_boosting` with `select`", "240,000 rows", "LightGBM's fit", target=5, size=240_000)
def select(size: int) -> Times:
    return _beside_lightgbm("acs_income", size, {}, select=0.4, favorable=1)


@row("The same for an impact ratio", "5,000 rows", "LightGBM's fit", size=5000)
@row("The same for an impact ratio", "240,000 rows", "LightGBM's fit", size=240_000)
def ratio(size: int) -> Times:
    aim = {"select": 0.4, "favorable": 1, "definition": "impact_ratio"}
    return _beside_lightgbm("acs_income", size, {}, **aim)


@row("Monotone, additive `fair_boosting`", "5,000 rows of `mortgages`", "LightGBM's", size=5000)
@row("Monotone, additive `fair_boosting`", "130,000 rows", "LightGBM's", size=130_000)
def constraints(size: int) -> Times:
    from fairops import load_dataset

    names = list(load_dataset("mortgages").features)
    rising = dict.fromkeys(["loan_to_value_ratio_std", "debt_to_income_ratio_std"], "up")
    peer = {
        "monotone_constraints": [int(name in rising) for name in names],
        "interaction_constraints": [[place] for place in range(len(names))],
    }
    return _beside_lightgbm("mortgages", size, peer, monotone=rising, additive=True)


@row("The suite `frontier`", "`credit`", RELEASE, target=0.5)
def frontier() -> Times:
    return beside_release("benchmark", "--dataset", "credit", "--suite", "frontier")


@row("The suite `curves`: 46 models", "`german`", "8, one of each sweep", size="german")
@row("The suite `curves`: 46 models", "`lsac`", "8, one of each sweep", size="lsac")
def sweeps(dataset: str) -> Times:
    from fairops.yaml_files import read_yaml

    models = read_yaml(ROOT / "conf/suites/curves.yaml")["models"]
    for model in models.values():
        model |= {name: own[len(own) // 2] for name, own in model.pop("sweep", {}).items()}
    (middles := scratch_folder() / "middles.yaml").write_text(json.dumps({"models": models}))
    command = "benchmark", "--dataset", dataset, "--protocol", "holdout", "--suite"
    return fairops(*command, "curves").cpu, fairops(*command, middles).cpu


@row("`alternatives`", "`credit`", RELEASE)
def alternatives() -> Times:
    return beside_release("alternatives", "--dataset", "credit", "--select", 0.7)
