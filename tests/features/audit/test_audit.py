import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import equalized_odds_difference
from sklearn.metrics import recall_score, roc_auc_score

from fairops import audit
from fairops.errors import FairopsWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
Y, S = [1, 0, 1, 0], list("FFMM")


def test_every_row_of_the_tables_belongs_to_its_group():
    random = np.random.default_rng(0)
    groups = pd.DataFrame(
        {"race": random.choice(list("cab"), 900), "age": random.integers(18, 70, 900)}
    )
    scores = random.random(900)
    labels = random.random(900) < scores
    result = audit(labels, groups=groups, scores=scores, threshold=0.4, edges={"age": [40]})
    groups["age"] = np.where(groups["age"] > 40, ">40", "<=40")
    masks = [((groups == list(key)).all(axis=1), row) for key, row in result.groups.iterrows()]
    masks += [(groups[key[0]] == key[1], row) for key, row in result.marginals.iterrows()]
    assert len(masks) == 6 + 5
    for mask, row in masks:
        assert row["rows"] == mask.sum()
        assert row["tpr"] == pytest.approx(recall_score(labels[mask], scores[mask] > 0.4))
        assert row["auc"] == pytest.approx(roc_auc_score(labels[mask], scores[mask]))
        assert (row["auc_low"] + row["auc_high"]) / 2 == pytest.approx(row["auc"], abs=0.015)
    gap = equalized_odds_difference(labels, scores > 0.4, sensitive_features=groups, agg="mean")
    assert result.metrics["disp_eq_odds"] == pytest.approx(1 - gap)
    assert set(result.intervals) == set(result.metrics)


@pytest.mark.parametrize("wrap", [list, lambda s: np.array(s, dtype=object), pd.Series])
def test_missing_groups_are_refused_dropped_or_made_a_group(wrap):
    inputs = [1, 0, 1, 0, 1], [1, 1, 1, 0, 0], wrap(["a", "a", "b", "b", np.nan])
    with pytest.raises(InputError, match="'group' has a missing value in 1 row"):
        audit(*inputs)
    with pytest.warns(FairopsWarning, match="Dropped 1 of 5 rows"):
        dropped = audit(*inputs, missing_groups="drop")
    assert (dropped.rows, dropped.metrics["dem_disp"]) == (4, 0.5)
    kept = audit(*inputs, missing_groups="group")
    assert kept.groups["selection_rate"].to_dict() == {"a": 1, "b": 0.5, "(missing)": 0}


def test_intersections_with_similar_names_stay_apart():
    result = audit([0, 1, 0], [0, 1, 0], [("F", "X"), ("F", "XY1"), ("F", "XY2")])
    assert (len(result.groups), result.metrics["dem_disp"]) == (3, 0)


def test_a_group_with_no_positives_has_undefined_rates():
    y = [1, 0, 0, 0]
    with pytest.warns(FairopsWarning, match="Group 'b' has no positive rows"):
        result = audit(y, y, list("aabb"), scores=y, require="disp_eq_opp>=0")
    assert result.metrics["dem_disp"] == 0.5
    assert result.groups.loc["b", ["tpr", "auc", "tpr_low"]].isna().all()
    undefined = result.metrics["disp_eq_opp"], result.chance["disp_eq_opp"]
    assert np.isnan([*undefined, *result.intervals["disp_eq_opp"]]).all()
    assert not result.passed


def test_constant_decisions_are_collapsed():
    result = audit(Y, [0, 0, 0, 0], S)
    assert (result.metrics["dem_disp"], result.collapsed, result.four_fifths) == (1, True, None)
    assert np.isnan(result.metrics["selection_ratio"])


@pytest.mark.parametrize("dtype", [object, "string", "category", pd.CategoricalDtype([*"XMF"])])
def test_the_groups_dtype_does_not_matter(dtype):
    assert audit(Y, [1, 0, 1, 1], pd.Series(S, dtype=dtype)).metrics["dem_disp"] == 0.5


@pytest.mark.parametrize("wrap", [pd.Series, pd.DataFrame, lambda s: {"s": s}])
def test_different_indexes_are_never_paired_by_position(wrap):
    with pytest.raises(InputError, match="different indexes"):
        audit(Y, pd.Series([1, 0, 1, 1]), wrap(pd.Series(S, index=[0, 2, 1, 3])))


@pytest.mark.parametrize(
    ("labels", "decisions", "positive"),
    [
        (["good", "bad"] * 2, ["Good ", "bad", "good", "good"], "good"),
        (["good", "bad"] * 2, [1, 0, 1, 1], "good"),
        ([1, -1] * 2, [True, False, True, True], None),
        ([0, 1] * 2, [0, 1, 0, 0], 0),
        ([2, 1] * 2, [2, 1, 2, 2], 2),
    ],
)
def test_decisions_are_read_as_the_labels_are(labels, decisions, positive):
    result = audit(labels, decisions, S, positive=positive)
    assert result.groups["fpr"].to_dict() == {"F": 0, "M": 1}


def test_a_score_at_the_threshold_is_not_selected():
    result = audit(Y, groups=S, scores=[0.5, 0.5, 0.51, 0.2])
    assert list(result.groups["selection_rate"]) == [0, 0.5]


def test_one_group_or_one_label_leaves_gaps_undefined():
    assert np.isnan(audit(Y, Y, ["a"] * 4).metrics["dem_disp"])
    result = audit([0] * 4, [1, 0, 0, 0], S, scores=[0.9, 0.1, 0.1, 0.1])
    assert result.metrics["dem_disp"] == 0.5
    assert np.isnan([result.metrics["disp_eq_opp"], *result.intervals["auc_min"]]).all()


def test_four_fifths_holds_at_exactly_four_fifths():
    rows = np.arange(200)
    decided = [(rows < n) | (rows >= 130) for n in (56, 55)]
    results = [audit(rows % 2, own, rows // 100, favorable=1) for own in decided]
    assert [result.four_fifths for result in results] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": [0.9, 0.8, 0.2, 0.1]}, "--score"),
        ({"predictions": [1, 0, -1, 0]}, "mix the spellings"),
        ({"predictions": [1, 0, None, 0]}, "missing value in 1 row: row 3"),
        ({"predictions": [1, 0]}, "labels has 4, predictions has 2"),
        ({"predictions": Y, "threshold": 0.3}, "--threshold"),
        ({"predictions": Y, "draws": 0}, "draws"),
        ({"scores": [3, 0, 1, 0]}, "not probabilities"),
        ({"scores": [np.nan, 0, 1, 0]}, "missing value"),
        ({"scores": [np.inf, 0, 1, 0]}, "row 1 is 'inf'"),
        ({"scores": Y, "threshold": np.nan}, "finite"),
        ({}, "--prediction"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        audit(Y, groups=S, **arguments)


def test_an_audit_writes_its_page_but_not_over_someone_elses(tmp_path):
    result = audit(Y, [1, 0, 1, 1], S)
    assert "Fairness audit of predictions" in result.to_html("a.html").read_text(encoding="utf-8")
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        result.to_html("mine.html")
    assert result.to_html("mine.html", force=True) == tmp_path / "mine.html"


def test_only_the_kind_of_error_that_differs_is_named():
    def finding(scale):
        sizes = scale * np.array([7, 3, 2, 8, 5, 5, 2, 8])
        labels, groups = np.repeat([1, 1, 0, 0] * 2, sizes), np.repeat([*"aaaabbbb"], sizes)
        return audit(labels, np.repeat([1, 0] * 4, sizes), groups, favorable=1).findings()[1]

    assert "do not settle" in finding(3)
    assert "harder on 'b'" in finding(100)
    assert "50.0% of 'b' got one, against 30.0% of 'a'" in finding(100)
    assert "Wrong favorable" not in finding(100)
