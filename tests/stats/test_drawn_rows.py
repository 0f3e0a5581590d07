import numpy as np

from fairops.stats.drawn_rows import DrawnRows


def test_products_and_sums_are_those_of_the_copied_rows():
    random = np.random.default_rng(0)
    shared, rows = random.random((700, 9), np.float32), random.integers(700, size=1500)
    factors, kept = random.random((1500, 1), np.float32), random.random(1500) < 0.6
    copied, drawn = ((own[rows] * factors)[kept] for own in (shared, DrawnRows.of(shared)))
    np.testing.assert_allclose(drawn.sum(0), copied.sum(0), rtol=1e-5)
    for values in (random.random(len(copied)), random.random((3, len(copied)))):
        np.testing.assert_allclose(values @ drawn, values @ copied, rtol=1e-5)
    nothing = drawn[np.zeros(len(drawn), bool)]
    assert (np.ones((2, 0)) @ nothing).tolist() == [[0] * 9] * 2
