"""The evidence on leaks must find one when there is one, whatever the partition says of its groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from nodes.table import Column
from pipelines.report.answer import safety
from pipelines.report.leaks import leaks
from pipelines.report.words import Translator
from tests.candidates import fitted
from tests.tables import loans, table_of


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)), min_size=1, max_size=40))
def test_equal_rows_on_two_sides_are_counted_as_pandas_counts_them(rows):
    frame = pd.DataFrame(rows, columns=["x", "side"])
    table = table_of(frame[["x"]].assign(bad=frame.index % 2)).replace(part=frame["side"].to_numpy(), partitioned=True)
    found, parted = leaks(table), (frame.groupby("x")["side"].nunique() > 1).sum()
    assert (found.crossing_patterns, found.duplicates) == (parted, frame["x"].duplicated().sum())
    assert safety(found, Translator("en"))[0] == (parted == 0)
    assert safety(leaks(table.replace(duplicates="independent")), Translator("en"))[0]


def test_an_id_on_two_sides_is_found_and_a_missing_id_is_not():
    ids = np.arange(100.0)
    ids[[1, 98]] = np.nan

    def crossing(ids):
        table = table_of(loans(100).assign(customer=ids), validation=0.3)
        return leaks(table.replace(columns=table.columns | {"customer": Column("id")}, keys=("customer",))).crossing

    assert crossing(ids) == 0
    assert crossing(np.append(ids[:-1], ids[0])) > 0


def test_a_group_that_only_a_fold_parts_is_found():
    table = table_of(loans(100)).replace(group=np.arange(100) // 2, partitioned=True)
    fold = replace(fitted(table, np.zeros(100)), partition=(np.arange(100) >= 51).astype(np.int8))
    assert (leaks(table).crossing, leaks(table, [fold]).crossing) == (0, 1)
