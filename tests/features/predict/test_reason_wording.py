"""Reasons that a person can be sent: values, directions, the lender's codes, and serving."""

from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairops
from fairops.data.problem import Problem
from fairops.data.summarizing import for_storing
from fairops.errors import FairopsWarning, InputError
from fairops.features.predict import carrying_codes
from fairops.methods.boosting import Boosting
from fairops.tracking.models import save_model
from tests.commands.stored import store
from tests.outside.tables import NUMBERS, fitted, inputs, labels, lightgbm, loans

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE, NEW = loans(), loans(200, 1)
CODES = """
010: {inputs: monthly income, when: too low, text: Your income is too low}
011: {inputs: Monthly income, when: empty, text: We could not verify your income}
020: {inputs: [debt, years], text: =Your debts are high for your time at work}
030: {inputs: [home, a column of another model], text: Your kind of housing}
"""


def reasons(model, rows=NEW, count=5, **options):
    """One row for each reason."""
    options = {"background": TABLE[:100], "favorable": 0} | options
    scored = fairops.predict(model, rows, reasons=count, **options)
    parts = [
        scored.filter(like=f"reason_{k}").rename(columns=lambda name: name[9:] or "input")
        for k in range(1, count + 1)
    ]
    return pd.concat(parts).dropna(subset="input").join(scored["reason_note"])


def test_each_reason_has_the_persons_value_and_a_monotone_models_direction():
    model = lightgbm(monotone_constraints=[-1, 0, 1, 0, -1], n_estimators=40, min_child_samples=5)
    found = reasons(model.fit(inputs(TABLE), labels(TABLE)))
    for row, one in found.iterrows():
        cell = NEW.loc[row, one["input"]]
        assert (
            pd.isna(one["value"]) if pd.isna(cell) else one["value"] == str(cell).removesuffix(".0")
        )
        assert (one["direction"] == "empty") == pd.isna(cell)
    ways = found[found["direction"] != "empty"].fillna("").groupby("input")["direction"].agg(set)
    assert ways[["home", "region", "debt"]].tolist() == [{""}, {""}, {"too high"}]
    assert ways["Monthly income"] - {""} == ways["years"] - {""} == {"too low"}


def test_some_other_number_in_the_direction_given_would_help_that_person():
    model = lightgbm(n_estimators=60, min_child_samples=3).fit(inputs(TABLE), labels(TABLE))
    found = reasons(model, NEW[:60]).query("direction in ('too high', 'too low')")
    assert len(found) > 30
    for row, one in found.iterrows():
        own, others = NEW.loc[row, one["input"]], TABLE[one["input"]][:100]
        others = others[others < own if one["direction"] == "too high" else others > own]
        tried = inputs(NEW).loc[[row] * (len(others) + 1)].assign(**{one["input"]: [own, *others]})
        before, *after = model.predict_proba(tried)[:, 1]
        assert min(after) < before


def far_from_nine(table):
    return abs(table - 9)


def test_the_direction_is_the_way_that_helps_and_not_the_side_of_the_usual():
    """The best number is 9, well under the median, so 13 is too high though it is below that."""
    years = pd.DataFrame({"years": np.arange(100) % 40})
    model = make_pipeline(FunctionTransformer(lambda t: far_from_nine(t).clip(upper=3)))
    model.steps.append(("line", LogisticRegression()))
    model.fit(years, far_from_nine(years["years"]) > 2)
    found = reasons(model, pd.DataFrame({"years": [3, 9, 13, 35]}), 1, background=years)
    assert found["direction"].to_dict() == {0: "too low", 2: "too high", 3: "too high"}


def test_inputs_of_a_set_count_together_under_the_lenders_code():
    Path("codes.yaml").write_text(CODES)
    model = fitted("lightgbm")
    found = reasons(model, count=1, reason_codes="codes.yaml")
    parts = fairops.explain(model, NEW, group="sex", background=TABLE[:100]).contributions
    joined = parts.eval("debt = debt + years").drop(columns="years").loc[found.index]
    assert found["input"].replace("years", "debt").equals(joined.idxmax(axis=1).astype("str"))
    assert (joined.idxmax(axis=1) != parts.loc[found.index].idxmax(axis=1)).any()
    with pytest.warns(FairopsWarning, match="No reason code fits .*'region' in"):
        every = reasons(fitted("linear"), reason_codes="codes.yaml").fillna("")
    given = set(every[["input", "direction", "code", "text"]].itertuples(index=False, name=None))
    assert given >= {
        ("Monthly income", "too low", "010", "Your income is too low"),
        ("Monthly income", "empty", "011", "We could not verify your income"),
        ("debt", "too high", "020", "=Your debts are high for your time at work"),
        ("home", "", "030", "Your kind of housing"),
        ("region", "", "", "region"),
    }
    assert (
        every.loc[every["input"] == "region", "reason_note"].str.contains("no code: region").all()
    )
    assert not every[every["code"] == "020"].index.duplicated().any()
    options = {"background": TABLE, "favorable": 0, "reason_codes": "codes.yaml"}
    fairops.predict(model, NEW, "out.csv", reasons=1, **options)
    assert ",'=Your debts" in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("A: Too much debt", "give the code 'A' its `inputs` and its `text`"),
        ("A: {inputs: debt}", "code A, text: this key is required"),
        ("A: {inputs: debt, text: x, when: high}", "'too high', 'too low' or 'empty'"),
        ("A: {inputs: debts, text: x}", "names 'debts'. Did you mean 'debt'"),
        (
            "A: {inputs: debt, text: High, given your pay}",
            "'given your pay' was cut off at a comma",
        ),
        ("A: {inputs: age, text: x}", "names none of the model's inputs"),
        ("A: {inputs: debt, text: x}\nB: {inputs: Debt, text: y}", "A and B are both for 'Debt'"),
        ("A: {inputs: debt, text: x}\nB: {inputs: [debt, years], text: y}", "Put it in one set"),
    ],
)
def test_a_faulty_file_of_codes_gets_one_message(text, said):
    Path("codes.yaml").write_text(text)
    with pytest.raises(InputError, match=said):
        reasons(fitted("lightgbm"), reason_codes="codes.yaml")


def test_the_lender_is_told_of_protected_columns_and_empty_cells():
    with_age = TABLE.rename(columns={"years": "Age"})
    model = lightgbm().fit(inputs(with_age), labels(TABLE))
    with pytest.warns(FairopsWarning) as heard:
        found = reasons(model, with_age, 2, background=with_age)
    said = {one.message.args[0].code: one.message.args[0].values for one in heard}
    marked = {"protected: Age": found["input"] == "Age"}
    marked["empty: Monthly income"] = found["direction"] == "empty"
    for (note, rows), code in zip(marked.items(), ("protected", "empty"), strict=True):
        assert said[f"{code}_reasons"] == {"rows": {note.partition(": ")[2]: rows.sum()}}
        noted = found["reason_note"].fillna("").str.contains(note)
        assert set(found.index[noted]) == set(found.index[rows])


def test_a_stored_model_knows_which_of_its_inputs_were_protected():
    TABLE.drop(columns="sex").to_csv("t.csv", index=False)
    Path("data.yaml").write_text("data: t.csv\nlabel: bad\ngroup: home\nprotected_inputs: true\n")
    data = fairops.load_dataset("data.yaml")
    rows = Problem.of(data)
    save_model(for_storing(Boosting().fit_one(rows).model, rows, data.classes), Path("model"))
    found = reasons("model", background=None, favorable="no")
    notes = found.loc[found["input"] == "home", "reason_note"]
    assert set(notes.str.partition(";")[0]) == {"protected: home"}


@pytest.mark.parametrize("method", ["boosting", "lightgbm.LGBMClassifier"])
def test_a_served_model_gives_the_reasons_and_codes_of_predict(method):
    Path("codes.yaml").write_text(CODES)
    model = store(TABLE, "plain", method, label="bad", favorable="no")
    with pytest.warns(FairopsWarning, match="No reason code is for region"):
        save_model(carrying_codes(model, "codes.yaml"), Path("model"))
    served, rows = mlflow.pyfunc.load_model("model"), NEW[:60].set_axis(range(100, 160))
    assert list(served.predict(rows)) == ["score", "prediction"]
    answer = served.predict(rows, params={"reasons": 2})
    expected = fairops.predict("model", rows, reasons=2, trust_model=True)[answer.columns]
    assert answer["reason_1_code"].notna().sum() > 10
    pd.testing.assert_frame_equal(answer.astype(expected.dtypes), expected)
    one = answer["reason_2"].first_valid_index()
    alone = served.predict(rows.loc[[one]], params={"reasons": 2})
    pd.testing.assert_frame_equal(alone, answer.loc[[one]])
    assert list(served.predict(rows[:0], params={"reasons": 2})) == list(answer)


def test_a_served_model_with_no_stated_direction_gives_no_reasons():
    model = store(TABLE[[*NUMBERS, "sex", "bad"]], "plain", label="bad", favorable="no")
    save_model(replace(model, policy=replace(model.policy, direction="unknown")), Path("model"))
    with pytest.raises(mlflow.MlflowException, match="train it again with --favorable"):
        mlflow.pyfunc.load_model("model").predict(NEW, params={"reasons": 1})
