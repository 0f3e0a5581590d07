"""The report as a reader meets it: in Chromium, with nothing but the file."""

from dataclasses import replace

import numpy as np
import pytest

from fairops.features.analyze.findings import Findings, all_tables
from fairops.features.analyze.report import write_report
from fairops.model.policy import Policy
from fairops.tracking.reading import LeftOut
from tests.browser import DESKTOP, PHONE, bottom_of, browsing, clipped
from tests.features.analyze.made_up import AWKWARD_NAMES, made_up_results

AWKWARD_MODEL = "<img src=x>$\\no$"
# Each plot's labels, with their boxes and the size of their type on the screen.
MEASURE_PLOTS = """() => [...document.querySelectorAll('svg.plot')].map(svg => ({
    frame: svg.getBoundingClientRect().toJSON(),
    labels: [...svg.querySelectorAll('text:not(.tip text)')].map(text => ({
        text: text.textContent,
        size: parseFloat(getComputedStyle(text).fontSize) * svg.getScreenCTM().a,
        ...text.getBoundingClientRect().toJSON(),
    })),
}))"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    families = {
        f"LAFTR4{kind}-{weight}": (0.6, 1 - weight)
        for kind in ("DP", "EqOdds", "EqOpp")
        for weight in (0.2, 0.5, 0.7, 1.0)
    }
    others = dict.fromkeys(["Zhang4DP", "Zhang4EqOdds", "Zhang4EqOpp", "BEUTEL4DP"], (0.7, 0.2))
    crowded = made_up_results(
        {"UnfairLR": (0.6, 1)} | families | others | {AWKWARD_MODEL: (1, 0)},
        rows=300,
        groups={"<i>group</i>": AWKWARD_NAMES},
        dataset="adult_sex",
        optimistic=np.arange(19) == 1,
        reads_groups=np.arange(19) < 2,
    )
    small = made_up_results(
        {"UnfairLR": (1, 1), "Zhang4DP": (1, 0)}, "holdout", dataset="<u>mine</u>"
    )
    third = replace(small, dataset="../../<u>mine</u>")
    findings = [Findings(crowded, tolerance=0.02), Findings(small), Findings(third)]
    tables = all_tables(findings, [LeftOut("<s>Broken</s>", "f" * 32, "FAILED: it diverged")])
    folder = tmp_path_factory.mktemp("report")
    write_report(folder, findings, tables, "fairops analyze")
    return folder / "report.html"


@pytest.fixture(scope="module")
def page(report):
    with browsing(report) as page:
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        yield page


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
    return min(across, down) > 2  # a line's box is a little taller than its letters


@pytest.mark.parametrize("width", [1280, 375], ids=["desktop", "phone"])
def test_the_page_fits_and_every_plot_is_legible(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    plots = page.evaluate(MEASURE_PLOTS)
    assert len(plots) > 6
    for plot in plots:
        frame, labels = plot["frame"], plot["labels"]
        for index, label in enumerate(labels):
            assert label["size"] >= 10, label
            assert frame["left"] - 2 <= label["left"] < label["right"] <= frame["right"] + 2, label
            assert frame["top"] - 2 <= label["top"] < label["bottom"] <= frame["bottom"] + 2, label
            assert not [other for other in labels[:index] if overlap(label, other)], label


def test_nothing_is_clipped(page):
    assert clipped(page) == []
    layout = page.locator("table.heat").first.evaluate("table => getComputedStyle(table).display")
    assert layout == "table"


def test_every_model_of_a_trade_off_has_a_tooltip(page):
    tips = page.locator(".trade-offs svg").first.locator(".tip").all_text_contents()
    assert len(tips) == 19
    assert AWKWARD_MODEL in tips


def test_every_plot_is_also_a_pdf_and_a_png(page, report):
    for suffix, start in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        files = list((report.parent / "figures").glob(f"*.{suffix}"))
        assert len(files) == page.locator("svg.plot").count()
        assert {file.read_bytes()[:4] for file in files} == {start}


@pytest.mark.parametrize("direction", ["stated", "unknown", "assumed"])
def test_the_answer_fits_a_phones_first_screen(page, tmp_path, direction):
    policy = Policy(direction=direction)
    results = made_up_results(policy=policy, reads_groups=np.arange(5) % 3 > 0, optimistic=True)
    findings = [Findings(results, tolerance=0.01)]
    write_report(tmp_path, findings, all_tables(findings, []), "fairops analyze")
    phone = page.context.browser.new_page()
    phone.goto((tmp_path / "report.html").as_uri())
    assert bottom_of(phone, ".sureness", PHONE) < 667
    assert bottom_of(phone, ".caveats", PHONE) < 812
    assert bottom_of(phone, ".first", DESKTOP) < 900
    assert clipped(phone) == []


def test_nothing_is_fetched(page, report):
    assert page.requested == [report.as_uri()]


def test_names_stay_text(page):
    assert page.locator("img, i, u, s, script, th b").count() == 0
    headers = page.locator("table.groups").first.locator("thead th").all_inner_texts()
    assert {header.split("\n")[0] for header in headers} == {"Model", *AWKWARD_NAMES}
    assert AWKWARD_MODEL in page.locator("svg text").all_text_contents()
    assert "<s>Broken</s>: FAILED: it diverged" in page.inner_text("#left-out")


def test_flags_reach_the_leaderboard(page):
    names = page.locator("table.leaderboard").first.locator("tbody th").all_inner_texts()
    assert names[:2] == ["UnfairLR\nreads groups", "LAFTR4DP-0.2\nreads groups, optimistic"]
    assert names[-1] == "Constant\ncollapsed"
    assert "reads groups: it reads a protected" in page.locator(".legend").first.inner_text()


def test_heat_maps_ranks_and_published_figures_are_complete(page):
    assert page.locator("table.heat").first.locator("td").count() == 19 * 19
    assert page.locator("table.published tbody tr").count() == 18 - 1  # all but the awkward model
    ranked = page.locator("table.ranks").first.locator("tbody th").all_inner_texts()
    assert ranked == ["Zhang4DP", "UnfairLR", "Constant"]
