"""What every format is opened as: named columns of cells, a block of rows at a time."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any, Literal

import pyarrow as pa

from nodes.context import Context
from nodes.labels import label

MOST_CELLS = 500_000_000
BLOCK_CELLS = 250_000  # of a format whose cells pass through Python
EMPTY = " \t\r\n\xa0\u3000\x00\x1a\ufeff"  # a cell may be padded with these


@dataclass(frozen=True)
class Sheet:
    """A block's cells are strings that may spell anything, dictionaries of certain text, or typed values.

    `blocks` starts afresh at each call. Its blocks have their columns in the order of `names`.
    """

    names: Sequence[Any]
    blocks: Callable[[Context], Iterator[pa.Table]]
    options: tuple[str, ...] = ()  # those of the format's own that apply
    labels: Sequence[str | None] = field(default_factory=list)
    header: int = 0  # its line, where it has one
    decimal: str | None = "."  # the mark to assume where the numbers do not show it
    cells: Literal["written", "spelt", "typed"] = "typed"  # as in a text file, by `spelt`, or in the format's own types
    value_labels: Sequence[Mapping[str, str] | None] = field(default_factory=list)  # each column's names for its codes


def block_of(columns: Iterable[Any]) -> pa.Table:
    """A block from its columns, which are named by position."""
    arrays = list(columns)
    return pa.table(arrays, names=[str(place) for place in range(len(arrays))])


def stacked(blocks: Sequence[pa.Table]) -> pa.Table:
    """Blocks one below another. A column whose type differs between files takes the wider type, or else text."""
    if all(block.schema == blocks[0].schema for block in blocks):
        return pa.concat_tables(blocks)
    columns = {}
    for name in blocks[0].column_names:
        try:
            columns[name] = pa.concat_tables([block.select([name]) for block in blocks], promote_options="permissive")[
                0
            ]
        except pa.ArrowException:
            columns[name] = pa.chunked_array([spelt(block[name].to_pylist()) for block in blocks])
    return pa.table(columns)


def spelt(values: Iterable[Any], mark: str | None = None) -> pa.Array:
    """Python values as a text file with this decimal mark would hold them, for a column of any mix of types."""
    return pa.array([value if type(value) is str else _spelling(value, mark) for value in values], pa.string())


def blocks_of(rows: Iterable[Sequence[Any]], width: int, mark: str | None = None) -> Iterator[pa.Table]:
    """Rows of Python values as blocks of text."""
    rest = iter(rows)
    while some := list(islice(rest, 1 + BLOCK_CELLS // width)):
        yield block_of(spelt(values, mark) for values in zip(*some, strict=True))


def _spelling(value: Any, mark: str | None) -> str | None:
    if isinstance(value, float | Decimal):
        whole = isinstance(value, Decimal) and value.is_finite() and value == int(value)
        return label(int(value) if whole else value).replace(".", mark or ".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return None if value is None else label(value)
