"""Output into a pipe that closes, a narrow encoding or a full disk."""

import os
import subprocess

import pytest

from tests.support import FAIROPS, biased_table, environment

AUDIT = ["audit", "t.csv", "--group", "sex", "--group", "club"]
AUDIT += ["--prediction", "hired"]


@pytest.fixture(autouse=True)
def _table(_work_in_an_empty_folder):
    biased_table().replace({"F": "女性"}).to_csv("t.csv", index=False)


def run(words, output=subprocess.PIPE, **variables):
    command, variables = [*FAIROPS, *words], environment(**variables)
    return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=variables)


@pytest.mark.parametrize(
    ("words", "status"), [(["methods"], 0), ([*AUDIT, "--require", "dem_disp>=1"], 1)]
)
@pytest.mark.slow
def test_a_closed_pipe_is_quiet_and_changes_no_status(words, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(words, writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.slow
def test_a_narrow_encoding_stays_readable(encoding):
    shown = [run(words, PYTHONIOENCODING=encoding) for words in (["methods", "zhang"], AUDIT)]
    assert [done.returncode for done in shown] == [0, 0]
    times = "×" if encoding == "cp1252" else "x"
    assert f"\\u5973\\u6027 {times} choir" in shown[1].stdout.decode(encoding)


def test_output_to_a_full_disk_gets_one_message():
    with open("/dev/full", "w") as full:
        done = run(["methods", "--json"], full)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device.\n")
