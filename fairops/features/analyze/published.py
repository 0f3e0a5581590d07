"""Our figures beside the published ones in conf/published/."""

from dataclasses import dataclass

import pandas as pd

from fairops.config import CONF, Config, parse
from fairops.features.analyze.fold_results import FoldResults
from fairops.metrics import METRICS
from fairops.yaml_files import read_yaml

_FOLDER = CONF / "published"
_COLUMNS = ["source", "model", "metric", "ours", "ours_std", "published", "published_std"]


class _Note(Config):
    text: str
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ("",)
    not_comparable: tuple[str, ...] = ()


class _Paper(Config):
    protocol: str
    credit: dict[str, str]
    notes: tuple[_Note, ...]


@dataclass(frozen=True)
class Published:
    table: pd.DataFrame
    """One row for each source, model and metric; `difference` is NaN where not comparable."""
    credits: dict[str, str]
    notes: list[str]


def beside_published(results: FoldResults, board: pd.DataFrame) -> Published:
    """Match models by name. Users' tables, altered datasets and other cuts match nothing."""
    rows, notes = [], []
    credits: dict[str, str] = {}
    unlike: set[str] = set()
    shipped = (
        results.config["source"] == {"dataset": results.dataset} and results.policy.cuts_at_half
    )
    for name, data in read_yaml(_FOLDER / "sources.yaml").items() if shipped else ():
        paper = parse(_Paper, data, name)
        matched = _match(name, paper, results.dataset, board)
        if not matched:
            continue
        rows += matched
        credits |= {row[0]: paper.credit[row[0]] for row in matched}
        if paper.protocol != results.protocol.name:
            notes.append(
                f"The published figures use the protocol {paper.protocol}; "
                f"ours use {results.protocol.name}."
            )
        for note in paper.notes:
            on_dataset = not note.datasets or results.dataset in note.datasets
            if on_dataset and any(row[1].startswith(note.models) for row in matched):
                notes.append(note.text)
                unlike.update(note.not_comparable)
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["comparable"] = ~table["metric"].isin(unlike)
    table["difference"] = (table["ours"] - table["published"]).where(table["comparable"])
    return Published(table, credits, notes)


def _match(name: str, paper: _Paper, dataset: str, board: pd.DataFrame) -> list[tuple]:
    figures = pd.read_csv(_FOLDER / f"{name}.csv")
    ours = {model.casefold(): model for model in board.index}
    return [
        (
            theirs.get("source", next(iter(paper.credit))),
            model,
            key,
            board.at[model, key],
            board.at[model, f"{key}_std"],
            theirs[key],
            theirs.get(f"{key}_std", float("nan")),
        )
        for theirs in figures[figures["dataset"] == dataset].to_dict("records")
        if (model := ours.get(theirs["model"].casefold()))
        for key in METRICS
        if key in theirs
    ]
