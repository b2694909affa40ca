"""What each fit may see: whole groups on one side of every fold, and nothing of the rows that judge it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from nodes.base import Learning
from nodes.model.model import Model
from nodes.registry import node_class
from nodes.sample import held_back
from nodes.score.saved import saved_models
from nodes.table import Part
from tests.flows import entry, metrics, outcome, sided, step
from tests.tables import loans

BY_COLUMN = entry("partition", "column")


def households(rows=900):
    return loans(rows).assign(home=np.random.default_rng(0).integers(rows // 4, size=rows))


def oversampled_elsewhere(rows=1500):
    frame = loans(rows)
    return pd.concat([frame, frame[frame.bad == 1].sample(rows // 2, replace=True, random_state=0)], ignore_index=True)


def test_cross_validation_keeps_groups_whole_in_outer_and_inner_folds():
    frame = households()
    found = outcome(frame, {"group": "home"}, split=entry("partition", folds=4, repeats=2), m=entry("model", "tree"))
    folds = found.candidates[0].folds
    assert len({fold.partition.tobytes() for fold in folds}) == 8
    for fold in folds:
        assert pd.Series(fold.partition).groupby(frame.home).nunique().max() == 1
        assert (fold.partition[fold.held_back] == Part.TRAIN).all()
    listed = step(found, "split").files["partition.csv"]
    assert listed.groupby(frame.home)[["fold", "fold_2"]].nunique().max().max() == 1


@pytest.mark.parametrize("plenty", [50, 5000], ids=["a tenth", "a quarter"])
def test_a_large_tables_one_holdout_keeps_groups_whole(plenty, monkeypatch):
    monkeypatch.setattr(held_back, "ENOUGH", 50)
    monkeypatch.setattr(held_back, "PLENTY", plenty)
    frame = households(2000)
    table = outcome(frame, {"group": "home"}, split=entry("partition"), m=entry("model")).table
    assert set(table.inner) == {-1, 0}
    assert pd.Series(table.inner).groupby(frame.home).nunique().max() == 1


@pytest.mark.parametrize(
    "node",
    [
        entry("bin"),
        entry("bin", "quantile", output="woe"),
        entry("select", "chi_square"),
        entry("filter", deviations=1),
    ],
    ids=["bin", "woe", "select", "filter"],
)
def test_a_node_that_reads_the_target_is_fitted_again_without_each_folds_rows(node, monkeypatch):
    kind, seen = node_class(node["type"]), []
    fit = kind.fit
    monkeypatch.setattr(
        kind, "fit", lambda self, train, context: seen.append(set(train.row)) or fit(self, train, context)
    )
    table = outcome(loans(900), split=entry("partition"), node=node, m=entry("model", "tree")).table
    train = table.part == Part.TRAIN
    expected = [set(table.row[train & (table.inner != fold)]) for fold in (0, 1, 2, None)]
    assert sorted(map(sorted, seen)) == sorted(map(sorted, expected))


@pytest.mark.parametrize("sampler", [entry("oversample", "smote"), entry("oversample"), entry("undersample")], ids=str)
def test_a_node_below_a_sampler_learns_from_the_real_training_rows_once_each(sampler):
    seen = []

    class Spy(Learning):
        def fit(self, train, context):
            seen.append(train.row.tolist())
            return {}

    frame = sided(loans())
    outcome(frame, split=BY_COLUMN, sampler=sampler, spy={"type": Spy})
    assert seen == [(np.flatnonzero(frame.side == "train") + 1).tolist()]


def test_held_back_scores_come_from_fits_that_never_saw_those_rows():
    noise = loans(900).assign(bad=np.random.default_rng(0).random(900) < 0.2)
    nodes = {"split": entry("partition"), "more": entry("oversample", "smote"), "m": entry("model", "forest", trees=20)}
    found = outcome(noise, **nodes)
    fitted, y = found.candidates[0].fitted, found.table.y
    assert roc_auc_score(y[fitted.held_back], fitted.scores[fitted.held_back]) > 0.9
    assert roc_auc_score(y[fitted.held_back], fitted.held_back_scores) < 0.6
    assert fitted.scores[fitted.partition != Part.TRAIN].std() < 0.05  # calibration found nothing to trust


@pytest.mark.parametrize("split", [entry("partition"), entry("partition", folds=3, test=0.2)], ids=["shares", "folds"])
def test_copies_that_came_in_the_file_count_in_training_alone(split):
    found = outcome(oversampled_elsewhere(), {"event": "1"}, split=split, m=entry("model"))
    counts = step(found, "split").counts.set_index(["partition", "level"]).rows
    assert counts["train", "1"] > 0.7 * counts["train", "0"]
    assert counts["test", "1"] / counts["test"].sum() == pytest.approx(0.2, abs=0.01)
    assert metrics(found).event_rate.item() == pytest.approx(0.2, abs=0.01)
    assert metrics(found).mean_probability.item() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("missed", "alarm"), [(5, 1), (1, 3)])
def test_a_models_costs_weight_each_class_by_the_cost_of_getting_it_wrong(missed, alarm):
    found = outcome(
        loans(3000),
        split=entry("partition"),
        costs=entry("model", costs={"false_negative": missed, "false_positive": alarm}),
    )
    assert metrics(found).cutoff.item() == pytest.approx(alarm / (alarm + missed), abs=0.04)


def test_a_time_split_keeps_groups_whole_among_the_held_back_rows():
    frame = loans(900).assign(day=np.arange(900), home=np.arange(900) // 540 * 1000 + np.arange(900) % 180)
    split = entry("partition", "time", column="day", train=0.6, validation=0.4)
    table = outcome(frame, {"group": "home"}, split=split, m=entry("model")).table
    assert pd.Series(table.inner).groupby(frame.home).nunique().max() == 1


def test_a_stack_is_fitted_on_scores_that_its_members_did_not_learn_from():
    noise = loans(900).assign(bad=np.random.default_rng(0).random(900) < 0.2)
    members = entry("model", trees=20, vary={"method": ["forest", "regression"]})
    stack = outcome(noise, split=entry("partition"), m=members, both=entry("ensemble", "stack")).candidates[-1].fitted
    assert stack.scores[stack.partition != Part.TRAIN].std() < 0.05


def test_each_fold_of_a_cross_validation_is_tuned_by_itself(monkeypatch):
    def deep_only_for_the_final_fit(self, table, select, *folds):
        return self.depth if (table.part == Part.VALIDATION).any() else -self.depth

    monkeypatch.setattr(Model, "trial_loss", deep_only_for_the_final_fit)
    tuned = entry("model", "tree", prune=False, tune={"over": {"depth": [1, 4]}})
    [candidate] = outcome(loans(600), split=entry("partition", folds=3), m=tuned).candidates
    assert len(set(candidate.fitted.scores)) > 4
    assert [len(set(fold.scores)) for fold in candidate.folds] == [2, 2, 2]


def test_a_saved_model_holds_nothing_of_validation_rows_inputs():
    frame = sided(loans())
    frame.loc[frame.side != "train", "job"] = "astronaut"
    frame.loc[frame.side != "train", "ratio"] += 200
    found = outcome(frame, split=BY_COLUMN, m=entry("model"))
    profiles = saved_models(found.candidates, found.table)["m"].profiles
    assert "astronaut" not in profiles["job"].levels
    assert max(profiles["ratio"].edges) < 99
