"""No page, spreadsheet or log of an audit shows what one person is paid, nor lets it be derived."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth

import fairops
from tests.features.audit.auditing import command, saved, staff

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
SECRETS = ("987,654", "987654", "876,543", "876543", "765,432", "765432")
FLAGS = ["--amount=pay", "--amount=bonus", "--favorable=high", "--group=sex", "--by=site"]
FLAGS += ["--control=grade", "--require=mean_gap<=0.5", "--min-group=5"]


def with_secrets():
    """One person is a group, one is a site's only woman, and one her site's only bonus."""
    table = staff().drop(columns="person").assign(person=range(600))
    table.loc[(table["site"] == "west") & (table["sex"] == "female"), "bonus"] = 0
    table.loc[0, ["sex", "pay"]] = "other", 987_654
    table.loc[1, ["sex", "site", "pay"]] = "female", "board", 876_543
    table.loc[2:9, ["sex", "site"]] = "male", "board"
    table.loc[10, ["sex", "site", "bonus"]] = "female", "west", 765_432
    return table


def numbers_in(value):
    if isinstance(value, dict | list):
        own = value.values() if isinstance(value, dict) else value
        return [number for one in own for number in numbers_in(one)]
    return [value] if isinstance(value, float) else []


@pytest.mark.parametrize("copies", [1, 12])
def test_a_tiny_group_s_amounts_are_withheld_until_they_are_asked_for(copies):
    file, flags = saved(pd.concat([with_secrets()] * copies)), [*FLAGS, "--id=person"]
    shown = command(file, *flags, "--out=a.csv")[1] + Path("a.csv").read_text(encoding="utf-8")
    assert [secret for secret in SECRETS if secret in shown] == []
    assert "Withheld" in shown
    command(file, *flags, "--out=a.csv", "--min-shown=1")
    assert all(secret in Path("a.csv").read_text(encoding="utf-8") for secret in SECRETS[1::2])


@pytest.mark.slow
def test_the_log_and_the_page_hold_no_figure_of_a_tiny_group():
    with mlflow.start_run() as model:
        pass
    flags = [*FLAGS, f"--log=runs:/{model.info.run_id}/model", "--json"]
    printed = command(saved(with_secrets()), *flags)[2]
    run = mlflow.get_run(printed["run_id"])
    folder = Path(mlflow.artifacts.download_artifacts(run_id=run.info.run_id))
    stored = "".join(path.read_text(encoding="utf-8") for path in folder.iterdir()) + str(run.data)
    assert [secret for secret in SECRETS if secret in stored] == []
    assert run.data.metrics["median_gap"] == printed["metrics"]["median_gap"]
    assert run.data.params["amount.1"] == "bonus"
    tables = [*printed["amounts"], *(one for part in printed["periods"] for one in part["amounts"])]
    hidden = [row for one in tables for row in one["groups"] if row["withheld"]]
    secrets = {row[key] for row in hidden for key in ("mean", "mean_gap")} - {0, 1}
    kept = numbers_in(json.loads((folder / "audit.json").read_text(encoding="utf-8")))
    for key in run.data.metrics:
        kept += [
            one.value for one in mlflow.MlflowClient().get_metric_history(run.info.run_id, key)
        ]
    assert 987_654 in secrets
    assert secrets.isdisjoint(kept)


def exposed(table, stored):
    """Count the amounts that some sum or difference of the stored means gives exactly.

    The unknowns are everyone's pay and each bonus that is not 0.
    """
    sums, gets = [], (table["bonus"] != 0).to_numpy()
    scopes = [(True, stored), *((table["site"] == one["period"], one) for one in stored["periods"])]
    for in_part, own in scopes:
        for found in own["amounts"]:
            for row in (row for row in found["groups"] if row["mean"] is not None):
                rows = (table[list(row["group"])] == pd.Series(row["group"])).all(axis=1) & in_part
                parts = rows * ("pay" in found["amount"]), rows[gets] * ("bonus" in found["amount"])
                sums.append(np.concatenate(parts))
    return int(((orth(np.array(sums, float).T) ** 2).sum(1) > 1 - 1e-9).sum())


@pytest.mark.slow
def test_no_sum_of_the_published_means_gives_anyone_s_amount():
    unprotected, published = 0, []
    for seed in range(12):
        random = np.random.default_rng(seed)
        table = staff(300, seed).assign(
            sex=random.choice([*"fmx"], 300, p=[0.49, 0.505, 0.005]),
            race=random.choice([*"ABCD"], 300, p=[0.6, 0.3, 0.09, 0.01]),
            site=random.choice([*"abcde"], 300, p=[0.5, 0.3, 0.14, 0.05, 0.01]),
        )
        options = {"amount": ["pay+bonus", "pay", "bonus"], "favorable": "high", "by": "site"}
        if seed % 4 == 3:
            table.loc[0, "race"], options["missing_groups"] = None, "drop"
        result = fairops.audit(table, group=["sex", "race"][: 1 + seed % 2], **options)
        assert exposed(table, result.stored()) == 0
        unprotected += exposed(table, result.to_dict())
        published.append(result.shown.groups.loc[("pay", "sex", "f"), "mean_gap"])
    assert unprotected > 24
    assert np.isfinite(published).all()


def test_a_total_that_lacks_one_person_does_not_give_away_their_pay():
    table = staff()
    table.loc[0, ["sex", "bonus"]] = "female", np.nan
    options = {"amount": ["pay+bonus", "pay", "bonus"], "missing_amounts": "drop"}
    means = fairops.audit(table, group="sex", favorable="high", **options).shown.groups["mean"]
    assert means.xs("female", level="group").isna().any()
    assert means.xs("male", level="group").notna().all()


def test_the_steps_of_a_fit_do_not_give_away_the_one_row_that_it_leaves_out():
    table = staff()
    table.loc[0, ["sex", "years", "pay"]] = "female", np.nan, 987_654
    options = {"amount": "pay", "favorable": "high", "group": "sex", "control": ["years", "grade"]}
    result = fairops.audit(table, **options)
    whole, stored = result.to_dict()["adjusted"][0], result.stored()["adjusted"][0]
    assert abs(whole["raw_gap"] - whole["gap"] - sum(whole["explained_gap"].values())) > 0.01
    assert stored["gap"] + sum(stored["explained_gap"].values()) == pytest.approx(stored["raw_gap"])
    assert (stored["gap"], stored["coefficient"]) == (whole["gap"], None)
