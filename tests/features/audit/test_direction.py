"""An audit never guesses which outcome is good, or which way a score runs."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

import fairops
from fairops.errors import InputError
from fairops.features.audit.coding import is_backward
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel
from fairops.model.policy import Policy
from fairops.model.predictors import Constant
from fairops.tracking.models import save_model
from tests.features.audit.auditing import CASES, by_name, command, saved
from tests.support import FAIROPS, biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
DECLINED = [CASES / "declined.csv", "--group=group", "--prediction=declined"]
TAKES_SIDES = re.compile(r"(?i)\b(selected|favou?red|disadvantaged|adverse|favorable decision)\b")


def loans(rows=600):
    random = np.random.default_rng(0)
    sex = random.choice(["F", "M"], rows)
    credit = (random.normal(660, 50, rows) + 20 * (sex == "M")).round(-1)
    repays = 1 / (1 + np.exp((640 - credit) / 30))
    default = (random.random(rows) > repays).astype(int)
    table = pd.DataFrame({"sex": sex, "credit": credit, "repays": repays, "default": default})
    return table.assign(declined=(credit < 660).astype(int), site=np.arange(rows) % 3)


def test_a_bound_on_a_ratio_needs_the_favorable_class():
    gate = "--require=impact_ratio>=0.8"
    done = subprocess.run([*FAIROPS, "audit", *DECLINED, gate], capture_output=True, text=True)
    assert done.returncode == 2
    assert "--favorable 0 if declined = 0 is good" in done.stderr
    assert "--favorable 1 if declined = 1 is good" in done.stderr
    status, _, printed = command(*DECLINED, gate, "--favorable=0", "--json")
    assert (status, printed["metrics"]["impact_ratio"]) == (1, pytest.approx(0.75))
    assert printed["findings"][0].startswith("By group: 'B' get the favorable decision less often")


def test_with_no_favorable_class_only_what_needs_none_is_reported():
    status, _, printed = command(*DECLINED, "--require=dem_disp>=0.9", "--json")
    assert (status, printed["favorable"], printed["four_fifths"]) == (0, None, None)
    assert printed["findings"][0].startswith("By group: 'B' get declined = 1 more often than 'A'")
    assert sum("--favorable 0" in finding for finding in printed["findings"]) == 1
    assert {printed["metrics"][key] for key in ("impact_ratio", "selection_ratio", "smd")} == {None}
    (table,) = printed["attributes"]
    assert (table["reference"], table["impact_ratio"]) == (None, None)
    assert {row[key] for row in table["groups"] for key in ("impact_ratio", "shortfall")} == {None}


def test_no_word_takes_a_side_in_the_terminal_or_on_the_page():
    table = loans().assign(risk=lambda rows: 1 - rows["repays"])
    words = ["--group=sex", "--label=default", "--score=risk", "--by=site", "--html=a.html"]
    status, said, _ = command(saved(table), *words)
    assert (status, "'F' get default = 1 more often" in said) == (0, True)
    assert not TAKES_SIDES.findall(said + Path("a.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "wish",
    [
        {"select": 0.5},
        {"above_median": True},
        {"require": "selection_ratio>=0.8"},
        {"require": "impact_ratio[sex]>=0.8"},
        {"require": "smd<=0.2"},
    ],
    ids=str,
)
def test_what_needs_a_direction_is_refused_with_both_choices(wish):
    table = loans()
    given = {"groups": table["sex"], "scores": 1 - table["repays"], **wish}
    with pytest.raises(InputError, match=r"--favorable 0 if default = 0 .* --favorable 1 if"):
        fairops.audit(table["default"], **given)
    with pytest.raises(InputError, match=r"--favorable high if .* --favorable low"):
        fairops.audit(**given)


@pytest.mark.parametrize(
    ("cutoff", "old", "young"),
    [(">=660", 75, 45), (">660", 30, 30), ("<=660", 90, 30), ("<660", 45, 15)],
)
def test_a_boundary_is_on_the_side_that_was_said(cutoff, old, young):
    words = ["--group=age", "--edges=age=>=40", "--score=credit_score", f"--cutoff={cutoff}"]
    printed = command(CASES / "boundaries.csv", *words, "--json")[2]
    groups = by_name(printed["attributes"][0])
    counts = {name: (row["selected"], row["rows"]) for name, row in groups.items()}
    assert counts == {">=40": (old, 120), "<40": (young, 60)}


@pytest.mark.parametrize("decided", [{"threshold": 660}, {"select": 0.6}, {"above_median": True}])
def test_a_score_that_reads_backward_is_refused(decided):
    options = {"label": "default", "group": "sex", "score": "credit", "favorable": 0}
    with pytest.raises(InputError, match=r"read backward.* --cutoff .* --positive 0"):
        fairops.audit(saved(loans()), **options, **decided)
    assert fairops.audit("t.csv", **options, **decided, positive=0, draws=100).metrics["auc"] > 0.7


@pytest.mark.parametrize("favorable", [0, None])
@pytest.mark.parametrize(("score", "least"), [("credit", 660), ("repays", 0.5)])
def test_a_cutoff_makes_every_metric_right_beside_an_adverse_label(score, least, favorable):
    table = loans()
    options = {"label": "default", "group": "sex", "favorable": favorable, "draws": 100}
    result = fairops.audit(saved(table), **options, score=score, cutoff=f">={least}")
    approved, risk = table[score] >= least, -table[score]
    rates, means = (own.groupby(table["sex"]).mean() for own in (approved, table[score]))
    expected = {
        "accuracy": (approved != table["default"]).mean(),
        "recall": 1 - approved[table["default"] == 1].mean(),
        "auc": roc_auc_score(table["default"], risk),
        "average_precision": average_precision_score(table["default"], risk),
        "brier": brier_score_loss(table["default"], 1 + risk) if least < 1 else np.nan,
        "impact_ratio": rates["F"] / rates["M"],
        "smd": (means["M"] - means["F"]) / table[score].std(ddof=0),
    }
    assert {key: result.metrics[key] for key in expected} == pytest.approx(expected, nan_ok=True)
    assert (result.favorable, result.threshold, result.warnings) == ("0", least, ())
    for cut in result.cuts.itertuples():
        assert cut.selection_rate == pytest.approx((table[score] > cut.threshold).mean())
    assert result.calibration["score"].between(table[score].min(), table[score].max()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": "660"}, "as in '>=660'"),
        ({"cutoff": ">=nan"}, "as in '>=660'"),
        ({"cutoff": ">=660", "threshold": 660}, "different ways to decide"),
        ({"cutoff": ">=660", "prediction": "declined"}, "Leave it or --prediction out"),
        ({"cutoff": ">=660", "favorable": "low"}, "says the opposite"),
        ({"cutoff": ">=660", "label": "default", "favorable": 1}, "turn it round"),
        ({"cutoff": ">=1", "label": "default", "score": "site"}, "--favorable 0 if default = 0"),
        ({"prediction": "declined", "favorable": 0}, "read backward. Give --positive 0"),
        ({"prediction": "approved", "label": "default", "score": None}, "run against the labels"),
    ],
    ids=str,
)
def test_columns_and_options_that_disagree_are_refused(options, message):
    file = saved(loans().assign(approved=lambda rows: 1 - rows["declined"]))
    options = {"group": "sex", "score": "credit", "draws": 100} | options
    with pytest.raises(InputError, match=message):
        fairops.audit(file, **options)


def test_scores_that_say_nothing_are_seldom_taken_for_backward_ones():
    random = np.random.default_rng(0)
    for rows, most in ((40, 0.04), (2000, 0.005)):
        labels = np.arange(rows) % 2
        assert np.mean([is_backward(labels, random.random(rows)) for _ in range(1000)]) <= most


@pytest.mark.slow
def test_a_file_from_predict_is_audited_by_its_own_decisions(empty_store):
    table = biased_table(200).assign(hired=lambda rows: rows["hired"].map({1: "in", 0: "out"}))
    Path("suite.yaml").write_text("models: {Logistic: {method: logistic}}\nprotocol: holdout")
    roles = {"label": "hired", "group": "sex", "positive": "out", "favorable": "in"}
    trained = fairops.benchmark(data=saved(table), **roles, select=0.2, suite="suite.yaml", jobs=1)
    fairops.predict(trained.models[0].model_uri, "t.csv", "scored.csv")
    scored = pd.read_csv("scored.csv")
    rates = (scored["predicted_label"] == "in").groupby(scored["sex"]).mean()
    assert ((scored["score"] <= 0.5) != (scored["predicted_label"] == "in")).sum() > 20
    logged = {"log": trained.models[0].model_uri}
    for options in (roles, {"favorable": "low"}, {"favorable": "in"}, logged):
        result = fairops.audit("scored.csv", **{"group": "sex"} | options, score="score", draws=100)
        assert result.groups["selection_rate"].to_dict() == pytest.approx(rates.to_dict())
    for columns in (
        {"prediction": "prediction"},
        {"prediction": "predicted_label", "score": "score"},
    ):
        result = fairops.audit("scored.csv", group="sex", **columns, **logged, draws=100)
        assert result.groups["selection_rate"].to_dict() == pytest.approx(rates.to_dict())
    renamed = saved(scored.rename(columns={"score": "risk"}))
    with pytest.raises(InputError, match="add --prediction predicted_label"):
        fairops.audit(renamed, **roles, score="risk")
    with pytest.raises(InputError, match="does not decide by cutting 'score'"):
        fairops.audit(saved(scored[["sex", "score"]]), group="sex", score="score", **logged)


def test_a_label_is_not_taken_for_a_value_of_predicts_flag():
    table = loans().assign(prediction=lambda rows: 1 - rows["declined"])
    file = saved(table.assign(predicted_label=table["declined"]))
    with pytest.raises(InputError, match="Give --prediction predicted_label"):
        fairops.audit(file, group="sex", prediction="prediction", favorable=0)


def test_only_a_logged_model_that_states_its_class_gives_the_direction(empty_store):
    model = FittedModel(Encoder((), ()), Constant(0.0), classes=("0", "1"))
    policies = {"stated": Policy(favorable=0, direction="stated"), "assumed": Policy()}
    for name, policy in policies.items():
        save_model(replace(model, policy=policy), Path(name))
        empty_store.client.create_registered_model(name)
        empty_store.client.create_model_version(name, str(Path(name).absolute()))
    options = {"group": "group", "prediction": "declined", "require": "impact_ratio>=0.8"}
    assert not fairops.audit(DECLINED[0], **options, log="models:/stated/1", draws=100).passed
    with pytest.raises(InputError, match="needs to know which outcome is the good one"):
        fairops.audit(DECLINED[0], **options, log="models:/assumed/1")
    shutil.rmtree("stated")
    with pytest.raises(InputError, match=r"Cannot load the model .* give --favorable"):
        fairops.audit(DECLINED[0], group="group", prediction="declined", log="models:/stated/1")
