"""Several datasets in one call, and results as data, as pages and in a notebook."""

import html
import json
import re
import shlex

import pytest
from typer.testing import CliRunner

import fairops
from fairops.cli import app
from fairops.errors import InputError
from fairops.features.pipeline.steps import pipeline
from tests.commands.work import runs, write_yaml
from tests.support import biased_table

pytestmark = pytest.mark.filterwarnings("ignore::fairops.errors.FairopsWarning")
ODD = "<b>$x$"


@pytest.fixture
def options(empty_store):
    models = {ODD: {"method": "boosting", "trees": 8}, "Fair": {"method": "reweighing", "trees": 8}}
    return {
        "suite": write_yaml("s.yaml", baseline=ODD, models=models),
        "protocol": "holdout",
        "jobs": 1,
    }


def dataset(seed):
    biased_table(300, seed).to_csv(f"{seed}.csv", index=False)
    return write_yaml(f"d{seed}.yaml", data=f"{seed}.csv", label="hired", group="sex")


@pytest.mark.slow
def test_several_datasets_are_checked_first_then_resumed_and_ranked(options):
    files = [dataset(seed) for seed in range(3)]
    first = fairops.benchmark(files[0], **options)
    with pytest.raises(InputError, match="germn"):
        fairops.benchmark([files[1], "germn"], **options)
    assert len(runs("benchmark")) == 1

    words = [f"--dataset={file}" for file in [*files, files[1]]]
    words += [f"--{key}={value}" for key, value in options.items()]
    printed = json.loads(CliRunner().invoke(app, ["benchmark", *words, "--json"]).stdout)
    assert [one["trained"] for one in printed["benchmarks"]] == [0, 3, 3]
    again = fairops.benchmark(files, **options)
    assert (again.trained, again.run_ids[0]) == (0, first.run_id)
    assert repr(again) == "<BenchmarkResults: d0, d1, d2>"

    analysis = CliRunner().invoke(app, shlex.split(printed["next_command"])[1:]).stdout
    assert "fu_dem_disp: Friedman p=" in analysis
    command = analysis.split("To use it: ")[1].splitlines()[0]
    promoted = json.loads(CliRunner().invoke(app, [*shlex.split(command)[1:], "--json"]).stdout)
    assert re.findall(r"Recommended[^:]*: (\w+)", analysis)[0] == promoted["model"]


@pytest.mark.slow
def test_results_show_as_short_tables_in_which_names_stay_text(options):
    file, table = dataset(0), biased_table(300)
    benchmark = fairops.benchmark(file, **options)
    results = [
        benchmark,
        fairops.analyze(),
        fairops.promote(name="m", model=ODD),
        fairops.search(file, method="boosting", grid=write_yaml("g.yaml", trees=[3, 5]), jobs=1),
        fairops.audit(table["hired"], table["skill"] > 0, table["sex"].replace("F", ODD)),
    ]
    shown = []
    for result in results:
        assert len(repr(result)) < 120
        assert ODD not in result._repr_html_()
        shown.append(re.findall("<td>(.*?)</td>", result._repr_html_()))
    assert [0 < len(cells) < 40 for cells in shown] == [True] * 5
    assert shown[0][0] == f"{benchmark.models[0].metrics['accuracy']:.3f}"
    assert f"<th>{html.escape(ODD)}</th>" in benchmark._repr_html_()


def printed(*words):
    return json.loads(CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False).stdout)


@pytest.mark.slow
def test_a_result_is_what_its_command_prints(options):
    file = dataset(0)
    words = [f"--{key}={value}" for key, value in (options | {"models": "Fair"}).items()]
    benchmark = fairops.benchmark(file, models="Fair", **options)
    assert printed("benchmark", f"--dataset={file}", *words) == benchmark.to_dict() | {"trained": 0}
    assert benchmark.to_dict()["models"][0]["metrics"]["cost"] is None

    analysis, again = fairops.analyze(), printed("analyze")
    assert again == analysis.to_dict() | {"run_id": again["run_id"]}
    text = "d0: Fair is the only model besides the constant predictor."
    assert again["notices"] == [{"code": "only_one_model", "text": text}]
    assert analysis.to_html("copy.html").read_bytes() == analysis.report.read_bytes()

    promotion, again = fairops.promote(name="m"), printed("promote", "--name=m")
    own = {key: again[key] for key in ("run_id", "version", "model_uri")}
    assert again == promotion.to_dict() | own


@pytest.mark.slow
def test_a_pipeline_takes_a_dataframe_and_returns_its_three_results(empty_store):
    grid = write_yaml("g.yaml", trees=[2, 4])
    columns = {"label": "hired", "group": "sex"}
    result = pipeline(data=biased_table(200), **columns, method="boosting", grid=grid, jobs=1)
    assert list(result.to_dict()) == ["search", "benchmark", "analysis", "notices"]
    assert result.analysis.benchmark_ids == [result.benchmark.run_id]
    assert "optimistic_winner" in [notice.code for notice in result.notices]
    assert result.to_html("page.html").read_bytes() == result.analysis.report.read_bytes()
