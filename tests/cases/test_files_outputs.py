"""Output never costs a user a file of their own, and shows no one more than before."""

import csv
import errno
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import fairops
from fairops.errors import InputError
from fairops.io.writing import SUFFIXES, check_destination, check_folder, copy_whole, write_table
from fairops.render import frame
from fairops.render.answer import Answer
from fairops.render.exports import to_csv
from fairops.render.result import PageResult
from tests.support import biased_table

ROWS = pd.DataFrame({"name": ["Ada", "Bo"], "score": [0.25, 0.5]})
OLD_PAGE = "<html>\n<body>\n<footer>Made by fairops 0.1.0.</footer>\n</body>\n</html>"


@pytest.fixture(params=["attributes", "no attributes", "no home"])
def _any_system(request, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    if request.param == "no attributes":
        monkeypatch.setattr(os, "setxattr", unsupported, raising=False)
    elif request.param == "no home":
        if sys.platform != "linux":
            pytest.skip("needs extended attributes")
        monkeypatch.setenv("FAIROPS_CACHE", os.devnull)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def listing(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def make(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder)


@pytest.mark.parametrize("link", [os.symlink, os.link, None])
def test_an_input_is_refused_even_with_force(link):
    write_table(ROWS, "in.csv")
    if link:
        link("in.csv", "out.csv")
    with pytest.raises(InputError, match="overwrite the input"):
        check_destination("out.csv" if link else "in.csv", inputs=[ROWS, "in.csv"], force=True)


@pytest.mark.usefixtures("_any_system")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_our_output_is_replaced_and_keeps_its_mode(suffix):
    path = write_table(ROWS, f"out{suffix}")
    before = path.read_bytes()
    path.chmod(0o440)
    write_table(ROWS[:1], check_destination(path))
    assert path.read_bytes() != before
    assert (mode(path), os.listdir()) == (0o440, [path.name])


@pytest.mark.usefixtures("_any_system")
@pytest.mark.parametrize("how", ["the user's own", "edited", "renamed", "linked"])
def test_another_file_needs_force(how):
    path = Path("out.csv")
    if how == "renamed":
        write_table(ROWS, "first.csv").rename(path)
    elif how == "edited":
        was = write_table(ROWS, path).stat()
        path.write_text(path.read_text().replace("Ada", "Eve"))
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    else:
        if how == "linked":
            path.symlink_to("real.csv")
        path.write_text("mine")
    path.chmod(0o600)
    before = listing(".")
    for write in (check_destination, lambda path: write_table(ROWS, path)):
        with pytest.raises(InputError, match="--force"):
            write(path)
    assert listing(".") == before
    write_table(ROWS, path, force=True)
    assert path.read_text() == "name,score\nAda,0.25\nBo,0.5\n"
    assert (mode(path), path.is_symlink()) == (0o600, how == "linked")


def test_a_file_saved_during_the_work_stays():
    def chunks():
        yield ROWS
        Path("out.csv").write_text("mine")

    with pytest.raises(InputError, match="--force"):
        write_table(chunks(), check_destination("out.csv"))
    assert listing(".") == {"out.csv": "mine"}


@pytest.mark.usefixtures("_any_system")
def test_commands_at_once_leave_one_whole_file_that_is_ours():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: write_table(ROWS.assign(run=run), "out.csv"), range(24)))
    assert pd.read_csv(check_destination("out.csv"))["run"].nunique() == 1
    assert os.listdir() == ["out.csv"]


class EmptyPage(PageResult):
    def _page(self):
        return frame.page("frame.html.j2", "Empty", Answer("Nothing was found."))


def test_an_old_release_s_page_is_ours_and_an_edited_one_of_today_is_not():
    Path("page.html").write_text(OLD_PAGE)
    page = EmptyPage().to_html("page.html")
    page.write_text(page.read_text().replace("<main>", "<main>My notes"))
    with pytest.raises(InputError, match="--force"):
        EmptyPage().to_html(page)


@pytest.mark.usefixtures("_any_system")
@pytest.mark.parametrize("old_release", [False, True])
def test_a_report_leaves_no_stale_figure_and_all_of_the_user_s_files(old_release):
    first = {"report.html": OLD_PAGE, "figures/a-forest-auc.png": "1", "tables/folds.csv": "1"}
    second = {"report.html": "2", "figures/b-forest-auc.png": "2", "tables/folds.csv": "2"}
    own = {"notes.txt": "mine", "figures/logo.png": "mine", "tables/mine.csv": "mine"}
    folder = make("out", own | (first if old_release else {}))
    if not old_release:
        copy_whole(make("first", first), folder)
    scored = write_table(ROWS, folder / "tables/scored.csv").read_text()
    (folder / "tables/folds.csv").chmod(0o600)
    copy_whole(make("second", second), check_folder(folder, ["report.html"]))
    assert listing(folder) == second | own | {"tables/scored.csv": scored}
    assert mode(folder / "tables/folds.csv") == 0o600


def test_an_edited_table_stops_the_whole_report():
    files = {"report.html": "1", "tables/folds.csv": "1"}
    copy_whole(make("first", files), folder := check_folder("out", files))
    make(folder, {"tables/folds.csv": "mine"})
    second = make("second", dict.fromkeys(files, "2"))
    with pytest.raises(InputError, match=r"folds\.csv already exists"):
        copy_whole(second, folder)
    assert listing(folder) == {"report.html": "1", "tables/folds.csv": "mine"}
    copy_whole(second, folder, force=True)
    assert listing(folder) == listing(second)


_WRITER = """
import pathlib, sys
from fairops.io.drafts import draft_beside
with draft_beside(pathlib.Path("out.csv").absolute()) as draft:
    draft.write_text("people's rows")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_command_s_draft_is_cleared_and_a_live_one_s_is_not():
    write_table(ROWS, "out.csv").chmod(0o600)
    Path(".film.mp4.0123abcd.part").write_text("another program's")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _WRITER], **pipes) as writer:
        writer.stdout.readline()
        write_table(ROWS, "other.csv")
        (draft,) = Path().glob(".out*")
        assert mode(draft) == 0o600
        writer.kill()
    assert draft.exists()
    write_table(ROWS, "other.csv")
    assert sorted(os.listdir()) == [".film.mp4.0123abcd.part", "other.csv", "out.csv"]


def test_a_workbook_s_rows_never_lie_in_the_temporary_folder(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "absent")
    assert pd.read_excel(write_table(ROWS, "t.xlsx")).equals(ROWS)
    assert os.listdir() == ["t.xlsx"]


def test_text_that_we_add_stays_text_and_the_user_s_cells_stay_as_they_are():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1", "age", None]
    table = pd.DataFrame({"own": texts, "reason": texts})
    expected = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "-1", "age", ""]
    with write_table(table, "t.csv", added=["reason"]).open() as file:
        own, reasons = zip(*list(csv.reader(file))[1:], strict=True)
    assert (list(own), list(reasons)) == ([*texts[:-1], ""], expected)
    cell = openpyxl.load_workbook(write_table(table, "t.xlsx", added=["reason"])).active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert to_csv(pd.DataFrame({"=name": ["=1+1"], "gap": [-0.5]})) == "'=name,gap\n'=1+1,-0.5\n"


@pytest.mark.parametrize("taken", ["fake.csv", "fake-report.html"])
def test_synthesize_refuses_before_it_trains(taken):
    biased_table(200).to_csv("real.csv", index=False)
    shutil.copy("real.csv", taken)
    options = {"data": "real.csv", "label": "hired", "group": "sex"}
    with pytest.raises(InputError, match=f"{taken} already exists"):
        fairops.synthesize(out="fake.csv", **options)
    with pytest.raises(InputError, match="overwrite the input"):
        fairops.synthesize(out="real.csv", force=True, **options)
