"""Amounts of money, as labels and as inputs."""

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.data.loading import load_stored
from fairops.errors import InputError

PAY = np.arange(40) * 317 + 900
ROLES = {"label": "pay", "group": "sex", "regression": True}
AS_INPUT = ROLES | {"label": "hours"}


def saved(cells, delimiter=",", **others):
    table = {"sex": ["f", "m"] * 20, "hours": np.arange(40) % 7, "pay": cells, **others}
    pd.DataFrame(table).to_csv("t.csv", sep=delimiter, index=False)
    return "t.csv"


def european(form):
    return [form.format(pay).translate(str.maketrans(",.", ".,")) for pay in PAY]


@pytest.mark.parametrize("roles", [ROLES, AS_INPUT])
def test_two_currencies_in_a_column_are_refused(roles):
    file = saved([f"{'¥' if pay == PAY[5] else '$'}{pay}" for pay in PAY])
    with pytest.raises(InputError, match=r"mixes currencies: row 2 is '\$900', and row 7 is '¥"):
        fairops.load_dataset(data=file, **roles)


def test_categories_may_name_two_currencies():
    file = saved(PAY, account=["$ account", "€ account"] * 20)
    assert fairops.load_dataset(data=file, **ROLES).table["account"].nunique() == 2


@pytest.mark.parametrize("roles", [ROLES, AS_INPUT])
def test_whole_euros_between_commas_are_not_taken_for_thousandths(roles):
    file = saved(european("{:,} €"))
    with pytest.raises(InputError, match=r"row 3 is '1\.217 €', which could be 1\.217 or 1217"):
        fairops.load_dataset(data=file, **roles)
    assert fairops.load_dataset(data=file, **ROLES, decimal="comma").labels.tolist() == [*PAY]


def test_whole_dollars_beside_decimal_commas_are_not_taken_for_thousandths():
    file = saved([f"${pay:,}" for pay in PAY], ";", share=["0,5", "0,25"] * 20)
    with pytest.raises(InputError, match="--decimal point"):
        fairops.load_dataset(data=file, **ROLES)


def test_a_guess_that_gives_whole_amounts_stands():
    for file in (
        lambda: saved([f"${pay:,}" for pay in PAY]),
        lambda: saved(european("{:,} €"), ";", share=["0,5", "0,25"] * 20),
    ):
        assert fairops.load_dataset(data=file(), **ROLES).labels.tolist() == [*PAY]


def test_a_stored_result_keeps_the_reading_that_it_was_made_with():
    source = {"data": saved(european("{:,} €")), **AS_INPUT}
    as_then = fairops.load_dataset(**source, decimal="point")
    assert load_stored(source, as_then.digest).table["pay"][:2].tolist() == [900, 1.217]
