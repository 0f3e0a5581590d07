import warnings

import pytest

from fairops.errors import FairopsWarning


@pytest.fixture(autouse=True)
def _read_notices_from_results():
    with warnings.catch_warnings(action="ignore", category=FairopsWarning):
        yield
