import numpy as np
import pytest

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.bin import Bin
from nodes.modify.regrouping import Regrouping
from tests.tables import loans, table_of

TRAIN = table_of(loans(1000))


def classes(name, stated):
    node = Bin(**{key: {name: value} for key, value in stated.items()})
    return Regrouping(TRAIN, node.binnings(TRAIN, Context(), name)[0])


def test_a_number_is_split_near_its_middle_row_and_merged_back():
    whole = classes("amount", {"edges": [3000]})
    split = classes("amount", whole.split(1))
    first, second = split.binning.totals[1:3, 0]
    assert first + second == np.sum(TRAIN["amount"] > 3000) and first == pytest.approx(second, rel=0.15)
    assert split.merged(1, 2) == {"edges": [3000]}


def test_an_edge_moves_to_the_next_quantile_and_stops_at_its_neighbour():
    counts = classes("lines", {"edges": [1, 2]})
    assert counts.nudged(1, up=True)["edges"] == [1, 3]
    with pytest.raises(Fault, match="no further"):
        counts.nudged(0, up=True)
    with pytest.raises(Fault, match="one value"):
        counts.split(1)


def test_levels_are_split_by_their_rates_and_gaps_may_join_a_class():
    split = classes("job", classes("job", {"groups": [["office", "sales", "self"]]}).split(0))
    woe = split.binning.evidence[0]
    assert woe[0] > woe[1] and "self" in split.binning.labels[1]
    assert classes("job", split.moved(len(split.binning.groups) - 1, 0)).binning.labels[0].endswith("(missing)")
