"""SAS transport files, which hold any number of tables and do not say how many rows each has."""

import io
import mmap
import re
from dataclasses import replace
from pathlib import Path

from nodes.faults import Fault, find, listed
from nodes.read.options import ReadOptions
from nodes.read.sheet import Sheet
from nodes.read.statistical import open_statistical

RECORD = 80  # bytes. Every part of the file is padded with spaces to a whole number of these
MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD!{7}")
ROWS = re.compile(rb"HEADER RECORD\*{7}OBS(  |V8)   HEADER RECORD!{7} *([0-9]{0,15})")


def open_xport(path: Path, reading: ReadOptions) -> Sheet:
    """The file's only member, or the one that `sheet` names."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [found.start() for found in MEMBER.finditer(data) if found.start() % RECORD == 0]
        spans = {_name(data, start): (start, end) for start, end in zip(starts, [*starts[1:], len(data)], strict=False)}
        if len(starts) > 1 and not reading.sheet:
            raise Fault(f"the file holds several tables. Name one as `sheet`: {listed(spans)}.", "path")
        start, end = spans[find(reading.sheet, spans, "table", "sheet")] if reading.sheet else (0, len(data))
        if len(data) % RECORD or not _is_whole(data, start, end):
            raise Fault(f'"{path.name}" is cut off, so some of its rows are lost. Copy or export it again.', "path")
        source = io.BytesIO(data[: starts[0]] + data[start:end]) if len(starts) > 1 else path
    sheet = open_statistical(source, "xport", reading.encoding)
    return replace(sheet, options=(*sheet.options, "sheet"))


def _name(data: mmap.mmap, start: int) -> str:
    header = data[start : start + 3 * RECORD]
    return header[2 * RECORD + 8 :][: 32 if b"V8" in header[:RECORD] else 8].decode(errors="replace").strip()


def _is_whole(data: mmap.mmap, start: int, end: int) -> bool:
    """Whether nothing but padding follows a member's last whole row, and it has as many rows as version 8 states."""
    member, rows = MEMBER.search(data, start, end), ROWS.search(data, start, end)
    if not (member and rows):
        return False
    header = data[member.start() : rows.start()]
    entry_size, columns = int(header[74:78]), int(header[4 * RECORD :][53:58])
    entries = (5 * RECORD + column * entry_size for column in range(columns))
    width = sum(int.from_bytes(header[entry + 4 : entry + 6]) for entry in entries)
    whole, left = divmod(end - rows.start() - RECORD, width or 1)
    stated = int(rows[2] or 0) if rows[1] == b"V8" else 0
    return left < RECORD and not data[end - left : end].strip(b" \0") and whole >= stated
