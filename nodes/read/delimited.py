"""CSV and other delimited text. Arrow reads each regular piece of a file, and Python's csv module any other."""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.grid import EMPTY, TOP_ROWS, data_rows, find_header, holds
from nodes.read.options import NAMED, ReadOptions
from nodes.read.sheet import Sheet, blocks_of

Unpacker: TypeAlias = Callable[[IO[bytes]], AbstractContextManager[IO[bytes]]]  # from the file to its text's bytes

PIECE = 2**22  # bytes; also the longest line
DELIMITERS = "\t;|, "  # a tie goes to the first, since commas and spaces also stand inside values
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
OPTIONS = ("encoding", "delimiter", "header", "ragged", "totals")


def open_delimited(path: Path, unpack: Unpacker, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    """A text file, whose delimiter and header are found from its first lines."""
    with path.open("rb") as packed, unpack(packed) as file:
        start = file.read(4096)
    wide = reading.encoding or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide and len(CONTROL.findall(start)) > 2 + len(start) / 25:
        raise Fault(
            "the file is not a table that can be read: delimited text, Excel, SAS, Parquet or SQLite. If it is text, "
            "give its `encoding`.",
            "path",
        )
    with closing(_pieces(path, unpack, reading, Context())) as pieces:
        lines = list(islice(_lines(next(pieces, b"")), TOP_ROWS + (reading.header or 0)))
    delimiter = NAMED.get(reading.delimiter or "", reading.delimiter) or _delimiter(lines, reading, wanted)
    top, ends = _top(lines, delimiter)
    names, above = find_header(top, reading, wanted)
    padded = delimiter == " " or f'{delimiter} "' in "".join(lines)  # Arrow would take these quotes as text

    def blocks(context: Context) -> Iterator[pa.Table]:
        parser = _Parser(_pieces(path, unpack, reading, context), delimiter, names, reading, context)
        return data_rows(parser.blocks(ends[above], padded), reading, context)

    return Sheet(names, blocks, OPTIONS, header=ends[above], decimal="." if delimiter == "," else None)


def _pieces(path: Path, unpack: Unpacker, reading: ReadOptions, context: Context) -> Generator[bytes]:
    """The file as UTF-8, in whole lines. Its encoding matters only from the first piece that is not ASCII."""
    encoding, decoder, rest = reading.encoding, None, b""
    with path.open("rb") as packed, unpack(packed) as file:
        while piece := file.read(PIECE if file.tell() else PIECE // 8):  # a short start makes `check` quick
            context.progress(packed.tell() / max(path.stat().st_size, 1))
            if decoder is None and (encoding or not piece.isascii()):
                piece, rest = rest + piece, b""
                if encoding is None:
                    piece += file.readline(PIECE)
                    encoding = _encoding(piece)
                    context.notice(f"The file was read as {encoding}.")
                decoder = codecs.getincrementaldecoder(encoding)()
            if decoder:
                piece = _recoded(decoder, piece, encoding)
            if end := _last_row_end(rest, piece):
                yield b"".join([rest, memoryview(piece)[:end]])
                rest = b""
            rest += piece[end:]
            if len(rest) > PIECE:
                raise Fault(f"the file has a line of over {PIECE >> 20} MB, so it is not a table of text.", "path")
    if rest := rest + (_recoded(decoder, b"", encoding) if decoder else b""):
        yield rest + b"\n"


def _last_row_end(before: bytes, piece: bytes) -> int:
    """The last line end, or one shortly before it if that seems to lie within quotes."""
    last = end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1  # a last CR may be half of a CRLF
    quotes = before.count(b'"') + (piece.count(b'"', 0, end) if b'"' in piece else 0)
    for _ in range(TOP_ROWS):
        if quotes % 2 == 0 or not end:
            break
        start = piece.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - piece.count(b'"', start, end), start
    return end if end and quotes % 2 == 0 else last


def _encoding(piece: bytes) -> str:
    from bs4 import UnicodeDammit

    whole = piece[: len(piece) & ~1] if piece.startswith(codecs.BOM_UTF16_LE) else piece
    return UnicodeDammit(whole, user_encodings=["utf-8", "cp949", "cp1252"]).original_encoding or "utf-8"


def _recoded(decoder: codecs.IncrementalDecoder, piece: bytes, encoding: str | None) -> bytes:
    try:
        return decoder.decode(piece, final=not piece).replace("\ufeff", "").encode()
    except UnicodeError as error:
        raise Fault(
            f"the file is not {encoding} text throughout. Give its `encoding`, such as cp949.", "path"
        ) from error


def _lines(piece: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(piece), "utf-8", newline="")


def _top(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line before each. A row that cannot be read is reported when its turn comes."""
    reader, rows, ends = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        rows = rows or [["?"]]
    return rows, [*ends, len(lines)]


def _delimiter(lines: list[str], reading: ReadOptions, wanted: Collection[str]) -> str:
    """The one that sets a wanted name apart, and else the one that splits the most lines alike."""

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = [row for row in _top(lines, delimiter)[0] if len(row) > 1]
        widths = Counter(map(len, rows))
        if reading.columns:
            known = widths[len(reading.columns)] > len(rows) / 2
        else:
            known = any(widths[len(row)] > len(rows) / 2 and holds(row, wanted) for row in rows)
        return known, 0 if delimiter == " " else max(widths.values(), default=0)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else ","


class _Parser:
    def __init__(
        self, pieces: Iterator[bytes], delimiter: str, names: list[str], reading: ReadOptions, context: Context
    ) -> None:
        self.pieces, self.delimiter, self.names, self.reading, self.context = pieces, delimiter, names, reading, context
        self.line = 0  # the last one read
        self.ragged, self.first_ragged = 0, 0

    def blocks(self, above: int, padded: bool) -> Iterator[pa.Table]:
        first = next(self.pieces)
        self.line, start = above, sum(len(line.encode()) for line in islice(_lines(first), above))
        for piece in chain([first[start:]], self.pieces):
            block = None if padded else self._regular(piece)
            if block is None:
                yield from blocks_of(self._rows(piece), len(self.names))
            else:
                yield block
        if self.ragged:
            fate = "left out" if self.reading.ragged == "skip" else "cut or filled to fit"
            self.context.notice(
                f"{self.ragged:,} ragged row(s) were {fate}. The first is on line {self.first_ragged:,}."
            )

    def _regular(self, piece: bytes) -> pa.Table | None:
        """The piece's rows, if each has a cell for every column and no quote is left open."""
        names, quoted = [str(place) for place in range(len(self.names))], b'"' in piece
        try:
            block = pyarrow.csv.read_csv(
                pa.BufferReader(piece),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=self.context.threads > 1),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=quoted, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        lines = max(piece.count(b"\n"), len(block)) if quoted else len(block)
        if quoted and (block.columns[-1][-1].as_py() or "").endswith(("\n", "\r")):
            return None
        if quoted and (lines > len(block) or b"\n" not in piece):
            broken = (cells.filter(pc.match_substring_regex(cells, "[\r\n]")) for cells in block.columns)
            if any(self._holds_rows(cell) for cells in broken for cell in pc.unique(cells).to_pylist()):
                return None
        self.line += lines
        return block

    def _rows(self, piece: bytes) -> Iterator[list[str]]:
        """The piece's rows, running on into later pieces for as long as a quoted value does."""
        waiting = deque(_lines(piece))

        def lines() -> Iterator[str]:
            while waiting:
                self.line += 1
                yield waiting.popleft()
                if not waiting:  # reached only when the reader asks for more
                    waiting.extend(_lines(next(self.pieces, b"")))

        reader, width = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True), len(self.names)
        while waiting:
            line = self.line + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise self._open_quote(line) from error
            if self.line > line and (len(row) != width or any(map(self._holds_rows, row))):
                raise self._open_quote(line)
            if len(row) == width or self._keeps(row, line):
                yield row if len(row) == width else [*row, *[""] * width][:width]

    def _holds_rows(self, cell: str) -> bool:
        """Whether a value looks like whole rows, which an unclosed quote took in."""
        rows, left = divmod(cell.count(self.delimiter), max(len(self.names) - 1, 1))
        return not left and 0 < rows < len(cell.splitlines()) and self.reading.ragged is None

    def _open_quote(self, line: int) -> Fault:
        return Fault(
            f'line {line:,} opens a quote (") that takes in the lines below it. Close it or remove it. If the value '
            "does run over several lines, set `ragged: fit`.",
            "path",
        )

    def _keeps(self, row: list[str], line: int) -> bool:
        """Whether a row of another width is read. Empty cells beyond the last named column do not count."""
        width = len(self.names)
        lacking = self.names[len(row) :] if any(self.names) else range(len(row) + 1, width + 1)
        if not "".join(row).strip(EMPTY) or not (any(lacking) or "".join(row[width:]).strip(EMPTY)):
            return True
        if self.reading.ragged is None:
            raise Fault(
                f"line {line:,} has {len(row)} value(s), and the table has {width} columns. Correct the line, or set "
                "`ragged: skip` to leave such rows out, or `ragged: fit` to cut or fill them at the end.",
                "path",
            )
        self.ragged, self.first_ragged = self.ragged + 1, self.first_ragged or line
        return self.reading.ragged == "fit"
