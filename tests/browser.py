"""A page in a real browser that has no network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import Error, sync_playwright


@contextmanager
def browsing(path):
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            if "Executable doesn't exist" not in error.message:
                raise
            pytest.skip("needs Chromium: run `playwright install chromium`")
        page = browser.new_page(offline=True)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(path.as_uri())
        yield page
        browser.close()
