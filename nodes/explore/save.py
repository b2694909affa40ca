"""Writing a table among the results."""

import numpy as np
import pandas as pd

from nodes.base import Observing, option
from nodes.context import Context
from nodes.table import PARTITIONS, Part, Table

ORIGINS = ("real", "copy", "synthetic")


class Save(Observing):
    """Writes the table as it stands here among the run's results, and passes it on.

    Each copy is a row, and rows that a sampler dropped are left out. `_row` is the source row, `_partition` the
    side, and `_origin` one of real, copy and synthetic. `_parent_1` and `_parent_2` are the source rows that a
    synthetic row lies between, the nearer first.
    """

    file: str = option("table.csv", "A file name ending in .csv or .parquet.", pattern=r"^[^/\\:]+\.(csv|parquet)$")

    def observe(self, table: Table, context: Context) -> None:
        """Ask for the file."""
        positions = np.repeat(np.arange(len(table)), table.frequency * (table.part != Part.FILTERED))
        rows = table.take(positions)
        origin = np.where(rows.real, np.diff(positions, prepend=-1) == 0, 2)
        frame = rows.frame.assign(
            _row=pd.Series(rows.row, dtype="Int64").where(rows.real),
            _partition=pd.Categorical.from_codes(rows.partition, PARTITIONS) if table.partitioned else "all",
            _origin=pd.Categorical.from_codes(origin, ORIGINS),
        )
        if not rows.real.all():
            parents = pd.DataFrame(rows.parents, columns=["_parent_1", "_parent_2"], dtype="Int64")
            frame = frame.join(parents.where(parents > 0))
        context.write(self.file, frame if np.ptp(rows.weight) == 0 else frame.assign(_weight=rows.weight))
