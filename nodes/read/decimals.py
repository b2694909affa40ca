"""Which mark sets off each column's decimals."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from nodes.read import numbers
from nodes.read.cells import is_text
from nodes.read.sheet import Sheet


class DecimalMarks:
    """The first of these decides: the option, the column's first rows, the other columns', the model, the format."""

    def __init__(self, sheet: Sheet, head: pa.Table, stated: str | None, trained: str | None) -> None:
        self.sheet, self.head, self.stated, self.trained = sheet, head, stated, trained
        self.settled: dict[str, str | None] = {}

    def of(self, name: str) -> str | None:
        """A column's mark, or None where nothing shows it."""
        if name not in self.settled:
            self.settled[name] = self._settle(name)
        return self.settled[name]

    def has_decimal_commas(self, name: str) -> bool:
        """Whether a column that has been read was read with them."""
        return self.settled.get(name) == "," and name in self._with_commas

    def _settle(self, name: str) -> str | None:
        if pa.types.is_decimal(self.head[name].type):
            return "."
        if self.stated:
            return self.stated
        if self.sheet.cells == "spelt" and name not in self._with_commas:
            return "."
        return (self._shown(name) if self._doubtful else None) or self._common

    def _shown(self, *names: str) -> str | None:
        parts = [pc.unique(self.head[name]).cast(pa.string()) for name in names if is_text(self.head[name])]
        return numbers.shown_mark(pa.concat_arrays(parts)) if parts else None

    @cached_property
    def _with_commas(self) -> set[str]:
        texts = {name: self.head[name] for name in self.head.column_names if is_text(self.head[name])}
        return {name for name, cells in texts.items() if pc.any(pc.match_substring_regex(cells, ",[0-9]")).as_py()}

    @cached_property
    def _doubtful(self) -> bool:
        return bool(self._with_commas) or self.sheet.decimal is None or self.trained == ","

    @cached_property
    def _common(self) -> str | None:
        if self._doubtful and (shown := self._shown(*self.head.column_names)):
            return shown
        if self.trained == "," and self.sheet.decimal == "." and not self._with_commas:
            return None  # the model and the format disagree about 4.299
        return self.trained or self.sheet.decimal
