"""A table as people lay it out in a text file or a worksheet: under a title, with empty rows and totals."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.labels import tidy
from nodes.read.numbers import is_number
from nodes.read.options import ReadOptions

TOP_ROWS = 100  # the header is looked for among these
EMPTY = " \t\r\n\xa0\u3000\x00\x1a\ufeff"
TOTAL = re.compile(r"((grand )?totals?|sum|[합총소] ?계|총 ?합계?|계) ?:?", re.IGNORECASE)


def holds(row: Sequence[Any], wanted: Collection[str]) -> bool:
    """Whether any cell of a row is one of the wanted names, in any letter case."""
    return not {tidy(name).casefold() for name in wanted}.isdisjoint(tidy(cell).casefold() for cell in row)


def find_header(top: Sequence[Sequence[Any]], reading: ReadOptions, wanted: Collection[str]) -> tuple[list[str], int]:
    """The column names, and how many rows stand above the data."""
    rows = [[tidy(cell) for cell in row] for row in top]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise Fault("the file is empty. Save or export it again.", "path")
    if reading.header:
        if reading.header > len(rows) or not filled[reading.header - 1]:
            raise Fault(f"line {reading.header} holds no column names. Correct `header`.", "header")
        return rows[reading.header - 1], reading.header
    full = [place for place, count in enumerate(filled) if count > max(filled) / 2]
    first = next(place for place, count in enumerate(filled) if count)
    if reading.columns:
        named = [place for place in full if all(holds(rows[place], [name]) for name in reading.columns[:3])]
        return (rows[named[0]], named[0] + 1) if named else ([""] * len(rows[first]), 0)
    place = next((place for place in full if holds(rows[place], wanted)), None)
    if place is not None:
        return rows[place], place + 1
    place = full[0]
    if _is_data(rows[place], rows[place + 1 :]):
        raise Fault(
            f"the file seems to have no header: line {place + 1} holds {listed(rows[place])}. List the names of its "
            f"{len(rows[place])} columns under `columns`, or give the header's line as `header`.",
            "path",
        )
    return rows[place], place + 1


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    recurring = {place for other in below for place, cell in enumerate(other[: len(row)]) if cell == row[place]}
    return sum(bool(cell) and (is_number(cell) or place in recurring) for place, cell in enumerate(row)) >= len(row) / 2


def data_rows(blocks: Iterator[pa.Table], reading: ReadOptions, context: Context) -> Iterator[pa.Table]:
    """The blocks without empty rows, and without a row of totals at either end."""
    held, seen, empty = None, 0, 0
    for block in blocks:
        blank = _empty_rows(block)
        empty += len(blank)
        if len(blank):
            block = block.take(np.setdiff1d(np.arange(len(block)), blank))
        if not len(block):
            continue
        if held is not None:
            yield held
        held = block[1:] if not seen and _skips_total(block, 0, 1, reading, context) else block
        seen += len(block)
    if held is not None and len(held):
        yield held[:-1] if _skips_total(held, len(held) - 1, seen, reading, context) else held
    if empty:
        context.notice(f"{empty:,} empty row(s) were passed over.")


def _empty_rows(block: pa.Table) -> np.ndarray:
    rows = np.arange(len(block))
    for cells in block.columns:
        some = cells if len(rows) == len(block) else cells.take(rows)
        rows = rows[pc.equal(pc.utf8_trim(some, EMPTY), "").fill_null(True).to_numpy()]
        if not len(rows):
            break
    return rows


def _skips_total(block: pa.Table, place: int, row: int, reading: ReadOptions, context: Context) -> bool:
    for cells in block.columns:
        cell = cells[place].as_py()
        # A word that other rows hold too is one of the column's levels.
        if TOTAL.fullmatch(tidy(cell)) and pc.sum(pc.equal(cells, cell)).as_py() <= 2:
            return skips_total(row, f'it holds "{tidy(cell)}"', reading, context)
    return False


def skips_total(row: int, sign: str, reading: ReadOptions, context: Context) -> bool:
    """Whether to leave out a row that looks like totals. The flow must say."""
    if reading.totals is None:
        raise Fault(
            f"row {row:,} looks like a row of totals: {sign}. Set `totals: skip` to leave it out, or `totals: keep` "
            "if it is a record.",
            "path",
        )
    if reading.totals == "skip":
        context.notice(f"Row {row:,} is a row of totals, and was left out.")
    return reading.totals == "skip"
