import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import fairops
from fairops.data.protocols import PROTOCOLS, make_splits
from fairops.data.splits import splits_digest, training_part
from fairops.errors import InputError
from fairops.features.analyze.significance import valid_tests
from fairops.metrics import Groups


def test_5x2_is_five_different_halvings_stratified_by_label_and_group():
    data = fairops.load_dataset("titanic")
    splits, cells = (
        make_splits(data, "5x2"),
        2 * Groups.of(data.groups).codes + data.labels.to_numpy(),
    )
    assert len({split.test.tobytes() for split in splits}) == 10
    for first, second in zip(splits[::2], splits[1::2], strict=True):
        np.testing.assert_array_equal(first.train, second.test)
        assert sorted([*first.train, *first.test]) == list(range(889))
        assert np.abs(np.bincount(cells[first.train]) - np.bincount(cells[first.test])).max() <= 1
    assert splits_digest(splits) == splits_digest(make_splits(data, "5x2"))
    assert splits_digest(splits) != splits_digest(make_splits(data, "5x2", seed=1))


def test_holdout_is_scikit_learn_s_split_with_the_dissertation_s_seeds():
    splits = make_splits(fairops.load_dataset("titanic"), "holdout")
    for split, seed in zip(splits, (13, 29, 42, 55, 73), strict=True):
        train, test = train_test_split(np.arange(889), test_size=0.3, random_state=seed)
        assert (list(split.train), list(split.test)) == (sorted(train), sorted(test))


def test_fixed_repeats_the_dataset_s_own_split_with_ten_seeds():
    data = fairops.load_dataset("compas")
    splits = make_splits(data, "fixed")
    assert len({split.seed for split in splits}) == 10
    assert all(set(split.test) == set(data.test_rows) for split in splits)
    assert set(training_part(data)) == set(range(7214)) - set(data.test_rows)


def test_a_dataset_with_no_split_has_a_70_percent_training_part_and_no_fixed_protocol():
    data = fairops.load_dataset("german")
    assert len(training_part(data)) == 700
    with pytest.raises(InputError, match="own test part"):
        make_splits(data, "fixed")


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_protocols_splits_and_default_test_fit_its_design(protocol):
    compas = fairops.load_dataset("compas", time="priors_count" if protocol.needs_times else None)
    splits = make_splits(compas, protocol.name)
    assert protocol.default_test in valid_tests(protocol)
    assert not any(set(split.train) & set(split.test) for split in splits)
    assert (len({split.test.tobytes() for split in splits}) == 1) == protocol.has_one_test_set
    if protocol.design == "5x2":
        trains, tests = [s.train.tolist() for s in splits], [s.test.tolist() for s in splits]
        assert (len(splits), trains[::2]) == (10, tests[1::2])
