"""Named columns of values. They are much quicker to reach than a DataFrame's, and choosing rows copies none of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from nodes.values import Values, values_of

REMEMBERED_CELLS = 2_000_000  # of the columns that have been taken. Past this, they are taken again when asked for

type Frame = pd.DataFrame | Columns


@dataclass(eq=False)
class Columns:
    """Columns of equal length, which are never changed."""

    source: Mapping[str, Values]
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[str]:
        return iter(self.source)

    def __contains__(self, name: str) -> bool:
        return name in self.source

    def __getitem__(self, name: str) -> Values:
        return self.source[name]

    def take(self, rows: np.ndarray | slice) -> Columns:
        """The rows at these positions."""
        if isinstance(rows, slice):
            return Columns({name: values[rows] for name, values in self.source.items()}, len(range(self.count)[rows]))
        return _ChosenRows(self.source, len(rows), rows)

    def assign(self, new: Mapping[str, Values]) -> Columns:
        """With these columns added or replaced."""
        return Columns({name: None if name in new else self[name] for name in self} | dict(new), self.count)

    def extended(self, like: np.ndarray, values: Mapping[str, Values]) -> Columns:
        """With a new row for each position in `like`. It is a copy of that row, but for the columns in `values`."""
        rows, own = np.append(np.arange(self.count), like), np.arange(-self.count, len(like))
        return _ChosenRows(self.assign({}).source, len(rows), rows, values, own)

    def frame(self, index: pd.Index | None = None) -> pd.DataFrame:
        """The same values as a DataFrame."""
        index = pd.RangeIndex(self.count) if index is None else index
        return pd.DataFrame({name: self[name] for name in self}, index, copy=False)


@dataclass(eq=False)
class _ChosenRows(Columns):
    """Some rows of the source, which are taken out of a column only when it is asked for."""

    rows: np.ndarray
    new_values: Mapping[str, Values] = field(default_factory=dict)
    new_row: np.ndarray | None = None  # each row's position in `new_values`; negative for a row of the source
    taken: dict[str, Values] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Values:
        if (values := self.taken.get(name)) is None:
            values = self.source[name].take(self.rows)
            if name in self.new_values and (new := self._new_rows):
                values[new[0]] = self.new_values[name][new[1]]
            if len(self.taken) * self.count > REMEMBERED_CELLS:
                self.taken = {}
            self.taken[name] = values
        return values

    @cached_property
    def _new_rows(self) -> tuple[np.ndarray | slice, np.ndarray | slice] | None:
        """Where the new rows are, here and in `new_values`."""
        assert self.new_row is not None
        places = np.flatnonzero(self.new_row >= 0)
        return (_as_slice(places), _as_slice(self.new_row[places])) if len(places) else None

    def take(self, rows: np.ndarray | slice) -> Columns:
        chosen, new_row = self.rows[rows], None if self.new_row is None else self.new_row[rows]
        return _ChosenRows(self.source, len(chosen), chosen, self.new_values, new_row)


def _as_slice(positions: np.ndarray) -> np.ndarray | slice:
    """A slice, if the positions follow one another, since that copies faster."""
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions


def columns_of(frame: Frame) -> Columns:
    """A DataFrame's columns, without copying them."""
    if isinstance(frame, Columns):
        return frame
    return Columns({name: values_of(frame, name) for name in frame}, len(frame))
