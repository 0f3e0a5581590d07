"""What a process of fairops's own compiles, keeps and imports."""

import json
import os
import subprocess
import sys

import pytest

from fairops.engine import code_cache
from tests.support import environment

_SCRIPT = """
import json, sys
from pathlib import Path
from fairops.engine.backend import tune_process
from fairops.engine.programs import Program

tune_process()
traced, trace = [], Program.traced
Program.traced = lambda *given: traced.append(1) or trace(*given)

from fairops.features.benchmark.steps import _job
from fairops.options import Execution
from fairops.running.runner import open_runner

scores = []
for seed in (0, 1):
    options = {"epochs": 400, "seed": seed}
    plan = _job("titanic", None, options, None, "UnfairLR", None, None, False, False, None).plan
    tasks = plan.tasks(())
    with open_runner(Execution(jobs=int(sys.argv[1]) or None)) as runner:
        scores.append(dict(runner(tasks))[1][0][0].tested.scores.tolist())
imported = sorted({"keras", "tensorflow"} & set(sys.modules))
import tensorflow.keras
print(json.dumps({"traced": len(traced), "scores": scores, "imported": imported}))
"""


@pytest.mark.slow
def test_a_loop_is_compiled_once_for_all_seeds_and_later_processes(tmp_path):
    """XLA can compile again without TensorFlow tracing again, so this counts XLA's own dumps."""
    cache = tmp_path / 'José\'s "cache" \\ folder'
    flags = f"--xla_dump_to={tmp_path / 'xla'} --xla_dump_hlo_as_text"

    def run(jobs):
        env = environment(XLA_FLAGS=flags, FAIROPS_CACHE=str(cache))
        done = subprocess.run(
            [sys.executable, "-c", _SCRIPT, str(jobs)], env=env, capture_output=True, text=True
        )
        dumps = list(tmp_path.glob("xla/*XlaCallModule*before_optimizations.txt"))
        for dump in dumps:
            dump.unlink()
        return done, len(dumps)

    (first, compiled), (second, compiled_again) = run(jobs=1), run(jobs=0)
    cold, warm = json.loads(first.stdout), json.loads(second.stdout)
    assert (cold["traced"], compiled, warm["traced"], compiled_again) == (1, 1, 0, 0)
    assert warm["scores"] == cold["scores"] != cold["scores"][::-1]
    # Without --jobs, brief work that is compiled already stays in the first process.
    assert warm["imported"] == cold["imported"] == ["tensorflow"]

    for path in (*cache.rglob("*.pb"), *cache.rglob("*.loop")):
        path.write_bytes(path.read_bytes()[:1000])
    mended, compiled = run(jobs=1)
    assert (json.loads(mended.stdout), compiled) == (cold, 1)


def test_code_is_kept_apart_by_flags_and_dropped_after_a_month(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIROPS_CACHE", str(tmp_path))
    folder_for = code_cache.folder.__wrapped__
    folder = folder_for("one")
    for name in ("old.pb", "old.loop", "old.txt", "new.pb"):
        (folder / name).touch()
    for path in folder.glob("old*"):
        os.utime(path, (0, 0))
    assert folder_for("other") != folder == folder_for("one")
    assert sorted(path.name for path in folder.iterdir()) == ["new.pb", "old.txt"]


def test_nothing_is_kept_where_the_folder_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FAIROPS_CACHE", str(tmp_path / "file"))
    assert code_cache.folder.__wrapped__("") is None
