"""Two learners that are equal by symmetry: each is linear in its own block of five features."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.false_alarms import GAP_WORLDS, WORLDS, simulate, simulate_gaps
from fairops.metrics import FU_SCORES, Confusion, Groups, Placements, Predictions
from fairops.stats.bootstrap import Resampled, bootstrap_estimate, resample
from fairops.stats.folds import five_by_two_f, five_by_two_t, mean_over_folds
from fairops.stats.rows import delong, hanley_mcneil, mcnemar

TRIALS, ROWS = 2000, 1000
ABOUT_FIVE_PERCENT = 0.065  # three standard errors of the simulation above 0.05


@pytest.fixture(scope="module")
def world():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=(TRIALS, ROWS))
    groups = (random.random((TRIALS, ROWS)) < 0.3).astype(int)
    features = random.standard_normal((2, TRIALS, ROWS, 5), dtype=np.float32)
    features += (0.5 * (labels - 0.5) + 0.15 * groups).astype(np.float32)[..., None]
    return features, labels, groups


def fit_and_score(world, train, test):
    features, labels, _ = world
    inputs = features[:, :, train]
    across = inputs.swapaxes(-1, -2)
    weights = np.linalg.solve(
        across @ inputs, across @ (labels[:, train, None] - np.float32(0.5)).astype(np.float32)
    )
    return (features @ weights)[:, :, test, 0]


def fold_differences(world, splits):
    _, labels, groups = world
    folds = []
    for train, test in splits:
        cells = 4 * groups[:, test] + 2 * labels[:, test] + (fit_and_score(world, train, test) > 0)
        cells += 8 * np.arange(2 * TRIALS).reshape(2, TRIALS, 1)
        counts = np.bincount(cells.ravel(), minlength=16 * TRIALS).reshape(2, TRIALS, 2, 2, 2)
        values = {key: Confusion.of(counts).value(key) for key in ("accuracy", *FU_SCORES)}
        folds.append([values[key][0] - values[key][1] for key in ("accuracy", *FU_SCORES)])
    return np.moveaxis(folds, 0, -1)


def shuffles():
    return [np.random.default_rng(seed).permutation(ROWS) for seed in range(5)]


def paired_t(differences, test_to_train=0):
    return mean_over_folds(differences, test_to_train).test()


def alarms(result):
    return np.mean(result.p_value < 0.05, axis=-1)


def test_under_5x2(world):
    halves = [np.split(rows, 2) for rows in shuffles()]
    differences = fold_differences(world, [pair[::way] for pair in halves for way in (1, -1)])
    rates = {test: alarms(test(differences)) for test in (five_by_two_t, five_by_two_f, paired_t)}
    print({test.__name__: rate for test, rate in rates.items()})
    assert rates[five_by_two_t].max() < ABOUT_FIVE_PERCENT
    assert rates[five_by_two_f].max() < ABOUT_FIVE_PERCENT
    assert rates[paired_t].min() > 0.25


def test_under_holdout(world):
    differences = fold_differences(world, [np.split(rows, [700]) for rows in shuffles()])
    corrected, plain = alarms(paired_t(differences, 3 / 7)), alarms(paired_t(differences))
    print({"corrected_t": corrected, "paired_t": plain})
    assert corrected.max() < ABOUT_FIVE_PERCENT
    assert plain.min() > 0.1


def test_on_one_test_set(world):
    _, all_labels, all_groups = world
    train, test = np.split(np.arange(ROWS), [700])
    all_scores = fit_and_score(world, train, test).swapaxes(0, 1)
    weights, keys = resample(len(test), draws=200, seed=0), pd.DataFrame({"group": ["a", "b"]})
    trials = []
    for labels, codes, scores in zip(
        all_labels[:1000, test], all_groups[:1000, test], all_scores[:1000], strict=True
    ):
        groups, placements = Groups(codes, keys), Placements.of(labels, scores)
        both = Predictions(labels, scores > 0, groups, scores)
        drawn = Resampled.of(both, weights)
        trials.append(
            {
                "delong": delong(placements).p_value[0, 1],
                "hanley_mcneil": hanley_mcneil(placements).p_value[0, 1],
                "mcnemar": mcnemar((scores > 0) == labels).p_value[0, 1],
            }
            | {
                key: bootstrap_estimate(
                    np.subtract(*both.value(key)), np.subtract(*drawn.value(key))
                )
                .test()
                .p_value
                for key in FU_SCORES
            }
        )
    rates = (pd.DataFrame(trials) < 0.05).mean()
    print(rates.to_dict())
    assert rates.max() < 0.07  # half as many trials
    assert rates["delong"] > 0.03


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear, 200, biased", "1-NN, 600", "trees, 600, biased, ids"])
def test_the_cv_bootstrap_holds_its_level(name):
    """benchmarks/false_alarms.py has the full figures; 150 trials can only show a gross excess."""
    rates = simulate(WORLDS[name], 150)
    assert rates["cv-bootstrap-t"].max() < 0.09
    assert rates["covered"].min() > 0.91


@pytest.mark.slow
def test_the_cv_bootstrap_finds_leads_that_dietterichs_test_misses():
    found = simulate(WORLDS["linear, 1,000, lead 0.12"], 150, keys=("accuracy",)).loc["accuracy"]
    assert found["cv-bootstrap-t"] > 1.7 * found["5x2cv-t"] > 0.2


@pytest.mark.slow
def test_refitting_counts_against_a_gap_under_time():
    """The bootstrap alone, which takes the fitted cuts as given, raises about 15% here."""
    rates = simulate_gaps(GAP_WORLDS["time: thresholds, trees, 600"], 100)
    assert rates["selection_gap, bootstrap"] < 0.09
