import subprocess
import sys

import pytest

from tests.support import environment

pytestmark = pytest.mark.slow

_SCRIPT = """
import sys
import fairops
from fairops.engine.backend import tune_process

tune_process()
for seed in (0, 1):
    fairops.benchmark("titanic", models="UnfairLR,UnfairLR-decay", epochs=400, seed=seed, jobs=1)
assert "keras" not in sys.modules
import tensorflow.keras
"""


def test_a_process_compiles_a_stack_once_and_imports_keras_only_when_asked(tmp_path):
    """XLA can compile again without TensorFlow tracing again, so this counts XLA's own dumps."""
    flags = f"--xla_dump_to={tmp_path / 'xla'} --xla_dump_hlo_as_text"
    subprocess.run([sys.executable, "-c", _SCRIPT], env=environment(XLA_FLAGS=flags), check=True)
    assert len(list(tmp_path.glob("xla/*loop*before_optimizations.txt"))) == 1
