"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator

from fairops.errors import InputError
from fairops.io import text
from fairops.io.table import Source, Table, typed
from fairops.limits import check_size


def read(source: Source) -> Iterator[Table]:
    # pandas and Arrow would round long ids or turn text into dates, and name no line.
    records, names = {}, dict[str, object]()
    for number, line in enumerate(text.lines(source), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f'{source.path}, line {number} is not one whole JSON object, such as {{"age": 30}}.'
            )
        if nested := [name for name, cell in record.items() if isinstance(cell, list | dict)]:
            raise InputError(
                f"{source.path}, line {number}: '{nested[0]}' holds a list or a record. Flatten "
                "or remove it."
            )
        records[number] = record
        names |= record
        check_size(source.path, 8 * len(records) * len(names))  # Absent keys take room too.
    yield source.table(list(names)).filled(typed([*records.values()], [*names]), list(records))
