"""The fenced blocks of the manual, and how their commands are made small and local."""

import re
import shlex
import textwrap
from typing import NamedTuple

from tests.support import ROOT

DOCS = ROOT / "docs"
FENCE = re.compile(r"^( *)(```+|~~~+) *(\S*)[^\n]*\n(.*?)^\1\2", re.MULTILINE | re.DOTALL)

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
PAGES += sorted([*DOCS.glob("tutorials/*.md"), *DOCS.glob("guide/*.md")])

# Commands that the test of their page passes over, with the reason or the test that covers them.
NOT_RUN = {
    r"pytest$|\.ci/run$": "would run the tests again",
    r"mkdocs |python docs/make_reference": "test_project.py builds the site and the reference",
    r"python -m venv serving ": "installs from the network",
    r"\. serving/bin/activate && mlflow models serve ": "tracking/test_serving.py",
    r"createdb |mlflow server ": "needs PostgreSQL; running/test_scale_out.py",
    r"dask (scheduler|worker) ": "running/test_scale_out.py",
    r"sbatch |kubectl ": "needs a cluster",
}
# What is appended to a command, by the first pattern that it matches. Compiling a network takes
# seconds, so one is trained only where the command calls for it.
SMALLER = {
    r"mlflow run ": "-P suite=trees.yaml -P protocol=holdout -P jobs=1",
    r"fairops benchmark .*--(data|protocol) ": "--jobs 1",
    r"fairops benchmark .*--models ": "--protocol holdout --jobs 1",
    r"fairops benchmark ": "--models Constant --protocol holdout --jobs 1",
    r"fairops search .*--grid ": "--jobs 1",
    r"fairops search ": "--method boosting --grid few-trees.yaml --jobs 1",
    # The next command needs a certified model, and the tests' candidates have few trees.
    r"fairops alternatives .*--incumbent models:": "--tolerance 0.05 --jobs 1",
    r"fairops alternatives ": "--incumbent few.yaml --tolerance 0.05 --jobs 1",
    r"fairops synthesize ": "--set steps=2 --set pretraining=0 --set hidden=[8]",
}
SMALL_FILES = {
    "trees.yaml": "models: {Trees: {method: boosting, trees: 3}}",
    "few-trees.yaml": "{trees: 3, learning_rate: [0.5]}",
    "few.yaml": "{method: boosting, trees: 10, learning_rate: 0.3}",
}


class Block(NamedTuple):
    page: str
    language: str
    text: str


BLOCKS = [
    Block(path.name, language, textwrap.dedent(text))
    for path in PAGES
    for _, _, language, text in FENCE.findall(path.read_text(encoding="utf-8"))
]


def blocks(page, *languages):
    return [block.text for block in BLOCKS if block.page == page and block.language in languages]


def pages(*languages):
    return sorted({block.page for block in BLOCKS if block.language in languages})


def settings_files():
    """Return each YAML block by the file name in its first line."""
    found = (block.text for block in BLOCKS if block.language == "yaml")
    return {re.match(r"# (\S+\.yaml)\n", text)[1]: text for text in found}


def commands(text):
    """Return a block's commands, without comments or `uv run`, since the tests are inside it."""
    lines = text.replace("\\\n", "").splitlines()
    bare = (re.sub(r"^uv run (--group \w+ )?|(^|\s+)#.*", "", line) for line in lines)
    return tuple(filter(None, bare))


def runnable():
    """Return each page's commands, leaving out any block that an earlier page has too."""
    first_on = {}
    for block in BLOCKS:
        if block.language == "sh":
            first_on.setdefault(commands(block.text), block.page)
    found = {}
    for typed, page in first_on.items():
        for command in typed:
            if not any(re.match(start, command) for start in NOT_RUN):
                found.setdefault(page, []).append(command)
    return found


def smaller(command):
    extra = next((words for start, words in SMALLER.items() if re.match(start, command)), "")
    for option in set(re.findall(r"--[\w-]+", extra)) - {"--set"}:  # Two values are refused.
        command = re.sub(rf" {option} \S+", "", command)
    return shlex.split(f"{command} {extra}")
