"""A pandas frame in a Table's types."""

from collections.abc import Mapping

import pandas as pd

from nodes import faults
from nodes.read.labels import label
from nodes.table import Storage


def conform(frame: pd.DataFrame, storage: Mapping[str, Storage]) -> pd.DataFrame:
    """The named columns, found in any letter case, as the given storage. Rows are numbered from 1."""
    columns = {}
    for name, kind in storage.items():
        values = frame[faults.find(name, frame.columns)]
        if kind == "text":
            columns[name] = pd.Categorical(values.map(label, na_action="ignore").astype("str"))
        else:
            columns[name] = values.to_numpy(float) if kind == "number" else pd.to_datetime(values).to_numpy()
    return pd.DataFrame(columns, pd.RangeIndex(1, len(frame) + 1))
