"""The rows of any input: all at once, or a bounded number at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from nodes.context import Context
from nodes.faults import Fault, find, listed, sas_name
from nodes.labels import equal_as_numbers, tidy
from nodes.read.cells import is_numeric
from nodes.read.database import open_database
from nodes.read.decimals import DecimalMarks
from nodes.read.files import open_path
from nodes.read.options import ReadOptions
from nodes.read.parsing import ColumnParser, Kind
from nodes.read.sheet import Sheet, stacked
from nodes.read.typed import open_frame

HEAD_ROWS = 1000  # these settle the decimal mark
CHUNK_CELLS = 2_000_000
MOST_COLUMNS = 20_000
OF_ONE_FORMAT = ("query", "password_env", "sheet", "encoding", "delimiter", "header", "ragged", "totals")


@dataclass(frozen=True)
class OpenInput:
    """An input that is ready to give its rows, once."""

    names: list[str]
    labels: dict[str, str]
    blocks: Iterator[pa.Table]
    parser: ColumnParser
    typed: bool  # its format says which cells are text

    def chunks(self, rows: int | None = None) -> Iterator[tuple[pa.Table, pd.Index]]:
        """Cells in equal lots, each with its rows' numbers."""
        size, start = rows or 1 + CHUNK_CELLS // len(self.names), 1
        for chunk in _in_lots(self.blocks, size):
            yield chunk, pd.RangeIndex(start, start + len(chunk))
            start += len(chunk)


def read_chunks(
    reading: ReadOptions,
    context: Context,
    storage: Mapping[str, Kind],
    optional: Collection[str] = (),
    remembered: Mapping[str, Any] | None = None,
    rows: int | None = None,
    levels: Mapping[str, Collection[str]] | None = None,
) -> Iterator[pd.DataFrame]:
    """The named columns as the given storage, a bounded number of rows at a time. `optional` ones may be absent.

    Names are found in any letter case. Frames are indexed by data row, from 1, and there is always at least one.
    A storage of None leaves a column as the input holds it. `remembered` is another reading's `saved_options`,
    and `levels` are those that it found.
    """
    known = ReadOptions.model_validate(remembered or {})
    opened = open_input(_recalling(reading, known, storage), context, storage, known.decimal)
    folded = {spelt.casefold() for name in opened.names for spelt in (name, sas_name(name))}
    absent = [name for name in storage if tidy(name).casefold() not in folded]
    if len(needed := [name for name in absent if name not in optional]) > 1:
        raise Fault(f"the data lacks these columns: {listed(needed)}. It has: {listed(opened.names)}.", "path")
    found = {name: find(tidy(name), opened.names) for name in storage if name in needed or name not in absent}
    kinds = {found[name]: storage[name] for name in found}
    for cells, numbers in opened.chunks(rows):
        yield opened.parser.frame(cells, numbers, kinds).set_axis(list(found), axis=1)
    opened.parser.report(context)
    for name, learnt in (levels or {}).items():
        if is_numeric(opened.parser.head[found[name]]) and (alike := equal_as_numbers(learnt)):
            context.notice(
                t'"{name}" came as numbers, which cannot tell "{alike[0]}" from "{alike[1]}". Give it as text.', True
            )


def _recalling(reading: ReadOptions, known: ReadOptions, wanted: Collection[str]) -> ReadOptions:
    """With the remembered options that it does not set itself, and their column names only if it needs them."""
    options = {name: getattr(known, name) for name in known.saved_options if not getattr(reading, name)}
    options.pop("decimal", None)  # a new file that shows the other mark has that one
    plain = reading.model_copy(update=options | {"columns": reading.columns, "header": reading.header})
    if "columns" not in options or reading.frame is not None:
        return plain
    with suppress(Fault):
        names = {name.casefold() for name in open_input(plain, Context(), wanted).names}
        if 2 * sum(name.casefold() in names for name in wanted) > len(wanted):
            return plain
    return reading.model_copy(update=options)


def open_input(
    reading: ReadOptions, context: Context, wanted: Collection[str] = (), trained_mark: str | None = None
) -> OpenInput:
    """`wanted` names help to find the sheet, the header and the delimiter. `trained_mark` is a model's decimal mark."""
    with _damage(reading):
        sheet = _sheet(reading, wanted)
    for name in OF_ONE_FORMAT:
        if reading.frame is None and getattr(reading, name) is not None and name not in sheet.options:
            raise Fault(f"`{name}` does not apply to this kind of input. Remove it.", name)
    names = _names(reading, sheet)
    if sheet.header > 1 and not reading.header:
        context.notice(t"The header ends on line {sheet.header}, and the data starts below it.")

    def blocks(context: Context) -> Iterator[pa.Table]:
        with _damage(reading):
            yield from (block.rename_columns(names) for block in sheet.blocks(context))

    rest, first = blocks(context), list[pa.Table]()
    while sum(map(len, first)) < HEAD_ROWS and (block := next(rest, None)) is not None:
        first.append(block)
    head = stacked(first) if first else pa.schema(dict.fromkeys(names, pa.string())).empty_table()
    marks = DecimalMarks(sheet, head[:HEAD_ROWS], reading.decimal, trained_mark)
    value_labels = {name: codes for name, codes in zip(names, sheet.value_labels, strict=False) if codes}
    parser = ColumnParser(reading, head[:HEAD_ROWS], lambda: blocks(Context()), marks, value_labels)
    labels = {name: text for name, text in zip(names, sheet.labels, strict=False) if text}
    return OpenInput(names, labels, chain([head], rest), parser, sheet.cells == "typed")


def _sheet(reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    if reading.frame is not None:
        return open_frame(reading.frame, reading.decimal)
    if reading.url:
        return open_database(reading.url, reading)
    if not reading.path:
        raise Fault("there is nothing to read. Give a file as `path`, or a database as `url`.")
    return open_path(Path(reading.path), reading, wanted)


@contextmanager
def _damage(reading: ReadOptions) -> Iterator[None]:
    """The libraries raise errors of every kind for a file that is damaged, locked or encrypted."""
    try:
        yield
    except Fault, MemoryError:
        raise
    except Exception as error:
        if reading.frame is not None or not reading.path:
            raise
        way_out = "Give its `encoding`" if "encod" in f"{error!r}".lower() else "Close it, or save it again"
        raise Fault(f'cannot read "{Path(reading.path).name}": {error}. {way_out}.', "path") from error


def _names(reading: ReadOptions, sheet: Sheet) -> list[str]:
    names = [tidy(name) for name in sheet.names]
    if not 0 < len(names) <= MOST_COLUMNS:
        raise Fault(f"the table has {len(names):,} columns, and must have 1 to {MOST_COLUMNS:,}.", "path")
    if reading.columns:
        if len(reading.columns) != len(names):
            raise Fault(f"`columns` lists {len(reading.columns)} names, and the table has {len(names)}.", "columns")
        names = [tidy(name) for name in reading.columns]
    # Formulas and exported SQL cannot tell names apart by letter case.
    taken, seen = {name.casefold() for name in names}, Counter[str]()
    for place, given in enumerate(names):
        name = given or f"column_{place + 1}"
        seen[key := name.casefold()] += 1
        if seen[key] > 1 and not reading.repeated_names:
            raise Fault(
                f'column {place + 1} repeats the name "{name}". Rename it, or set `repeated_names: number`.', "path"
            )
        if seen[key] > 1:
            while f"{key}_{seen[key]}" in taken:
                seen[key] += 1
            name = f"{name}_{seen[key]}"
        names[place] = name
    return names


def _in_lots(blocks: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Tables of this many rows, but for the last. There is one even where there are no rows."""
    held, given = None, False
    for block in blocks:
        held = block if held is None or not len(held) else stacked([held, block])
        while len(held) >= size:
            yield held[:size]
            held, given = held[size:], True
    if held is not None and (len(held) or not given):
        yield held
