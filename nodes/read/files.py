"""Which format a file is in. Its first bytes say, since an ".xls" from a web site is often text."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from nodes.faults import Fault, find, listed, unknown
from nodes.read.delimited import open_delimited
from nodes.read.options import ReadOptions
from nodes.read.sas import open_sas
from nodes.read.sheet import Sheet
from nodes.read.typed import open_parquet

SAS7BDAT = bytes(12) + b"\xc2\xea\x81"
XPORT = b"HEADER RECORD*******LIB"
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


def open_file(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    """A file of any format that can be read."""
    if not path.is_file():
        beside = [each.name for each in path.parent.iterdir() if each.is_file()] if path.parent.is_dir() else []
        raise Fault(f'in "{path.parent}": {unknown("file", path.name, beside)}', "path")
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith((SAS7BDAT, XPORT)):
        import pyreadstat

        read = pyreadstat.read_xport if start.startswith(XPORT) else pyreadstat.read_sas7bdat
        return open_sas(read, path, reading.encoding)
    if start.startswith(b"PAR1\x15"):
        return open_parquet(path)
    if start.startswith(b"SQLite format 3\0"):
        from nodes.read.database import open_sqlite

        return open_sqlite(path, reading.query)
    members = _members(path) if start.startswith(ZIP) else []
    if start.startswith(OLD_EXCEL) or {"[Content_Types].xml", "mimetype"}.intersection(members):
        from nodes.read.workbook import open_workbook

        return open_workbook(path, reading, wanted)
    if members:
        if len(members) > 1 and not reading.sheet:
            raise Fault(f"the archive holds several files. Name one as `sheet`: {listed(members)}.", "path")
        member = find(reading.sheet, members, "file", "sheet") if reading.sheet else members[0]
        sheet = open_delimited(path, partial(_unzipped, member), reading, wanted)
        return replace(sheet, options=(*sheet.options, "sheet"))
    unpack = next((unpack for magic, unpack in COMPRESSED.items() if start.startswith(magic)), nullcontext)
    return open_delimited(path, unpack, reading, wanted)


def _members(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store")) and "__MACOSX" not in name]


@contextmanager
def _unzipped(member: str, packed: IO[bytes]) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(packed) as archive, archive.open(member) as file:
        yield file
