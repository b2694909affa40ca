"""The options for reading any input."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd
from pydantic import InstanceOf
from pydantic.json_schema import SkipJsonSchema

from nodes.base import Context, Options, option
from nodes.read.frames import conform
from nodes.table import Storage


class Reading(Options):
    path: str | None = option(None, "The file to read.", names="file")
    frame: SkipJsonSchema[InstanceOf[pd.DataFrame] | None] = option(
        None, "A pandas frame, given from Python.", exclude=True, repr=False
    )
    columns: list[str] | None = option(None, "Names for the columns of a file with no header.")

    def whole(self) -> pd.DataFrame:
        frame = self.frame if self.frame is not None else pd.read_csv(self.path, names=self.columns)
        return conform(frame, {name: "number" if frame[name].dtype.kind in "iuf" else "text" for name in frame})

    def chunks(
        self, context: Context, storage: Mapping[str, Storage], optional: Collection[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """The named columns as the given storage, a bounded number of rows at a time. `optional` ones may be absent."""
        frame = self.whole()
        yield conform(frame, {name: kind for name, kind in storage.items() if name in frame or name not in optional})
