"""A stray cell far from the table. The workbook reader would fill in every empty cell up to it, at great cost."""

import io
import re
import zipfile
from functools import reduce
from typing import IO

from nodes.faults import Fault
from nodes.read.sheet import MOST_CELLS

EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z0-9]*:([A-Z]{1,3})([0-9]+)"')
PLACE = re.compile(rb'(?<= r=")([A-Z]{0,3})([0-9]+)(?=")')
MERGED = re.compile(rb'(?<=mergeCell ref=")([A-Z]{1,3})([0-9]+):([A-Z]{1,3})([0-9]+)(?=")')
CHEAP_CELLS = 1_000_000
WIDEST_GAP = 100  # empty rows or columns


def without_far_gaps(file: IO[bytes]) -> IO[bytes]:
    """The workbook, or a copy in which each sheet that is nearly all gaps has its wide gaps narrowed."""
    if not zipfile.is_zipfile(file):
        file.seek(0)
        return file
    with zipfile.ZipFile(file) as book:
        sparse = {entry.filename for entry in book.infolist() if _is_sparse(book, entry)}
        if sparse:
            file = io.BytesIO()
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
                for name in book.namelist():
                    copy.writestr(name, _narrowed(book.read(name)) if name in sparse else book.read(name))
    file.seek(0)
    return file


def _is_sparse(book: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bool:
    """Whether it is a sheet that spans more cells than it has bytes, or a small one that does not say its span."""
    if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry.filename):
        return False
    with book.open(entry) as sheet:
        extent = EXTENT.search(sheet.read(4096))
    if extent is None:
        return entry.file_size < CHEAP_CELLS
    return _number(extent[1]) * int(extent[2]) > max(entry.file_size, CHEAP_CELLS)


def _narrowed(sheet: bytes) -> bytes:
    places = PLACE.findall(sheet)
    columns = _closer({_number(letters) for letters, _ in places if letters})
    rows = _closer({int(digits) for _, digits in places})
    if max(columns.values(), default=0) * max(rows.values(), default=0) > MOST_CELLS:
        raise Fault(f"a sheet spans over {MOST_CELLS:,} cells. Clear the cells that lie outside its table.", "path")

    def moved(letters: bytes, digits: bytes) -> bytes:
        column, row = _number(letters), int(digits)
        return _letters(columns.get(column, column)) + b"%d" % rows.get(row, row)

    sheet = PLACE.sub(lambda found: moved(*found.groups()), sheet)
    sheet = MERGED.sub(lambda found: moved(found[1], found[2]) + b":" + moved(found[3], found[4]), sheet)
    return EXTENT.sub(lambda found: found[0].split(b'"')[0] + b'"A1"', sheet)


def _closer(used: set[int]) -> dict[int, int]:
    places, before, place = {}, 0, 0
    for number in sorted(used):
        places[number] = place = place + min(number - before, WIDEST_GAP + 1)
        before = number
    return places


def _number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([ord("A") + (number - 1) % 26]) if number else b""
