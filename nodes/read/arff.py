"""Weka's and OpenML's ARFF files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile
from pathlib import Path

import pyarrow as pa

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.options import ReadOptions
from nodes.read.sheet import Sheet, block_of, blocks_of
from nodes.read.text import Unpacker, all_lines

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
VALUE = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{QUOTED})\s*|[^,]*)")


@dataclass(frozen=True)
class Attribute:
    """A column, as the header declares it."""

    name: str
    levels: list[str | None]  # of a nominal one


def open_arff(path: Path, unpack: Unpacker, reading: ReadOptions) -> Sheet:
    """An ARFF file, with dense or sparse rows. Its nominal attributes are categories."""
    header = takewhile(_before_data, all_lines(path, unpack, reading, Context()))
    attributes = [
        Attribute(_value(found[1]) or "?", _values(found[2].strip("{} ")) if found[2].startswith("{") else [])
        for found in filter(None, map(ATTRIBUTE.match, header))
    ]

    def blocks(context: Context) -> Iterator[pa.Table]:
        lines = islice(dropwhile(_before_data, all_lines(path, unpack, reading, context)), 1, None)
        records = enumerate((line for line in lines if not line.startswith("%")), 1)
        for block in blocks_of((_row(line, number, attributes) for number, line in records), len(attributes)):
            pairs = zip(block.columns, attributes, strict=True)
            yield block_of(cells.dictionary_encode() if attribute.levels else cells for cells, attribute in pairs)

    return Sheet([attribute.name for attribute in attributes], blocks, ("encoding",), cells="spelt")


def _before_data(line: str) -> bool:
    return not line.lower().startswith("@data")


def _row(line: str, number: int, attributes: list[Attribute]) -> list[str | None]:
    if line.startswith("{"):  # a sparse row leaves out zeros, and each nominal attribute's first level
        row = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
        for place, text in (pair.split(None, 1) for pair in VALUE.findall(line.strip("{} ")) if pair):
            row[int(place)] = _value(text)
        return row
    if len(row := _values(line)) != len(attributes):
        raise Fault(f"row {number:,} has {len(row)} value(s), and there are {len(attributes)} attributes.", "path")
    return row


def _values(line: str) -> list[str | None]:
    if not any(sign in line for sign in "'\"? "):
        return [*line.split(",")]
    return list(map(_value, VALUE.findall(line)))


def _value(text: str) -> str | None:
    text = text.strip()
    if text.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return None if text == "?" else text
