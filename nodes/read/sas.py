"""SAS data sets and XPORT files. Special missing values, .A to .Z and ._, are missing."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nodes.context import Context
from nodes.read.sheet import Sheet, block_of

BLOCK_CELLS = 2_000_000  # each block is found by reading up to it, so they are large
EPOCH = np.datetime64("1960-01-01", "us")
# SAS stores a date as days and a datetime as seconds, and only a column's format says that it is either.
SECONDS = re.compile(r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|[BE]8601D[NTXZ]|IS8601D[NTZ]|EURDFDT")
DAYS = re.compile(
    r"DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|JUL(DAY|IAN)|MINGUO|NENGO|MON(NAME|TH|YY)|QTRR?"
    r"|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|YEAR|YYMON|NLDATE[A-Z]*|([BE]|IS)8601DA|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)


def open_sas(read: Callable[..., Any], path: Path, encoding: str | None) -> Sheet:
    """A SAS file, by one of pyreadstat's readers."""
    read = partial(read, path, encoding=encoding, disable_datetime_conversion=True, output_format="dict")
    about = read(metadataonly=True)[1]
    size = 1 + BLOCK_CELLS // max(len(about.column_names), 1)

    def blocks(context: Context) -> Iterator[pa.Table]:
        for start in count(0, size):
            columns = read(row_offset=start, row_limit=size)[0]
            block = block_of(_typed(columns.get(name, []), name, about) for name in about.column_names)
            context.progress(start / about.number_rows if about.number_rows else 0)
            yield block
            if len(block) < size:
                return

    return Sheet(about.column_names, blocks, ("encoding",), about.column_labels)


def _typed(values: list[Any], name: str, about: Any) -> pa.Array:
    if about.readstat_variable_types[name] == "string":
        return pa.array(values, pa.string()).dictionary_encode()
    numbers = np.array(values, float)
    form = (about.original_variable_types[name] or "").upper().rstrip("0123456789.")
    if seconds := 1 if SECONDS.fullmatch(form) else 86_400 if DAYS.fullmatch(form) else 0:
        numbers[np.abs(numbers) > 2.5e11 / seconds] = np.nan  # beyond the year 9999
        return pa.array(EPOCH + np.round(numbers * seconds * 1e6).astype("timedelta64[us]"))
    return pa.array(numbers)
