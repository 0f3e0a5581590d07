"""`--probabilities` in training, explaining and certifying."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import FairopsWarning, InputError
from fairops.tracking.models import load_model
from tests.commands.stored import store
from tests.probable import COLUMNS, OPTION, applicants, certain, ratio

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
TABLE, RACE = applicants()
NEW, NEW_RACE = applicants(30_000, 1)
ROLES = {"label": "repaid", "favorable": 1}
TREES = {"trees": 15, "learning_rate": 0.3}
SUITE = {
    "models": {
        "Plain": {"method": "boosting", **TREES},
        "Fair": {"method": "fair_boosting", "definition": "impact_ratio", "goal": 0.95, **TREES},
        "Even": {"method": "fair_boosting", "ascent": 3, **TREES},
        "Cuts": {"method": "thresholds", "base": {"method": "boosting", **TREES}},
    }
}


def test_the_columns_are_groups_and_no_inputs():
    with pytest.warns(FairopsWarning, match="No one's race is known here"):
        data = fairops.load_dataset(
            data=TABLE, probabilities="race=P_white,p_black,p_asian", **ROLES
        )
    assert list(data.features) == ["score", "area", "sex"]
    assert data.intersections.names == ["asian", "black", "white"]
    changed = TABLE.assign(p_asian=TABLE["p_black"], p_black=TABLE["p_asian"])
    assert fairops.load_dataset(data=changed, probabilities=OPTION, **ROLES).digest != data.digest


def test_nothing_that_bisg_read_or_wrote_is_an_input():
    names = np.where(RACE == "black", "Washington", np.where(RACE == "asian", "Nguyen", "Olson"))
    table = TABLE.drop(columns=COLUMNS).assign(**{"Last name": names, "First": "Mary"})
    estimated = fairops.bisg(table, surname="last name", first_name="First")
    data = fairops.load_dataset(data=estimated, group="sex", **ROLES)
    assert list(data.features) == ["score", "area"]
    proxies = fairops.explain(estimated, group="sex").proxies
    assert set(proxies["input"]) == {"score", "area", "repaid", None}
    model = fairops.FairClassifier("boosting", trees=2).fit(
        estimated.drop(columns="repaid"), table["repaid"]
    )
    assert {column.name for column in model.model_.columns} == {"score", "area", "sex"}


def test_names_and_places_stay_out_when_bisg_used_is_removed_and_headers_are_changed():
    from benchmarks.drawn_names import COLUMNS, draw

    named = TABLE[["score", "area", "repaid"]].join(draw(RACE, 0))
    estimated = fairops.bisg(named, surname="surname", first_name="first_name", zip="zip")
    table = estimated.drop(columns="bisg_used").rename(columns={"surname": "Nachname"})
    table["amount"] = (TABLE["area"] * 40).round()
    data = fairops.load_dataset(data=table, probabilities={"race": COLUMNS}, **ROLES)
    assert list(data.features) == ["score", "area", "amount"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda t: t.assign(p_asian=t["p_asian"].mask(t.index == 4)),
            "'p_asian' is empty in row 5",
        ),
        (
            lambda t: t.assign(p_black=t["p_black"] - 0.5),
            "cannot be negative, but in 'p_black' row",
        ),
        (lambda t: t.assign(p_white=t["p_white"] / 2), "should add up to 1.* all its groups"),
        (lambda t: t.assign(**(100 * t[COLUMNS])), "Divide percentages by 100"),
        (lambda t: t.assign(p_asian=0.2, p_black=0.3, p_white=0.5), "differ too little"),
        (lambda t: t.drop(columns="p_white"), "Unknown column 'p_white'"),
    ],
)
def test_bad_probabilities_get_one_message(change, said):
    with pytest.raises(InputError, match=said):
        fairops.load_dataset(data=change(TABLE), probabilities=OPTION, **ROLES)


def test_rows_with_no_probabilities_can_be_dropped():
    table = TABLE.assign(**TABLE[COLUMNS].mask(TABLE["score"] > 1))
    data = fairops.load_dataset(data=table, probabilities=OPTION, missing_groups="drop", **ROLES)
    assert data.features["score"].tolist() == TABLE["score"][TABLE["score"] <= 1].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"definition": "impact_ratio", "goal": 0.95},
        {"definition": "impact_ratio", "goal": 0.95, "way": "ascent"},
        {"definition": "dp"},
    ],
    ids=["imitation", "ascent", "parity"],
)
def test_fair_boosting_narrows_the_true_gap_and_needs_no_probabilities_to_predict(settings):
    options = {"probabilities": OPTION, "select": 0.5, "favorable": 1, "trees": 45}
    ratios = []
    for model in (
        fairops.FairClassifier("boosting", **options),
        fairops.FairClassifier("fair_boosting", **options, **settings),
    ):
        model.fit(TABLE.drop(columns="repaid"), TABLE["repaid"])
        ratios.append(ratio(model.predict(NEW.drop(columns=COLUMNS)), NEW_RACE))
    assert ratios[1] > ratios[0] + 0.1


def test_a_method_that_needs_true_groups_is_refused_by_name():
    with pytest.raises(InputError, match="'reweighing' needs each row's true race"):
        fairops.FairClassifier("reweighing", probabilities=OPTION).fit(TABLE, TABLE["repaid"])


def test_explain_finds_the_true_gap_and_with_0_and_1_that_of_known_groups():
    store(TABLE.drop(columns=COLUMNS), "model", {"method": "boosting", **TREES}, **ROLES)
    options = {"reference": {"race": "white"}}
    known = fairops.explain("model", NEW.assign(race=NEW_RACE), group="race", **options)
    for table, error in ((certain(NEW, NEW_RACE), 1e-9), (NEW, 0.05)):
        found = fairops.explain("model", table, probabilities=OPTION, **options)
        assert found.gaps[0].group == known.gaps[0].group == "black"
        assert found.gaps[0].contributions == pytest.approx(known.gaps[0].contributions, abs=error)
        assert found.proxies_of("race")[1] == pytest.approx(known.proxies_of("race")[1], abs=error)
    assert abs(found.gaps[0].gap_weighted) < 0.8 * abs(found.gaps[0].gap)


def benchmark(data, **options):
    Path("suite.yaml").write_text(json.dumps(SUITE))
    given = {"suite": "suite.yaml", "select": 0.5, "protocol": "holdout", "jobs": 1}
    return fairops.benchmark(data=data, **ROLES, **given, **options)


@pytest.mark.slow
def test_a_benchmark_with_0_and_1_is_that_of_known_groups(empty_store):
    table = certain(TABLE, RACE)[:1500]
    models = ["Plain", "Even"]
    ours = benchmark(table, probabilities=OPTION, models=models).to_dict()["models"]
    assert fairops.promote(name="m", data=table).groups == ["race"]
    known = benchmark(table.drop(columns=COLUMNS).assign(race=RACE), group="race", models=models)
    for own, other in zip(ours, known.to_dict()["models"], strict=True):
        keys = [key for key in other["metrics"] if "chance" not in key and "ceiling" not in key]
        expected = {key: other["metrics"][key] for key in keys}
        assert {key: own["metrics"][key] for key in keys} == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_from_a_benchmark_to_its_report_and_a_model_that_needs_no_probabilities(empty_store):
    TABLE.to_csv("t.csv", index=False)
    with pytest.warns(FairopsWarning, match="Cuts.*needs each row's true race"):
        result = benchmark("t.csv", probabilities=OPTION, group="sex")
    metrics = {one["name"]: one["metrics"] for one in result.to_dict()["models"]}
    plain = metrics["Plain"]
    assert plain["impact_ratio"] + 0.05 < min(
        plain["impact_ratio_weighted"], metrics["Fair"]["impact_ratio"]
    )
    (run,) = empty_store.search("tags.`fairops.model` = 'Plain'")
    with empty_store.download(run, "predictions.parquet") as path:
        assert list(pd.read_parquet(path))[5:] == ["sex", "race=asian", "race=black", "race=white"]

    page = Path(fairops.analyze().report).read_text(encoding="utf-8")
    assert "so the figures are estimates" in page
    assert "By the weighted" in page
    promoted = fairops.promote(name="m", model="Fair")
    assert "By the weighted estimate" in promoted.card
    scored = fairops.predict(promoted.model_uri, NEW.drop(columns=COLUMNS))
    assert ratio(scored["prediction"], NEW_RACE) > 0.75


@pytest.mark.slow
def test_a_search_with_0_and_1_is_that_of_known_groups(empty_store):
    certain(TABLE, RACE).to_csv("estimated.csv", index=False)
    TABLE.drop(columns=COLUMNS).assign(race=RACE).to_csv("known.csv", index=False)
    Path("grid.yaml").write_text("{trees: 10, learning_rate: 0.3, ascent: [0.01, 1]}")
    words = "search --label repaid --method fair_boosting --grid grid.yaml --jobs 1 --json"
    ours, known = (
        json.loads(CliRunner().invoke(app, f"{words} {own}".split()).stdout)["best"]
        for own in (
            "--data estimated.csv --probabilities race=p_white,p_black,p_asian",
            "--data known.csv --group race",
        )
    )
    assert (ours["params"], ours["value"]) == (known["params"], pytest.approx(known["value"]))


@pytest.mark.slow
def test_a_certificate_holds_under_both_estimates_and_on_the_hidden_truth(empty_store):
    table, _ = applicants(9000, 2)
    options = {"probabilities": OPTION, "select": 0.5, "tolerance": 0.1, "jobs": 1}
    found = fairops.alternatives(
        data=table, incumbent={"method": "boosting", **TREES}, **ROLES, **options
    )
    assert found.certified
    assert not found.certificate["failed"]
    claims = [one for one in found.certificate["tests"][0]["claims"] if one["kind"] == "ratio"]
    assert {one["weighted"] for one in claims} == {False, True}
    assert "by the weighted estimate" in found.document
    before, after = (
        ratio(load_model(own["model_uri"]).decide(NEW.drop(columns=COLUMNS))[1], NEW_RACE)
        for own in (found.to_dict()["incumbent"], found.to_dict()["chosen"])
    )
    assert after > before + 0.1
