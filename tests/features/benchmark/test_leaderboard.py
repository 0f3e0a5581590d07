import pytest

from fairops.features.benchmark import Leaderboard
from fairops.model.policy import Policy
from fairops.render.descriptions import FLAGS


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_leaderboard_of_many_protected_columns_is_not_fragmented():
    model = {"accuracy": 0.8, "method": "boosting", **dict.fromkeys(FLAGS, False)}
    table = Leaderboard.of({"Trees": model}, Policy(), ["sex", "race", "age", "city"]).table
    assert table.shape[1] > 100  # where pandas begins to warn
    assert table.reset_index().loc[0, ["model", "accuracy"]].tolist() == ["Trees", 0.8]
