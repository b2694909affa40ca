"""The options for reading any input, and its rows: all at once, or a bounded number at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import pyarrow as pa
from pydantic import InstanceOf, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from nodes.base import Context, Options, option
from nodes.faults import Fault, find, listed
from nodes.read.columns import Typist
from nodes.read.database import PASSWORD, SELECT, open_database
from nodes.read.delimited import NAMED
from nodes.read.files import open_file
from nodes.read.labels import tidy
from nodes.read.sheet import Sheet
from nodes.read.typed import open_frame
from nodes.table import Storage

HEAD_ROWS = 1000  # these settle the decimal mark
CHUNK_CELLS = 2_000_000
MOST_COLUMNS = 20_000
OF_ONE_FORMAT = ("query", "password_env", "sheet", "encoding", "delimiter", "header", "ragged", "totals")


@dataclass(frozen=True)
class Opened:
    """An input that is ready to give its rows, once."""

    names: list[str]
    labels: dict[str, str]
    blocks: Iterator[pa.Table]
    typist: Typist

    def chunks(self, rows: int | None = None) -> Iterator[tuple[pa.Table, pd.Index]]:
        """Cells in equal lots, each with its rows' numbers."""
        size, start = rows or 1 + CHUNK_CELLS // len(self.names), 1
        for chunk in _in_lots(self.blocks, size):
            yield chunk, pd.RangeIndex(start, start + len(chunk))
            start += len(chunk)


class Reading(Options):
    path: str | None = option(
        None, "Delimited text (also zip, gz, bz2 or xz), Excel, sas7bdat, XPORT, Parquet or SQLite.", names="file"
    )
    url: str | None = option(None, "A database, as a SQLAlchemy URL with no password, in place of `path`.", repr=False)
    frame: SkipJsonSchema[InstanceOf[pd.DataFrame] | None] = option(
        None, "A pandas frame, given from Python.", exclude=True, repr=False
    )
    query: str | None = option(None, "The SELECT statement for `url`, or for a SQLite file with several tables.")
    password_env: str | None = option(None, "The environment variable that holds the database's password.")
    sheet: str | None = option(None, "The worksheet, or the file in a zip. By default, the first with the target.")
    encoding: str | None = option(None, "The text's encoding. By default UTF-8, UTF-16, CP949 or CP1252, as fits.")
    delimiter: str | None = option(None, "A character, `tab` or `space`. By default, the one in the header.")
    header: int | None = option(None, "The header's line. By default, the first with the target.", ge=1, le=100_000)
    columns: list[str] | None = option(
        None, "Names for the columns of a file with no header. With `header`, they replace its names.", min_length=1
    )
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where the numbers do not show it.")
    dates: Literal["day_first", "month_first", "year_first"] | None = option(
        None, "How to read a date such as 01/02/24, where the file does not show it."
    )
    missing: list[str] = option([], "More values that stand for no value in any column, such as -999 or unknown.")
    ragged: Literal["skip", "fit"] | None = option(
        None, "For a row with too few or too many values: leave it out, or cut or fill it at the end."
    )
    totals: Literal["skip", "keep"] | None = option(None, "For a first or last row that looks like totals.")
    repeated_names: Literal["number"] | None = option(None, "Call a second column named x `x_2`, and so on.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f'unknown encoding "{name}". The usual ones are utf-8, cp949, utf-16, cp1252.') from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is not None and text not in NAMED and not (len(text) == 1 and text.isascii() and text not in '"\r\n\0'):
            raise ValueError("the delimiter is one ASCII character, `tab` or `space`.")
        return text

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.path and self.url:
            raise ValueError("give `path` or `url`, not both.")
        if self.url and PASSWORD.search(self.url):
            raise ValueError(
                "`url` holds a password. Put it in an environment variable, and name that as `password_env`."
            )
        if self.url and not self.query:
            raise ValueError("`url` needs a `query`, such as: select * from loans")
        if self.query and not SELECT.match(self.query):
            raise ValueError("`query` must start with SELECT or WITH, such as: select * from loans")
        return self

    @property
    def lasting(self) -> dict[str, Any]:
        """The options that say what the values mean, which a saved model remembers."""
        renaming = ("columns", "header") if self.columns else ()
        return self.model_dump(include={"missing", "dates", "repeated_names", *renaming}, exclude_defaults=True)

    def chunks(
        self,
        context: Context,
        storage: Mapping[str, Storage | None],
        optional: Collection[str] = (),
        remembered: Mapping[str, Any] | None = None,
        rows: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The named columns as the given storage, a bounded number of rows at a time. `optional` ones may be absent.

        Names are found in any letter case. Frames are indexed by data row, from 1, and there is always at least one.
        A storage of None leaves a column as the input holds it. `remembered` is another reading's `lasting`.
        """
        opened = self._recalling(remembered or {}, storage).open(context, storage)
        folded = {name.casefold() for name in opened.names}
        absent = [name for name in storage if tidy(name).casefold() not in folded]
        if len(needed := [name for name in absent if name not in optional]) > 1:
            raise Fault(f"the data lacks these columns: {listed(needed)}. It has: {listed(opened.names)}.", "path")
        found = {name: find(tidy(name), opened.names) for name in storage if name in needed or name not in absent}
        kinds = {found[name]: storage[name] for name in found}
        for cells, numbers in opened.chunks(rows):
            yield opened.typist.frame(cells, numbers, kinds).set_axis(list(found), axis=1)
        opened.typist.report(context)

    def _recalling(self, remembered: Mapping[str, Any], wanted: Collection[str]) -> Self:
        """With the remembered options that it does not set itself, and their column names only if it needs them."""
        known = Reading.model_validate(remembered)
        options = {name: getattr(known, name) for name in known.lasting if not getattr(self, name)}
        plain = self.model_copy(update=options | {"columns": self.columns, "header": self.header})
        if "columns" not in options or self.frame is not None:
            return plain
        with suppress(Fault):
            names = {name.casefold() for name in plain.open(Context(), wanted).names}
            if 2 * sum(name.casefold() in names for name in wanted) > len(wanted):
                return plain
        return self.model_copy(update=options)

    def open(self, context: Context, wanted: Collection[str] = ()) -> Opened:
        """`wanted` names help to find the sheet, the header and the delimiter."""
        with self._damage():
            sheet = self._sheet(wanted)
        for name in OF_ONE_FORMAT if self.frame is None else ():
            if getattr(self, name) is not None and name not in sheet.options:
                raise Fault(f"`{name}` does not apply to this kind of input. Remove it.", name)
        names = self._names(sheet)
        if sheet.header > 1 and not self.header:
            context.notice(f"The header is on line {sheet.header}, and what stands above it was passed over.")

        def blocks(context: Context) -> Iterator[pa.Table]:
            with self._damage():
                yield from (block.rename_columns(names) for block in sheet.blocks(context))

        rest, first = blocks(context), list[pa.Table]()
        while sum(map(len, first)) < HEAD_ROWS and (block := next(rest, None)) is not None:
            first.append(block)
        head = pa.concat_tables(first) if first else pa.schema(dict.fromkeys(names, pa.string())).empty_table()
        typist = Typist(self, head[:HEAD_ROWS], lambda: blocks(Context()), sheet.decimal)
        labels = {name: text for name, text in zip(names, sheet.labels, strict=False) if text}
        return Opened(names, labels, chain([head], rest), typist)

    def _sheet(self, wanted: Collection[str]) -> Sheet:
        if self.frame is not None:
            return open_frame(self.frame)
        if self.url and self.query:
            return open_database(self.url, self.query, self.password_env)
        if not self.path:
            raise Fault("there is nothing to read. Give a file as `path`, or a database as `url`.")
        return open_file(Path(self.path), self, wanted)

    @contextmanager
    def _damage(self) -> Iterator[None]:
        """The libraries raise errors of every kind for a file that is damaged, locked or encrypted."""
        try:
            yield
        except (Fault, MemoryError):
            raise
        except Exception as error:
            if self.frame is not None or not self.path:
                raise
            way_out = "Give its `encoding`" if "encod" in f"{error!r}".lower() else "Close it, or save it again"
            raise Fault(f'cannot read "{Path(self.path).name}": {error}. {way_out}.', "path") from error

    def _names(self, sheet: Sheet) -> list[str]:
        names = [tidy(name) for name in sheet.names]
        if not 0 < len(names) <= MOST_COLUMNS:
            raise Fault(f"the table has {len(names):,} columns, and must have 1 to {MOST_COLUMNS:,}.", "path")
        if self.columns:
            if len(self.columns) != len(names):
                raise Fault(f"`columns` lists {len(self.columns)} names, and the table has {len(names)}.", "columns")
            names = [tidy(name) for name in self.columns]
        # Formulas and exported SQL cannot tell names apart by letter case.
        taken, seen = {name.casefold() for name in names}, Counter[str]()
        for place, given in enumerate(names):
            name = given or f"column_{place + 1}"
            seen[key := name.casefold()] += 1
            if seen[key] > 1 and not self.repeated_names:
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
        held = block if held is None or not len(held) else pa.concat_tables([held, block])
        while len(held) >= size:
            yield held[:size]
            held, given = held[size:], True
    if held is not None and (len(held) or not given):
        yield held
