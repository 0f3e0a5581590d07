"""A fitted model as the incumbent: its own scores, decisions, constraints and explanation."""

import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import fairops
from fairops.errors import InputError
from fairops.features.alternatives.job import checked_job
from tests.commands.stored import store
from tests.outside.tables import fitted, inputs, labels, lightgbm, loans, prepared

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE = loans(1500, 7)
ROLES = {"label": "bad", "favorable": "no", "group": "sex"}


def job(model, force=False, data=TABLE, **options):
    own = dict.fromkeys(["incumbent_score", "cutoff", "suite", "grid", "candidates", "study"])
    return checked_job(None, data, own | {"incumbent": model}, ROLES | options, force)


def on_reserved(found):
    rows = found.reserve.reserved
    return found.incumbent.take(rows).on(found.everything.take(rows, 0)), TABLE.iloc[rows]


@pytest.mark.parametrize("name", ["own cut", "forest"])
def test_a_model_of_other_rows_keeps_its_scores_and_its_own_decisions(name):
    own, rows = on_reserved(found := job(fitted(name)))
    np.testing.assert_allclose(own.scores, fitted(name).predict_proba(inputs(rows))[:, 1])
    assert own.decisions.tolist() == fitted(name).predict(inputs(rows)).tolist()
    assert not found.incumbent.in_use.is_refitted
    found = job(fitted(name), select=0.3)
    selecting = found.incumbent.take(found.reserve.searched).on(found.training)
    assert selecting.value("selection_rate") == pytest.approx(0.3, abs=0.01)


def memorizing():
    return make_pipeline(prepared(), RandomForestClassifier(15))


@pytest.mark.parametrize("share", [1, 0.9])
def test_a_model_that_learned_from_the_rows_is_tested_only_on_rows_that_it_did_not(share):
    seen, later = TABLE.sample(frac=share, random_state=0), loans(3000, 8)
    model = memorizing().set_params(randomforestclassifier__random_state=0)
    model.fit(inputs(seen), labels(seen))
    truth = roc_auc_score(labels(later), model.predict_proba(inputs(later))[:, 1])
    own, rows = on_reserved(found := job(model))
    assert roc_auc_score(labels(rows), model.predict_proba(inputs(rows))[:, 1]) > truth + 0.08
    validated = found.incumbent.take(found.reserve.searched).on(found.training)
    assert [own.value("auc"), validated.value("auc")] == pytest.approx([truth] * 2, abs=0.04)

    flipped = TABLE.copy()
    flipped.loc[rows.index, "bad"] = rows["bad"].to_numpy()[::-1]
    assert (job(model, data=flipped).incumbent.values == found.incumbent.values).all()


def test_a_model_that_is_better_for_having_more_rows_is_not_replaced():
    many = loans(30_000, 9)
    model = lightgbm(n_estimators=100).fit(inputs(many), labels(many))
    assert not job(model).incumbent.in_use.is_refitted


def test_one_that_learned_from_the_rows_and_cannot_be_fitted_again_is_refused():
    frozen = FrozenEstimator(memorizing().fit(inputs(TABLE), labels(TABLE)))
    with pytest.raises(InputError, match=r"probably learned from them.* add --force"):
        job(frozen)
    assert not job(frozen, force=True).incumbent.in_use.is_checked


def test_the_candidates_keep_its_monotone_constraints():
    past = loans()
    plain = lightgbm(monotone_constraints=[-1, 0, 1, 0, 0]).fit(inputs(past), labels(past))
    piped = make_pipeline(prepared(), lightgbm(monotone_constraints=[-1, 1, *[0] * 9]))
    for model in (plain, plain.booster_, piped.fit(inputs(past), labels(past))):
        assert dict(job(model).constraints.monotone) == {"Monthly income": -1, "debt": 1}


def test_a_stored_model_of_fairops_is_an_incumbent_too():
    model = store(loans(), "model", label="bad")
    own, rows = on_reserved(job("model"))
    np.testing.assert_allclose(own.scores, model.decide(rows)[0])
    assert own.decisions.tolist() == model.decide(rows)[1].tolist()


def test_a_mismatch_with_the_table_is_named():
    model = clone(fitted("linear")).fit(inputs(past := loans()), past["bad"])
    with pytest.raises(InputError, match="with --positive 'yes'"):
        job(model, positive="no")
    with pytest.raises(InputError, match=r"needs the column 'debt'.* --incumbent-score score"):
        job(model, drop="debt")


@pytest.mark.slow
def test_the_document_explains_the_model_itself_and_a_repeat_trains_nothing(empty_store):
    model = fitted("lightgbm")
    options = ROLES | {"data": TABLE, "incumbent": model, "tolerance": 0.2, "jobs": 1}
    found = fairops.alternatives(**options)
    assert "stand-in" not in found.document
    assert "The model LGBMClassifier" in found.document
    assert not [warning for warning in found.warnings if "fitted on these rows" in warning]
    (gap,) = fairops.explain(model, on_reserved(job(model))[1], group="sex").gaps
    shown = re.search(r'title="Monthly income: −?([\d.]+) ', found.document)[1]
    assert float(shown) == pytest.approx(abs(gap.contributions["Monthly income"]), abs=0.01)
    assert fairops.alternatives(**options).trained == 0
