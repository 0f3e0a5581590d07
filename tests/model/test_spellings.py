"""Categories that have passed through `pandas.read_csv` are read as they were written."""

import io

import pandas as pd
import pytest

from fairops.errors import InputError
from fairops.model.columns import Column
from fairops.model.encoder import Encoder
from fairops.model.fitted import FittedModel, GroupThresholds
from fairops.model.predictors import Constant
from fairops.model.spellings import lost_spellings, restored
from fairops.values import numbered

LONG = "12345678901234567"


def model_of(cells, **rules):
    column = Column("code", "category", **rules)
    return FittedModel(Encoder.fit(pd.DataFrame({"code": cells}), [column]), Constant(0.5))


def through_csv(model, cells):
    text = pd.DataFrame({"code": cells}).to_csv()
    return restored(numbered(pd.read_csv(io.StringIO(text))), lost_spellings(model))


@pytest.mark.parametrize(
    ("known", "sent", "rules"),
    [
        (["02139", "10001", None], ["02139", None, "10001", "7"], {}),
        (["NA", "EU"], ["NA"], {}),
        (["None", "1", "2"], ["None", "2"], {}),
        (["1.10", "1e3", "+5", "-01", "x"], ["1.10", "1e3", "+5", "-01"], {}),
        (["True", "False", "01", "N/A"], ["True", "False", "N/A"], {}),
        ([LONG, LONG[:-1] + "8"], [LONG, LONG[:-1] + "8"], {}),
        (["01", "1", "NA", "x"], ["01", "NA"], {"rename": (("01", "1"), ("NA", "America"))}),
        (["01", "2"], ["01", "2"], {"rename": (("01", "first"),), "rest": "others"}),
        (["NA", None, "1", "00"], ["NA", None, "1", "00"], {"missing": ("NA", "00")}),
    ],
)
def test_a_cell_that_one_category_fits_is_that_category(known, sent, rules):
    model = model_of(known, **rules)
    expected = model.encoder.encode(pd.DataFrame({"code": sent})).codes
    assert model.encoder.encode(through_csv(model, sent)).codes.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("known", "sent"),
    [
        (["1.1", "1.10"], ["1.10"]),
        (["NA", "None"], ["NA"]),
        ([LONG, LONG[:-1] + "8"], [LONG, None]),
    ],
)
def test_a_cell_that_several_fit_is_refused(known, sent):
    with pytest.raises(InputError, match="row 1 could be"):
        through_csv(model_of(known), sent)


def test_a_group_keeps_its_own_threshold():
    rule = GroupThresholds((Column("code", "category"),), (("NA",), ("EU",)), (0.1, 0.9), 0.7)
    model = FittedModel(Encoder((), ()), Constant(0.5), rule)
    assert list(model.predict(through_csv(model, ["NA", "EU"]))["prediction"]) == [1, 0]


def test_plain_categories_need_no_look():
    assert lost_spellings(model_of(["1", "2.5", "EU", "none", None])) == {}
