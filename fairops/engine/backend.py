"""TensorFlow, imported on first use: checking settings and planning work never need it."""

import atexit
import contextlib
import gc
import json
import os
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from fairops.engine import code_cache
from fairops.engine.clock import uncounted

Tensor = Any

LANES = 8
"""The floats in one of the processor's vectors."""

MOST_THREADS = 8
"""The stacks that one process trains at once. More would only wait for Python's lock."""

# On a GPU, autotuning picks kernels by their timings, so that each process would round differently.
_XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_enable_fast_min_max=true "
    "--xla_gpu_autotune_level=0"
)
# YNNPACK's fusions are slower than XLA's own at these sizes, and LLVM would unroll a loop of
# LANES steps instead of making it one vector operation. A processor without AVX-512 ignores the
# width. XLA aborts on a flag that it does not know, so experimental ones go only to the version
# that they were tried with.
_EXPERIMENTAL_XLA_FLAGS = {
    "2.22": "--xla_cpu_experimental_ynn_fusion_type= --xla_cpu_prefer_vector_width=512 "
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED "
    "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=true,"
    "-vectorizer-min-trip-count=1"
}

_EAGER_KERAS = "keras.src.optimizers"
_owns_process = False
_marking = ContextVar("marking", default=False)
_MARK = re.compile(r"custom_call @barrier\((\S+)\) .*? -> (tensor<.*?>)")


def _xla_flags() -> str:
    experimental = _EXPERIMENTAL_XLA_FLAGS.get(metadata.version("tensorflow").rpartition(".")[0])
    return " ".join(filter(None, [_XLA_FLAGS, experimental]))


@cache
def cache_folder() -> Path | None:
    """Return the folder for compiled code; None in a user's program, whose code would go there."""
    flags = f"{_xla_flags()} {os.environ.get('XLA_FLAGS', '')}"
    return code_cache.folder(flags) if _owns_process else None


@contextlib.contextmanager
def _flags(variable: str, ours: str) -> Iterator[None]:
    """Add flags for the block alone: XLA reads them once, and later they would reach others."""
    original = os.environ.get(variable)
    os.environ[variable] = " ".join(filter(None, [ours, original]))
    try:
        yield
    finally:
        if original is None:
            del os.environ[variable]
        else:
            os.environ[variable] = original


def _cache_flags() -> str:
    if not (folder := cache_folder()):
        return ""
    # Within double quotes XLA takes a backslash as an escape.
    quoted = json.dumps(str(folder), ensure_ascii=False)
    return (
        f"--tf_xla_persistent_cache_directory={quoted} --tf_xla_persistent_cache_device_types=CPU"
    )


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """Pause the garbage collector, which would rescan all that importing and tracing make."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _without_keras() -> Iterator[None]:
    """Hide Keras in the block: TensorFlow then imports in half the time, and Keras on first use."""
    hidden = _owns_process and _EAGER_KERAS not in sys.modules
    if hidden:
        sys.modules[_EAGER_KERAS] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[_EAGER_KERAS]


@cache
def _load() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if folder := cache_folder():
        code_cache.drop_damaged_machine_code(folder)
    with (
        _flags("TF_XLA_FLAGS", _cache_flags()),
        _flags("XLA_FLAGS", _xla_flags()),
        # XLA hands a loop to its device's one thread, which all CPU devices would otherwise share.
        _flags("TF_OVERRIDE_GLOBAL_THREADPOOL", "1" if _owns_process else ""),
        uncounted(),
        _without_keras(),
        without_collection(),
    ):
        import tensorflow

        tensorflow.get_logger().setLevel("ERROR")
        # Too late where the caller has used TensorFlow already; it is then only slower.
        with contextlib.suppress(RuntimeError):
            tensorflow.config.threading.set_intra_op_parallelism_threads(1)
            tensorflow.config.threading.set_inter_op_parallelism_threads(1)
            if _owns_process:
                devices = [tensorflow.config.LogicalDeviceConfiguration()] * MOST_THREADS
                (cpu,) = tensorflow.config.list_physical_devices("CPU")
                tensorflow.config.set_logical_device_configuration(cpu, devices)
        tensorflow.config.experimental.enable_tensor_float_32_execution(False)
        tensorflow.function(lambda x: x + 1, jit_compile=True, autograph=False)(tensorflow.ones(()))
        if _owns_process:
            gc.freeze()  # None of it is garbage, so no later collection need scan it.
    if folder:
        code_cache.seal_machine_code(folder)
    return tensorflow


class _TensorFlow:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_load(), name)


tf = _TensorFlow()


@cache
def on_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def materialize(tensor: Tensor) -> Tensor:
    """Make XLA write a tensor out once, not recompute it in each consumer."""
    from tensorflow.compiler.tf2xla.ops import gen_xla_ops as xla

    if _marking.get():
        return xla.xla_custom_call([tensor], "barrier", "", tensor.dtype, tensor.shape)
    return xla.xla_optimization_barrier([tensor])[0]


def stablehlo(function: Any, arguments: Any) -> bytes:
    """Trace a compiled function into a program.

    TensorFlow takes as long to translate one barrier as forty other operations, so each is traced
    as a mere mark, and becomes a barrier in the program's text.
    """
    from tensorflow.compiler.mlir.stablehlo import stablehlo

    token = _marking.set(True)
    try:
        text = function.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
    finally:
        _marking.reset(token)
    text = _MARK.sub(r"optimization_barrier \1 : \2", text)
    return bytes(stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version()))


def flat(tensor: Tensor) -> Tensor:
    """Flatten a tensor, with its axes laid out in memory in their own order."""
    return materialize(tf.reshape(materialize(tensor), [-1]))


def pin_layout(tensor: Tensor) -> Tensor:
    """`materialize`, with the axes in memory in their own order."""
    return materialize(tf.reshape(flat(tensor), tensor.shape))


def overwrite(table: Tensor, position: Tensor, entry: Tensor) -> Tensor:
    """`table[position] = entry`, which XLA does in place."""
    from tensorflow.compiler.tf2xla.python import xla

    return xla.dynamic_update_slice(table, entry[None], [position, *[0] * len(entry.shape)])


def owns_process() -> bool:
    return _owns_process


def tune_process() -> None:
    """Set up a process that is fairops's own, and not a user's program that calls it."""
    global _owns_process
    _owns_process = True
    gc.set_threshold(50_000)  # Imports make millions of lasting objects.
    atexit.register(gc.freeze)  # A last collection of them would delay the exit a second.
