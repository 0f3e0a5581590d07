"""Suite and grid files as people write them."""

from pathlib import Path

import pytest

from fairops.errors import FairopsWarning, InputError
from fairops.running.suites import load_suite
from fairops.tuning.grids import load_grid


def save(text):
    Path("mine.yaml").write_text(text)
    return "mine.yaml"


def test_numbers_mean_what_they_say():
    grid = load_grid({"method": "mlp"}, save("{batch_size: [016, 032], steps: 1e3}"))
    assert (grid.axes["batch_size"], grid.method({}).steps) == ([16, 32], 1000)
    suite = load_suite(save("models: {A: {method: sklearn, params: {C: 1e-3}}}"))
    assert suite.entries[0].method.settings()["params"] == {"C": 0.001}


@pytest.mark.parametrize(
    ("text", "message"),
    [("hidden: [64, 32]", r"write \[\[64, 32\]\]"), ("{steps: 10, epochs: [2, 3]}", "either")],
)
def test_a_grid_that_says_two_things_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        load_grid({"method": "mlp"}, save(text))


def test_a_baseline_is_one_models_name():
    with pytest.raises(InputError, match="baseline: Unknown model"):
        load_suite(save("{baseline: A*, models: {A1: {method: mlp}}}"))


@pytest.mark.parametrize("name", ["Loans", "loans.csv", "lons"])
def test_a_nearly_named_dataset_is_reported(name):
    suite = save(f"models: {{A: {{method: mlp}}}}\ntuned_on: {{{name}: [A]}}")
    with pytest.warns(FairopsWarning, match=f"lists '{name}', which does not apply"):
        load_suite(suite, "loans")
