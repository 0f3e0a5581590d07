"""The options for reading a file reach every command."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import fairops
from fairops.cli import app
from fairops.errors import InputError
from fairops.features.pipeline.steps import pipeline
from tests.commands.work import write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
FILE = {"encoding", "delimiter", "header", "columns", "missing", "category"}
LABEL = {"negative", "missing_labels", "edges"}


@pytest.mark.parametrize(
    "command",
    ["benchmark", "search", "pipeline", "synthesize", "datasets", "audit", "explain", "predict"],
)
def test_every_command_that_reads_a_table_takes_them(command):
    options = FILE if command in ("explain", "predict") else FILE | LABEL
    typed = typer.main.get_command(app).commands[command].params
    assert {f"--{name}".replace("_", "-") for name in options} <= {one.opts[0] for one in typed}
    others = {"datasets": fairops.load_dataset, "pipeline": pipeline}
    function = others.get(command) or getattr(fairops, command)
    assert options <= inspect.signature(function).parameters.keys()


@pytest.mark.slow
def test_a_published_file_from_benchmark_to_audit(empty_store):
    people = biased_table(240).round(3).replace({"M": "mężczyzna"})
    people["hired"] = np.where(people["hired"], "<30", [">30", "NO"] * 120)
    people["city"] = pd.factorize(people["city"])[0]
    people.to_csv("t.data", sep=" ", header=False, index=False, encoding="cp1250")
    layout = {"columns": list(people), "encoding": "cp1250", "category": "city"}
    roles = {"label": "hired", "group": "sex", "positive": "<30", "negative": "rest"}
    suite = write_yaml("s.yaml", models={"Trees": {"method": "boosting", "trees": 20}})
    fairops.benchmark(data="t.data", **layout, **roles, suite=suite, protocol="holdout", jobs=1)
    uri = fairops.promote(name="m", model="Trees").model_uri  # which loads the file again

    fairops.predict(uri, "t.data", "scored.csv", **layout)
    scored = pd.read_csv("scored.csv")
    assert scored[list(people)].equals(people)
    result = fairops.audit("scored.csv", prediction="predicted_label", **roles, draws=100)
    right = (scored["prediction"] == 1) == (people["hired"] == "<30")
    assert result.metrics["accuracy"] == pytest.approx(right.mean())
    assert right.mean() > 0.8
    assert len(fairops.explain(uri, "t.data", group="sex", **layout).scores) == 240

    def scores(rows, **options):
        rows.to_csv("new.csv", index=False)
        fairops.predict(uri, "new.csv", "out.csv", force=True, **options)
        return pd.read_csv("out.csv")["score"]

    empty, coded = people.assign(skill=np.nan), people.assign(skill=-9)
    assert scores(coded, missing=-9).equals(scores(empty))
    assert (pd.read_csv("new.csv")["skill"].isna().all(), scores(coded).equals(scores(empty))) == (
        True,
        False,
    )
    with pytest.raises(InputError, match="The model reads 'years' as numbers"):
        scores(people, category="years")
    assert scores(pd.concat([people, people["skill"]], axis=1)).equals(scored["score"])
    with pytest.raises(InputError, match="Two columns are named 'skill'"):
        scores(pd.concat([people, coded["skill"]], axis=1))
    with pytest.raises(InputError, match=r"needs the columns.*looks like data"):
        fairops.predict(uri, "t.data", "out.csv", encoding="cp1250")


def test_an_audit_reads_labels_as_a_benchmark_does():
    chance = np.random.default_rng(0)
    rows = pd.DataFrame({"s": chance.choice([*"FM"], 200), "grade": chance.integers(0, 20, 200)})
    rows["y"], rows["p"] = chance.choice(["<30", ">30", "NO"], (2, 200))
    rows["yes"], rows["code"] = chance.integers(0, 2, 200), np.arange(200) % 25
    rows["known"] = rows["yes"].sample(frac=1, random_state=0).to_numpy()
    rows["known"] = rows["known"].mask(rows.index < 30)
    rows.to_csv("t.csv", index=False)

    def audit(**options):
        return fairops.audit("t.csv", **{"group": "s", "prediction": "yes", "draws": 100} | options)

    def assert_as_by_hand(result, kept, labels, decisions):
        rates = decisions[kept].groupby(rows["s"]).mean()
        assert (result.rows, result.metrics["accuracy"], result.metrics["impact_ratio"]) == (
            pytest.approx(
                (kept.sum(), (labels == decisions)[kept].mean(), rates.min() / rates.max())
            )
        )

    every, early = rows["s"].notna(), rows["y"] == "<30"
    result = audit(label="y", prediction="p", positive="<30", negative="rest", favorable="<30")
    assert_as_by_hand(result, every, early, rows["p"] == "<30")
    result = audit(label="y", positive="<30", negative="NO", favorable="<30")
    assert_as_by_hand(result, rows["y"] != ">30", early, rows["yes"])
    result = audit(label="grade", edges="grade=9", favorable=">9")
    assert_as_by_hand(result, every, rows["grade"] > 9, rows["yes"])
    result = audit(label="known", missing_labels="drop", favorable=1)
    assert_as_by_hand(result, rows["known"].notna(), rows["known"], rows["yes"])
    assert f"F {(rows['s'][:30] == 'F').sum()} of {(rows['s'] == 'F').sum()}" in result.warnings[0]
    unlabelled = audit(prediction="p", favorable="NO", negative="rest")
    assert unlabelled.metrics["selection_rate"] == pytest.approx((rows["p"] == "NO").mean())
    in_python = fairops.audit(
        rows["grade"], rows["yes"], rows["s"], edges="grade=9", favorable=">9", draws=100
    )
    assert_as_by_hand(in_python, every, rows["grade"] > 9, rows["yes"])

    with pytest.raises(InputError, match="may say no and yes, or be labels"):
        audit(label="grade", positive=19, negative="rest")
    with pytest.raises(InputError, match="--category 'code'"):
        audit(group="code")
    assert len(audit(group="code", category="code").impact_records()[0]["groups"]) == 25
    with pytest.raises(InputError, match="--missing-labels needs the true outcomes"):
        audit(missing_labels="drop")
    Path("t.csv").write_text("A,B,C,D,E,F,G\n" + rows.to_csv(index=False))
    with pytest.raises(InputError, match="--header 2"):
        audit()
    assert audit(header=2).rows == 200
