import pytest

from fairops.errors import InputError
from fairops.metrics.requirements import Requirement


@pytest.mark.parametrize(
    ("text", "value", "met"),
    [
        ("dem_disp>=0.9", 1 - (0.8 - 0.7), True),
        ("dem_disp>0.9", 0.9, False),
        (" DEM_DISP >= .9 ", 0.8999, False),
        ("dem_disp<=0.5", 0.4, True),
        ("dem_disp>=0", float("nan"), False),
        ("dem_disp<=1", None, False),
    ],
)
def test_is_met(text, value, met):
    assert Requirement.parse(text).is_met({"dem_disp": value}) is met


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dem_disp", "quotation"),
        ("demdisp>=0.9", "Did you mean 'dem_disp'"),
        ("auc>=90", "0 and 1"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        Requirement.parse(text)
