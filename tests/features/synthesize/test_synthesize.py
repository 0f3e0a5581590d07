import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.data.binning import bin_edges
from fairops.errors import FairopsWarning, InputError
from fairops.features.synthesize import steps as module
from tests.browser import DESKTOP, bottom_of, browsing, clipped
from tests.methods.generators import NARROW, hiring, hiring_table, uncompiled

SETTINGS = NARROW | {"steps": 3000}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The command's JSON, the real table and the generated one, both read from their files."""
    folder = tmp_path_factory.mktemp("synthesize")
    hiring_table().to_csv(folder / "real.csv", index=False)
    words = ["--data", folder / "real.csv", "--label", "hired", "--group", "sex", "--rows", 5000]
    words += ["--out", folder / "fair.csv.gz", "--json"]
    words += [word for name, value in SETTINGS.items() for word in ("--set", f"{name}={value}")]
    run = CliRunner().invoke(app, ["synthesize", *map(str, words)], catch_exceptions=False)
    result = json.loads(run.stdout)
    assert result["report"] == str(folder / "fair-report.html")
    return result, *(pd.read_csv(path) for path in (folder / "real.csv", result["out"]))


def test_the_table_has_the_inputs_columns_categories_and_ranges(written):
    result, real, generated = written
    assert list(generated.columns) == list(real.columns)
    assert len(generated) == result["rows"] == 5000
    for name in ("hired", "sex", "club"):
        assert set(generated[name]) == set(real[name])
    assert {"<b>x</b>", "=1+1"} <= set(generated["city"].dropna()) <= set(real["city"])
    for name in ("skill", "years"):
        assert generated[name].dropna().between(real[name].min(), real[name].max()).all()
        assert generated[name].mean() == pytest.approx(real[name].mean(), abs=real[name].std() / 10)
        assert generated[name].std() == pytest.approx(real[name].std(), rel=0.1)
    assert generated["years"].isna().mean() == pytest.approx(0.05, abs=0.02)
    assert pd.read_csv(result["out"], dtype=str)["years"].dropna().str.isdigit().all()
    assert generated["skill"].corr(generated["hired"] == "yes") > 0.4


def binned(table, real):
    table = table.copy()
    for name in ("skill", "years"):
        edges = bin_edges(real[name].to_numpy(), NARROW["bins"])
        table[name] = pd.cut(table[name], [-np.inf, *edges, np.inf], labels=False).fillna(-1)
    common = table["city"].isin(["north", "south", "<b>x</b>", "=1+1"])
    return table.assign(city=table["city"].where(common, "rare"))


def distance(real, generated, columns):
    left, right = (table[list(columns)].value_counts(normalize=True) for table in (real, generated))
    return np.sqrt((left.sub(right, fill_value=0) ** 2).sum())


def test_the_measures_are_those_of_the_written_file(written):
    result, real, generated = written
    for key, table in (("real", real), ("metrics", generated)):
        rates = (table["hired"] == "yes").groupby(table["sex"]).mean()
        assert result[key]["risk_difference"] == pytest.approx(rates.max() - rates.min())
    assert result["metrics"]["risk_difference"] < 0.05 < 0.25 < result["real"]["risk_difference"]
    assert result["real"]["balanced_error_rate"] == pytest.approx(0.1, abs=0.03)  # by `club`
    assert result["metrics"]["balanced_error_rate"] > 0.4

    left, right, names = binned(real, real), binned(generated, real), list(real.columns)
    expected = {
        "distance_xya": distance(left, right, names),
        "distance_xy": distance(left, right, set(names) - {"sex"}),
        "distance_columns": np.mean([distance(left, right, [name]) for name in names]),
        "distance_pairs": np.mean([distance(left, right, two) for two in combinations(names, 2)]),
        "copied_share": len(generated.merge(real.drop_duplicates())) / 5000,
        "near_copy_share": len(right.merge(left.drop_duplicates())) / 5000,
    }
    assert expected["copied_share"] > 0
    assert {key: result["metrics"][key] for key in expected} == pytest.approx(expected)
    women = (table[table["sex"] == "F"] for table in (left, right))
    assert result["groups"][0]["distance"] == pytest.approx(distance(*women, names))


def test_the_page_opens_with_the_answer_and_nothing_is_clipped(written):
    result = written[0]
    with browsing(Path(result["report"])) as page:
        gap = page.locator(".key-figure .value").first.inner_text().split()
        before, after = (100 * result[key]["risk_difference"] for key in ("real", "metrics"))
        assert gap[:3] == [f"{before:.1f}", "→", f"{after:.1f}"]
        assert bottom_of(page, ".first", DESKTOP) < 900
        assert clipped(page) == []
        assert page.inner_text("pre").startswith("fairops synthesize --data")


def test_the_report_shows_the_measures_and_every_column_as_plain_text(written):
    result, real, generated = written
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert "Fair data is not private data" in page
    assert re.findall("<h3>(.*?)</h3>", page) == list(real.columns)
    assert "<b>x</b>" not in page
    bars = re.search("&lt;b&gt;x&lt;/b&gt;</th>(.*?)</tr>", page, re.DOTALL)[1]
    shares = [f"{(table['city'] == '<b>x</b>').mean():.1%}" for table in (real, generated)]
    assert re.findall("</i>(.*?)</span>", bars) == shares
    for key in ("risk_difference", "balanced_error_rate", "copied_share"):
        cells = re.findall("<td.*?>(.*?)</td>", re.search(f'<tr id="{key}">.*', page)[0])
        assert cells == [f"{result[table][key]:.3f}" for table in ("metrics", "real")]


@pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
@pytest.mark.slow
def test_the_seed_alone_decides_the_table_and_no_path_means_no_file():
    def table(seed):
        return fairops.synthesize(hiring(), settings=SETTINGS | {"steps": 300}, seed=seed).table

    first, other, again = table(1), table(2), table(1)
    assert len(first) == 3000
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_a_table_that_teaches_an_unfair_classifier_comes_with_a_warning():
    with pytest.warns(FairopsWarning, match="still unfair on the real rows"):
        result = fairops.synthesize(hiring(), settings=SETTINGS | {"decision_weight": 0})
    assert "synthetic_classifier_unfair" in [one["code"] for one in result.to_dict()["notices"]]


@pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
def test_one_row_with_bucketed_intersections_and_an_empty_column():
    table = hiring_table().head(300).assign(nothing=np.nan, same=1.5)
    options = {"label": "hired", "group": ["sex", "skill"], "edges": "skill=0", "rows": 1}
    with uncompiled():
        result = fairops.synthesize(
            data=table, method="naive_fairgan", epochs=1, out="one.parquet", **options
        )
    (row,) = pd.read_parquet("one.parquet").to_dict("records")
    group = f"{row['sex']} × {'>0' if row['skill'] > 0 else '<=0'}"
    assert result.comparison.groups.loc[group, "generated_rows"] == 1
    assert row["same"] == 1.5
    assert pd.isna(row["nothing"])
    assert result.to_html("again.html").read_bytes() == result.report.read_bytes()
    assert np.isnan(result.metrics["risk_difference"])
    assert not re.search(r"\bnan\b", result.report.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "zhang"}, "Choose from: fairgan, naive_fairgan, fairgan_plus"),
        ({"rows": 0}, "--rows must be"),
        ({"rows": 2.5}, "--rows must be"),
        ({"rows": 10**9}, "--rows must be"),
        ({"rows": 2_000_000, "out": "big.xlsx"}, "A sheet holds"),
        ({"out": "fair.docx"}, "Name a file that ends in"),
        ({"out": "nowhere/fair.csv"}, "does not exist"),
        ({"out": "./real.csv"}, "overwrite the input"),
        ({"report": "report.pdf"}, "html"),
        ({"settings": ["stepz=3"]}, "Did you mean 'steps'"),
        ({"settings": ["steps"]}, "should look like"),
        ({"settings": ["hidden=[1,"]}, "should look like"),
        ({"settings": {"method": "zhang"}}, "--method"),
        ({"settings": {"bins": 1}}, "bins"),
        ({"epochs": 0}, "--epochs"),
        ({"seed": -1}, "--seed"),
        ({"label": "fired"}, "Did you mean 'hired'"),
    ],
)
def test_bad_input_is_refused_before_training(options, message, monkeypatch):
    monkeypatch.setattr(module, "fit_all", lambda *_: pytest.fail("it began to train"))
    hiring_table().head(200).to_csv("real.csv", index=False)
    given = {"data": "real.csv", "label": "hired", "group": "sex", "out": "fair.csv"} | options
    with pytest.raises(InputError, match=message):
        fairops.synthesize(**given)
    assert [path.name for path in Path().iterdir()] == ["real.csv"]
