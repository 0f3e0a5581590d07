"""Going through a table twice: the mix is fitted to all its rows before any is written."""

from collections.abc import Iterator
from pathlib import Path

from fairops.data.tables import PathOrFrame, open_table
from fairops.errors import InputError, quietly
from fairops.io.reading import read_chunks
from fairops.io.table import Table
from fairops.options import Layout

CHUNK_ROWS = 50_000
KEPT_BYTES = 2**27


class Passes:
    """Gives a table's chunks again from memory, or from its file if it is large."""

    def __init__(self, data: PathOrFrame, layout: Layout) -> None:
        self._data, self._layout = data, layout
        self._kept: list[Table] = []
        self._version = self._stamp()

    def first(self) -> Iterator[Table]:
        size = 0
        for number, table in enumerate(self._read()):
            size += int(table.cells.memory_usage().sum())
            # A workbook comes as one chunk, which is in memory anyway.
            self._kept = [*self._kept, table] if size <= KEPT_BYTES or not number else []
            yield table

    def second(self) -> Iterator[Table]:
        if self._kept:
            yield from self._kept
            return
        chunks = self._read()
        while True:
            with quietly():
                table = next(chunks, None)
            if self._stamp() != self._version:  # Rows would get other people's probabilities.
                raise InputError(f"{self._data} changed while it was being read. Try again.")
            if table is None:
                return
            yield table

    def _read(self) -> Iterator[Table]:
        if isinstance(self._data, str | Path):
            return read_chunks(self._data, CHUNK_ROWS, self._layout)
        return iter([open_table(self._data, self._layout)])

    def _stamp(self) -> tuple[int, int, int] | None:
        if not isinstance(self._data, str | Path):
            return None
        try:
            facts = Path(self._data).expanduser().stat()
        except OSError:  # The reader says why.
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
