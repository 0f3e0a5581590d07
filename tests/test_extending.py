"""The metric and the protocol of docs/guide/extending.md reach every command by themselves."""

import re
from functools import partial

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import fairops
from fairops.data import protocols
from fairops.errors import InputError
from fairops.features.benchmark import words
from fairops.metrics import METRICS, definitions
from fairops.options import DataOptions
from fairops.render import metric_layout
from tests.commands.work import write_yaml
from tests.docs_examples import blocks
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
METRIC, PROTOCOL = blocks("extending.md", "python")[:2]
TABLE = {"data": "t.csv", "label": "hired", "group": "sex", "jobs": 1}
MODELS = {"Short": {"method": "boosting", "trees": 8}, "Long": {"method": "boosting", "trees": 40}}


@pytest.fixture
def benchmark(empty_store):
    biased_table(300).to_csv("t.csv", index=False)
    return partial(fairops.benchmark, **TABLE, suite=write_yaml("s.yaml", models=MODELS))


@pytest.fixture
def add_metric():
    yield lambda: exec(METRIC, dict(vars(definitions)))
    METRICS.pop("absolute_error", None)


def test_a_new_metric_is_measured_shown_and_minimised(benchmark, add_metric, empty_store):
    add_metric()
    result = benchmark(protocol="holdout")
    board, stored = result.leaderboard, empty_store.client.download_artifacts
    folds = pd.read_parquet(stored(result.models[1].run_id, "predictions.parquet")).groupby("fold")
    expected = np.mean([mean_absolute_error(fold["label"], fold["score"]) for _, fold in folds])
    assert (
        board.at["Long", "absolute_error"]
        == pytest.approx(expected)
        == board["absolute_error"].min()
    )
    assert metric_layout.panels()[metric_layout.EXPECTED][1] == ("absolute_error",)
    assert words.cells(result.board, ["absolute_error"]).at["Long", "MAE"].endswith("*")
    legend = words.legend(result.board, ["absolute_error"])
    assert "lower is better for absolute_error" in " ".join(legend)
    page = fairops.analyze().report.read_text(encoding="utf-8")
    assert "absolute_error, lower is better" in page
    assert re.search(f'class="best">{expected:.3f}', page)
    promoted = fairops.promote(name="m", minimize="absolute_error", require="absolute_error<=0.5")
    assert (promoted.model, "Mean absolute error (`absolute_error`)" in promoted.card) == (
        "Long",
        True,
    )

    found = fairops.search(
        **TABLE,
        method="boosting",
        grid=write_yaml("g.yaml", trees=[8, 40]),
        metric="absolute_error",
    )
    study = optuna.load_study(study_name=found.study, storage=found.storage)
    assert found.best.params == study.best_params == {"trees": 40}


def test_a_new_metric_is_analysed_on_older_runs(benchmark, add_metric):
    benchmark(protocol="holdout")
    add_metric()
    analysed = fairops.analyze().leaderboard.set_index("model")["absolute_error"]
    fresh = benchmark(protocol="holdout", fresh=True).leaderboard["absolute_error"]
    assert analysed.to_dict() == pytest.approx(fresh.to_dict())


def test_a_new_metric_is_audited_with_an_interval(add_metric):
    add_metric()
    random = np.random.default_rng(0)
    scores, groups = random.random(2000), random.choice(["a", "b"], 2000)
    labels = random.random(2000) < scores
    result = fairops.audit(labels, groups=groups, scores=scores, require="absolute_error<=0.1")
    errors = abs(scores - labels)
    assert (result.metrics["absolute_error"], result.passed) == (
        pytest.approx(errors.mean()),
        False,
    )
    margin = 1.96 * errors.std() / 2000**0.5
    assert result.intervals["absolute_error"] == pytest.approx(
        errors.mean() + np.array([-margin, margin]), abs=margin / 5
    )
    page = result.to_html("a.html").read_text(encoding="utf-8")
    assert METRICS["absolute_error"].meaning in page
    assert "absolute_error" not in fairops.audit(labels, scores > 0.5, groups).shown_metrics


def test_a_new_protocol_gets_the_tests_of_its_design(benchmark, monkeypatch):
    defined = dict(vars(protocols))
    exec(PROTOCOL, defined)
    monkeypatch.setitem(protocols.PROTOCOLS, "10-fold", defined["TEN_FOLD"])
    benchmark(protocol="10-fold")
    analysis = fairops.analyze()
    assert (analysis.folds["fold"].max(), set(analysis.verdicts["test"])) == (9, {"corrected-t"})
    with pytest.raises(InputError, match="needs the protocol 5x2, but this benchmark used 10-fold"):
        fairops.analyze(test="5x2cv-f")


def test_an_option_that_leaves_rows_out_passes_a_datasets_own_row_count(monkeypatch):
    def with_head(options, table, own=DataOptions.unwanted_rows):
        yield from own(options, table)
        yield "head", table.cells.reset_index().index >= 100, "come after --head"

    monkeypatch.setattr(DataOptions, "unwanted_rows", with_head)
    assert len(fairops.load_dataset("titanic").labels) == 99  # One of them has no port.
