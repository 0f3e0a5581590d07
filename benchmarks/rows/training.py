"""Boosting, and the commands that fit many of its models."""

from measuring import RELEASE, Times, beside_release

from rows import row


@row("The suite `frontier`", "`credit`", RELEASE, target=0.5)
def frontier() -> Times:
    return beside_release("benchmark", "--dataset", "credit", "--suite", "frontier")


@row("`alternatives`", "`credit`", RELEASE)
def alternatives() -> Times:
    return beside_release("alternatives", "--dataset", "credit", "--select", 0.7)
