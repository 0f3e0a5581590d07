"""Calls pyreadstat. It imports nothing of fairops, so as to start quickly in a process apart."""

import io
import pickle
import subprocess
import sys
from typing import IO, Any

import pyreadstat


def load(file: IO[bytes], reader: str, encoding: str | None, most: int) -> tuple[Any, Any, int]:
    """Return the columns, their metadata and their size, reading only just past `most` bytes."""

    def read(**how: Any) -> Any:
        file.seek(0)
        return getattr(pyreadstat, reader)(file, encoding=encoding, output_format="dict", **how)

    columns, about = read(metadataonly=True)
    width = sum(max(one, 8) for one in about.variable_storage_width.values())
    if (rows := about.number_rows or 0) * width <= most:  # Not all files state their rows.
        columns, about = read(row_limit=most // width + 1)
        rows = max(map(len, columns.values()))
    return columns, about, rows * width


def load_apart(file: IO[bytes], *arguments: Any) -> tuple[Any, Any, int]:
    """Run `load` in a process of its own, which a wrong width in an SPSS file would end."""
    request = pickle.dumps((file.read(), arguments))
    done = subprocess.run([sys.executable, "-P", __file__], input=request, capture_output=True)
    done.check_returncode()
    if isinstance(answer := pickle.loads(done.stdout), Exception):
        raise answer
    return answer


if __name__ == "__main__":
    content, arguments = pickle.load(sys.stdin.buffer)
    try:
        result: Any = load(io.BytesIO(content), *arguments)
    except Exception as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
