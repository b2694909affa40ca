"""What the Arrow type of a column's cells says about them."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nodes.values import Values


def is_text(cells: pa.ChunkedArray) -> bool:
    """Whether they are strings, which may spell anything."""
    return cells.type in (pa.string(), pa.large_string())


def is_coded(cells: pa.ChunkedArray) -> bool:
    """Whether they are certain to be categories."""
    return pa.types.is_dictionary(cells.type)


def decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories as plain values, and anything else as it is."""
    return cells.cast(cells.type.value_type) if is_coded(cells) else cells


def is_dated(cells: pa.ChunkedArray) -> bool:
    """Whether they are dates, with or without a time."""
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def is_numeric(cells: pa.ChunkedArray, strictly: bool = True) -> bool:
    """Strictly, true and false are levels, and whole numbers that a float would round are codes."""
    if pa.types.is_integer(cells.type):
        return not strictly or (pc.max(cells).as_py() or 0) < 10**15
    return pa.types.is_floating(cells.type) or (pa.types.is_boolean(cells.type) and not strictly)


def as_held(cells: pa.ChunkedArray) -> Values:
    """The cells for a frame, unconverted."""
    cells = decoded(cells)
    return pd.array(cells, "str") if is_text(cells) else pd.arrays.ArrowExtensionArray(cells)
