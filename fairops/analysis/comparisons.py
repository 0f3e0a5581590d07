"""Every pair of models under every test that fits the protocol."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from fairops.analysis.results import Results
from fairops.analysis.significance import ALPHA, TESTS
from fairops.stats.basics import Significance, denoise, holm
from fairops.stats.bootstrap import bootstrap_z, resample, resampled_metrics
from fairops.stats.folds import corrected_t, defined_mean, five_by_two_f, five_by_two_t, paired_t
from fairops.stats.mcnemar import mcnemar
from fairops.stats.roc import Placements, delong, hanley_mcneil

BOOTSTRAP_DRAWS = 1000
_MOST_WEIGHTS = 25_000_000  # rows × draws held at once: 100 MB
_AUC_TESTS = {"delong": delong, "hanley-mcneil": hanley_mcneil}


def compare(results: Results) -> pd.DataFrame:
    """One row for each pair, metric and test. `difference` is a's mean less b's.

    `conflict` marks a test whose own evidence points against that difference.
    """
    tables = [*_over_folds(results), *_over_rows(results)]
    if results.protocol in TESTS["bootstrap"].protocols:
        tables = [*_bootstrap(results), *tables]
    return pd.concat(tables, ignore_index=True)


def compare_subgroups(results: Results) -> pd.DataFrame:
    """The tests of AUC within each subgroup."""
    tables = []
    for position, (name, _) in enumerate(results.folds[0].subgroups):
        masks = [fold.subgroups[position][1] for fold in results.folds]
        tables += [table.assign(subgroup=name) for table in _aucs(results, masks)]
    return pd.concat(tables, ignore_index=True).set_index("subgroup").reset_index()


def _over_folds(results: Results) -> Iterator[pd.DataFrame]:
    test_to_train = np.mean([len(fold.labels) / fold.train_rows for fold in results.folds])
    tests: dict[str, Callable[[np.ndarray], Significance]] = {
        "5x2cv-t": five_by_two_t,
        "5x2cv-f": five_by_two_f,
        "corrected-t": partial(corrected_t, test_to_train=float(test_to_train)),
        "paired-t": paired_t,
    }
    for metric, values in results.values.items():
        differences = values[:, None] - values
        mean = defined_mean(differences)
        for name, test in tests.items():
            if results.protocol in TESTS[name].protocols:
                outcome = test(differences)
                conflict = _opposes(outcome.statistic, mean) if test is five_by_two_t else None
                yield _table(results, metric, name, mean, outcome, conflict)


def _over_rows(results: Results) -> Iterator[pd.DataFrame]:
    yield from _aucs(results, [slice(None)] * len(results.folds))
    outcomes = [mcnemar(fold.predictions == fold.labels) for fold in results.folds]
    accuracy = results.values["accuracy"]
    yield _median_table(results, "accuracy", "mcnemar", accuracy[:, None] - accuracy, outcomes)


def _aucs(results: Results, selections: Sequence[np.ndarray | slice]) -> Iterator[pd.DataFrame]:
    differences = []
    outcomes: dict[str, list[Significance]] = {name: [] for name in _AUC_TESTS}
    for fold, rows in zip(results.folds, selections, strict=True):
        placements = Placements.of(fold.labels[rows], fold.scores[:, rows])
        differences.append(placements.differences)
        for name, test in _AUC_TESTS.items():
            outcomes[name].append(test(placements))
    for name, by_fold in outcomes.items():
        yield _median_table(results, "auc", name, np.stack(differences, -1), by_fold)


def _bootstrap(results: Results) -> Iterator[pd.DataFrame]:
    """All seeds share one test set, so each draw of its rows scores the mean over the seeds."""
    batches = math.ceil(len(results.folds[0].labels) * BOOTSTRAP_DRAWS / _MOST_WEIGHTS)
    draws = math.ceil(BOOTSTRAP_DRAWS / batches)
    by_batch = [_resampled_means(results, draws, batch) for batch in range(batches)]
    for metric, values in results.values.items():
        drawn = np.concatenate([batch[metric] for batch in by_batch], axis=-1)
        difference = defined_mean(values[:, None] - values)
        outcome = bootstrap_z(difference, drawn[:, None] - drawn)
        yield _table(results, metric, "bootstrap", difference, outcome)


def _resampled_means(results: Results, draws: int, seed: int) -> dict[str, np.ndarray]:
    weights = resample(len(results.folds[0].labels), draws, seed)
    by_fold = [
        resampled_metrics(weights, fold.labels, fold.predictions, fold.groups, fold.scores)
        for fold in results.folds
    ]
    return {key: defined_mean(np.stack([f[key] for f in by_fold], -1)) for key in by_fold[0]}


def _median_table(
    results: Results, metric: str, test: str, differences: np.ndarray, by_fold: list[Significance]
) -> pd.DataFrame:
    """The median over the test sets: pooling them would count each row several times."""
    statistics, p_values = (np.stack(part, -1) for part in zip(*by_fold, strict=True))
    outcome = Significance(_median(statistics), _median(p_values))
    mean = denoise(defined_mean(differences))
    # An unsteady model can win clearly on some test sets and lose clearly on others.
    clear_losses = (differences * mean[..., None] < 0) & (p_values < ALPHA)
    conflict = clear_losses.any(-1) | _opposes(_median(differences), mean)
    return _table(results, metric, test, mean, outcome, conflict)


def _opposes(evidence: np.ndarray, difference: np.ndarray) -> np.ndarray:
    return np.sign(denoise(evidence)) * denoise(difference) < 0


def _median(values: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(values), axis=-1).filled(np.nan)


def _table(
    results: Results,
    metric: str,
    test: str,
    difference: np.ndarray,
    outcome: Significance,
    conflict: np.ndarray | None = None,
) -> pd.DataFrame:
    """From arrays indexed [model, model]. Holm's family is all the pairs of this one table."""
    pairs = np.triu_indices(len(results.models), 1)
    difference = denoise(difference)
    return pd.DataFrame(
        {
            "a": results.models.index[pairs[0]],
            "b": results.models.index[pairs[1]],
            "metric": metric,
            "test": test,
            "difference": difference[pairs],
            "statistic": outcome.statistic[pairs],
            "p_value": outcome.p_value[pairs],
            "p_adjusted": holm(outcome.p_value[pairs]),
            "conflict": False if conflict is None else conflict[pairs],
        }
    )
