"""The commands that write a report on finished models."""

from collections.abc import Callable

from measuring import RELEASE, Times, beside_release, scratch_folder

from rows import row

THREE = "--models", "UnfairLR,Zhang4DP,Zhang4EqOdds", "--epochs", 10


def _analyze(*benchmark: object) -> Times:
    return beside_release("analyze", prepare=lambda run: run("benchmark", *benchmark))


@row("`analyze`, three models", "`german`", RELEASE, size="german")
@row("`analyze`, three models", "`adult_race`", RELEASE, target=0.5, size="adult_race")
def analyze(dataset: str) -> Times:
    return _analyze("--dataset", dataset, *THREE)


@row("`analyze`, the suite `dissertation`", "`adult_sex`", RELEASE)
def analyze_suite() -> Times:
    return _analyze("--dataset", "adult_sex", "--epochs", 10)


def _promote_boosting(run: Callable[..., object]) -> None:
    run("benchmark", "--dataset", "credit", "--models", "Boosting")
    run("promote", "--model", "Boosting", "--name", "trees")


@row("`explain` of boosting, with its page", "1,000 rows of `credit`", RELEASE, size=1000)
@row("`explain` of boosting, with its page", "30,000 rows of `credit`", RELEASE, size=30_000)
def explain(rows: int) -> Times:
    from fairops import load_dataset

    data, file = load_dataset("credit"), scratch_folder() / "rows.csv"
    data.features.assign(sex=data.groups["SEX"])[:rows].to_csv(file, index=False)
    arguments = "models:/trees/1", file, "--group", "sex", "--html", "page.html"
    return beside_release("explain", *arguments, prepare=_promote_boosting)
