"""What is searched: the whole front, the user's own models, constraints and other traits."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import fairops
from fairops.data.problem import Problem
from fairops.errors import InputError
from fairops.features.alternatives import validating
from fairops.features.alternatives.claims import Terms, claims_of, side_by_side
from fairops.features.alternatives.job import checked_job
from fairops.features.alternatives.searching import Search
from fairops.features.alternatives.traits import Traits, trait_vetoes
from fairops.options import Execution
from fairops.running.runner import open_runner
from tests.commands.work import write_yaml
from tests.features.alternatives.test_alternatives import (
    reserved_rows,
    search,
    text_of,
    trials_of,
    write_inputs,
)
from tests.support import biased_table, bumpy_loans

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

LOANS = {"label": "late", "group": "sex", "favorable": 0, "select": 0.6, "jobs": 1}
SIGNS = {"debt": 1, "income": -1}


def loans(rows, seed=0):
    """`shop` and `income` tell of the sex, so that there is a gap and there are proxies to drop."""
    table, rng = bumpy_loans(rows), np.random.default_rng(seed)
    is_man = table["sex"] == "M"
    table["income"] -= 0.8 * is_man
    table["late"] |= is_man & (rng.random(rows) < 0.3)
    table.insert(0, "shop", np.where(is_man ^ (rng.random(rows) < 0.2), "tools", "books"))
    return table


def incumbent(library, columns):
    signs = [SIGNS.get(name, 0) for name in columns]
    return {
        "lightgbm": LGBMClassifier(n_estimators=8, verbose=-1, monotone_constraints=signs),
        "xgboost": XGBClassifier(n_estimators=8, monotone_constraints=SIGNS),
        "sklearn": HistGradientBoostingClassifier(max_iter=8, monotonic_cst=SIGNS),
    }[library]


def assert_monotone(score, rows):
    values = [-1e4, *np.linspace(-3, 3, 25), 1e4]  # Further out, a cell is a code for a gap.
    for name, sign in SIGNS.items():
        moved = pd.concat([rows.assign(**{name: value}) for value in values], ignore_index=True)
        assert (sign * np.diff(np.reshape(score(moved), (len(values), -1)), axis=0) > -1e-7).all()


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "sklearn"])
@settings(max_examples=2, derandomize=True, deadline=None)
@given(st.permutations(["shop", "debt", "city", "income", "age"]), st.integers(0, 99))
def test_every_candidate_is_as_monotone_as_the_incumbent(library, columns, seed):
    table = loans(700, seed)[[*columns, "sex", "late"]]
    own = dict.fromkeys(["incumbent_score", "cutoff", "suite", "grid", "candidates", "study"])
    job = checked_job(None, table, own | {"incumbent": incumbent(library, columns)}, LOANS)
    with open_runner(Execution.of(LOANS)) as runner:
        found = Search(job.training, job.incumbent, job.settings, job.terms, 210, runner)
        candidates = found._first_round.values()
    assert {"shop", "income"} <= {name for one in candidates for name in one.without}
    for one in candidates:
        (fit,) = validating.fit_together([one.method], one.rows(found.matched), {})
        assert_monotone(lambda rows, model=fit.model: model.decide(rows)[0], table[:40])


def test_the_certified_model_keeps_the_constraints_and_lists_them():
    table = loans(6000).rename(columns={"age": "tenure"})  # or its gap would fail the candidates
    model = incumbent("lightgbm", table.columns[:5])
    result = fairops.alternatives(data=table, incumbent=model, tolerance=0.2, **LOANS)
    promoted = fairops.promote(result.run_id, name="loans")
    loaded = mlflow.pyfunc.load_model(promoted.model_uri)
    assert_monotone(lambda rows: loaded.predict(rows)["score"], table[:40])
    stored = json.loads(Path("fairops-alternatives/certificate.json").read_text())
    assert stored["constraints"]["monotone"] == {"debt": "up", "income": "down"}
    for text in (text_of(result), promoted.card, " ".join(result.context)):
        assert "never falls as debt rises" in text
        assert "never rises as income rises" in text


class Broken(DummyClassifier):
    def fit(self, *_, **__):
        raise RuntimeError("out of ink")


def test_own_candidates_are_searched_and_those_that_fail_are_named():
    write_inputs()
    few = {"trees": 10, "learning_rate": 0.3}
    models = {
        "Mine": {"method": "fair_boosting", "definition": "impact_ratio", "goal": 0.8, **few},
        "Broken": {"method": "sklearn", "classifier": f"{__name__}.Broken"},
        "Cuts": {"method": "thresholds"},
    }
    write_yaml("mine.yaml", models=models)
    result = search(candidates="mine.yaml")
    trials = {one["name"]: one for one in trials_of(result) if one["family"] == "your own"}
    assert set(trials) == set(models)
    assert trials["Mine"]["metrics"]["impact_ratio"] == pytest.approx(0.8, abs=0.05)
    assert result.certified
    assert set(result.failed) == {"Broken", "Cuts"}
    assert "reads the groups" in result.failed["Cuts"]
    for text in (" ".join(result.warnings), text_of(result)):
        assert "out of ink" in text
    assert "mine.yaml" in result.certificate["command"]
    with pytest.raises(InputError, match="candidates"):
        search(study=result.study)


def test_none_found_says_how_far_the_front_reached_and_at_what_price():
    table = biased_table(12_000)
    table["club"] = np.where(table["skill"] > 0, "chess", "choir")  # No input tells the sex alone.
    table["skill"] += 1.5 * (table["sex"] == "M")
    table["hired"] = (table["skill"] + table["years"] / 8 > 2).astype(int)
    write_inputs(table)
    result = search(tolerance=0.004, require="impact_ratio>=0.85")
    incumbent, *others = trials_of(result)
    able = [one["metrics"] for one in others if not one["excluded"]]
    fairest = max(able, key=lambda one: one["impact_ratio"])
    assert result.outcome == "none found"
    assert {one["settings"].get("way") for one in others} >= {"ascent", "imitation"}
    assert fairest["impact_ratio"] > 0.9 > 0.6 > incumbent["metrics"]["impact_ratio"]
    errors = 1000 * (incumbent["metrics"]["accuracy"] - fairest["accuracy"])
    assert result.front["errors_added_per_1000"] == pytest.approx(errors)
    for text in (result.answer[2], text_of(result)):
        assert f"reached an impact ratio of {fairest['impact_ratio']:.3f}" in text
        assert f"lower by {incumbent['metrics']['auc'] - fairest['auc']:.3f}" in text


def test_other_traits_and_what_the_score_tells_are_measured_on_the_reserved_rows():
    table = write_inputs(biased_table(2000).rename(columns={"city": "marital"}))
    result = search()
    assert any(one["without"] == ["marital"] for one in trials_of(result))
    rows = reserved_rows(result).query(f"trial == {result.chosen.trial}")
    rates = rows["prediction"].groupby(table["marital"].to_numpy()[rows["row"]]).mean()
    assert result.other_traits["marital"]["candidate"] == pytest.approx(rates.min() / rates.max())
    area = roc_auc_score(rows["sex"] == "M", rows["score"])
    told = result.certificate["score_tells_group"]["sex"]["candidate"]
    assert told == pytest.approx(max(area, 1 - area))
    assert not any("marital" in warning for warning in result.warnings)
    assert "Impact ratio by marital" in text_of(result)


def test_a_wide_gap_by_a_trait_that_is_no_group_is_warned_of():
    write_inputs(biased_table(2000).rename(columns={"skill": "age"}))
    result = search()
    ratio = result.other_traits["age"]["incumbent"]
    assert ratio < 0.5
    assert any(f"and the incumbent's {ratio:.3f}" in w for w in result.warnings)


@pytest.mark.parametrize(("by_age", "is_vetoed"), [(0, False), (0.1, False), (2, True)])
def test_a_candidate_that_moves_the_gap_to_another_trait_fails(by_age, is_vetoed):
    table = biased_table(4000).assign(age=np.random.default_rng(1).uniform(20, 70, 4000))
    table.loc[::50, "age"] = np.nan
    rows = Problem.of(fairops.load_dataset(data=table, label="hired", group="sex", favorable=1))

    def selecting(scores):
        return rows.predicted(scores.to_numpy(), (scores > scores.median()).to_numpy(np.int8))

    before = selecting(table["skill"] + 0.5 * (table["sex"] == "M"))
    after = selecting(table["skill"] - by_age * (table["age"] > 60))
    traits = Traits.of(rows).groups(table)
    (claims,) = claims_of(side_by_side(before, [after]), before.confusion, Terms(), 50)
    found = list(trait_vetoes(after, before, traits, claims, Terms()))
    assert [(one.column, one.group[:4], one.holds) for one in found] == [
        ("age", "over", False)
    ] * is_vetoed
