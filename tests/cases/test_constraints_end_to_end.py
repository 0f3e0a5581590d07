"""Constraints from the command line, a YAML file or Python reach the model that is handed over."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import fairops
from fairops import FairClassifier
from fairops.data.constraints import Constraints
from fairops.errors import FairopsWarning, InputError
from fairops.running.suites import default_suite
from tests.support import bumpy_loans

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")

TABLE = bumpy_loans()
X, Y = TABLE.drop(columns=["sex", "late"]), TABLE["late"]
ROLES = {"label": "late", "group": "sex"}
RISING = pd.concat([X[:50].assign(debt=debt) for debt in np.linspace(-2, 2, 20)], ignore_index=True)
SENTENCE = "the score for late = 1 never falls as debt rises"


def rises(scores):
    steps = np.diff(np.reshape(scores, (20, -1)), axis=0)
    return steps.min() >= 0 < steps.max()


@pytest.fixture
def benchmark(empty_store):
    TABLE.to_csv("loans.csv", index=False)
    Path("suite.yaml").write_text(
        "models: {Trees: {method: boosting, trees: 15}, Net: {method: mlp}}"
    )
    shared = {"data": "loans.csv", "suite": "suite.yaml", "protocol": "holdout", "jobs": 1}
    return lambda **options: fairops.benchmark(**shared, **ROLES, **options)


def test_a_promoted_model_is_monotone_and_says_so(benchmark):
    with pytest.warns(FairopsWarning, match="Net.*cannot be held monotone"):
        measured = benchmark(monotone=["Debt=up"], additive=True)
    assert benchmark(monotone={"debt": "up"}, additive=True).run_id == measured.run_id
    assert benchmark(models="Trees").run_id != measured.run_id
    promotion = fairops.promote(measured.run_id, name="loans", model="Trees")
    assert rises(fairops.predict(promotion.model_uri, RISING)["score"])
    assert SENTENCE in promotion.card
    with pytest.raises(InputError, match="Cannot train Net: the method 'mlp' cannot be held"):
        benchmark(models="Net", additive=True)


@pytest.mark.slow
def test_a_search_keeps_them_and_the_report_lists_them(benchmark):
    Path("grid.yaml").write_text("{trees: 5, learning_rate: [0.5]}")
    options = {"data": "loans.csv", "method": "boosting", "grid": "grid.yaml", "jobs": 1, **ROLES}
    found = fairops.pipeline(**options, monotone="debt=up")
    assert fairops.search(**options, metric="auc").study != found.search.study
    found.to_html("report.html")
    assert SENTENCE in Path("report.html").read_text()


def test_options_add_to_a_yamls_and_leave_the_digest():
    TABLE.to_csv("loans.csv", index=False)
    definition = {"data": "loans.csv", "monotone": {"debt": "up"}, **ROLES}
    Path("loans.yaml").write_text(json.dumps(definition))
    loaded = fairops.load_dataset("loans.yaml", monotone={"income": "down"}, additive=True)
    assert loaded.constraints == Constraints.of([("debt", 1), ("income", -1)], True)
    assert loaded.digest == fairops.load_dataset(data="loans.csv", **ROLES).digest
    assert not fairops.load_dataset("loans.yaml", drop="debt").constraints
    with pytest.raises(InputError, match="both up and down in 'debt'"):
        fairops.load_dataset("loans.yaml", monotone="debt=down")


def test_trees_are_the_default_suite_of_a_monotone_benchmark():
    loaded = fairops.load_dataset(data=TABLE, **ROLES, monotone="debt=up")
    assert default_suite(replace(loaded, suite="arl")) == "frontier"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": "dept=up"}, "Did you mean 'debt'"),
        ({"monotone": "city=up"}, "'city' is a category"),
        ({"monotone": "age=up", "edges": "age=0"}, "'age' is cut into buckets"),
        ({"monotone": "sex=up"}, "'sex' is no input"),
        ({"monotone": "late=up"}, "'late' is no input"),
        ({"monotone": "debt=up", "drop": "debt"}, "'debt' is no input"),
        ({"monotone": ["debt=up", "debt=down"]}, "both up and down"),
        ({"monotone": ["debt=up", "DEBT=down"]}, "both up and down"),
        ({"monotone": {"debt": 1}}, "should look like 'debt=up' or 'debt=down'"),
        ({"monotone": "debt"}, "should look like 'debt=up' or 'debt=down'"),
    ],
)
def test_a_bad_direction_is_refused_with_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        fairops.load_dataset(data=TABLE, **ROLES, **options)


def test_the_estimator_keeps_them_for_its_positive_class():
    estimator = FairClassifier("boosting", trees=15, monotone={"debt": "up"})
    assert rises(clone(estimator).fit(X, Y).predict_proba(RISING)[:, 1])
    turned = clone(estimator).set_params(positive=0, monotone={"debt": "down"})
    assert rises(turned.fit(X, Y).predict_proba(RISING)[:, 1])
    with pytest.raises(InputError, match="'mlp' cannot be held monotone"):
        FairClassifier("mlp", monotone={"debt": "up"}).fit(X, Y)


def test_an_estimator_that_was_pickled_without_them_opens():
    estimator = FairClassifier("boosting", trees=2)
    del vars(estimator)["monotone"], vars(estimator)["additive"]
    assert clone(pickle.loads(pickle.dumps(estimator))).fit(X, Y).monotone is None
