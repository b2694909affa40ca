"""JSON records: one on each line, or a list of them."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.options import ReadOptions
from nodes.read.sheet import Sheet, blocks_of
from nodes.read.text import Unpacker, all_lines

DECODER = json.JSONDecoder(parse_constant=lambda name: None)


def open_json(path: Path, unpack: Unpacker, reading: ReadOptions) -> Sheet:
    """Every key that any record has is a column. A key inside another is named like `address.city`."""
    names = list(dict.fromkeys(chain.from_iterable(_records(path, unpack, reading, Context()))))

    def blocks(context: Context) -> Iterator[pa.Table]:
        rows = (list(map(record.get, names)) for record in _records(path, unpack, reading, context))
        return blocks_of(rows, len(names), reading.decimal)

    return Sheet(names, blocks, ("encoding",), cells="spelt")


def _records(path: Path, unpack: Unpacker, reading: ReadOptions, context: Context) -> Iterator[dict[str, Any]]:
    with path.open("rb") as packed, unpack(packed) as file:
        is_list = file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        if is_list:
            file.seek(0)
            yield from map(_flat, DECODER.decode(file.read().decode(reading.encoding or "utf-8-sig")))
            return
    for number, line in enumerate(all_lines(path, unpack, reading, context), 1):
        try:
            yield _flat(DECODER.decode(line))
        except json.JSONDecodeError as error:
            raise Fault(
                f"line {number:,} is not a whole JSON record: {error.msg}. Save the table as one record on each line, "
                "or as a list of records.",
                "path",
            ) from None


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    for key in [key for key, value in record.items() if type(value) is dict]:
        record |= {f"{key}.{inner}": value for inner, value in _flat(record.pop(key)).items()}
    return record
