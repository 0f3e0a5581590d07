"""Make the pictures in docs/images/ from real runs, in Chromium. It takes a few minutes.

    python docs/make_pictures.py [FOLDER]

The runs go to a new store, or to the one in FOLDER, where finished work is not done again.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parent.absolute() / "images"
FAIROPS = [sys.executable, "-m", "fairops"]


def fairops(*words: str) -> dict:
    return json.loads(subprocess.check_output([*FAIROPS, *words, "--json"]))


@contextmanager
def mlflow_ui(run_id: str) -> Iterator[str]:
    """Serve the UI, and give the address of the run's page once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [*FAIROPS, "ui", run_id, "--port", str(address[1])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[-1]
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(address):
                        break
                time.sleep(1)
            yield link
        finally:
            server.terminate()


def first_screen(page: Page, path: str, name: str) -> None:
    """Picture a page of ours down to its folded sections."""
    page.set_viewport_size({"width": 1200, "height": 900})
    page.goto(Path(path).absolute().as_uri())
    end = page.locator(".sections").bounding_box()["y"]
    clip = {"x": 0, "y": 0, "width": 1200, "height": end}
    page.screenshot(path=IMAGES / name, clip=clip, full_page=True)


def leaderboard(page: Page, run_id: str, name: str) -> None:
    page.set_viewport_size({"width": 1440, "height": 900})
    with mlflow_ui(run_id) as link:
        page.goto(link)
        page.get_by_text("Show more").first.click()
        page.get_by_text("Show less").first.wait_for()
        page.get_by_text("Description", exact=True).first.scroll_into_view_if_needed()
        page.wait_for_timeout(3000)  # The UI fills in its side panel last.
        page.screenshot(path=IMAGES / name)


def main(folder: str) -> None:
    os.chdir(folder)
    os.environ["MLFLOW_TRACKING_URI"] = "sqlite:///mlflow.db"
    benchmark = fairops("benchmark", "--dataset", "adult_race")["run_id"]
    analysis = fairops("analyze", benchmark)
    search = fairops("alternatives", "--dataset", "credit", "--select", "0.7")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        first_screen(page, analysis["report"], "report.png")
        first_screen(page, search["report"], "alternatives.png")
        leaderboard(page, benchmark, "mlflow-ui.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(sys.argv[1] if sys.argv[1:] else scratch)
