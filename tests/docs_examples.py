"""The fenced blocks of README.md and docs/, and how their commands are made small and local."""

import re
import shlex
import textwrap
from typing import NamedTuple

from tests.support import ROOT

DOCS = ROOT / "docs"
FENCE = re.compile(r"^( *)(```+|~~~+) *(\S*)[^\n]*\n(.*?)^\1\2", re.MULTILINE | re.DOTALL)

# Commands that the test of their page passes over, with the reason or the test that covers them.
NOT_RUN = {
    r"pytest$|\.ci/with-postgres ": "would run the tests again; .ci/run does both",
    r"mlflow run (?!.*--env-manager local)": "builds an environment with pyenv, from the network",
    r"python -m venv serving ": "installs from the network",
    r"python benchmarks/": "a measurement, which takes minutes",
    r"(\. serving/bin/activate && )?mlflow models serve ": "tracking/test_serving.py",
    r"createdb |mlflow server ": "needs PostgreSQL; running/test_scale_out.py",
    r"dask (scheduler|worker) ": "running/test_scale_out.py",
    r"sbatch |kubectl ": "needs a cluster",
}
# What is appended to a command, by the first pattern that it matches. Compiling a network takes
# seconds, so one is trained only where the command calls for it.
SMALLER = {
    r"mlflow run .*-e search": "-P method=boosting -P grid=few-trees.yaml -P jobs=1",
    r"mlflow run .*-e benchmark": "-P suite=trees.yaml -P protocol=holdout -P jobs=1",
    r"fairops benchmark .*--models": "--epochs 1 --jobs 1",
    r"fairops benchmark .*--data ": "--models Thresholds4DP --jobs 1",
    r"fairops benchmark .*--dataset.*--dataset": "--suite trees.yaml --protocol holdout --jobs 1",
    r"fairops benchmark .*--study": "--models Constant --jobs 1",
    r"fairops benchmark ": "--models Constant --protocol holdout --jobs 1",
    r"fairops search .*--method": "--grid few-steps.yaml --jobs 1",
    r"fairops search ": "--method boosting --grid few-trees.yaml --jobs 1",
    # The next command needs a certified model, for which the small table has too few rows.
    r"fairops alternatives ": "--data all-loans.csv --incumbent few.yaml --tolerance 0.05 --jobs 1",
    r"fairops synthesize ": "--set steps=2 --set pretraining=0 --set hidden=[8]",
}
SMALL_FILES = {
    "trees.yaml": "models: {Trees: {method: boosting, trees: 3}}",
    "stumps.yaml": "models: {Stumps: {method: boosting, trees: 3, leaves: 2}}",
    "few-trees.yaml": "{trees: 3, learning_rate: [0.5]}",
    "few.yaml": "{method: boosting, trees: 10, learning_rate: 0.3}",
    "few-steps.yaml": "{steps: 10, learning_rate: [0.1]}",
}


class Block(NamedTuple):
    page: str
    language: str
    text: str


BLOCKS = [
    Block(path.name, language, textwrap.dedent(text))
    for path in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
    for _, _, language, text in FENCE.findall(path.read_text(encoding="utf-8"))
]


def blocks(page, *languages):
    return [block.text for block in BLOCKS if block.page == page and block.language in languages]


def pages(*languages):
    return sorted({block.page for block in BLOCKS if block.language in languages})


def commands(page):
    """One a line, without comments, and without `uv run`, since the tests are inside it."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    lines = (re.sub(r"^uv run |(^|\s+)#.*", "", line) for line in text.splitlines())
    return list(filter(None, lines))


def smaller(command):
    extra = next((words for start, words in SMALLER.items() if re.match(start, command)), "")
    for option in set(re.findall(r"--[\w-]+", extra)) - {"--set"}:  # Two values are refused.
        command = re.sub(rf" {option} \S+", "", command)
    return shlex.split(f"{command} {extra}")
