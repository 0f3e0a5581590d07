"""The standard formula and the fitted mix, against the same worked by other means."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import fairops
from fairops.errors import FairopsWarning
from fairops.features.bisg import estimates
from tests.features.bisg.people import ALL, COLUMNS, RACES, counts, drawn, stored

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")


def scaled(odds):
    odds = np.asarray(odds, dtype=float)
    return odds / odds.sum(axis=-1, keepdims=True)


def given_race(name, keys):
    return (counts(name).loc[keys] / counts(name).sum()).to_numpy()


def test_the_shipped_tables_hold_the_censuss_figures():
    assert stored("surnames").loc["AAB"].tolist() == [132, 8864, 379, 379, 303, 0, 76]
    assert counts("zip_areas").loc[601].tolist() == [48.6, 1.1, 14104, 0, 0, 3.3]
    sizes = [len(stored(name)) for name in ("surnames", "first_names", "zip_areas", "tracts")]
    assert sizes == [156_619, 53_616, 33_774 - 159, 85_395 - 634]


@pytest.mark.parametrize("first_name", [None, "first"])
def test_standard_is_bayes_rule_on_the_tables(first_name):
    people = drawn(3000).query("first != 'QXZQ'")
    odds = stored("surnames").loc[people["last"], RACES].to_numpy()
    odds = odds * given_race("zip_areas", people["zip"].astype(int))
    if first_name:
        odds *= given_race("first_names", people["first"])
    found = fairops.bisg(people, standard=True, **ALL | {"first_name": first_name})
    np.testing.assert_allclose(found[COLUMNS], scaled(odds), atol=1e-12)
    assert ("p_female" in found) == bool(first_name)
    if first_name:
        female = stored("first_names").loc[people["first"], "female"].to_numpy() / 10_000
        np.testing.assert_allclose(
            found[["p_female", "p_male"]], np.c_[female, 1 - female], 0, 1e-12
        )


def test_standard_falls_back_on_whatever_matched():
    people = pd.DataFrame(
        {"last": ["Lee", "Lee", "Qxzq", None], "tract": ["01001020100", "", "1001020100", "x"]}
    )
    found = fairops.bisg(people, surname="last", tract="tract", standard=True)
    lee = counts("surnames").loc["LEE"].to_numpy()
    both = lee * given_race("tracts", [1001020100])[0]
    expected = [both, lee, counts("tracts").loc[1001020100], counts("surnames").sum()]
    np.testing.assert_allclose(found[COLUMNS], scaled(expected), atol=1e-12)
    assert found["bisg_used"].tolist() == ["last+tract", "last", "tract", "nothing"]


def test_zeros_that_rule_out_every_race_still_give_probabilities():
    surnames, areas = counts("surnames"), counts("zip_areas")
    name = surnames.index[surnames["white"] == surnames.sum(axis=1)][0]
    area = areas.index[areas["white"] == 0][0]
    found = fairops.bisg(pd.DataFrame({"s": [name], "z": [area]}), surname="s", zip="z")
    assert (found[COLUMNS] > 0).all(axis=None)
    assert found[COLUMNS].sum(axis=1).item() == pytest.approx(1)


def test_the_fitted_mix_is_the_one_that_makes_the_surnames_likeliest():
    people = drawn(20_000)
    names = given_race("surnames", people["last"])
    places = counts("zip_areas").loc[people["zip"].astype(int)].to_numpy()

    def joint(logs):
        return scaled(places * softmax(logs)) * names

    best = minimize(lambda logs: -np.log(joint(logs).sum(axis=1)).sum(), np.zeros(6))
    found = fairops.bisg(people, surname="last", zip="zip")[COLUMNS]
    standard = fairops.bisg(people, surname="last", zip="zip", standard=True)[COLUMNS]
    # They differ a little, since the fit smooths the census's zeros and has a weak prior.
    assert np.abs(found - scaled(joint(best.x))).mean(axis=None) < 0.001
    assert np.abs(standard - scaled(joint(best.x))).mean(axis=None) > 0.03


@pytest.mark.parametrize("left_out", [(), ("first_name",), ("zip",)])
def test_the_fit_finds_the_tables_shares_and_each_races_rate(left_out):
    people = drawn(20_000)
    found = fairops.bisg(people, **ALL | dict.fromkeys(left_out))[COLUMNS]
    truth = people["race"].value_counts(normalize=True)[RACES]
    np.testing.assert_allclose(found.mean(), truth, atol=0.02)
    chance = people["race"].map({"white": 0.8, "black": 0.5}).fillna(0.7)
    rates = np.linalg.lstsq(found, chance)[0]
    assert rates[1] / rates[0] == pytest.approx(0.5 / 0.8, abs=0.015)


def test_rows_that_match_little_are_taken_to_be_like_the_tables_others():
    blank = pd.DataFrame({"last": [""], "first": [""], "zip": [""]})
    found = fairops.bisg(pd.concat([people := drawn(20_000), blank]), **ALL)
    assert found["bisg_used"].iloc[-1] == "nothing"
    np.testing.assert_allclose(found[COLUMNS].iloc[-1], found[COLUMNS].mean(), atol=0.002)
    np.testing.assert_allclose(found[COLUMNS].sum(axis=1), 1)
    np.testing.assert_allclose(found["p_female"] + found["p_male"], 1)
    # Black people's first names are unlisted six times as often as White people's.
    rare = (people["first"] == "QXZQ").to_numpy()
    black = (people["race"][rare] == "black").mean()
    assert found["p_black"][:-1][rare].mean() == pytest.approx(black, abs=0.02)


def test_the_order_of_the_rows_changes_nothing_even_when_a_sample_is_fitted(monkeypatch):
    whole = fairops.bisg(people := drawn(3000), **ALL)
    monkeypatch.setattr(estimates, "_MOST_TO_FIT", 1500)
    found = fairops.bisg(people, **ALL)
    pd.testing.assert_frame_equal(fairops.bisg(people[::-1], **ALL)[::-1], found, check_exact=True)
    assert 0 < np.abs(found[COLUMNS] - whole[COLUMNS]).mean(axis=None) < 0.02


def test_a_table_of_one_person_many_times_is_fitted_too():
    found = fairops.bisg(
        pd.DataFrame([["Nguyen", "Thanh", "95122"]] * 5000, columns=[*ALL.values()]), **ALL
    )
    assert (found["p_asian"] > 0.99).all()
    assert (found[COLUMNS] > 0).all(axis=None)


def test_a_small_table_gets_the_standard_formula_and_is_told():
    people = drawn(3000)[:199]
    with pytest.warns(FairopsWarning, match="199 rows.*takes 200"):
        found = fairops.bisg(people, **ALL)
    pd.testing.assert_frame_equal(found, fairops.bisg(people, standard=True, **ALL))
    assert fairops.bisg(drawn(3000)[:200], "out.csv", **ALL)["method"] == "fitted"
