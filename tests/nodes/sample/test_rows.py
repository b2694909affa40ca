"""where, join, append and sample."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.formula import Formula
from nodes.read.source import Source
from nodes.sample.append import Append
from nodes.sample.join import Join
from nodes.sample.sample import Sample
from nodes.sample.where import Where
from nodes.table import Part
from tests.tables import fit_apply, loans, table_of

FRAME = loans(1000)
KEYS = st.lists(st.tuples(st.sampled_from([1.0, 2.0, 3.0, np.nan]), st.sampled_from("ab")), max_size=12)


def source(frame, **options):
    return Source(frame=frame, **options).run(Context())


def test_where_keeps_source_row_numbers_and_counts_unknown_conditions():
    context = Context()
    table = Where(condition="amount > 2000 AND job <> 'self'").run(context, table_of(FRAME))
    kept = FRAME[(FRAME.amount > 2000) & FRAME.job.isin(["office", "sales"])]
    assert table.row.tolist() == (kept.index + 1).tolist() and table.y.tolist() == kept.bad.tolist()
    assert "missing value left the condition unknown" in context.notices[0].text


@pytest.mark.parametrize(
    ("condition", "message"), [("amount", "true or false"), ("ratio > 99", "no row is left"), ("bad = 0", "bad = 1")]
)
def test_where_refuses_what_leaves_nothing_to_learn(condition, message):
    with pytest.raises(Fault, match=message):
        Where(condition=condition).run(Context(), table_of(FRAME))


@given(KEYS, KEYS, st.sampled_from(["left", "inner"]))
def test_a_join_agrees_with_pandas_but_a_gap_matches_nothing(left, right, method):
    left, right = (pd.DataFrame([(1.0, "a"), *keys], columns=["k", "j"]) for keys in (left, right))
    left, right = left.assign(x=left.index + 0.5), right.assign(z=right.index + 0.5)
    table = Join(by=["k", "j"], method=method).run(Context(), source(left), source(right))
    expected = left.merge(right.dropna(), method).sort_values(["x", "z"])
    np.testing.assert_array_equal(table.frame[["x", "z"]], expected[["x", "z"]])
    np.testing.assert_array_equal(table.raw[["x", "z"]].iloc[table.origin], expected[["x", "z"]])
    np.testing.assert_array_equal(table.row, expected.x + 0.5)


def test_a_key_may_be_text_in_one_table_and_a_number_in_the_other():
    left = table_of(pd.DataFrame({"k": ["007", "12", "x"], "bad": [0, 1, 0]}))
    table = Join(by=["K"]).run(Context(), left, source(pd.DataFrame({"k": [12, 7], "z": [0.5, 1.5]})))
    np.testing.assert_array_equal(table["z"], [1.5, 0.5, np.nan])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (pd.DataFrame({"job": ["Office", "Sales"], "z": [1, 2]}), "no row finds a match"),
        (pd.DataFrame({"job": ["office", "sales"], "Ratio": [1, 2]}), "both tables have Ratio"),
        (pd.DataFrame({"job": ["office", "sales"] * 100_000, "z": 1}), "repeats in both tables"),
    ],
)
def test_a_join_that_cannot_be_meant_is_refused(other, message):
    with pytest.raises(Fault, match=message):
        Join(by=["job"]).run(Context(), table_of(FRAME), source(other))


def test_appended_halves_are_the_whole():
    second = FRAME[600:].rename(columns=str.upper).iloc[:, ::-1]
    table = Append().run(Context(), source(FRAME[:600], target="bad"), source(second))
    whole = source(FRAME, target="bad")
    pd.testing.assert_frame_equal(table.frame, whole.frame)
    assert (table.y == whole.y).all() and (table.row == whole.row).all() and table.target == whole.target


def test_an_append_reports_a_lacking_column_and_refuses_a_strange_label():
    first, context = source(FRAME[:600], target="bad"), Context()
    table = Append().run(context, first, source(FRAME[600:].drop(columns=["job", "ratio"])))
    assert table.frame[["job", "ratio"]][600:].isna().all(axis=None) and context.notices[0].urgent
    with pytest.raises(Fault, match="values that the first table lacks"):
        Append().run(context, first, source(FRAME.assign(bad=FRAME.bad + 1)))


@pytest.mark.parametrize(("second", "saved"), [("ratio * 2", True), ("ratio * 3", False)])
def test_formulas_above_an_append_are_saved_only_if_alike(second, saved):
    kept = Where(condition="lines > 1").run(Context(), source(FRAME, target="bad"))
    tables = [Formula(columns={"made": text}).run(Context(), kept) for text in ("ratio * 2", second)]
    table = Append().run(Context(), *tables)
    np.testing.assert_array_equal(table["made"], np.concatenate([each["made"] for each in tables]))
    np.testing.assert_array_equal(table.row, np.r_[kept.row, kept.row + len(FRAME)])
    assert bool(table.recipe) == saved == ("made" not in table.raw)


@pytest.mark.parametrize("method", ["stratified", "random", "first"])
def test_a_sample_has_its_size_and_leaves_validation_whole(method):
    table = fit_apply(Sample(method=method, share=0.2), table_of(FRAME, validation=0.3), Context())
    assert len(table.training) == 140 and (table.part[700:] == Part.VALIDATION).all()
    assert (table.training.row.max() == 140) == (method == "first")


@given(st.integers(40, 1000), st.integers(0, 100))
def test_strata_keep_their_shares_to_within_a_row(rows, seed):
    table = fit_apply(Sample(rows=rows, by=["owner"]), table_of(FRAME), Context(seed))
    counts = FRAME.assign(kept=table.part == Part.TRAIN).groupby(["bad", "owner"]).kept.agg(["sum", "size"])
    assert ((counts["sum"] - counts["size"] * rows / 1000).abs() <= 1).all()


def test_clusters_are_taken_whole():
    table = fit_apply(Sample(method="cluster", by=["lines"], share=0.5), table_of(FRAME), Context())
    kept = pd.Series(table.part == Part.TRAIN)
    assert set(kept.groupby(FRAME.lines).mean()) == {0, 1} and kept.sum() >= 500
