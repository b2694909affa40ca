"""Parquet files and pandas frames, whose columns come with types."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nodes.context import Context
from nodes.read.sheet import Sheet, block_of, spelt

BLOCK_CELLS = 1_000_000


def open_parquet(path: Path) -> Sheet:
    """A Parquet file, without any index that pandas wrote into it."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]

    def blocks(context: Context) -> Iterator[pa.Table]:
        with ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            done = 0
            for batch in file.iter_batches(1 + BLOCK_CELLS // len(names), columns=names, use_threads=False):
                batch.validate(full=True)
                done += len(batch)
                context.progress(done / max(file.metadata.num_rows, 1))
                yield block_of(batch.columns)

    return Sheet(names, blocks)


def open_frame(frame: pd.DataFrame) -> Sheet:
    """A frame. A named index counts among its columns."""
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    return Sheet(list(frame), lambda context: iter([block_of(_cells(values) for _, values in frame.items())]))


def _cells(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError):  # several types in one column, or one that Arrow lacks
        return spelt(values.astype(object).where(values.notna(), None))
