"""Which format a file is in. Its first bytes say, since an ".xls" from a web site is often text."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from nodes.faults import Fault, find, listed
from nodes.paths import files_at
from nodes.read.arff import open_arff
from nodes.read.database import open_sqlite
from nodes.read.delimited import open_delimited
from nodes.read.json_lines import open_json
from nodes.read.options import ReadOptions
from nodes.read.several import open_several
from nodes.read.sheet import Sheet
from nodes.read.statistical import open_statistical
from nodes.read.text import Unpacker
from nodes.read.typed import open_feather, open_parquet
from nodes.read.xport import open_xport

START = 65_536  # bytes that tell a format
BOM = rb"(\xef\xbb\xbf)?"
COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
BINARY = {
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "XPORT": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]@",
    "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01\0",
    "Parquet": rb"PAR1[\x15\x19]",
    "Feather": rb"ARROW1\0|FEA1\0",
    "SQLite": rb"SQLite format 3\0",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK\x03\x04",
}
ARFF = BOM + rb"(?i:(\s|%[^\n]*\n)*+@relation\s)"
JSON = BOM + rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:'
UNPACK, EXPORT = "Unpack it first", "Save its table as CSV, Excel or Parquet"
NOT_READ = {
    rb"7z\xbc\xaf": ("a 7-Zip archive", UNPACK),
    rb"Rar!\x1a": ("a RAR archive", UNPACK),
    rb"EGGA|ALZ\x01": ("an ALZip archive", UNPACK),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", UNPACK),
    rb"(?s).{257}ustar[\0 ]": ("a tar archive", UNPACK),
    rb"\*\*COMPRESSED\*\*|LIB CONTROL": ("a SAS CPORT file", "Read it with PROC CIMPORT, and give the sas7bdat file"),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalog", "Give the sas7bdat file"),
    rb"(?s).{0,200}SPSS PORT FILE": ("an SPSS portable file", "Save it as .sav"),
    rb"RD[ABX][23]\n|[XB]\n\0\0\0[\x02\x03]": ("an R data file", EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle, which could run code", EXPORT),
    rb"\x89HDF": ("an HDF5 file", EXPORT),
    rb"\x93NUMPY": ("a NumPy array", EXPORT),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", EXPORT),
    rb"ORC[\0-\x1f]": ("an ORC file", EXPORT),
    rb"Obj\x01": ("an Avro file", EXPORT),
    rb"(?s).{8}DUCK.\0": ("a DuckDB database", EXPORT),
    rb"\0\x01\0\0Standard (Jet|ACE)": ("an Access database", EXPORT),
    rb"%PDF-": ("a PDF document", EXPORT),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", EXPORT),
    BOM + rb"\s*(?i:<!doctype html|<html|<table|<meta )": ("a web page", "Open it in Excel, and save it as .xlsx"),
    BOM + rb"\s*<\?xml": ("an XML document", EXPORT),
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the file itself with `git lfs pull`"),
}
DOCUMENTS = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a PowerPoint file"}
DOCUMENTS |= {"Contents/header.xml": "a Hangul document", "model.json": "a saved model"}
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def open_path(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    """A file, or the files of a folder or a pattern."""
    if path.is_file():
        return _open_file(path, reading, wanted)
    root = next(folder for folder in [path, *path.parents] if folder.is_dir())
    return open_several(files_at(path), root, lambda each: _open_file(each, reading, wanted))


def _open_file(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    start = _start(path, nullcontext)
    match _binary_format(start):
        case "SAS":
            return open_statistical(path, "sas7bdat", reading.encoding)
        case "SPSS":
            return open_statistical(path, "sav", reading.encoding)
        case "Stata":
            return open_statistical(path, "dta", reading.encoding)
        case "XPORT":
            return open_xport(path, reading)
        case "Parquet":
            return open_parquet(path)
        case "Feather":
            return open_feather(path)
        case "SQLite":
            return open_sqlite(path, reading)
        case "Excel":
            return _open_workbook(path, reading, wanted)
        case "zip":
            return _open_zip(path, reading, wanted)
    unpack = next((unpack for magic, unpack in COMPRESSED.items() if re.match(magic, start)), nullcontext)
    return _open_text(path, unpack, reading, wanted)


def _open_workbook(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    from nodes.read.workbook import open_workbook

    return open_workbook(path, reading, wanted)


def _open_zip(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not re.search(r"/$|\.DS_Store$|__MACOSX", name)]
    for member in DOCUMENTS.keys() & members:
        raise Fault(f'"{path.name}" is {DOCUMENTS[member]}, not a table. Name the data\'s file.', "path")
    if {"[Content_Types].xml", "mimetype"}.intersection(members):
        return _open_workbook(path, reading, wanted)
    if len(members) > 1 and not reading.sheet:
        raise Fault(f"the archive holds several files. Name one as `sheet`: {listed(members)}.", "path")
    member = find(reading.sheet, members, "file", "sheet") if reading.sheet else members[0]
    sheet = _open_text(path, partial(_unzipped, member), reading, wanted)
    return replace(sheet, options=(*sheet.options, "sheet"))


def _open_text(path: Path, unpack: Unpacker, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    start = _start(path, unpack)
    if inner := _binary_format(start):
        raise Fault(f'"{path.name}" holds a compressed {inner} file, and only text is read that way. {UNPACK}.', "path")
    for magic, (what, way_out) in NOT_READ.items():
        if re.match(magic, start):
            raise Fault(f'"{path.name}" is {what}, and cannot be read. {way_out}.', "path")
    if re.match(ARFF, start):
        return open_arff(path, unpack, reading)
    if re.match(JSON, start):
        return open_json(path, unpack, reading)
    wide = reading.encoding or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide and len(CONTROL.findall(start)) > 2 + len(start) / 25:
        raise Fault(
            "the file is not a table that can be read: delimited text, Excel, SAS, SPSS, Stata, Parquet, Feather, "
            "JSON, ARFF or SQLite. If it is text, give its `encoding`.",
            "path",
        )
    return open_delimited(path, unpack, reading, wanted)


def _start(path: Path, unpack: Unpacker) -> bytes:
    with path.open("rb") as packed, unpack(packed) as file:
        return file.read(START)


def _binary_format(start: bytes) -> str | None:
    return next((name for name, magic in BINARY.items() if re.match(magic, start)), None)


@contextmanager
def _unzipped(member: str, packed: IO[bytes]) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(packed) as archive, archive.open(member) as file:
        yield file
