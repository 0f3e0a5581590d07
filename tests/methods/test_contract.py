"""What every registered method must do."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairops.data.problem import Problem
from fairops.data.splits import Split
from fairops.errors import InputError
from fairops.methods.registry import METHODS, make_method, method_class
from fairops.metrics import Groups
from fairops.model import storage
from fairops.running.scoring import StackTask
from fairops.tuning.grids import load_grid, tuned
from tests.methods.small import OF_CLASSES, dataset, fitted, problem, small

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
every_method = pytest.mark.parametrize("name", METHODS)


@every_method
def test_its_settings_survive_being_written_out(name):
    method = small(name)
    assert make_method(method.spec()) == make_method(method.identity()) == method
    assert hash(pickle.loads(pickle.dumps(method))) == hash(method)
    assert method.name == name
    with pytest.raises(InputError, match="Unknown setting 'nonsense'"):
        make_method({"method": name, "nonsense": 1})


@every_method
def test_every_cell_of_its_default_grid_is_valid_and_distinct(name):
    grid = load_grid({"method": name})
    assert len({grid.method(cell) for cell in grid.corners()}) == grid.trials


@pytest.mark.parametrize("name", OF_CLASSES)
@pytest.mark.slow
def test_a_saved_model_scores_every_row_alike_in_any_batch(name, tmp_path):
    model, table = fitted(small(name), problem()).model, dataset().table
    expected = model.predict(table)
    assert len(expected) == len(table)
    assert expected["score"].between(0, 1).all()
    assert set(expected["prediction"]) <= {0, 1}
    storage.save(model, tmp_path)
    loaded = storage.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(table), expected, check_exact=True)
    shuffled = table.iloc[[299, 7], ::-1].assign(extra=1)
    pd.testing.assert_frame_equal(loaded.predict(shuffled), expected.iloc[[299, 7]], atol=1e-12)


def _fit_and_score(method, data):
    split = Split(np.arange(100), np.arange(100, 400), seed=1)
    return StackTask(Problem.of(data), [method], {0: split})()[0][0]


@pytest.mark.parametrize("name", [*OF_CLASSES, "tuned"])
@pytest.mark.slow
def test_changing_test_labels_changes_no_model_threshold_or_choice(name):
    method = tuned(small("boosting"), "fu_dem_disp") if name == "tuned" else small(name)
    labels = dataset().labels
    flipped = replace(dataset(), labels=labels.where(labels.index < 100, 1 - labels))
    before, after = _fit_and_score(method, dataset()), _fit_and_score(method, flipped)
    assert after.metrics["accuracy"] == pytest.approx(1 - before.metrics["accuracy"])
    np.testing.assert_array_equal(before.tested.scores, after.tested.scores)
    assert before.model.rule == after.model.rule
    assert before.choice == after.choice


@pytest.mark.parametrize("name", OF_CLASSES)
@pytest.mark.slow
def test_changing_test_features_changes_no_model(name):
    table = dataset().table.copy()
    table.loc[100:, "skill"] = 1e6
    before = _fit_and_score(small(name), dataset())
    after = _fit_and_score(small(name), replace(dataset(), table=table))
    assert before.model.encoder == after.model.encoder
    np.testing.assert_array_equal(before.train_quantiles, after.train_quantiles)


@pytest.mark.parametrize("name", [name for name in METHODS if method_class(name).unaware])
@pytest.mark.slow
def test_an_unaware_method_never_reads_a_protected_input(name):
    rows = problem()
    aware = replace(rows, inputs=rows.inputs + rows.protected, capacity=rows.capacity | {"sex": 3})
    assert "sex" not in [column.name for column in fitted(small(name), aware).model.columns]


@pytest.mark.parametrize(
    "name", [name for name in OF_CLASSES if not method_class(name).needs_groups]
)
@pytest.mark.slow
def test_shuffling_the_protected_columns_changes_nothing_where_groups_are_not_read(name):
    rows, order = problem(), np.random.default_rng(0).permutation(100)
    table = rows.table.assign(sex=rows.table["sex"].to_numpy()[order])
    shuffled = replace(rows, table=table, groups=Groups(rows.groups.codes[order], rows.groups.keys))
    scores = [fitted(small(name), r).model.predict(dataset().table) for r in (rows, shuffled)]
    pd.testing.assert_frame_equal(*scores, check_exact=True)
