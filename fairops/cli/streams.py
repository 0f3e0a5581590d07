"""Standard output and error that outlast a closed pipe and a narrow encoding."""

import codecs
import io
import sys
from typing import Any

_PLAIN = str.maketrans(
    {"×": "x", "±": "+/-", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "…": "...", "’": "'"}
    | {"“": '"', "”": '"', "α": "alpha", "β": "beta", "γ": "gamma", "σ": "sigma", "η": "eta"}
)


def _spell_out(error: Any) -> tuple[str, int]:
    text = error.object[error.start : error.end].translate(_PLAIN)
    return text.encode("ascii", "backslashreplace").decode(), error.end


class _Pipe(io.FileIO):
    """Once `head` has gone, the command still ends with its own status: a failed gate's too."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def harden() -> None:
    codecs.register_error("fairops", _spell_out)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        stream.reconfigure(errors="fairops")
        if not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(
                sys, name, io.TextIOWrapper(pipe, stream.encoding, "fairops", line_buffering=True)
            )
