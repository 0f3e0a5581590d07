"""A traced loop as a StableHLO program, which another process can run without tracing it again."""

import ast
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairops.config import fingerprint
from fairops.engine import code_cache
from fairops.engine.backend import cache_folder, on_gpu, stablehlo, tf
from fairops.engine.clock import uncounted
from fairops.engine.game import Game
from fairops.engine.loop import compiled_loop
from fairops.engine.shape import Shape
from fairops.errors import RunError

_CALL_VERSION = 9


@dataclass(frozen=True)
class Program:
    module: bytes
    outputs: Any
    """A `TensorSpec` for each output, nested as the loop returns them."""

    @classmethod
    def traced(cls, loop: Any, arguments: Any) -> "Program":
        module = stablehlo(loop, arguments)
        outputs = loop.get_concrete_function(*arguments).structured_outputs
        return cls(
            module,
            tf.nest.map_structure(lambda out: tf.TensorSpec(out.shape, out.dtype), outputs),
        )

    def to_bytes(self) -> bytes:
        """Write the outputs as a literal, so that reading them runs no code."""
        texts = tf.nest.map_structure(
            lambda s: repr((s.shape.as_list(), s.dtype.name)), self.outputs
        )
        return repr(texts).encode() + b"\n" + self.module

    @classmethod
    def from_bytes(cls, content: bytes) -> "Program":
        line, _, module = content.partition(b"\n")
        texts = ast.literal_eval(line.decode())
        return cls(
            module, tf.nest.map_structure(lambda t: tf.TensorSpec(*ast.literal_eval(t)), texts)
        )

    def __call__(self, arguments: Any) -> Any:
        from tensorflow.compiler.tf2xla.python import xla

        specs = tf.nest.flatten(self.outputs)
        results = xla.call_module(
            tf.nest.flatten(arguments),
            version=_CALL_VERSION,
            module=self.module,
            Tout=[spec.dtype for spec in specs],
            Sout=[spec.shape for spec in specs],
            platforms=["CPU"],
        )
        return tf.nest.pack_sequence_as(self.outputs, results)


Key = tuple[Game, Shape, int, tuple[str, ...], str]
"""A loop's game, shape, phase and facts, and the sizes of its arguments."""

_programs: dict[Key, Program] = {}
_compiling: dict[Key, threading.Lock] = {}
_tracing = threading.Lock()


def _prefix(game: Game, shape: Shape) -> str | None:
    """Name a game's kept files; None for another package's method, whose edits we cannot see."""
    if not type(game).__module__.startswith("fairops."):
        return None
    return fingerprint(code_cache.source_digest(), repr(game), repr(shape))


def is_kept(game: Game, shape: Shape) -> bool:
    """Whether an earlier run compiled this game, though perhaps for another size of stack."""
    folder, prefix = cache_folder(), _prefix(game, shape)
    return bool(folder and prefix and any(folder.glob(f"{prefix}-*.loop")))


def _kept_or_traced(loop: Any, arguments: Any, path: Path | None) -> Program:
    if path and (kept := code_cache.load(path)):
        return Program.from_bytes(kept)
    program = Program.traced(loop, arguments)
    if path:
        code_cache.keep(path, program.to_bytes())
    return program


def _compiled(key: Key, arguments: Any) -> Program:
    game, shape, phase, facts, sizes = key
    folder, prefix = cache_folder(), _prefix(game, shape)
    name = f"{prefix}-{fingerprint(phase, facts, sizes)}.loop"
    with _tracing:
        loop = compiled_loop(game, shape, phase, facts)
        program = _kept_or_traced(loop, arguments, folder / name if folder and prefix else None)
    try:
        program((*arguments[:-1], tf.constant([0, 0])))  # A span of no steps.
    except tf.errors.OpError as error:
        if not folder:
            raise
        raise RunError(
            f"Could not use the compiled code in {folder}, which is safe to delete: {error}"
        ) from error
    if folder:
        code_cache.seal_machine_code(folder)
    return program


def run_loop(game: Game, shape: Shape, phase: int, facts: tuple[str, ...], *arguments: Any) -> Any:
    """Run `compiled_loop`, from a kept program where there is one."""
    if on_gpu() or tf.config.functions_run_eagerly():
        return compiled_loop(game, shape, phase, facts)(*arguments)
    sizes = repr(tf.nest.map_structure(lambda tensor: (*tensor.shape,), arguments))
    key = game, shape, phase, facts, sizes
    if key not in _programs:
        # One thread compiles a program. The others wait, and then read its code from the cache.
        with uncounted(), _compiling.setdefault(key, threading.Lock()):
            _programs[key] = _programs.get(key) or _compiled(key, arguments)
    return _programs[key](arguments)
