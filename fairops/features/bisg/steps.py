"""`bisg`: match a table's names and places to the census, fit its mix, and add probabilities."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from fairops.data.missing import check_missing
from fairops.data.tables import PathOrFrame, as_pandas
from fairops.errors import InputError, warn
from fairops.features.bisg import census, notices
from fairops.features.bisg.columns import USED, Appender, Room, Trait, Used
from fairops.features.bisg.estimates import FEWEST_TO_FIT, Clue, Evidence, Fitted, Standard
from fairops.features.bisg.matching import Matcher, find_columns
from fairops.features.bisg.passes import CHUNK_ROWS, Passes
from fairops.io.appending import labelled_as
from fairops.io.quoting import private_cells
from fairops.io.respelling import unambiguous
from fairops.io.writing import check_destination, write_table
from fairops.options import Layout, takes
from fairops.render.result import Result, with_notices
from fairops.signals import stopping_cleanly


class Estimated(dict[str, Any], Result):
    """A dict that says what `bisg` wrote to a file."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `fairops bisg --json` prints.

        It has `out`, `rows`, and `method`, which is `fitted` or `standard`. `matched` counts the
        rows that matched the census in each column that was read, and `used` those with each
        value of `bisg_used`. `shares` has each group's mean probability.
        """
        return self._as_json(self)


@stopping_cleanly()
@private_cells()
@with_notices
@takes(Layout)
def bisg(
    file: PathOrFrame,
    out: str | Path | None = None,
    *,
    surname: str,
    first_name: str | None = None,
    zip: str | None = None,
    tract: str | None = None,
    standard: bool = False,
    force: bool = False,
    **layout: Any,
) -> pd.DataFrame | Estimated:
    """Add the probabilities of each race to a table, from its names and places in the US.

    The columns are `p_white`, `p_black`, `p_hispanic`, `p_asian`, `p_native` and `p_multiple`, and
    with first names `p_female` and `p_male`. `bisg_used` joins the headers of the columns that
    matched the 2020 census with "+", or is `nothing`. Nothing is sent, stored or logged.

    Parameters
    ----------
    file : path or DataFrame
        A table with a row for each person.
    out : path, optional
        Write the table there, without an index, instead of returning it.
    surname : str
        The column of surnames.
    first_name : str, optional
        The column of first names.
    zip : str, optional
        The column of ZIP codes.
    tract : str, optional
        The column of 2020 census tracts, with state and county, in place of `zip`.
    standard : bool
        Use the Consumer Financial Protection Bureau's formula. By default the table's own mix of
        races is fitted first, so a row's probabilities depend a little on the other rows.
    force : bool
        Replace an `out` that fairops did not write.
    **layout
        The options for reading a table, such as `missing` and `sheet`.

    Returns
    -------
    DataFrame or Estimated
        The longer table, with the index of a DataFrame that was given. A text file's cells stay
        text. With `out`, a dict that says what was written.

    Examples
    --------
    >>> table = fairops.bisg(applicants, surname="Last name", zip="ZIP")
    >>> fairops.bisg("applicants.csv", "estimated.csv", surname="Last name", zip="ZIP")["used"]
    """
    if surname is None:
        raise InputError("bisg needs --surname, the column of surnames.")
    if zip is not None and tract is not None:
        raise InputError("Give --zip or --tract, not both. Tracts are smaller, and say more.")
    given = {"surname": surname, "first_name": first_name, "zip": zip, "tract": tract}
    options, file = Layout.of(layout), as_pandas(file)
    if out is not None:
        out = check_destination(out, inputs=[file], force=force)
    passes = Passes(file, options)
    chunks = passes.first()
    first = next(chunks)
    headers = find_columns(first, {key: name for key, name in given.items() if name is not None})
    unused = check_missing(first, options.missing)
    for notice in unused if len(first.cells) != CHUNK_ROWS else ():  # or a later chunk may have it
        warn(notice)

    matchers = [Matcher(key, name, options.missing_in(name)) for key, name in headers.items()]
    for table in chain([first], chunks):
        for matcher in matchers:
            matcher.add(table)
    clues = {matcher.option: matcher.finish() for matcher in matchers}

    fitted = not standard and _can_fit(clues["surname"])
    room = Room.among(list(first.cells.columns))
    rows = {room.renames.get(name, name): clues[key].rows for key, name in headers.items()}
    appender = Appender(_traits(clues, fitted), Used.of(rows), room)
    if out is None:
        longer = pd.concat(appender.appended(passes.second(), as_text=False), ignore_index=True)
        return labelled_as(file, first, longer) if isinstance(file, pd.DataFrame) else longer
    as_text = out.suffix.lower() not in (".parquet", ".xlsx")
    chunks = unambiguous(passes.second(), options, headers.values()) if as_text else passes.second()
    write_table(appender.appended(chunks, as_text), out, force=force, added=[USED])
    count = len(clues["surname"].rows)
    return Estimated(
        out=str(out),
        rows=count,
        method="fitted" if fitted else "standard",
        matched={header: int((own >= 0).sum()) for header, own in rows.items()},
        used=appender.used.counts(),
        shares={group: people / count for group, people in appender.people.items()},
    )


def _can_fit(surnames: Clue) -> bool:
    if (listed := int((surnames.rows >= 0).sum())) < FEWEST_TO_FIT:
        warn(notices.too_few_to_fit(listed, FEWEST_TO_FIT))
    return listed >= FEWEST_TO_FIT


def _traits(clues: Mapping[str, Clue], fitted: bool) -> list[Trait]:
    first_name, place = clues.get("first_name"), clues.get("zip") or clues.get("tract")
    if not place:
        warn(notices.no_place())
    known: dict[tuple[str, ...], Evidence] = {
        census.RACES: Evidence(clues["surname"], first_name, place)
    }
    if first_name:
        known[census.SEXES] = Evidence(first_name=Clue(census.sexes(), first_name.rows))
    return [
        Trait(groups, evidence, Fitted.to(evidence) if fitted else Standard())
        for groups, evidence in known.items()
    ]
