"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from nodes.context import Context
from nodes.faults import find, listed
from nodes.read.grid import TOP_ROWS, data_rows, find_header, holds
from nodes.read.options import ReadOptions
from nodes.read.sheet import Sheet, blocks_of


def open_workbook(path: Path, reading: ReadOptions, wanted: Collection[str]) -> Sheet:
    """The named sheet, or else the first that holds a wanted name."""
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        titles = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        choices = [find(reading.sheet, titles, "sheet", "sheet")] if reading.sheet else titles
        sheet = _chosen((book.get_sheet_by_name(title, load_merged_cells=False) for title in choices), wanted)
    names, above = find_header(list(islice(_rows(sheet), TOP_ROWS + (reading.header or 0))), reading, wanted)

    def blocks(context: Context) -> Iterator[pa.Table]:
        if sheet and len(choices) > 1:
            context.notice(f'The sheet "{sheet.name}" was read. Set `sheet` to read another of: {listed(titles)}.')
        return data_rows(blocks_of(islice(_rows(sheet), above, None), len(names)), reading, context)

    return Sheet(names, blocks, ("sheet", "header", "totals"), header=above)


def _chosen(sheets: Iterator[CalamineSheet], wanted: Collection[str]) -> CalamineSheet | None:
    """The first sheet that holds a wanted name, or else the first that holds anything."""
    first = None
    for sheet in (each for each in sheets if each.height):
        if not wanted or any(holds(row, wanted) for row in islice(_rows(sheet), TOP_ROWS)):
            return sheet
        first = first or sheet
    return first


def _rows(sheet: CalamineSheet | None) -> Iterator[list[Any]]:
    """From the sheet's first row, so that they are counted as Excel counts them."""
    for row in sheet.iter_rows() if sheet else ():
        yield [str(cell).upper() if type(cell) is bool else cell for cell in row]
