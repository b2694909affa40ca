"""Finding the column names in a text file or a worksheet: under a title, and on one row or two."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import Any

from nodes.faults import Fault, listed, sas_name
from nodes.labels import tidy
from nodes.read.numbers import MARKS, is_number
from nodes.read.options import ReadOptions
from nodes.read.totals import TOTAL

TOP_ROWS = 100  # the header is looked for among these


def holds(row: Collection[Any], wanted: Collection[str]) -> bool:
    """Whether any cell of a row is one of the wanted names, in any letter case or as SAS would name it."""
    names = (name.casefold() for cell in map(tidy, row) for name in (cell, sas_name(cell)))
    return not {tidy(name).casefold() for name in wanted}.isdisjoint(names)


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
    for place in (place for place, count in enumerate(filled) if count > 1 or place in full):
        if holds(rows[place], wanted):
            names, above = _header_at(rows, place, wanted)
            if sum(map(bool, names)) > max(filled) / 2:
                return names, above
    place = full[0]
    names, above = _header_at(rows, place, wanted)
    if _is_data(rows[place], rows[above:]):
        raise Fault(
            f"the file seems to have no header: line {place + 1} holds {listed(rows[place])}. List the names of its "
            f"{len(rows[place])} columns under `columns`, or give the header's line as `header`.",
            "path",
        )
    return names, above


def _header_at(rows: list[list[str]], place: int, wanted: Collection[str]) -> tuple[list[str], int]:
    """The names from this row, and from the one below or above it if the header has two."""
    row = rows[place]
    if place + 2 < len(rows) and _is_second_row(row, rows[place + 1], rows[place + 2 :]):
        lower = rows[place + 1]
        labels_only = all(row) and len(set(row)) == len(row) and not holds(set(lower) - set(row), wanted)
        return row if labels_only else _joined(row, lower), place + 2  # such as units under the names
    upper = rows[place - 1] if place else []
    return _joined(upper, row) if sum(map(bool, upper)) > 1 and len(upper) == len(row) else row, place + 1


def _is_second_row(upper: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has words above columns of numbers, and nothing that a record would have."""
    if len(row) != len(upper):
        return False
    words = []
    for cell, *others in zip(row, *(other for other in below if len(other) == len(row)), strict=True):
        if cell and (is_number(cell) or cell in others or cell in MARKS or TOTAL.fullmatch(cell)):
            return False
        values = [other for other in others if other and other not in MARKS]
        words += [cell] if cell and values and all(map(is_number, values)) else []
    return len(set(words)) > (1 if all(upper[1:]) else 0)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """The lower names, each led by its group's heading where it alone would not tell its column from another."""
    headings: Iterator[str] = accumulate(upper, lambda before, cell: cell or before)
    counts = Counter(lower)
    return [
        own if not name else f"{heading} {name}".strip() if counts[name] > 1 and heading != name else name
        for own, heading, name in zip(upper, headings, lower, strict=True)
    ]


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    recurring = {place for other in below for place, cell in enumerate(other[: len(row)]) if cell == row[place]}
    return sum(bool(cell) and (is_number(cell) or place in recurring) for place, cell in enumerate(row)) >= len(row) / 2
