"""Training assumes no favorable class, and no tiny group steers it."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import fairops
from fairops import FairClassifier, fu_scorer
from fairops.data.problem import Problem
from fairops.errors import FairopsWarning, InputError
from fairops.methods.registry import make_method
from fairops.metrics import Comparison, Groups
from tests.commands.work import write_yaml
from tests.fixtures import release
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE = biased_table(300)
X, Y, SEX = TABLE[["skill", "years", "club"]], TABLE["hired"], TABLE["sex"]
FEW = {"method": "boosting", "trees": 10}
RATIO = {"method": "fair_boosting", "definition": "impact_ratio", "trees": 5}
# A hired man, whose group is the larger.
MISTYPED = SEX.mask(SEX.index == Y[SEX.mode()[0] == SEX].idxmax(), "Mm")


@pytest.mark.parametrize(
    "settings",
    [
        FEW | {"select": 0.3},
        RATIO,
        {"method": "auto", "metric": "impact_ratio", "candidates": [FEW]},
    ],
)
def test_what_needs_a_direction_is_refused_without_one(settings):
    words = Y.map({0: "no", 1: "yes"})
    with pytest.raises(InputError, match="favorable='no' or favorable='yes'"):
        FairClassifier(**settings).fit(X, words, sensitive_features=SEX)
    fitted = FairClassifier(**settings, favorable="no").fit(X, words, sensitive_features=SEX)
    assert (fitted.model_.policy.direction, fitted.model_.policy.favorable) == ("stated", 0)


def test_the_rest_trains_with_the_direction_unknown():
    assert FairClassifier(**FEW, cost=(1, 3)).fit(X, Y).model_.policy.direction == "unknown"


def test_a_suite_leaves_out_by_name_what_needs_a_direction(empty_store):
    suite = write_yaml("suite.yaml", models={"Trees": FEW, "Ratio": RATIO})
    given = {"data": TABLE, "label": "hired", "group": "sex", "suite": suite, "jobs": 1}
    with pytest.warns(FairopsWarning, match="Leaving out Ratio: .* --favorable 0 if hired = 0"):
        assert "Ratio" not in fairops.benchmark(**given, protocol="holdout").leaderboard.index
    with pytest.raises(InputError, match="--favorable 1 if hired = 1"):
        fairops.benchmark(**given, models="Ratio")


def test_an_old_pickle_that_selects_refits_once_it_is_told_the_class():
    kept = Path(release.__file__).with_name("release-d8d9b3c") / "thresholds.pickle.xz"
    old, expected = pickle.loads(lzma.decompress(kept.read_bytes()))
    rows, labels, sex = release.hiring()
    assert release.outputs(old.fit(rows, labels, sensitive_features=sex)) == expected
    with pytest.raises(InputError, match="favorable="):
        old.set_params(select=0.3).fit(rows, labels, sensitive_features=sex)
    assert release.outputs(old) == expected
    told = clone(old).set_params(favorable="no").fit(rows, labels, sensitive_features=sex)
    assert np.mean(told.predict(rows, sensitive_features=sex) == "no") == pytest.approx(
        0.3, abs=0.1
    )


def test_a_positive_class_that_the_names_do_not_tell_is_asked_for():
    words, choices = Y.map({0: "left", 1: "kept"}), "positive='kept' or positive='left'"
    for settings in ({"method": "fair_boosting", "definition": "eq_opp"}, FEW | {"cost": (1, 5)}):
        with pytest.raises(InputError, match=choices):
            FairClassifier(**settings).fit(X, words, sensitive_features=SEX)
    theirs = LogisticRegression().fit(X[["skill"]], words)
    with pytest.raises(InputError, match=choices):
        fu_scorer("eq_opp")(theirs, X[["skill"]], words, sensitive_features=SEX)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "fair_boosting", "trees": 20},
        {"method": "reweighing", "trees": 10},
        {"method": "reductions", "rounds": 2},
        {"method": "thresholds", "base": FEW, "folds": 2},
        {"method": "auto", "base": FEW, "folds": 2, "group_thresholds": False},
        {"method": ThresholdOptimizer(estimator=LogisticRegression(), grid_size=20)},
        RATIO | {"favorable": 1, "trees": 20},
    ],
    ids=lambda settings: str(settings["method"])[:18],
)
def test_one_mistyped_group_hardly_changes_a_decision(settings):
    clean, mistyped = (
        FairClassifier(**settings)
        .fit(X, Y, sensitive_features=sex)
        .predict(X, sensitive_features=sex)
        for sex in (SEX, MISTYPED)
    )
    assert np.mean(clean != mistyped) <= 0.02


@pytest.mark.parametrize("name", ["ipw", "laftr", "zhang", "fairgan_plus"])
def test_a_network_weighs_a_mistyped_row_as_any_other(name):
    tables = TABLE, TABLE.assign(sex=MISTYPED)
    rows = (Problem.of(fairops.load_dataset(data=t, label="hired", group="sex")) for t in tables)
    clean, mistyped = map(make_method({"method": name}).facts, rows)
    if name == "fairgan_plus":  # It still generates the group.
        assert (clean.pop("group") != mistyped.pop("group")).sum() == 1
    np.testing.assert_equal(clean, mistyped)


def test_small_groups_train_as_one_or_else_with_the_largest():
    def trained_as(sizes, **comparison):
        rows = [key.split() for key, size in sizes.items() for _ in range(size)]
        groups = Groups.of(pd.DataFrame(rows).rename(columns=str), Comparison(**comparison))
        return "/".join(groups.names[place] for place in groups.stand_ins()).replace(" × ", " ")

    assert trained_as({"a": 40, "b": 50, "c": 9, "d": 20}) == "a/b/b/b"
    assert trained_as({"a": 40, "b": 50, "c": 10, "d": 20}) == "a/b/d/d"
    assert trained_as({"a": 40, "b": 29, "c": 1}) == "a/b/c"
    sizes = {"a x": 50, "a y": 20, "b x": 20, "b y": 20, "c y": 1}
    assert trained_as(sizes, separately=True) == "a x/a y/b x/b y/a y"


def test_the_scorer_passes_over_a_mistyped_group_even_in_a_small_fold():
    fitted = FairClassifier(**FEW).fit(X, Y, sensitive_features=MISTYPED)
    odd = int((MISTYPED == "Mm").idxmax())
    for rows in (X.index, X.index[odd : odd + 40]):
        decided = pd.Series(fitted.predict(X.loc[rows]), rows)
        parity = 1 - np.ptp(decided.groupby(MISTYPED).mean()[["F", "M"]])
        accuracy = (decided == Y[rows]).mean()
        given = fitted, X.loc[rows], Y[rows]
        score = fu_scorer()(*given, sensitive_features=MISTYPED[rows])
        assert score == pytest.approx(2 / (1 / parity + 1 / accuracy))
        assert fu_scorer(min_group=1)(*given, sensitive_features=MISTYPED[rows]) < score


@pytest.mark.parametrize("reference", ["F", "M"])
def test_a_ratio_goal_holds_whichever_group_is_the_reference(reference):
    settings = RATIO | {"trees": 100, "favorable": 1, "select": 0.4, "goal": 0.9}
    table = biased_table(1000)
    fitted = FairClassifier(**settings, reference={"sex": reference})
    decisions = fitted.fit(table[list(X)], table["hired"], sensitive_features=table["sex"]).predict(
        table
    )
    rates = pd.Series(decisions).groupby(table["sex"]).mean()
    assert rates.min() / rates.max() > 0.8


def test_no_one_is_held_to_the_rate_of_an_unknown_group():
    table = biased_table(1000).assign(sex=np.tile(["F", "M"], 500))
    table.loc[table["skill"] > 1, "sex"] = "Unknown"
    fitted = FairClassifier(**RATIO | {"trees": 60, "favorable": 1})
    fitted.fit(table[list(X)], table["hired"], sensitive_features=table["sex"])
    rates = pd.Series(fitted.predict(table)).groupby(table["sex"]).mean()
    assert rates["F"] / rates["Unknown"] < 0.6
    problem = Problem.of(fairops.load_dataset(data=table, label="hired", group="sex", favorable=1))
    marks = [make_method(settings).marks_on(problem) for settings in (RATIO, FEW)]
    assert marks == [["reference", "goal on new rows"], []]


def test_groups_that_are_all_spelled_otherwise_than_in_fit_are_refused():
    fitted = FairClassifier("thresholds", base=FEW, folds=2).fit(X, Y, sensitive_features=SEX)
    with pytest.raises(InputError, match="Spell them as then: F, M"):
        fitted.predict(X, sensitive_features=SEX == "M")


def test_the_scorer_keeps_a_row_for_each_column_that_it_has():
    groups = pd.DataFrame({"sex": SEX, "city": TABLE["city"].mask(X["skill"] > 0.5)})
    fitted = FairClassifier(**FEW, separately=True, missing_groups="drop").fit(X, Y)
    alone = [fu_scorer()(fitted, X, Y, sensitive_features=groups[name]) for name in groups]
    assert fu_scorer()(fitted, X, Y, sensitive_features=groups) == alone[0] < alone[1]
