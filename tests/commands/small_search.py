"""Searches for alternatives that take seconds: the same candidates, with a tenth of the trees."""

from fairops.features.alternatives import candidates

INCUMBENT = {"method": "boosting", "trees": 12, "learning_rate": 0.3}


def shrink():
    for settings in candidates._SIZES.values():
        settings.update(trees=15, learning_rate=0.3, ascent=3)
