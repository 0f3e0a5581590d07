"""Searches for alternatives that take seconds: the same candidates, with a tenth of the trees."""

from importlib.util import find_spec

INCUMBENT = {"method": "boosting", "trees": 12, "learning_rate": 0.3}


def shrink():
    if not find_spec("fairops.features.alternatives"):  # No other feature's tests need it.
        return
    from fairops.features.alternatives import candidates

    for settings in candidates._KINDS.values():
        settings.update(trees=15, learning_rate=0.3, ascent=3)
