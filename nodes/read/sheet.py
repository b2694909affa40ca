"""What every format is opened as: named columns of cells, a block of rows at a time."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from nodes.context import Context
from nodes.labels import label

BLOCK_CELLS = 250_000  # of a format whose cells pass through Python


@dataclass(frozen=True)
class Sheet:
    """A block's cells are strings that may spell anything, dictionaries of certain text, or typed values.

    `blocks` starts afresh at each call. Its blocks have the same types, with columns in the order of `names`.
    """

    names: Sequence[Any]
    blocks: Callable[[Context], Iterator[pa.Table]]
    options: tuple[str, ...] = ()  # those of the format's own that apply
    labels: Sequence[str | None] = field(default_factory=list)
    header: int = 0  # its line, where it has one
    decimal: str | None = "."  # the mark to assume where the numbers do not show it


def block_of(columns: Iterable[Any]) -> pa.Table:
    """A block from its columns, which are named by position."""
    arrays = list(columns)
    return pa.table(arrays, names=[str(place) for place in range(len(arrays))])


def spelt(values: Iterable[Any]) -> pa.Array:
    """Python values as a text file would hold them, for a column that need not keep to one type."""
    return pa.array([value if type(value) is str else _spelling(value) for value in values], pa.string())


def blocks_of(rows: Iterable[Sequence[Any]], width: int) -> Iterator[pa.Table]:
    """Rows of Python values as blocks of text."""
    rest = iter(rows)
    while some := list(islice(rest, 1 + BLOCK_CELLS // width)):
        yield block_of(map(spelt, zip(*some, strict=True)))


def _spelling(value: Any) -> str | None:
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(" ")
    return None if value is None else label(value)
