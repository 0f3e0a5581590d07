"""A DataFrame saved in each format, by other code than reads it wherever there is any."""

import bz2
import gzip
import lzma
import struct
import zipfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyreadstat
import xlwt


def xls(frame, path, above=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([*above, list(frame), *frame.to_numpy(object).tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, None if pd.isna(cell) else cell)
    book.save(str(path))


def arff(frame, path, encoding="utf-8"):
    def spelled(cell):
        return "?" if pd.isna(cell) else f"'{cell}'" if isinstance(cell, str) else str(cell)

    lines = ["% made up", "@RELATION people"]
    for name, cells in frame.items():
        kind = "real" if cells.dtype.kind in "if" else ", ".join(map(spelled, set(cells.dropna())))
        lines.append(f"@attribute {name} {kind if kind == 'real' else f'{{{kind}}}'}")
    lines += ["@data", *(",".join(map(spelled, row)) for row in frame.to_numpy(object))]
    Path(path).write_text("\n".join(lines) + "\n", encoding=encoding)


def sas7bdat(frame, path):
    """No library writes these: a header, a page that describes the columns, and a page of rows."""
    numeric, size = [cells.dtype.kind in "if" for _, cells in frame.items()], 8192
    widths = [8 if number else 40 for number in numeric]
    assert len(frame) * sum(widths) < size - 24

    def described(signature, body):
        return struct.pack("<iH6x", signature, len(body) + 8) + body + bytes(8)

    places = range(len(widths))
    parts = [
        b"\xf7" * 4 + struct.pack("<16xII8xI440x", sum(widths), len(frame), len(widths)),
        b"\xf6" * 4 + struct.pack("<I4x", len(widths)),
        described(-3, bytes(24) + b"".join(name.encode().ljust(32) for name in frame)),
        described(
            -1, b"".join(struct.pack("<3H2x", 0, 32 * k + 32, len(n)) for k, n in enumerate(frame))
        ),
        described(
            -4,
            b"".join(
                struct.pack("<II2xBx", sum(widths[:k]), widths[k], 2 - numeric[k]) for k in places
            ),
        ),
        *[struct.pack("<i48x", -1026)] * len(widths),
    ]
    starts = [1024 + sum(map(len, parts[:k])) for k in range(len(parts))]
    pointers = [struct.pack("<II4x", at, len(one)) for at, one in zip(starts, parts, strict=True)]
    about = struct.pack("<16x3H2x", 0, len(parts), len(parts)) + b"".join(pointers)
    rows = struct.pack("<16x3H2x", 256, len(frame), 0) + b"".join(
        struct.pack("<d", cell) if number else ("" if pd.isna(cell) else cell).encode().ljust(40)
        for row in frame.to_numpy(object)
        for cell, number in zip(row, numeric, strict=True)
    )
    header = bytearray(1024)
    header[12:40] = bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f10112222002222010231")
    header[70], header[84:92], header[216:224] = 20, b"SAS FILE", b"9.0401M0"  # 20 is UTF-8
    header[196:208] = struct.pack("<3I", 1024, size, 2)
    pages = (about.ljust(1024, b"\0") + b"".join(parts), rows)
    Path(path).write_bytes(header + b"".join(page.ljust(size, b"\0") for page in pages))


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "xls": xls,
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "arff": arff,
    "dta": lambda frame, path: frame.to_stata(
        path, write_index=False, version=118, time_stamp=pd.Timestamp("2024-01-01")
    ),
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "xpt": pyreadstat.write_xport,
    "sas7bdat": sas7bdat,
}
PACKERS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zip": None}


def write(frame, suffix):
    WRITERS[suffix](frame, f"t.{suffix}")
    return f"t.{suffix}"


def pack(name, how):
    if how == "zip":
        with zipfile.ZipFile(f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(name, f"data/{name}")
    elif how:
        Path(f"{name}.{how}").write_bytes(PACKERS[how].compress(Path(name).read_bytes()))
    return f"{name}.{how}" if how else name
