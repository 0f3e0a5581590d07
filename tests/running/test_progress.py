import pytest

from fairops.running.progress import time_left


@pytest.mark.parametrize(
    ("share", "elapsed", "text"),
    [
        (0, 600, "estimating time left"),
        (0.12, 24, "estimating time left"),
        (0.6, 39, "about 0:26 left"),
        (0.1, 125, "about 18:45 left"),
        (1, 60, "about 0:00 left"),
    ],
)
def test_the_time_left_waits_until_start_up_no_longer_dominates(share, elapsed, text):
    assert time_left(share, elapsed) == text
