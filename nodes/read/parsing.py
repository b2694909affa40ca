"""Cells as numbers, text or dates. How a cell is read never depends on which other rows come with it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.read import dates, numbers
from nodes.read.grid import EMPTY
from nodes.read.options import ReadOptions
from nodes.read.sheet import spelt
from nodes.stats.fingerprints import bits
from nodes.values import Storage, Values

# "any" is whatever the cells spell. "loose" is too, except that any stray text makes it text. None is as it is held.
Kind: TypeAlias = Storage | Literal["any", "loose"] | None

SAMPLE = 200  # distinct values that say what a column holds
FEW_LEVELS = 20
FEW_STRAYS = 5
LARGEST = float(np.finfo(np.float32).max)  # learners work in single precision, where more than this is infinite
NOTES = {
    "marks": "Marks such as `.`, `?` and `NA` were read as missing in: {}.",
    "infinite": "Infinite values were read as missing in: {}.",
    "comma": "The comma was read as the decimal mark in: {}.",
    "codes": "Kept as text, for their leading zeros or their length: {}. `levels` can make one interval.",
    "mixed": "Read as text, since they mix numbers or dates with other values: {}. If those stand for no value, list "
    "them under `missing`.",
    "units": "Read as text, since their numbers have a unit beside them: {}. A formula can take it off.",
    **{order: f"Dates were read {order.replace('_', ' ')} in: {{}}." for order in dates.ORDERS},
}
WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?([^0-9]{1,12})")


class ColumnParser:
    """Converts one input's blocks. Its first rows settle the decimal mark, and all its rows the order of dates."""

    def __init__(
        self, reading: ReadOptions, head: pa.Table, blocks: Callable[[], Iterator[pa.Table]], usual_mark: str | None
    ) -> None:
        self.reading, self.head, self.blocks, self.usual_mark = reading, head, blocks, usual_mark
        self.noted: set[tuple[str, str]] = set()
        self.marks: dict[str, str | None] = {}
        self.orders: dict[str, list[str]] = {}

    def frame(self, block: pa.Table, rows: pd.Index, kinds: Mapping[str, Kind], threads: int = 1) -> pd.DataFrame:
        """The columns named in `kinds`, as values."""
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            columns = list(each(lambda name: self.values(name, block[name], rows, kinds[name]), kinds))
        return pd.DataFrame(dict(zip(kinds, columns, strict=True)), rows, copy=False)

    def report(self, context: Context) -> None:
        """Say what was assumed about which columns."""
        for note, text in NOTES.items():
            if names := [name for name in self.head.column_names if (note, name) in self.noted]:
                context.notice(text.format(listed(names)), urgent=note in ("mixed", "units"))

    def values(self, name: str, cells: pa.ChunkedArray, rows: pd.Index, kind: Kind) -> Values:
        """One column's cells as values of this kind. `rows` number them for a message."""
        if kind is None:
            return _as_held(cells)
        guessing = kind in ("any", "loose")
        if _is_coded(cells):
            cells, kind = cells.cast(cells.type.value_type), "text" if guessing else kind
        elif (guessing and _is_numeric(cells)) or (kind == "number" and _is_numeric(cells, strictly=False)):
            return self._finite(name, cells.cast(pa.float64(), safe=False).to_numpy())
        elif (guessing or kind == "date") and _is_dated(cells):
            local = pc.local_timestamp(cells) if getattr(cells.type, "tz", None) else cells
            return local.cast(pa.timestamp("us"), safe=False).to_numpy()
        elif _is_text(cells) and kind != "text" and (quick := self._quickly(name, cells, kind)) is not None:
            return quick
        codes, levels = self._levels(cells)
        found = self._guess(name, levels) if kind in ("any", "loose") else kind
        if found == "text":
            return _text(codes, levels)
        read = self._numbers(name, levels, codes, rows) if found == "number" else self._dates(name, levels, codes, rows)
        marks = pc.is_in(levels, pa.array(numbers.MARKS)).to_numpy(zero_copy_only=False)
        strays = np.flatnonzero(pd.isna(read) & ~marks)
        if len(strays):
            if kind == "loose" or (kind == "any" and _are_levels(strays, codes, levels, found)):
                if kind == "any":
                    self.noted.add(("mixed", name))
                return _text(codes, levels)
            raise _stray(name, found, strays, codes, levels, rows, guessing)
        if marks.any():
            self.noted.add(("marks", name))
        values = np.append(read, np.array([None], read.dtype))[codes]
        return self._finite(name, values) if found == "number" else values

    def holds_dates(self, name: str) -> bool:
        """Whether the first rows suggest so."""
        cells = self.head[name]
        if not _is_text(cells):
            return _is_dated(cells)
        some = [text for text in pc.unique(cells).drop_null()[:10].to_pylist() if re.search("[0-9]{2}", text)]
        some = [text for text in some if not numbers.is_number(text)]
        return bool(some and dates.Dates(pa.array(some)).possible().any())

    def spellings(self, cells: pa.ChunkedArray) -> list[str]:
        """How a column of a few values writes them."""
        return [text.strip(EMPTY) for text in pc.unique(cells).drop_null()[:SAMPLE].to_pylist() if _is_text(cells)]

    def keys(self, name: str, cells: pa.ChunkedArray) -> np.ndarray:
        """64 bits for each cell, alike for cells that read alike, without settling what the column holds."""
        mark = self._mark(name) or "."
        if _is_numeric(cells, strictly=False):
            return bits(cells.cast(pa.float64(), safe=False).to_numpy())
        if _is_text(cells) and (read := numbers.plain_numbers(cells, mark, self.reading.missing)) is not None:
            return bits(read)
        codes, levels = self._levels(cells.cast(cells.type.value_type) if _is_coded(cells) else cells)
        read = numbers.numbers(levels, mark)
        text = np.isnan(read) & ~pc.is_in(levels, pa.array(numbers.MARKS)).to_numpy(zero_copy_only=False)
        keys = bits(np.append(read, np.nan))
        keys[:-1][text] = pd.util.hash_array(levels.filter(text).to_numpy(zero_copy_only=False), categorize=False)
        return keys[codes]

    def _quickly(self, name: str, cells: pa.ChunkedArray, kind: Kind) -> np.ndarray | None:
        """A clean column, without a look at each distinct value."""
        values = None if kind == "date" else numbers.plain_numbers(cells, self._mark(name), self.reading.missing)
        if values is None:
            return None if kind == "number" or self.reading.missing else dates.iso_dates(cells)
        gaps = np.count_nonzero(np.isnan(values))
        if kind != "number" and (gaps == len(values) > cells.null_count or _has_codes(cells, values)):
            return None
        if gaps > cells.null_count and not numbers.MARKS.isdisjoint(
            pc.unique(pc.ascii_trim_whitespace(cells.filter(np.isnan(values)))).to_pylist()
        ):
            self.noted.add(("marks", name))
        return self._finite(name, values)

    def _finite(self, name: str, values: np.ndarray) -> np.ndarray:
        if len(values) and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > LARGEST:
            self.noted.add(("infinite", name))
            values = np.where(np.abs(values) > LARGEST, np.nan, values)
        if self.reading.missing:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        return values

    @cached_property
    def _missing_numbers(self) -> np.ndarray:
        return numbers.numbers(pa.array(self.reading.missing), ".")

    def _levels(self, cells: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
        """Each cell's position among the distinct texts, or -1 where it is missing, and those texts, tidied."""
        if pa.types.is_floating(cells.type):
            cells = pa.chunked_array([pa.array(cells.cast(pa.float64()).to_numpy(), from_pandas=True)])
        elif pa.types.is_nested(cells.type) or isinstance(cells.type, pa.BaseExtensionType) or cells.type == pa.null():
            cells = pa.chunked_array([spelt(cells.to_pylist())])
        coded = cells.dictionary_encode().combine_chunks()
        texts = coded.dictionary.cast(pa.string()) if _is_text(cells) else spelt(coded.dictionary.to_pylist())
        texts = pc.utf8_trim(texts, EMPTY)
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():  # macOS saves Hangul letter by letter
            texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
        tidied = pc.if_else(pc.is_in(texts, pa.array(["", *self.reading.missing])), None, texts).dictionary_encode()
        places = np.append(tidied.indices.fill_null(-1).to_numpy(), np.int32(-1))
        return places[coded.indices.fill_null(-1).to_numpy()], tidied.dictionary

    def _guess(self, name: str, levels: pa.Array) -> Storage:
        some = levels.take(np.arange(0, len(levels), 1 + len(levels) // SAMPLE)).to_pylist()
        some = [unicodedata.normalize("NFKC", text) for text in some if text not in numbers.MARKS]
        digits = [text for text in some if re.search("[0-9]", text)]
        if len(digits) <= len(some) / 2:
            return "text" if len(levels) else "number"
        if sum(map(numbers.is_number, digits)) > len(some) / 2:
            coded = pc.any(pc.match_substring_regex(levels, numbers.CODE)).as_py()
            if coded and not any(re.search("[0-9][.,][0-9]", text) for text in digits):
                self.noted.add(("codes", name))
                return "text"
            return "number"
        if dates.Dates(pa.array(digits)).possible().sum() > len(some) / 2:
            return "date"
        units = Counter(found[1] for found in map(WITH_UNIT.fullmatch, digits) if found)
        if max(units.values(), default=0) > max(len(some) / 2, FEW_LEVELS):
            self.noted.add(("units", name))
        return "text"

    def _mark(self, name: str) -> str | None:
        if pa.types.is_decimal(self.head[name].type):
            return "."
        if name not in self.marks:
            own = self._shown_mark(name) if self._any_commas else None
            self.marks[name] = self.reading.decimal or own or self._common_mark
            if self.marks[name] == own == ",":
                self.noted.add(("comma", name))
        return self.marks[name]

    def _shown_mark(self, *names: str) -> str | None:
        parts = [pc.unique(self.head[name]).cast(pa.string()) for name in names if _is_text(self.head[name])]
        return numbers.shown_mark(pa.concat_arrays(parts)) if parts else None

    @cached_property
    def _any_commas(self) -> bool:
        return any(_is_text(cells) and pc.any(pc.match_substring(cells, ",")).as_py() for cells in self.head.columns)

    @cached_property
    def _common_mark(self) -> str | None:
        shown = self._shown_mark(*self.head.column_names) if self._any_commas or not self.usual_mark else None
        return shown or self.usual_mark

    def _numbers(self, name: str, levels: pa.Array, codes: np.ndarray, rows: pd.Index) -> np.ndarray:
        mark = self._mark(name)
        read = numbers.numbers(levels, mark or ".")
        if mark is None:
            doubtful = pc.match_substring_regex(levels, numbers.AMBIGUOUS).to_numpy(zero_copy_only=False)
            if (doubtful := doubtful & ~np.isnan(read)).any():
                raise Fault(
                    f"{_place(name, np.flatnonzero(doubtful), codes, levels, rows)}, whose mark may set off decimals "
                    'or thousands. Name the decimal mark: `decimal: "."` or `decimal: ","`.',
                    "decimal",
                )
        return read

    def _dates(self, name: str, levels: pa.Array, codes: np.ndarray, rows: pd.Index) -> np.ndarray:
        found = dates.Dates(levels)
        orders = self._orders(name) if found.unordered else list(dates.ORDERS)
        if len(doubtful := found.doubtful(orders)):
            raise Fault(
                f"{_place(name, doubtful, codes, levels, rows)}, and no date in the file shows the order of "
                f"its parts. Set {' or '.join(f'`dates: {order}`' for order in orders)}.",
                "dates",
            )
        if found.unordered:
            self.noted.add((orders[0], name))
        return found.read(orders[0])

    def _orders(self, name: str) -> list[str]:
        """The orders that the column's dates leave possible, and then those of the other columns."""
        if self.reading.dates:
            return [self.reading.dates]
        if name not in self.orders:
            orders = list(dates.ORDERS)
            for cells in chain((block[name] for block in self.blocks()), self.head.columns):
                if _is_text(cells):
                    orders = dates.Dates(pc.unique(cells)).narrowed(orders)
                if len(orders) == 1:
                    break
            self.orders[name] = orders
        return self.orders[name]


def _is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _as_held(cells: pa.ChunkedArray) -> Values:
    cells = cells.cast(cells.type.value_type) if _is_coded(cells) else cells
    return pd.array(cells, "str") if _is_text(cells) else pd.arrays.ArrowExtensionArray(cells)


def _is_coded(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_dictionary(cells.type)


def _is_dated(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def _is_numeric(cells: pa.ChunkedArray, strictly: bool = True) -> bool:
    """Strictly, true and false are levels, and whole numbers that a float would round are codes."""
    if pa.types.is_integer(cells.type):
        return not strictly or (pc.max(cells).as_py() or 0) < 10**15
    return pa.types.is_floating(cells.type) or (pa.types.is_boolean(cells.type) and not strictly)


def _has_codes(cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    if (np.abs(np.modf(values[:100])[0]) > 0).any():
        return False
    padded = pc.and_(
        pc.or_(pc.starts_with(cells, "0"), pc.starts_with(cells, " ")), pc.greater(pc.binary_length(cells), 1)
    )
    suspects = pc.unique(cells.filter(pc.or_(padded, pa.array(values >= 1e15))))
    return bool(
        len(suspects) and pc.any(pc.match_substring_regex(pc.ascii_trim_whitespace(suspects), numbers.CODE)).as_py()
    )


def _text(codes: np.ndarray, levels: pa.Array) -> pd.Categorical:
    order = pc.sort_indices(levels).to_numpy()
    ranks = np.full(len(levels) + 1, -1, np.int32)
    ranks[order] = np.arange(len(levels))
    return pd.Categorical.from_codes(ranks[codes], pd.Index(levels.take(order), dtype="str"), validate=False)


def _are_levels(strays: np.ndarray, codes: np.ndarray, levels: pa.Array, found: Storage) -> bool:
    """Whether the odd values belong to the column, as "3+" does beside 0, 1 and 2, or "A/5 21171" among tickets."""
    if found == "number" and any(map(numbers.is_number, levels.take(strays[:SAMPLE]).to_pylist())):
        return False  # numbers with the other decimal mark
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[strays + 1]
    if len(strays) > FEW_STRAYS:
        return bool(counts.sum() > 0.05 * len(codes))
    return len(levels) <= FEW_LEVELS and bool(counts.min() >= max(3, 0.005 * len(codes)))


def _place(name: str, odd: np.ndarray, codes: np.ndarray, levels: pa.Array, rows: pd.Index) -> str:
    first = np.isin(codes, odd).argmax()
    return f'row {rows[first]:,} of "{name}" holds "{levels[codes[first]].as_py()[:60]}"'


def _stray(
    name: str, found: Storage, strays: np.ndarray, codes: np.ndarray, levels: pa.Array, rows: pd.Index, guessed: bool
) -> Fault:
    texts = [text[:60] for text in levels.take(strays).to_pylist()]
    ways = ["Correct it", "list what stands for no value under `missing`"]
    if found == "number" and numbers.is_number(texts[0]):
        ways.append("name the `decimal` mark")
    if guessed:
        ways.append("make the column nominal under `levels`")
    also = f" Also there: {listed(texts[1:])}." if len(texts) > 1 else ""
    return Fault(
        f"{_place(name, strays, codes, levels, rows)}, where a {found} is expected.{also} {', or '.join(ways)}.", "path"
    )
