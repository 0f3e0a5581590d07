"""The significance tests between models, and which protocols and metrics each is valid for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from fairops.data.protocols import PROTOCOLS, Design, Protocol
from fairops.errors import InputError, listing, unknown
from fairops.features.analyze.fold_results import FoldResults
from fairops.metrics import Placements, defined_mean, is_pooled
from fairops.stats.bootstrap import bootstrap_estimate, cv_bootstrap
from fairops.stats.estimates import Estimate, wider
from fairops.stats.folds import five_by_two_f, five_by_two_t, mean_over_folds
from fairops.stats.p_values import Significance, denoise
from fairops.stats.rows import delong, hanley_mcneil, mcnemar

ALPHA = 0.05
SHARE_ROWS = "Repeat the benchmark with --share-rows on the machine that ran it"
# Under one test set the folds differ in their seeds alone, so no test of them can stand in.
_OVER_FOLDS = {"5x2": "corrected-t", "periods": "corrected-t"}


class Evidence(NamedTuple):
    """What a test found for each pair of models, indexed [model, model]."""

    difference: np.ndarray
    outcome: Significance
    conflict: np.ndarray | None = None


class PairedTest(NamedTuple):
    title: str
    run: Callable[[FoldResults, str], Evidence]
    designs: tuple[Design, ...] = get_args(Design)
    metric: str | None = None
    """The only metric that it tests, if it does not test them all."""
    beside: str | None = None
    """A test that verdicts show as a second opinion."""
    needs_rows: bool = False
    """Whether each fold's counts and metrics are too little for it."""
    needs_independent_rows: bool = False
    """Whether weights and ids rule it out."""
    estimate: Callable[[FoldResults, str], Estimate] | None = None
    """The differences with their standard errors, if the test has them for the mean."""


def _pairwise(values: np.ndarray) -> np.ndarray:
    return values[:, None] - values


def _differences(results: FoldResults, metric: str) -> np.ndarray:
    return _pairwise(results.paired[metric])


def _over_folds(test: Callable[..., Significance], results: FoldResults, metric: str) -> Evidence:
    differences = _differences(results, metric)
    return Evidence(defined_mean(differences), test(differences))


def _dietterich(results: FoldResults, metric: str) -> Evidence:
    difference, outcome, _ = _over_folds(five_by_two_t, results, metric)
    return Evidence(difference, outcome, _opposes(outcome.statistic, difference))


def _paired_t(results: FoldResults, metric: str) -> Estimate:
    return mean_over_folds(_differences(results, metric))


def _corrected_t(results: FoldResults, metric: str) -> Estimate:
    return mean_over_folds(_differences(results, metric), results.test_to_train)


def _bootstrap(results: FoldResults, metric: str) -> Estimate:
    difference = defined_mean(_differences(results, metric))
    found = bootstrap_estimate(difference, _pairwise(results.resampled[metric]))
    if not is_pooled(metric):
        return found
    # An estimate for new rows is of the refit, so the fitted models cannot be taken as given.
    if results.protocol.design == "periods":
        return wider(found, _paired_t(results, metric))
    # One training set cannot show its own noise, which is that of as many test rows.
    return found._replace(error=found.error * np.sqrt(1 + results.test_to_train))


def _cv_bootstrap(results: FoldResults, metric: str) -> Estimate:
    drawn, by_repeat = results.resampled[metric], results.by_repeat(metric)
    difference = defined_mean(_differences(results, metric))
    return cv_bootstrap(difference, _pairwise(drawn), _pairwise(by_repeat))


def _t_test(
    title: str, estimate: Callable[[FoldResults, str], Estimate], **traits: Any
) -> PairedTest:
    def run(results: FoldResults, metric: str) -> Evidence:
        found = estimate(results, metric)
        return Evidence(found.difference, found.test())

    return PairedTest(title, run, estimate=estimate, **traits)


def _of_aucs(test: Callable[[Placements], Significance], results: FoldResults, _: str) -> Evidence:
    by_fold = [fold.placements for fold in results.rows]
    return _median_over_folds(
        np.stack([one.differences for one in by_fold], -1), map(test, by_fold)
    )


def _mcnemar(results: FoldResults, metric: str) -> Evidence:
    outcomes = (mcnemar(fold.decisions == fold.labels) for fold in results.rows)
    return _median_over_folds(_differences(results, metric), outcomes)


def _median_over_folds(differences: np.ndarray, outcomes: Iterable[Significance]) -> Evidence:
    """Take the median outcome of the test sets, as pooling would count each row several times."""
    statistics, p_values = (np.stack(part, -1) for part in zip(*outcomes, strict=True))
    mean = denoise(defined_mean(differences))
    # An unsteady model can win clearly on some test sets and lose clearly on others.
    clear_losses = (differences * mean[..., None] < 0) & (p_values < ALPHA)
    conflict = clear_losses.any(-1) | _opposes(_median(differences), mean)
    return Evidence(mean, Significance(_median(statistics), _median(p_values)), conflict)


def _opposes(evidence: np.ndarray, difference: np.ndarray) -> np.ndarray:
    return np.sign(denoise(evidence)) * denoise(difference) < 0


def _median(values: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(values), axis=-1).filled(np.nan)


_of_rows = partial(PairedTest, needs_rows=True, needs_independent_rows=True)
TESTS = {
    "cv-bootstrap-t": _t_test(
        "the cross-validated bootstrap t test",
        _cv_bootstrap,
        designs=("5x2",),
        beside="5x2cv-f",
        needs_rows=True,
    ),
    "5x2cv-t": PairedTest("Dietterich’s 5x2cv t test", _dietterich, ("5x2",), beside="5x2cv-f"),
    "5x2cv-f": PairedTest(
        "Alpaydin’s 5x2cv F test", partial(_over_folds, five_by_two_f), ("5x2",), beside="5x2cv-t"
    ),
    "corrected-t": _t_test(
        "Nadeau and Bengio’s corrected t test", _corrected_t, designs=("resampled",)
    ),
    "bootstrap": _t_test(
        "the paired bootstrap over test rows",
        _bootstrap,
        designs=("one test set", "periods"),
        needs_rows=True,
    ),
    "paired-t": _t_test("the plain paired t test", _paired_t),
    "delong": _of_rows("DeLong’s test", partial(_of_aucs, delong), metric="auc"),
    "hanley-mcneil": _of_rows(
        "Hanley and McNeil’s test", partial(_of_aucs, hanley_mcneil), metric="auc"
    ),
    "mcnemar": _of_rows("McNemar’s test", _mcnemar, metric="accuracy"),
}


def estimate(results: FoldResults, metric: str, test: str) -> Estimate:
    """A test that gives no interval of its own borrows that of the protocol's default test."""
    function = TESTS[test].estimate or TESTS[results.protocol.default_test].estimate
    assert function
    return function(results, metric)


def is_real(change: Any) -> bool:
    """Whether a row of a contrast, if there is one, is significant after its adjustment."""
    return change is not None and bool(change["p_adjusted"] < ALPHA)


def without_rows(protocol: Protocol) -> Protocol:
    """The protocol with a default test over its folds, if a valid one exists."""
    return replace(protocol, default_test=_OVER_FOLDS.get(protocol.design, protocol.default_test))


def valid_tests(
    protocol: Protocol, independent_rows: bool = True, has_rows: bool = True
) -> dict[str, PairedTest]:
    return {
        name: test
        for name, test in TESTS.items()
        if (protocol.design in test.designs or name == protocol.default_test)
        and (independent_rows or not test.needs_independent_rows)
        and (has_rows or not test.needs_rows)
    }


def check_test(
    name: str,
    protocol: Protocol | None = None,
    independent_rows: bool = True,
    has_rows: bool = True,
) -> None:
    if name not in TESTS:
        raise unknown("test", name, TESTS)
    if not protocol or name in (valid := valid_tests(protocol, independent_rows, has_rows)):
        return
    if TESTS[name].needs_independent_rows and not independent_rows:
        raise InputError(
            f"The test '{name}' takes rows as independent and equal, which --id or --weight says "
            f"they are not. Choose from: {listing(valid)}."
        )
    if name in valid_tests(protocol):
        raise InputError(
            f"The test '{name}' needs each person's predictions, which are not on this machine. "
            f"{SHARE_ROWS}, or choose from: {listing(valid)}."
        )
    needed = " or ".join(key for key, other in PROTOCOLS.items() if name in valid_tests(other))
    raise InputError(
        f"The test '{name}' needs the protocol {needed}, but this benchmark used "
        f"{protocol.name}. Choose from: {listing(valid)}."
    )


def title_of(name: str, protocol: Protocol) -> str:
    """Return a test's title, with the caveat that must go wherever it is named."""
    if name == "bootstrap" and protocol.design == "periods":
        return f"{TESTS[name].title} (it speaks of these fitted models in these periods only)"
    if name != "paired-t":
        return TESTS[name].title
    caveat = "training seeds only" if protocol.has_one_test_set else "over-confident"
    return f"{TESTS[name].title} ({caveat})"
