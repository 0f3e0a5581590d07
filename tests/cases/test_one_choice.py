"""A benchmark, its report, its runs and `promote` name one model, with one set of figures."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError, UnmetError
from fairops.features.analyze.findings import Findings
from fairops.features.analyze.key_figures import per_thousand
from fairops.features.analyze.summary import Summary
from fairops.methods.registry import make_method
from fairops.model.policy import Policy
from fairops.tracking import schema
from tests.commands.work import runs, write_yaml
from tests.features.analyze.made_up import made_up_results
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TREES = {"method": "boosting", "trees": 6, "leaves": 6, "learning_rate": 0.5}
MODELS = {
    "Trees": TREES,
    "Reweighed": TREES | {"method": "reweighing"},
    "Cuts": {"method": "thresholds", "folds": 2, "base": TREES},
}
HIRING = {"data": "t.csv", "label": "hired", "group": "sex", "protocol": "holdout", "jobs": 1}


def benchmark(table=None, names=MODELS, **options):
    (biased_table(900) if table is None else table).to_csv("t.csv", index=False)
    suite = write_yaml("s.yaml", baseline="Trees", models={name: MODELS[name] for name in names})
    return fairops.benchmark(suite=suite, **HIRING | options)


def terminal(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    return " ".join(result.stdout.split())


def page_text(analysis):
    page = re.sub(r"<(svg|style).*?</\1>", "", analysis.report.read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"favorable": 1, "protocol": "5x2"},
        {"favorable": 1, "select": 0.4},
        {"favorable": 0, "threshold": 0.3},
        {"cost": "1:3"},
    ],
    ids=str,
)
def test_every_view_names_the_same_model_with_the_same_figures(empty_store, options):
    result = benchmark(**options)
    best, analysis, promotion = result.recommended, fairops.analyze(), fairops.promote(name="m")
    (findings,), row = analysis.findings, result.leaderboard.loc[result.recommended]
    assert findings.recommendation.best == promotion.model == best
    assert list(findings.board.index) == list(result.leaderboard.index)
    if not result.policy.cuts_at_half:
        assert result.leaderboard.index[0] == best
    assert fairops.promote(name="m", unaware=True).model == findings.recommendation.blind != "Cuts"

    keys = ["selection_gap", "accuracy", *["impact_ratio"] * ("favorable" in options)]
    (child,) = (run for run in runs("model") if run.info.run_name == best)
    promoted = empty_store.get_run(promotion.run_id).data.metrics
    for key in keys:
        others = findings.board.at[best, key], promotion.metrics[key], child.data.metrics[key]
        assert [*others, promoted[f"cv/{key}"]] == pytest.approx([row[key]] * 4, abs=1e-12)
        assert f"(`{key}`) | {row[key]:.3f}" in promotion.card

    for run_id in (result.run_id, analysis.run_id):
        tags = empty_store.get_run(run_id).data.tags
        assert tags[schema.RECOMMENDED] == best
        assert re.search(f"Recommended[^:]*: {best}", tags[schema.DESCRIPTION])
    words = [f"--{key}={value}" for key, value in (HIRING | options).items()]
    board = terminal("benchmark", "--suite=s.yaml", *words)
    assert f"Recommended: {best}." in board
    assert f"{row['selection_gap']:.1%}" in board
    for text in (terminal("analyze"), page_text(analysis)):
        assert re.search(f"Recommended[^:]*: {best}", text)
        assert re.search(f"→ +{per_thousand(row['selection_gap'])} +per 1,000", text)
    expected, of_papers = page_text(analysis).rsplit("The papers’ metrics, fold by fold", 1)
    assert f"{row['selection_gap']:.3f}" in expected.split("What to expect on new rows")[-1]
    assert f"{row['dem_disp']:.3f} ± {row['dem_disp_std']:.3f}" in of_papers
    assert not re.search(r"\(`impact_ratio`\) \| [\d.]+ ±", promotion.card)


def test_the_first_screen_names_a_rival_that_is_significantly_fairer():
    models = {"Plain": (1, 1.2), "Near": (1, 0.3), "Even": (1.5, 0)}
    summary = Summary(Findings(made_up_results(models, policy=Policy(select=0.5), rows=3000)))
    gap = per_thousand(summary.advice.values.at["Even", "selection_gap"])
    assert summary.advice.best == "Near"
    assert f"Even is clearly fairer: gap {gap}," in " ".join(summary.answer.caveats)


@pytest.mark.slow
def test_with_no_favorable_class_a_benchmark_is_told_in_neutral_words(empty_store):
    result = benchmark(names=["Trees", "Reweighed"])
    analysis, promotion = fairops.analyze(), fairops.promote(name="m")
    board = result.leaderboard
    assert board[["impact_ratio", "selection_ratio", "smd"]].isna().all(axis=None)
    assert board[["dem_disp", "fu_eq_odds", "auc"]].notna().all(axis=None)
    assert result.favorable is promotion.favorable is None
    assert analysis.impact_ratios["impact_ratio"].isna().all()
    for text in (terminal("analyze"), page_text(analysis), promotion.card):
        assert "--favorable 0 if hired = 0 is good for a person, or --favorable 1" in text
        assert not re.search(r"(?i)\bselect(s|ed)\b|good outcome|\bnan\b", text)
    for option in ({"require": "impact_ratio>=0.8"}, {"maximize": "impact_ratio[sex]"}):
        with pytest.raises(InputError, match="--favorable 0 if hired = 0"):
            fairops.promote(name="m", **option)

    stated = benchmark(names=["Trees", "Reweighed"], favorable=1)
    logged = empty_store.get_run(stated.models[0].run_id).data.metrics
    assert logged["impact_ratio"] == stated.leaderboard.at["Trees", "impact_ratio"] < 0.8
    assert benchmark(names=["Trees", "Reweighed"]).run_id == result.run_id


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (fairops.benchmark, {"select": 0.3}),
        (fairops.benchmark, {"tune": True, "metric": "impact_ratio"}),
        (fairops.search, {"select": 0.3}),
        (fairops.search, {"metric": "smd"}),
    ],
)
def test_what_needs_a_favorable_class_is_refused_before_any_work(command, options):
    with pytest.raises(InputError, match=r"--favorable 0 if hired = 0 .* --favorable 1 if"):
        command(data=biased_table(), label="hired", group="sex", **options)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_one_mistyped_cell_decides_no_gap(empty_store):
    table = biased_table(300)
    mistyped = table.assign(sex=table["sex"].mask(table.index == 7, "Fe"))
    result = benchmark(mistyped, ["Trees"], protocol="5x2")
    stored = empty_store.client.download_artifacts(result.models[0].run_id, schema.PREDICTIONS)
    rates = pd.read_parquet(stored).groupby(["fold", "sex"])["prediction"].mean().unstack()
    parity = 1 - abs(rates["F"] - rates["M"]).mean()
    assert result.leaderboard.at["Trees", "dem_disp"] == pytest.approx(parity)
    assert "Fe" in set(fairops.analyze().groups["subgroup"])


def test_promote_fails_a_model_beside_a_small_group_that_it_never_selects(empty_store):
    random = np.random.default_rng(0)
    skill = np.append(random.normal(0.7, 1, 800), np.full(29, -3))
    sex = [*random.choice(["F", "M"], 800), *"X" * 29]
    table = pd.DataFrame({"skill": skill, "sex": sex, "hired": skill + random.normal(size=829) > 0})
    result = benchmark(table, ["Trees"], favorable=True, protocol="5x2")
    assert result.leaderboard.at["Trees", "impact_ratio"] > 0.8
    with pytest.raises(UnmetError, match=r"Trees misses impact_ratio>=0.8 .* for 'X' against"):
        fairops.promote(name="m", require="impact_ratio>=0.8")


def test_promote_refuses_a_refit_that_surely_breaks_the_requirement(empty_store, monkeypatch):
    benchmark(names=["Trees", "Cuts"], favorable=1)
    plain = make_method(TREES)
    monkeypatch.setattr("fairops.features.promote.refit.make_method", lambda *_: plain)
    with pytest.raises(UnmetError, match=r"Refitted on all rows, Cuts misses .* 'F' against 'M'"):
        fairops.promote(name="m", require="impact_ratio>=0.8")
    assert not runs("promotion")


def test_the_card_names_the_groups_that_were_compared(empty_store):
    options = {"group": ["sex", "city"], "favorable": 1, "reference": "sex=F"}
    benchmark(names=["Trees"], separately=True, **options)
    promotion = json.loads(terminal("promote", "--name=m", "--json"))
    assert "only for sex and city (each by itself)" in promotion["card"]
    assert "×" not in promotion["card"]
    assert re.search(r"\| sex: F \|[^\n]*\| reference \|", promotion["card"])
    assert promotion["metrics"]["impact_ratio[sex]"] < 0.8  # The reference is the one behind.


def test_the_latest_benchmark_on_a_server_is_ones_own(mlflow_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "one's own")

    def as_user(user, function, **options):
        monkeypatch.setenv("LOGNAME", user)
        return function(**options)

    first = as_user("first", benchmark, names=["Trees"]).run_id
    second = as_user("second", benchmark, names=["Trees"], seed=1).run_id
    assert as_user("first", fairops.promote, name="own").benchmark_id == first
    assert as_user("third", fairops.promote, name="own").benchmark_id == second
    as_user("first", benchmark, names=["Trees"], seed=1)  # A repeat makes it theirs too.
    assert as_user("first", fairops.promote, name="own").benchmark_id == second


@pytest.mark.slow
def test_a_model_that_a_gate_would_fail_is_not_recommended_beside_one_that_it_passes(empty_store):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice([*"ab"], 3000) for name in ("sex", "race")})
    table["skill"] = random.normal(size=3000) + 0.6 * (table["sex"] == table["race"])
    table["hired"] = (table["skill"] + random.normal(size=3000) > 0.3).astype(int)
    linear = {"method": "sklearn"}
    models = {"Plain": linear, "Cuts": {"method": "thresholds", "base": linear, "folds": 2}}
    options = {"data": table, "label": "hired", "favorable": 1, "group": ["sex", "race"]}
    options |= {"suite": write_yaml("s.yaml", models=models), "select": 0.4, "protocol": "holdout"}

    # Each column alone is even, so only the intersections tell the two apart.
    alone = fairops.benchmark(**options, models="Plain", jobs=1)
    assert alone.leaderboard.at["Plain", "impact_ratio"] > 0.85
    for text in (terminal("analyze"), fairops.promote(name="m", data=table).card):
        assert re.search(r"By sex × race, “. × .” are selected at most [67]\d% as often", text)

    assert fairops.benchmark(**options, jobs=1).recommended == "Cuts"
    card = fairops.promote(name="m", data=table, require="impact_ratio>=0.8").card
    assert card.startswith("# m\n\nCuts")
    assert "Plain is passed over, as it misses impact_ratio" in card
    assert "\n```\nfairops benchmark " in card
