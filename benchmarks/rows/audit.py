"""`audit` and `bisg`, each as a whole command on a CSV file."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import RELEASE, Times, beside_release, fairops, in_turns, measure, scratch_folder

from rows import row

SMALL, LARGE = 1_000, 1_000_000
SCORED = ["--label=label", "--prediction=decision", "--score=score", "--favorable=1"]
SCORED += ["--group=race", "--group=sex"]
HIRED, PAY = ["--prediction=hired", "--favorable=1"], ["--amount=pay", "--favorable=high"]
METRIC_FRAME = """
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
metrics = {"selected": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate}
groups = rows[["race", "sex"]]
MetricFrame(metrics=metrics, y_true=rows.label, y_pred=rows.decision, sensitive_features=groups)
"""


def both_sizes(job: str, against: str):
    small, large = (row(job, f"{size:,} rows", against, size=size) for size in (SMALL, LARGE))
    return lambda function: small(large(function))


def _saved(table: pd.DataFrame) -> Path:
    table.to_csv(path := scratch_folder() / "rows.csv", index=False)
    return path


@cache
def _scored(size: int, dated: bool = False) -> Path:
    """Scores that all differ, in ten groups of very different sizes."""
    random = np.random.default_rng(0)
    scores = random.random(size)
    table = {
        "label": (random.random(size) < scores).astype(int),
        "score": scores,
        "decision": (scores > 0.5).astype(int),
        "race": random.choice(list("ABCDE"), size, p=[0.86, 0.09, 0.03, 0.01, 0.01]),
        "sex": random.choice(["female", "male"], size),
    }
    days = np.datetime64("2024-01-01") + random.integers(730, size=size)
    return _saved(pd.DataFrame(table | ({"day": days} if dated else {})))


@cache
def _staff(size: int) -> Path:
    """Pay and decisions, with six numbers and four columns of categories, one of 500."""
    from amount_speed import make_rows

    return _saved(make_rows(size, others=False).drop(columns=["good", "score"]))


@cache
def _applicants(size: int, estimated: bool) -> Path:
    """Names and ZIP codes from the census, with each person's true race, decision and price."""
    from drawn_names import draw

    from fairops import bisg
    from fairops.features.bisg.census import RACES

    random = np.random.default_rng(0)
    races = random.choice(RACES, size, p=[0.6, 0.13, 0.17, 0.06, 0.01, 0.03])
    table = draw(races, 0).assign(
        true_race=races,
        hired=(random.random(size) < 0.5 + 0.1 * (races == "white")).astype(int),
        pay=random.lognormal(10, 0.4, size).round(2),
    )
    names = {"surname": "surname", "first_name": "first_name", "zip": "zip"}
    return _saved(bisg(table, **names) if estimated else table)


def _beside_script(words: list[object], file: Path, script: str) -> Times:
    """Time a command on a file, and a script that has read the file as `rows`."""
    whole = f"import pandas as pd\nrows = pd.read_csv({str(file)!r})\n{script}\nprint(0)"
    return in_turns(lambda: fairops(*words, file).cpu, lambda: measure(["-c", whole]).cpu)


def _beside_audit(file: Path, shared: list[str], ours: list[str], plain: list[str]) -> Times:
    sides = (["audit", file, *shared, *own] for own in (ours, plain))
    return in_turns(*(lambda words=words: fairops(*words).cpu for words in sides))


@row("`audit`, with scores", "1,000 rows", "MetricFrame", target=0.5)
def small() -> Times:
    return _beside_script(["audit", *SCORED], _scored(SMALL), METRIC_FRAME)


@row("`audit`, with scores", "1,000,000 rows", RELEASE, target=0.5)
def large() -> Times:
    return beside_release("audit", _scored(LARGE), *SCORED)


@row("`audit`, with scores", "1,000,000 rows", "MetricFrame")
def large_beside_peer() -> Times:
    return _beside_script(["audit", *SCORED], _scored(LARGE), METRIC_FRAME)


@both_sizes("`audit --by` 24 months", "no `--by`")
def months(size: int) -> Times:
    return _beside_audit(_scored(size, dated=True), SCORED, ["--by=day:month"], [])


@both_sizes("`audit --amount`", "pandas's `describe`")
def amount(size: int) -> Times:
    script = "rows.groupby('sex').pay.describe()"
    return _beside_script(["audit", "--group=sex", *PAY], _staff(size), script)


@both_sizes("`audit --control`, ten", "no `--control`")
def control(size: int) -> Times:
    from amount_speed import LEVELS, NUMBERS

    controls = [f"--control={name}" for name in (*LEVELS, *NUMBERS)]
    return _beside_audit(_staff(size), ["--group=sex", *PAY], controls, [])


@both_sizes("`audit --scan` of 11 columns", "no `--scan`")
def scan(size: int) -> Times:
    return _beside_audit(_staff(size), ["--group=sex", *HIRED], ["--scan"], [])


def _estimated(size: int, audited: list[str]) -> Times:
    from drawn_names import COLUMNS

    chances = [f"--probabilities=race={','.join(COLUMNS)}"]
    return _beside_audit(_applicants(size, True), audited, chances, ["--group=true_race"])


@both_sizes("`audit --probabilities`", "`--group`")
def probabilities(size: int) -> Times:
    return _estimated(size, HIRED)


@both_sizes("`audit --probabilities --amount`", "`--group`")
def probable_amount(size: int) -> Times:
    return _estimated(size, PAY)


@both_sizes("`bisg`", "pandas copies the file")
def bisg(size: int) -> Times:
    words = ["bisg", "--surname=surname", "--first-name=first_name", "--zip=zip", "--out=out.csv"]
    return _beside_script(words, _applicants(size, False), "rows.to_csv('out.csv', index=False)")
