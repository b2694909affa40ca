"""Write tables so that Excel opens them rightly."""

import codecs
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nodes.faults import Fault
from pipelines.output_files import replacing

FORMULA = r"^[=+\-@\t\r]"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def _inert(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(texts.type):
        return _inert(texts.dictionary).take(texts.indices)
    if not (pa.types.is_string(texts.type) or pa.types.is_large_string(texts.type)):
        return texts
    risky = pc.and_not(pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts) if pc.any(risky).as_py() else texts


def _for_spreadsheet(table: pa.Table) -> pa.Table:
    columns = [_inert(column.combine_chunks()) for column in table.columns]
    return pa.table(columns, names=_inert(pa.array(table.column_names)).to_pylist())


def _widened(table: pa.Table) -> pa.Table:
    """Chunks of one column may have few or many levels, and a file has one type for it."""
    levels = pa.dictionary(pa.int32(), pa.string())
    fields = [field.with_type(levels) if pa.types.is_dictionary(field.type) else field for field in table.schema]
    return table.cast(pa.schema(fields))


def _parquet_options(schema: pa.Schema) -> dict[str, object]:
    """Quick to write. Fractions hardly compress, and trying takes most of the time."""
    return {
        "use_dictionary": [field.name for field in schema if pa.types.is_dictionary(field.type)],
        "compression": {field.name: "none" if pa.types.is_floating(field.type) else "snappy" for field in schema},
        "write_statistics": False,
    }


def write_table(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write one or more frames with the same columns as one .csv or .parquet file."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise Fault(f'cannot write "{path.name}". End the name in .csv or .parquet.')
    tables = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    tables = (_for_spreadsheet(table) if kind == ".csv" else _widened(table) for table in tables)
    first = next(tables)
    with replacing(path) as partial, partial.open("wb") as file:
        if kind == ".csv":
            file.write(codecs.BOM_UTF8)  # without it Excel takes Korean for the local code page
            writer = pyarrow.csv.CSVWriter(file, first.schema)
        else:
            from pyarrow.parquet import ParquetWriter

            writer = ParquetWriter(file, first.schema, **_parquet_options(first.schema))
        with writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))
