"""Print each job's CPU time as a ratio to that of the last release, or of a peer, in the same run.

    python benchmarks/speed_table.py                     every row
    python benchmarks/speed_table.py serving audit.csv   the rows of a module, or of a function
    python benchmarks/speed_table.py --list

With --save, the rows that were run replace theirs in docs/measured/ and in the guide's table, which
has those with a target. Afterwards, run docs/make_reference.py. The rows are declared in rows/.
The release comes from git's history, and needs `pip install chardet`.
"""

import argparse
import csv
import pkgutil
import re
import warnings
from collections.abc import Iterable
from importlib import import_module

import rows
from measuring import ROOT

from fairops.threads import one_thread

MEASURED = ROOT / "docs/measured/measurements/00-speed.csv"
GUIDE = ROOT / "docs/guide/speed.md"
HEADINGS = ["Job", "Input", "CPU", "Against", "Ratio", "Target", "Met", "Name"]


def declared() -> list[rows.Row]:
    for module in pkgutil.iter_modules(rows.__path__, "rows."):
        import_module(module.name)
    return rows.ROWS


def is_named(row: rows.Row, name: str) -> bool:
    return f"{row.name}.".startswith(f"{name}.")


def measured(row: rows.Row) -> list[str]:
    ours, theirs = row.measure()
    ratio = ours / theirs
    time = f"{ours:.3g} s" if ours >= 0.1 else f"{1000 * ours:.2g} ms"
    verdict = ["", ""]
    if row.target:
        verdict = [f"{row.target:.2g}", "yes" if ratio <= row.target else "no"]
    shown = f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"
    return [row.job, row.input, time, row.against, shown, *verdict, row.name]


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def head(headings: list[str]) -> str:
    return line(headings) + "|---" * len(headings) + "|\n"


def save(cells: list[str]) -> None:
    """Store one row's result, and drop those of rows that are no longer declared."""
    lines = MEASURED.read_text(encoding="utf-8").splitlines(keepends=True)
    caption = [one for one in lines if one.startswith("#")]
    by_name = {one[-1]: one for one in [*csv.reader(lines[len(caption) + 1 :]), cells]}
    kept = [by_name[row.name] for row in rows.ROWS if row.name in by_name]
    with MEASURED.open("w", encoding="utf-8", newline="") as file:
        file.writelines(caption)
        csv.writer(file, lineterminator="\n").writerows([HEADINGS, *kept])

    table = head(HEADINGS[:-1]) + "".join(line(one[:-1]) for one in kept if one[-2])
    old = re.compile(re.escape(line(HEADINGS[:-1])) + r"(\|.*\n)*")
    GUIDE.write_text(old.sub(lambda _: table, GUIDE.read_text(encoding="utf-8")), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--save", action="store_true")
    given, known = parser.parse_args(), declared()
    for name in given.names:
        if not any(is_named(row, name) for row in known):
            parser.error(f"no row is named {name}; see --list")
    chosen = [row for row in known if any(is_named(row, n) for n in given.names or [row.name])]
    if given.list:
        print(*(f"{row.name:<32}{row.job}: {row.input}" for row in chosen), sep="\n")
        return
    print(head(HEADINGS), end="", flush=True)
    for row in chosen:
        with one_thread(), warnings.catch_warnings(action="ignore"):
            cells = measured(row)
        print(line(cells), end="", flush=True)
        if given.save:
            save(cells)


if __name__ == "__main__":
    main()
