"""Raising one method's results version orphans the runs that it trained, and no others."""

import pytest

from fairops.methods.boosting import Boosting
from fairops.methods.mlp import Mlp
from fairops.methods.penalty import Penalty
from tests.fixtures import release


@pytest.mark.parametrize(
    ("kind", "orphaned", "studies"),
    [
        (
            Boosting,
            ("Boosting", "FairB", "Reweighing", "Reductions", "Thresholds", "Auto"),
            {"boosting"},
        ),
        (Penalty, ("Penalty",), set()),
        (Mlp, (), {"arl"}),
    ],
)
def test_a_version_reaches_the_methods_that_extend_or_contain_it(
    monkeypatch, kind, orphaned, studies
):
    def keys():
        found = release.keys("german", ["frontier"], ["arl", "boosting"])
        return found["suites"]["frontier"]["models"] | found["studies"]

    before = keys()
    monkeypatch.setattr(kind, "results_version", 2)
    changed = {name for name, key in keys().items() if key != before[name]}
    assert changed == {name for name in before if name.startswith(orphaned)} | studies
