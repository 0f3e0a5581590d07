"""A page in a real browser that has no network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, sync_playwright

PHONE, DESKTOP, A4 = 375, 1440, 703  # A4 is a sheet's width inside the frame's margins.
# Names what scrolls sideways, or reaches past the page, its cell or its plot.
_CLIPPED = """() => [...document.querySelectorAll('body *')].filter(part => {
    if (!part.checkVisibility() || part.closest('svg') && !part.matches('svg, text')) return false;
    const box = part.getBoundingClientRect();
    const room = (part.ownerSVGElement || document.documentElement).getBoundingClientRect();
    const spills = part.matches('.scroll, td, th, p') && part.scrollWidth > part.clientWidth + 1;
    return spills || box.width && (box.left < room.left - 2 || box.right > room.right + 2);
}).map(part => part.outerHTML.slice(0, 160))"""


@contextmanager
def _chromium():
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            if "Executable doesn't exist" not in error.message:
                raise
            pytest.skip("needs Chromium: run `playwright install chromium`")
        yield browser
        browser.close()


@contextmanager
def browsing(path):
    with _chromium() as browser:
        page = browser.new_page(offline=True)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(path.as_uri())
        yield page


@contextmanager
def visiting(server):
    """A wide page that reaches that server alone."""
    with _chromium() as browser:
        page = browser.new_page(base_url=server, viewport={"width": 3000, "height": 1600})
        page.route(lambda url: not url.startswith(server), lambda route: route.abort())
        page.set_default_timeout(90_000)
        yield page


def clipped(page):
    """List what is cut off on a phone, on a desktop or on A4, with every section unfolded."""
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    found = []
    for media, width in (("print", A4), ("screen", PHONE), ("screen", DESKTOP)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        found += [f"{media} {width}: {part}" for part in page.evaluate(_CLIPPED)[:3]]
    return found


def bottom_of(page, selector, width):
    """Return how far down the page an element ends, on a screen of that width."""
    page.set_viewport_size({"width": width, "height": 900})
    return page.locator(selector).first.evaluate("e => e.getBoundingClientRect().bottom + scrollY")
