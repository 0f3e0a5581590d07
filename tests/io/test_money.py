"""Amounts of money, as labels and as inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairops
from fairops.data.loading import load_stored
from fairops.errors import InputError
from fairops.io.reading import read_table
from fairops.model.columns import Column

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


@pytest.mark.parametrize(
    "cells",
    [
        [f"USD {pay:,.2f}" for pay in PAY],
        [f"CHF {pay:,}".replace(",", "'") for pay in PAY],
        european("{:,.2f} EUR"),
        [f"{cell}\xa0kr." for cell in european("{:,.2f}")],
        european("{:,.2f} zł"),
        european("R$ {:,.2f}"),
    ],
)
def test_a_currency_may_be_a_word(cells):
    file = saved(cells)
    assert fairops.load_dataset(data=file, **ROLES).labels.tolist() == [*PAY]
    assert fairops.load_dataset(data=file, **AS_INPUT).table["pay"].tolist() == [*PAY]


def test_two_currency_codes_are_refused():
    file = saved([f"{pay} {'JPY' if pay == PAY[5] else 'EUR'}" for pay in PAY])
    with pytest.raises(InputError, match="row 2 is '900 EUR', and row 7 is '2485 JPY'"):
        fairops.load_dataset(data=file, **AS_INPUT)


@pytest.mark.parametrize("cells", [["EUR12", "EUR15"], ["EUR", "USD"], ["CAD 2D", "CAD 3D"]])
def test_other_texts_with_a_currency_code_are_categories(cells):
    assert set(fairops.load_dataset(data=saved(cells * 20), **AS_INPUT).table["pay"]) == {*cells}


def test_units_and_a_total_are_skipped_among_amounts_with_a_code():
    rows = [f"{'fm'[pay % 2]},{pay % 7},USD {pay}" for pay in PAY]
    Path("t.csv").write_text(
        "\n".join(["sex,hours,pay", ",,a month", *rows, f"Total,,USD {PAY.sum()}"])
    )
    assert fairops.load_dataset(data="t.csv", **ROLES).labels.tolist() == [*PAY]


def test_a_stored_result_keeps_such_amounts_as_the_categories_that_it_had():
    source = {"data": saved(["USD 10", "USD 20"] * 20), **AS_INPUT}
    as_then = fairops.load_dataset(**source, category="pay")
    assert load_stored(source, as_then.digest).digest == as_then.digest


def test_new_rows_are_read_as_the_training_rows_were():
    table = read_table(saved([f"USD {pay:,}" if pay > PAY[0] else "" for pay in PAY]))
    read = table.numbers.for_model([Column("pay", "number")])["pay"]
    np.testing.assert_array_equal(read, [np.nan, *PAY[1:]])
