import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.source import Source
from nodes.sample.partition import Partition
from nodes.table import Part
from tests.flows import sided
from tests.tables import loans


def split(frame, source=None, **options):
    context = Context()
    table = Source(**{"frame": frame, "target": "bad"} | (source or {})).run(Context())
    return Partition(**options).run(context, table), " ".join(notice.text for notice in context.notices)


def shares(table):
    return pd.crosstab(table.y, table.part, normalize="index").to_numpy()


@given(st.integers(100, 2000), st.integers(0, 10**6), st.sampled_from([0.5, 0.6, 0.7, 0.9]))
def test_distinct_rows_meet_each_class_share_to_one_row(rows, seed, train):
    table, _ = split(loans(rows, seed), train=train, validation=1 - train)
    for level in (0, 1):
        assert abs(np.sum(table.part[table.y == level] == Part.TRAIN) - train * np.sum(table.y == level)) <= 1


@given(st.integers(0, 10**6), st.sampled_from(["stratified", "sas"]))
def test_ids_groups_and_equal_inputs_link_rows_in_chains(seed, method):
    rng, frame = np.random.default_rng(seed), loans(600, seed)
    frame = frame.assign(ratio=rng.normal(size=600))
    frame.iloc[500:520, :5] = frame.iloc[:20, :5].to_numpy()
    frame = frame.assign(person=rng.integers(2000, size=600), home=rng.integers(2000, size=600))
    table, _ = split(frame, {"id": ["person"], "group": ["home"]}, method=method)
    for key in (frame.person, frame.home, frame.ratio):
        assert pd.Series(table.part).groupby(key).nunique().max() == 1
        assert pd.Series(table.inner).groupby(key).nunique().max() == 1


def test_large_groups_reach_every_side():
    frame = loans(3000).assign(home=np.append(np.repeat(np.arange(30), 50), np.arange(30, 1530)))
    table, _ = split(frame, {"group": ["home"]})
    np.testing.assert_allclose(shares(table), [[0.6, 0.2, 0.2]] * 2, atol=0.02)
    np.testing.assert_allclose(np.bincount(table.part[:1500]) / 1500, [0.6, 0.2, 0.2], atol=0.07)


def test_time_trains_on_the_oldest_rows_and_marks_the_latest_of_those():
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(400), "D")
    table, _ = split(loans().assign(day=day), method="time", column="day")
    assert table.part[np.argsort(day)].tolist() == [0] * 240 + [1] * 80 + [2] * 80
    assert day[table.recent].min() > day[(table.part == Part.TRAIN) & ~table.recent].max()
    assert table.recent.sum() == 60


def test_a_column_names_the_sides_in_any_spelling_and_is_no_input():
    frame = sided(loans()).replace({"side": {"train": "Training", "validation": "VALID"}})
    table, _ = split(frame, method="column", column="side")
    assert np.bincount(table.part).tolist() == [240, 100, 60]
    assert "side" not in table.inputs
    with pytest.raises(Fault, match='holds "other" in row 341'):
        split(frame.replace({"side": {"test": "other"}}), method="column", column="side")


def test_a_record_that_a_column_would_split_stops_the_run():
    frame = sided(pd.concat([loans(), loans().iloc[:1]], ignore_index=True))
    with pytest.raises(Fault, match=r"row 1 \(train\) and row 401 \(test\).*duplicates: independent"):
        split(frame, method="column", column="side")
    assert len(split(frame, {"duplicates": "independent"}, method="column", column="side")[0]) == 401


def test_a_few_coarse_categories_are_dealt_row_by_row_unless_they_are_to_be_grouped():
    frame = loans(1000)[["owner", "job", "bad"]]
    np.testing.assert_allclose(shares(split(frame)[0])[:, 0], 0.6, atol=0.01)
    with pytest.raises(Fault, match="duplicates: independent"):
        split(frame, {"duplicates": "group"})
    np.testing.assert_allclose(shares(split(frame, {"duplicates": "independent"})[0])[:, 0], 0.6, atol=0.01)


@pytest.mark.parametrize(
    ("file", "source", "reported"),
    [
        ("haberman.csv", {"columns": ["age", "year", "nodes", "bad"]}, "Each stays on one side"),
        ("mammography.csv", {"columns": [*"abcdef", "bad"]}, "3,329 rows fall in 1 common pattern"),
        ("heart_2020_cleaned.csv.zip", {"target": "HeartDisease"}, "Each stays on one side"),
    ],
)
def test_public_tables_with_repeats_meet_their_shares(public, file, source, reported):
    table, notices = split(None, {"path": str(public / file)} | source)
    np.testing.assert_allclose(shares(table), [[0.6, 0.2, 0.2]] * 2, atol=0.015)
    sides = table.frame[table.inputs].assign(side=table.part)[~table.common].drop_duplicates()
    assert not sides.duplicated(table.inputs).any()
    assert reported in notices


@pytest.mark.parametrize(
    "mask", [np.random.default_rng(0).random(1600), pd.date_range("2024", periods=1600, freq="min")]
)
def test_copies_behind_a_random_number_or_a_time_stamp_stop_the_run(mask):
    frame = loans(1000)
    frame = pd.concat([frame, *[frame[frame.bad == 1]] * 3]).sample(frac=1, random_state=0).assign(u=mask)
    with pytest.raises(Fault, match=r"every input but u,.*`reject:`"):
        split(frame)
    assert len(split(frame, {"reject": ["u"]})[0]) == 1000
    assert len(split(frame, {"duplicates": "group"})[0]) == 1600
