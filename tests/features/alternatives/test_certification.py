"""The claims, the order and the tests of a search for alternatives, against known answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

import fairops
from benchmarks import false_certificates
from benchmarks.false_certificates import People, World
from fairops.features.alternatives.changes import offsets
from fairops.features.alternatives.claims import Claim, Terms, claims_of, side_by_side
from fairops.features.alternatives.margins import judged_pairs, pair_ratios
from fairops.features.alternatives.ranking import Ranking, Tried
from fairops.features.alternatives.reserve import Reserve
from fairops.features.alternatives.verdict import Verdict
from fairops.features.explain.gaps import Gap
from fairops.metrics import Comparison, Groups, Placements, Predictions
from fairops.metrics.requirements import Requirement
from fairops.stats.rows import delong_covariance
from tests.support import biased_table

Z = norm.ppf(0.95)
PEOPLE = People.draw(World(0, (0.5, 0.3, 0.2)), 4000, 0)
INCUMBENT, FAIRER = PEOPLE.model(0, 0, 0.3), PEOPLE.model(1, 0.3, 0.3)


def claims(incumbent=INCUMBENT, other=FAIRER, validated=INCUMBENT, **terms):
    return claims_of(side_by_side(incumbent, [other]), validated.confusion, Terms(**terms))[0]


def test_the_utility_bound_is_delongs():
    placements = Placements.of(INCUMBENT.labels, np.stack([INCUMBENT.scores, FAIRER.scores]))
    error = np.sqrt([1, -1] @ delong_covariance(placements) @ [1, -1])
    claim = claims()[0]
    assert claim.margin == pytest.approx(np.diff(placements.aucs)[0] + 0.01)
    assert claim.margin - claim.bound == pytest.approx(Z * error, rel=0.06)


def test_a_pairs_bound_is_the_delta_methods():
    codes = INCUMBENT.groups.codes

    def ratio_and_slopes(decisions, group, versus):
        rates = [decisions[codes == code].mean() for code in (group, versus)]
        slopes = [
            (codes == code) * (decisions / rate - 1) / (codes == code).sum()
            for code, rate in zip((group, versus), rates, strict=True)
        ]
        return rates[0] / rates[1], rates[0] / rates[1] * (slopes[0] - slopes[1])

    lowest = min((ratio_and_slopes(INCUMBENT.decisions, g, 0) for g in (1, 2)), key=lambda r: r[0])
    found = [claim for claim in claims() if claim.kind == "ratio"]
    assert len(found) == 6
    for claim in found:
        ratio, slopes = ratio_and_slopes(FAIRER.decisions, int(claim.group), int(claim.versus))
        assert claim.margin == pytest.approx(ratio - lowest[0])
        error = np.linalg.norm(slopes - lowest[1])
        assert claim.margin - claim.bound == pytest.approx(Z * error, rel=0.06)


def test_the_ratio_to_beat_is_of_the_pair_that_validation_found_lowest():
    rates = INCUMBENT.confusion.selection_rates
    for behind in (1, 2):
        validated = replace(
            INCUMBENT, decisions=INCUMBENT.decisions * (INCUMBENT.groups.codes != behind)
        )
        assert claims(validated=validated)[1].target == pytest.approx(rates[behind] / rates[0])


@pytest.mark.parametrize("reference", [{}, {"a": "0"}, {"a": "1", "b": "1"}])
@pytest.mark.parametrize("names", [["0", "1", "2"], ["Unknown", "1", "0"], ["1", "Unknown", "0"]])
@pytest.mark.parametrize("seed", range(3))
def test_the_lowest_pair_is_the_impact_ratio(reference, names, seed):
    random = np.random.default_rng(seed)
    columns = {name: random.choice(names, 300, p=[0.6, 0.35, 0.05]) for name in "ab"}
    groups = Groups.of(pd.DataFrame(columns), Comparison(reference))
    rows = Predictions(*random.integers(2, size=(2, 300)), groups)
    ratios = pair_ratios(rows.confusion, pairs := judged_pairs(groups))
    for column in "ab":
        lowest = ratios[[pair.column == column for pair in pairs]].min()
        rates = pd.Series(rows.decisions).groupby(columns[column]).mean()
        base = rates[reference.get(column, "1")]
        if "Unknown" in names and rates["Unknown"] > base:  # It leaves one group, and no ratio.
            assert np.isnan(rows.value(f"impact_ratio[{column}]"))
        else:
            assert lowest == rows.value(f"impact_ratio[{column}]")


def test_weights_have_no_unit_and_an_ids_rows_count_once():
    def bounds(change):
        return [claim.bound for claim in claims(change(INCUMBENT), change(FAIRER))]

    plain, each = bounds(lambda rows: rows), np.arange(4000).repeat(3)
    assert bounds(lambda rows: replace(rows, weights=np.full(4000, 100.0))) == pytest.approx(
        plain, abs=1e-5
    )
    assert bounds(lambda rows: replace(rows.take(each), ids=each)) == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize(
    "text", ["recall>=", "dem_disp>=", "impact_ratio[s]>", "smd<=", "selection_rate<"]
)
def test_a_requirement_holds_only_with_room_for_chance(text):
    key = Requirement.parse(f"{text}0").metric
    value, side = float(FAIRER.value(key)), 1 if ">" in text else -1
    for room, holds in ((0.003, False), (0.1, True)):
        need = Requirement.parse(f"{text}{value - side * room:.6f}")
        found = [claim for claim in claims(requirements=(need,)) if claim.kind == "requirement"]
        assert min(claim.margin for claim in found) == pytest.approx(room, abs=1e-6)
        assert all(claim.holds for claim in found) == holds


def candidate(number, ratio, auc, strength, error=0.002):
    """Its utility's margin is so many standard errors."""
    claim = Claim("utility", "auc", auc, 0, strength * error, (strength - Z) * error)
    return Tried(number, "", "", metrics={"impact_ratio": ratio, "auc": auc}, claims=(claim,))


def test_the_order_starts_at_the_likeliest_and_rises_along_the_front():
    figures = [
        (0.7, 0.83, 2),
        (0.8, 0.82, 5),
        (0.85, 0.7, 9),
        (0.95, 0.8, 1),
        (0.9, 0.81, 3),
        (1, 0.7, -4),
    ]
    candidates = [candidate(number, *one) for number, one in enumerate(figures, 1)]
    candidates.append(replace(candidate(7, 1, 1, 9), excluded="It selects more."))
    ranking = Ranking(candidates, Terms(), growth=0.25)
    assert [one.number for one in ranking.front] == [1, 2, 5, 4, 6]
    assert [one.number for one in ranking.order] == [2, 5, 4]
    assert ranking.chance(candidates[1].claims) == pytest.approx(norm.cdf(5 / 2 - Z))


def test_testing_stops_at_the_first_failure():
    ranking = Ranking([candidate(1, 0.8, 0.8, 9)], Terms(tolerance=0.03), 1)
    order = [(Tried(n, "", ""), own) for n, own in enumerate([FAIRER, INCUMBENT, FAIRER], 1)]
    verdict = Verdict.of(ranking, INCUMBENT, INCUMBENT, order)
    assert [one.passed for one in verdict.tested] == [True, False]
    assert verdict.chosen.tried.number == 1
    assert Verdict.of(ranking, INCUMBENT, INCUMBENT, order[1:]).outcome == "none found"


def test_too_few_rows_differs_from_none_found_and_says_how_many():
    def needed(strength, error=0.002):
        return Ranking([candidate(1, 0.9, 0.8, strength, error)], Terms(), 1).growth_needed()

    assert needed(-1) is needed(3) is needed(-4, 0.02) is None
    assert needed(2) > 1  # a chance of 64%
    assert needed(1) == pytest.approx((Z + norm.ppf(0.8)) ** 2, rel=0.002)
    # So noisy that a model which lost nothing would fail: neither a poor nor a lucky one counts.
    lossless = (2 * (Z + norm.ppf(0.8))) ** 2
    assert [needed(-1, 0.02), needed(3, 0.02)] == pytest.approx([lossless] * 2, rel=0.002)


def test_a_near_miss_on_the_reserved_rows_is_not_none_found():
    loss = float(INCUMBENT.value("auc") - FAIRER.value("auc"))
    for room, outcome in ((1e-4, "too few rows"), (-1e-4, "none found")):
        ranking = Ranking([candidate(1, 0.8, 0.8, 9, 1e-5)], Terms(tolerance=loss + room), 1)
        verdict = Verdict.of(ranking, INCUMBENT, INCUMBENT, [(Tried(1, "", ""), FAIRER)])
        assert verdict.outcome == outcome


def test_the_reserve_keeps_ids_whole_and_a_larger_one_holds_a_smaller():
    table = biased_table(600).assign(who=np.arange(600) % 200)
    data = fairops.load_dataset(data=table, label="hired", group="sex", id="who")
    small, large = Reserve.of(data, 0.2), Reserve.of(data, 0.3)
    assert (len(large.reserved), len(large.searched)) == (180, 420)
    assert set(data.ids[large.reserved]).isdisjoint(data.ids[large.searched])
    assert set(small.reserved) < set(large.reserved)


def test_few_certificates_are_false_where_the_mean_is_mostly_wrong(monkeypatch):
    monkeypatch.setitem(false_certificates.PLANTED, "quick", (World(1500), "no gain"))
    monkeypatch.setattr(false_certificates, "TRUTH_ROWS", 1000)  # The truth follows from symmetry.
    results = [false_certificates.planted("quick", seed) for seed in range(60)]
    assert binomtest(sum(one.false for one in results), 60, 0.05, "greater").pvalue > 0.05
    assert sum(one.wrong_by_mean for one in results) > 40
    assert not any(one.exists for one in results)


def test_offsets_are_the_inputs_that_work_for_the_group_behind():
    gap = Gap(
        "age", "young", "old", 1, True, 0, 0, 0.2, 0, {"debt": 0.3, "limit": 0.1, "single": -0.2}
    )
    assert offsets(gap, favorable=0) == pytest.approx({"single": 0.5})
    assert offsets(gap, favorable=1) == pytest.approx({"debt": 1.5, "limit": 0.5})
