"""The tests between models: their names, and which protocols and metrics they fit."""

from typing import NamedTuple

from fairops.errors import InputError, listing, unknown

ALPHA = 0.05
_ANY = ("5x2", "holdout", "fixed")


class PairedTest(NamedTuple):
    title: str
    protocols: tuple[str, ...]
    metric: str | None = None
    """The only metric that it tests, if it does not test them all."""


TESTS = {
    "5x2cv-t": PairedTest("Dietterich’s 5x2cv t test", ("5x2",)),
    "5x2cv-f": PairedTest("Alpaydin’s 5x2cv F test", ("5x2",)),
    "corrected-t": PairedTest("Nadeau and Bengio’s corrected t test", ("holdout",)),
    "bootstrap": PairedTest("the paired bootstrap over test rows", ("fixed",)),
    "paired-t": PairedTest("the plain paired t test", _ANY),
    "delong": PairedTest("DeLong’s test", _ANY, "auc"),
    "hanley-mcneil": PairedTest("Hanley and McNeil’s test", _ANY, "auc"),
    "mcnemar": PairedTest("McNemar’s test", _ANY, "accuracy"),
}
DEFAULTS = {"5x2": "5x2cv-t", "holdout": "corrected-t", "fixed": "bootstrap"}


def check_test(name: str, protocol: str | None = None) -> None:
    if name not in TESTS:
        raise unknown("test", name, TESTS)
    if protocol and protocol not in TESTS[name].protocols:
        fitting = [other for other, test in TESTS.items() if protocol in test.protocols]
        raise InputError(
            f"The test '{name}' needs the protocol {TESTS[name].protocols[0]}, but this benchmark "
            f"used {protocol}. Choose from: {listing(fitting)}."
        )


def title(name: str, protocol: str) -> str:
    """With the warning that must go wherever the test is named."""
    if name != "paired-t":
        return TESTS[name].title
    caveat = "training seeds only" if protocol == "fixed" else "over-confident"
    return f"{TESTS[name].title} ({caveat})"
