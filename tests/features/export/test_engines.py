"""Whatever the table, each engine decides as `predict` does."""

import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import psycopg2
import pytest

import fairops
from fairops.errors import InputError
from fairops.model.columns import Column
from fairops.model.encoder import CategoryCoding, Encoder, NumberCoding
from fairops.model.fitted import FittedModel, GroupThresholds
from fairops.model.predictors import Constant, Mixture, Network, Trees, Vote
from tests.features.export.awkward import ADDITIVE, TREES, Awkward, awkward, cut_at, saved
from tests.features.export.running import assert_alike, in_database, in_onnxruntime

DIALECTS = ["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.slow)]


@pytest.fixture
def url(dialect, request):
    return request.getfixturevalue("databases")[0] if dialect == "postgres" else None


def with_group_cuts(table, model):
    """One of the four groups is left to the common cut."""
    groups = (("female", "<4"), ("female", ">=4"), ("male", "(missing)"), ("male", ">=4"))
    cuts = tuple(table.random.uniform(0.2, 0.8, 4))
    return replace(model, rule=GroupThresholds(table.protected, groups, cuts, 0.45))


def mixed(table, kind):
    model = table.model(TREES)
    members = [model.predictor, table.model(ADDITIVE).predictor, table.network().predictor]
    return replace(model, predictor=kind([*members, Constant(1.0)], np.array([0.3, 0.3, 0.2, 0.2])))


MODELS = {
    "trees": lambda table: table.model(TREES),
    "additive": lambda table: with_group_cuts(table, table.model(ADDITIVE, additive=True)),
    "linear": lambda table: table.network(),
    "two linear layers": lambda t: with_group_cuts(t, t.network(3, activation="linear")),
    "relu": lambda table: table.network(6, 4),
    "leaky": lambda t: with_group_cuts(t, t.network(5, activation="leaky_relu")),
    "mixture": lambda table: mixed(table, Mixture),
    "vote": lambda table: mixed(table, Vote),
    "logistic": lambda table: table.model({"method": "logistic", "epochs": 3}),
    "mlp": lambda table: table.model({"method": "mlp", "hidden": [5], "epochs": 3}),
    "thresholds": lambda table: table.model({"method": "thresholds", "folds": 2, "base": TREES}),
    "reductions": lambda table: table.model({"method": "reductions", "rounds": 2, "trees": 3}),
}
NETWORKS, CARDS = ("relu", "leaky", "mlp"), ("additive", "linear", "two linear layers", "logistic")


def assert_decided_alike(kind, seed, dialects, url=None):
    table = Awkward(seed)
    model = MODELS[kind](table)
    rows = table.hard_rows(model)
    if not model.rule:  # The cut is one row's very score.
        scores = fairops.predict(saved(model), rows, force=True)["score"]
        model = cut_at(model, scores.quantile(0.5, interpolation="lower"))
    expected = fairops.predict(folder := saved(model), rows, force=True)
    assert 0.05 < expected["prediction"].mean() < 0.95
    assert_alike(in_onnxruntime(folder, rows), expected)
    for dialect in () if kind in NETWORKS else dialects:
        given = in_database(folder, rows, dialect, url if dialect == "postgres" else None)
        assert list(given) == [*rows, "score", "prediction"]
        assert_alike(given, expected)
    for out in ("card.csv", "card.xlsx") if kind in CARDS else ():
        check = fairops.export(folder, "scorecard", out, check=rows).check
        assert (check.rows, check.first_difference) == (len(rows), None)


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(list(MODELS)[:8])))
def test_awkward_tables_are_decided_alike(kind, seed):
    assert_decided_alike(kind, seed, ["sqlite", "duckdb"])


@pytest.mark.parametrize(("seed", "kind"), list(enumerate([*MODELS, *list(MODELS)[:4]], 100)))
def test_awkward_tables_are_decided_alike_in_postgres_too(kind, seed, databases):
    assert_decided_alike(kind, seed, ["sqlite", "duckdb", "postgres"], databases[0])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_columns_may_have_any_type(dialect, url):
    table = awkward(0)
    folder, rows = saved(table.network()), table.table.head(60)
    name = {role: column.name for role, column in table.columns.items()}
    expected = fairops.predict(folder, rows, force=True)

    texts = rows.astype(object).map(str, na_action="ignore").fillna("").astype("str")
    texts[name["learned"]] = texts[name["learned"]].replace("", " N/A")
    texts[name["whole"]] = texts[name["whole"]].replace("-3", "N.A.")
    assert_alike(in_database(folder, texts, dialect, url), expected)

    typed = rows.astype({name["codes"]: float, name["flag"]: bool})
    typed[name["flags"]] = typed[name["flags"]] == "True"
    kinds = {"whole": "INTEGER", "learned": "NUMERIC(9, 3)", "single": "REAL", "buckets": "REAL"}
    kinds |= {"flag": "BOOLEAN", "flags": "BOOLEAN"}
    types = {name[role]: kind for role, kind in kinds.items()}
    assert_alike(in_database(folder, typed, dialect, url, types), expected)

    whole = (typed[name["codes"]] != 2.5).to_numpy()
    for kind in ("INTEGER", "NUMERIC(9, 2)"):
        given = in_database(folder, typed[whole], dialect, url, types | {name["codes"]: kind})
        assert_alike(given, expected[whole])


def of_x(predictor, **coding):
    number = NumberCoding(Column("x", "number"), 0.0, 0.0, 1.0, **coding)
    return FittedModel(Encoder((number,), ()), predictor)


LINE = Network([np.ones((1, 1))], [np.zeros(1)], ["linear"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_text_that_is_no_number_stops_the_query(dialect, url):
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg2.Error), match="1,200"):
        in_database(saved(of_x(LINE)), pd.DataFrame({"x": ["3", "1,200"]}), dialect, url)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_huge_margins_and_nan_are_scored(dialect, url):
    rows = pd.DataFrame({"x": ["-1e9", "-800", "800", "1e300", "NaN"]})
    types = None if dialect == "sqlite" else {"x": "DOUBLE PRECISION"}
    expected = {"score": [0, 0, 1, 1, 0.5], "prediction": [0, 0, 1, 1, 0]}
    assert_alike(in_database(saved(of_x(LINE)), rows, dialect, url, types), expected)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_numbers_halfway_between_two_float32_are_rounded_alike(dialect, url):
    rows = pd.DataFrame({"x": 1 + np.arange(-40, 40) * 2.0**-25})
    steep = Network([np.full((1, 1), 1e6)], [np.array([-1e6])], ["linear"])
    model = of_x(steep, precision="single")
    assert_alike(in_database(saved(model), rows, dialect, url), model.predict(rows))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_scored_table_keeps_its_columns_and_gets_two_more(dialect, url):
    rows = pd.DataFrame({"score": [9.0], "x": [-800.0], "prediction": [7]})
    given = in_database(saved(of_x(LINE)), rows, dialect, url)
    np.testing.assert_allclose(given, [[9, -800, 7, 0, 0]], atol=1e-9)


def test_a_model_wider_than_the_database_is_refused():
    numbers = [NumberCoding(Column(f"n{k}", "number"), 0.0, 0.0, 1.0) for k in range(1700)]
    wide = FittedModel(Encoder(tuple(numbers), ()), replace(LINE, kernels=[np.ones((1700, 1))]))
    with pytest.raises(InputError, match="PostgreSQL allows 1,664"):
        fairops.export(saved(wide), "sql", "model.sql", dialect="postgres")


def chain(depth, trees, random):
    """Trees that are each one long branch, which turns now left and now right."""
    feature = np.tile(np.append(np.tile([0, -1], depth), -1), trees)
    nodes = np.arange(len(feature))
    level = nodes % (2 * depth + 1) // 2
    turns = level % 2 == 1
    threshold = np.where(turns, 1, -1) * (1 - level / depth) + random.normal(0, 0.01, len(nodes))
    left, right = nodes + 1 + turns, nodes + 2 - turns
    value, roots = random.normal(0, 0.1, len(nodes)), nodes[:: 2 * depth + 1]
    return Trees([], 0.1, roots, feature, threshold, left, right, value)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(("depth", "trees"), [(120, 2), (1, 1100)])
def test_deep_trees_and_many_trees_fit_the_parsers(depth, trees, dialect, url):
    model = of_x(chain(depth, trees, np.random.default_rng(0)))
    rows = pd.DataFrame({"x": np.linspace(-1.1, 1.1, 50)})
    assert_alike(in_database(saved(model), rows, dialect, url), model.predict(rows))


def test_scores_one_bit_either_side_of_the_cut_are_decided_alike_by_any_threads():
    model = of_x(chain(6, 120, np.random.default_rng(1)))
    rows = pd.DataFrame({"x": np.linspace(-1, 1, 7)})
    for place, score in enumerate(model.predict(rows)["score"]):
        cut = cut_at(model, np.nextafter(score, 0) if place % 2 else score)
        expected = cut.predict(rows)
        assert expected["prediction"][place] == place % 2
        assert_alike(in_onnxruntime(saved(cut), rows, threads=3), expected)
        assert_alike(in_database(saved(cut), rows, "sqlite"), expected)


def test_a_thousand_long_categories_are_told_apart():
    levels = tuple(f"{'a long name ' * 8}{number}" for number in range(1000))
    encoder = Encoder((), (CategoryCoding(Column("job", "category"), levels, pooled=True),))
    weights = np.random.default_rng(0).normal(size=(1001, 1))
    model = FittedModel(encoder, Network([weights], [np.zeros(1)], ["linear"]))
    rows = pd.DataFrame({"job": [*map(str.upper, levels[::7]), "new"]})
    assert_alike(in_onnxruntime(saved(model), rows), model.predict(rows))
    assert_alike(in_database(saved(model), rows, "sqlite"), model.predict(rows))


def test_onnx_takes_one_row_or_none():
    table = awkward(0)
    folder = saved(model := with_group_cuts(table, table.model(TREES)))
    for rows in (table.table.head(1), table.table.head(0)):
        assert_alike(in_onnxruntime(folder, rows), model.predict(rows))


@pytest.mark.parametrize(("value", "prediction"), [(0.0, 0), (0.5, 0), (0.51, 1), (1.0, 1)])
def test_a_constant_needs_no_columns(value, prediction):
    folder, rows = saved(FittedModel(Encoder((), ()), Constant(value))), pd.DataFrame({"a": [1, 2]})
    assert in_database(folder, rows, "sqlite").to_numpy().tolist() == [
        [1, value, prediction],
        [2, value, prediction],
    ]
    for format, out in {"onnx": "m.onnx", "scorecard": "m.csv"}.items():
        assert fairops.export(folder, format, out, check=rows).check.first_difference is None
    assert fairops.export(folder, "sql", "m.sql", check=rows, dialect="duckdb").passed
