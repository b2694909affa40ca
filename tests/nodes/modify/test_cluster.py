import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.cluster import Cluster
from tests.tables import fit_apply, table_of


def blobs():
    """Three simulated segments of falling size, in columns of very different units."""
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 600, p=[0.55, 0.3, 0.15])
    points = np.array([[0, 0], [8, 0], [4, 8]])[truth] + rng.normal(size=(600, 2))
    rows = {"age": points[:, 0], "income": 1e4 * points[:, 1], "noise": rng.normal(size=600), "bad": (truth == 2) * 1}
    return table_of(pd.DataFrame(rows), validation=0.3), truth


def test_it_finds_the_number_and_the_members_of_simulated_segments_and_profiles_them():
    (table, truth), context = blobs(), Context()
    after = fit_apply(Cluster(skip=["noise"]), table, context)
    assert np.mean(np.asarray(after["_SEGMENT_"]).astype(int) - 1 == truth) > 0.99
    assert after.inputs == ["age", "income", "noise", "_SEGMENT_"]
    assert context.tables["Segment sizes"].event_rate.round(1).tolist() == [0, 0, 1]
    trait = context.tables["Segment profiles"].query("segment == '3'").iloc[0]
    assert trait["input"] == "income" and trait["mean"] == pytest.approx(8e4, rel=0.05)


def test_unscaled_it_follows_the_column_with_the_largest_unit():
    table, truth = blobs()
    after = fit_apply(Cluster(clusters=2, scale=False), table, Context())
    assert adjusted_rand_score(truth == 2, np.asarray(after["_SEGMENT_"])) > 0.99


@pytest.mark.parametrize(
    ("options", "message"), [({"name": "AGE"}, "already has"), ({"columns": ["age"], "skip": ["age"]}, "not 0")]
)
def test_what_it_cannot_do_is_refused(options, message):
    with pytest.raises(Fault, match=message):
        fit_apply(Cluster(clusters=2, **options), blobs()[0], Context())
