from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from nodes.assess.assessment import LEADING
from nodes.context import Context
from nodes.faults import Fault
from nodes.table import Column, Part
from tests.candidates import candidate, compare, fitted, logistic, risks, rows_of

Y, MARGIN = risks(1500)
PART = np.arange(1500) % 3
NOISE = np.random.default_rng(1).normal(size=1500)
GOOD, POOR = logistic(MARGIN), logistic(MARGIN + 3 * NOISE)
TABLE = rows_of(Y, PART, region=pd.Categorical(np.where(NOISE > 1, None, np.where(NOISE > 0, "서울", "부산"))), x=NOISE)


def said(context):
    return " ".join(notice.text for notice in context.notices)


def test_validation_rows_alone_pick_the_champion():
    only_there = np.where(PART == Part.VALIDATION, GOOD, POOR)
    elsewhere = np.where(PART == Part.VALIDATION, POOR, Y)
    found = compare(TABLE, elsewhere, only_there)
    assert (found.champion, found.select, found.chosen) == ("m1", "roc_auc", True)
    assert list(found.comparison)[:17] == LEADING.split()
    assert found.comparison["champion"].tolist() == [False] * 3 + [True] * 3
    assert found.comparison["overfit"].tolist() == [True] * 3 + [False] * 3


def test_equal_models_go_by_flow_order_and_tie():
    found = compare(TABLE, POOR, GOOD, GOOD)
    assert found.champion == "m1"
    assert found.differences[["model", "tie"]].to_numpy().tolist() == [["m0", False], ["m2", True]]


def test_select_knows_which_way_is_better():
    ranks_well_but_exaggerates, modest = logistic(5 * MARGIN + 8), logistic(0.8 * MARGIN + NOISE)
    champions = {
        select: compare(TABLE, ranks_well_but_exaggerates, modest, select=select).champion
        for select in ("roc_auc", "lift_10", "log_loss", "misclassification")
    }
    assert champions == {"roc_auc": "m0", "lift_10": "m0", "log_loss": "m1", "misclassification": "m1"}


@pytest.mark.parametrize(("select", "message"), [("rmse", "does not apply"), ("cost", "decision node")])
def test_a_figure_that_cannot_apply_is_refused(select, message):
    with pytest.raises(Fault, match=message):
        compare(TABLE, GOOD, select=select)


def test_with_no_validation_rows_nothing_is_chosen():
    context = Context()
    found = compare(rows_of(Y, np.where(PART, Part.TEST, Part.TRAIN)), POOR, GOOD, context=context)
    assert (found.champion, found.chosen) == ("m0", False)
    assert "only because it comes first" in said(context)


def test_a_model_that_flags_nothing_is_named():
    context = Context()
    compare(TABLE, GOOD, GOOD / 3, context=context)
    assert "No row is flagged as an event by m1:" in said(context)


def test_models_on_different_partitions_are_refused():
    with pytest.raises(Fault, match="m0 and other differ"):
        compare(TABLE, GOOD, candidate("other", fitted(rows_of(Y, PART[::-1]), GOOD)))


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(Fault, match="m1 gave scores that are not numbers"):
        compare(TABLE, GOOD, np.where(NOISE > 2, np.nan, GOOD))


def test_models_with_different_weights_are_assessed_with_one_set():
    context, weight = Context(), np.exp(NOISE)
    found = compare(TABLE, GOOD, candidate("raked", replace(fitted(TABLE, GOOD), weight=weight)), context=context)
    expected = roc_auc_score(Y[PART == 1], GOOD[PART == 1], sample_weight=weight[PART == 1])
    assert found.comparison["roc_auc"][[1, 4]].tolist() == approx([expected] * 2)
    assert "those of raked" in said(context)


def test_segments_have_the_figures_of_their_rows():
    found = compare(TABLE, GOOD, segments=["REGION"]).segments.set_index(["partition", "segment"])
    assert list(found.index) == [
        (side, each) for side in ("validation", "test") for each in ("부산", "서울", "(missing)")
    ]
    rows = (PART == Part.TEST) & (NOISE > 1)
    assert found.loc[("test", "(missing)"), ["rows", "roc_auc"]].tolist() == approx(
        [rows.sum(), roc_auc_score(Y[rows], GOOD[rows])]
    )


def test_segments_refuse_ids_and_columns_of_many_values():
    with pytest.raises(Fault, match="1,500 values"):
        compare(TABLE, GOOD, segments=["x"])
    with pytest.raises(Fault, match="identifies records"):
        compare(TABLE.replace(columns=TABLE.columns | {"region": Column("id")}), GOOD, segments=["region"])


def cross_validated(*repeats):
    """A model that is perfect on the rows that it was fitted on, with these scores for the rows that it was not."""
    folds = [
        fitted(rows_of(Y, fold == PART), np.where(fold == PART, scores, Y), cutoff=(fold + 1) / 10)
        for scores in repeats
        for fold in range(3)
    ]
    table = rows_of(Y, Part.TRAIN)
    return compare(table, candidate("m", fitted(table, Y), folds=folds)).comparison.set_index("partition")


def test_folds_pool_their_unseen_rows_each_at_its_own_cutoff():
    found = cross_validated(GOOD, POOR)
    pooled, twice = np.append(GOOD, POOR), np.tile(Y, 2)
    recall = np.mean((pooled >= (np.tile(PART, 2) + 1) / 10)[twice == 1])
    assert found.loc["validation", ["rows", "events", "roc_auc", "recall"]].tolist() == approx(
        [1500, Y.sum(), roc_auc_score(twice, pooled), recall]
    )
    assert found.loc["train", "roc_auc"] == 1


def test_repeats_do_not_narrow_an_interval():
    pd.testing.assert_frame_equal(cross_validated(GOOD), cross_validated(GOOD, GOOD, GOOD))


def test_threads_change_nothing():
    one, many = (compare(TABLE, GOOD, POOR, GOOD**2, context=Context(threads=count)) for count in (1, 3))
    pd.testing.assert_frame_equal(one.comparison, many.comparison, check_exact=True)
