"""The frame that all pages share, in Chromium."""

import math

import numpy as np
import pytest
from jinja2 import DictLoader

from fairops.render import frame, html
from fairops.render.answer import Answer, KeyFigure
from fairops.render.bars import Bar, Mark, bar_chart
from fairops.render.plot_style import Tips, panel
from tests.browser import DESKTOP, PHONE, bottom_of, browsing, clipped

AWKWARD = '<img src=x> "a" & </td>'
TEMPLATE = """{% extends "frame.html.j2" %}
{% block content %}
{% call section("Nothing") %} {% endcall %}
{% for count in (2, 5, 24) %}
{% call section(count ~ " columns", "Figures by model") %}
<div class="scroll"><table id="of-{{ count }}">
<thead><tr><th>Model</th>{% for n in range(count) %}<th>{{ name }}<small>{{ n }}</small></th>
{% endfor %}</tr></thead>
<tbody><tr><th>Boosting</th>{% for n in range(count) %}<td>0.81 ± 0.01</td>{% endfor %}</tr></tbody>
</table></div>
{% endcall %}
{% endfor %}
{% call section("Points", unfolded=true) %}{{ points }}{% endcall %}
{% endblock %}"""
ANSWER = Answer(
    "Use FairBoosting: it treats the groups more alike, for a few more errors.",
    "We tested 22 models on 30,000 people.",
    [
        KeyFigure("Gap between groups", "38", "per 1,000", "likely 20 to 56", "was 214", "good"),
        KeyFigure("Wrong decisions", "+12", "per 1,000", "likely 8 to 16", "was 180", "bad"),
        KeyFigure("Impact ratio", "0.95"),
    ],
    "Chance does not explain the narrower gap.",
    [AWKWARD],
)


@pytest.fixture(scope="module")
def written_page(tmp_path_factory):
    with panel(left=0.2, width=0.7, below=0.5, body=2) as (figure, axes):
        axes.plot([1, 2], [3, 5], "o", color="#123456")
        Tips(axes, np.array([[1, 3], [2, 5]]), ["first", AWKWARD])
    bars = [Bar("down", -1, "−1"), Bar("up", 3, "3", (2, 3)), Bar("x" * 80, math.nan, "–")]
    plot = frame.Plot("Parts", bar_chart({"Before": bars}, Mark(1, "The limit")), "A caption.")
    with pytest.MonkeyPatch.context() as patch:
        loaded = DictLoader({"own": TEMPLATE}).load(
            html._ENVIRONMENT, "own", html._ENVIRONMENT.globals
        )
        patch.setattr(frame, "render", lambda _, **context: loaded.render(context))
        points = html.embed(figure, "Two points")
        text = frame.page("own", AWKWARD, ANSWER, plot, ["fairops x"], name=AWKWARD, points=points)
    path = tmp_path_factory.mktemp("frame") / "page.html"
    path.write_text(text, encoding="utf-8")
    with browsing(path) as page:
        yield page


@pytest.fixture
def page(written_page):
    written_page.emulate_media(media="screen")
    written_page.goto(written_page.url.partition("#")[0])
    return written_page


def test_the_answer_is_on_the_first_screen_and_nothing_is_clipped(page):
    assert bottom_of(page, ".first", DESKTOP) < 900
    assert bottom_of(page, ".caveats", PHONE) < 667
    assert clipped(page) == []


def test_clipping_is_noticed(page):
    page.evaluate("document.querySelector('#of-24').parentNode.removeAttribute('data-needs')")
    assert {found.split(":")[0] for found in clipped(page)} >= {"print 703", "screen 375"}


def test_sections_open_from_the_contents_and_in_print(page):
    titles = ["2 columns", "5 columns", "24 columns", "Points", "How to repeat it"]
    assert page.locator("nav a").all_inner_texts() == titles
    assert not page.is_visible("#of-5")
    page.click("nav a >> text=5 columns")
    assert page.is_visible("#of-5")
    shown = "document.querySelector('#of-24').checkVisibility()"
    assert not page.evaluate(shown)
    page.emulate_media(media="print")
    assert page.evaluate(shown)


def test_a_table_restacks_only_where_it_does_not_fit_and_keeps_its_headings(page):
    layout = "table => getComputedStyle(table).display"
    for width, expected in ((DESKTOP, "table"), (PHONE, "block")):
        page.set_viewport_size({"width": width, "height": 900})
        page.click("nav a >> text=5 columns")
        assert page.locator("#of-5").evaluate(layout) == expected
    assert page.locator("#of-5 td").nth(3).get_attribute("data-label") == f"{AWKWARD}\n3"
    assert page.locator("img, script").count() == 0


def test_bars_share_a_scale_that_holds_zero(page):
    down, up = (bar.bounding_box() for bar in page.locator(".bars .fill").all())
    assert up["width"] == pytest.approx(3 * down["width"], abs=1)
    assert up["x"] == pytest.approx(down["x"] + down["width"], abs=1)


def test_pointing_at_a_point_names_it(page):
    point = page.locator("svg use[style*='#123456']").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.locator(".tip text:visible").all_text_contents() == [AWKWARD]


def test_markdown_opens_with_the_answer_and_keeps_names_as_text():
    lines = ANSWER.markdown().splitlines()
    assert lines[0] == f"**{ANSWER.line}**"
    assert "- Gap between groups: 38 per 1,000 (was 214; likely 20 to 56)" in lines
    assert lines[-1].startswith(r"> \<img")
