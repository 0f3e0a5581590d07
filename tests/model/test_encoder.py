from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from fairops.model.columns import Column
from fairops.model.encoder import MAX_CATEGORIES, Encoder
from fairops.model.fitted import GroupThresholds

PORT = Column("port", "category")


def test_it_agrees_with_scikit_learn_s_encoders_on_unseen_rows():
    rng = np.random.default_rng(0)
    train, test = (
        pd.DataFrame(
            {"a": rng.normal(size=50), "b": rng.normal(size=50), "port": rng.choice(ports, 50)}
        )
        for ports in (["C", "S"], ["C", "Q", "S"])
    )
    encoder = Encoder.fit(train, [Column("a", "number"), Column("b", "number", "minmax"), PORT])
    oracles = (
        StandardScaler(),
        MinMaxScaler(),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    expected = [
        o.fit(train[[name]]).transform(test[[name]]) for o, name in zip(oracles, train, strict=True)
    ]
    np.testing.assert_allclose(encoder.encode(test).dense(), np.hstack(expected))


def test_gaps_take_the_median_and_an_indicator_and_a_constant_column_stays_small():
    train = pd.DataFrame({"a": [1, 2, 9, None], "b": [0.1, 0.1, 0.1, None]})
    encoder = Encoder.fit(train, [Column("a", "number", "none"), Column("b", "number")])
    encoded = encoder.encode(pd.DataFrame({"a": [None, 100], "b": [0.1, 1.1]}))
    np.testing.assert_allclose(encoded.dense(), [[2, 0, 1, 0], [100, 1, 0, 0]], atol=1e-12)


def test_rare_and_unseen_categories_share_one_code():
    encoder = Encoder.fit(pd.DataFrame({"port": [*"SSSCCCQR"]}), [PORT], min_rows=2)
    assert encoder.encode(pd.DataFrame({"port": [*"CsQRZ"]})).codes[:, 0].tolist() == [
        0,
        1,
        2,
        2,
        2,
    ]


def test_only_the_commonest_of_many_categories_are_kept():
    encoder = Encoder.fit(pd.DataFrame({"port": [*map(str, range(10_000)), "9999"]}), [PORT])
    assert encoder.widths == (MAX_CATEGORIES + 1,)
    assert "9999" in encoder.categories[0].levels


@pytest.mark.parametrize(
    ("trained", "given", "codes"),
    [
        (["02139", "10001"], [2139, 10001, 7], [0, 1, -1]),
        (["001", "01"], ["01", "1"], [1, -1]),
        ([False, True], [1, 0], [1, 0]),
        (["2024-01-01", "2024-01-02"], pd.to_datetime(["2024-01-02"]), [1]),
    ],
)
def test_a_category_that_a_spreadsheet_has_retyped_is_still_known(trained, given, codes):
    encoder = Encoder.fit(pd.DataFrame({"port": trained}), [PORT])
    assert list(encoder.encode(pd.DataFrame({"port": given})).codes[:, 0]) == codes
    rule = GroupThresholds((PORT,), tuple((str(name),) for name in trained), (0, 1), -1)
    assert list(rule.of(pd.DataFrame({"port": given}))) == codes


ODD_CELLS = [1, 2.0, True, "1", " c ", "C", "S", "?", "", None, np.nan, pd.NA, "02139", 2139, "new"]


@pytest.mark.parametrize(
    "port",
    [PORT, replace(PORT, missing=("?",)), replace(PORT, rename=(("C", "S"),), rest="other")],
)
@pytest.mark.parametrize("trained", [["C", "S", "1", "2", "02139"], ["true", "1", "?", None, "C"]])
def test_a_cell_alone_gets_the_code_that_it_gets_in_a_long_column(port, trained):
    (coding,) = Encoder.fit(pd.DataFrame({"port": trained}), [port]).categories
    for cell in ODD_CELLS:
        long = coding.encode(pd.Series([cell] * 1001, dtype=object))[0]
        for kind in (object, None, "category"):
            assert coding.encode(pd.Series([cell], dtype=kind)).tolist() == [long], (cell, kind)


@pytest.mark.parametrize("kind", [float, "float32", "Float64", "int16", object])
def test_few_rows_get_the_very_numbers_that_they_get_in_a_long_table(kind):
    usual = np.arange(40) / 10
    train = pd.DataFrame({"plain": usual, "gaps": np.where(usual < 1, np.nan, usual)})
    train = train.assign(single=np.float32(usual), far=[*usual[1:], 1e9], code=usual, floor=usual)
    own = {"code": {"missing": ("-9",)}, "floor": {"floor": True}}
    encoder = Encoder.fit(train, [Column(name, "number", **own.get(name, {})) for name in train])
    cells = [0.3, -9, 30_000, *[np.nan] * (kind != "int16")]
    rows = pd.DataFrame(dict.fromkeys(train.columns[::-1], cells)).astype(kind)
    long = encoder.encode(pd.concat([rows] * 400)).numbers
    np.testing.assert_array_equal(encoder.encode(rows).numbers, long[: len(rows)])
