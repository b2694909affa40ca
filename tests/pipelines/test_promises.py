"""The five promises, through whole flows."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from nodes.model import training
from nodes.sample import held_back
from nodes.table import Part
from pipelines import run
from tests.flows import entry, flow, methods, metrics, outcome, sided, step
from tests.tables import loans

ORDERS = list(permutations(["impute", "transform", "oversample", "partition"]))
LEARNERS = [method for method in methods("model") if method != "estimator"]
SAMPLERS = [(kind, method) for kind in ("oversample", "undersample") for method in methods(kind) if method != "none"]
BY_COLUMN = entry("partition", "column")
SPLIT = entry("partition", train=0.7, validation=0.3)
QUICK = {"trees": 5, "vary": {"method": LEARNERS}}


def with_copies(rows, seed):
    """Some records twice or more, a few of them with the other label."""
    rng, frame = np.random.default_rng(seed), loans(rows, seed)
    copies = frame.iloc[rng.integers(rows // 8, size=rows // 6)]
    copies = copies.assign(bad=np.where(rng.random(len(copies)) < 0.2, 1 - copies.bad, copies.bad))
    return pd.concat([frame, copies]).sample(frac=1, random_state=seed).reset_index(drop=True)


def disturbed(frame, seed=99):
    """Other values and labels in every validation and test row."""
    other = loans(len(frame), seed).assign(ratio=lambda rows: rows.ratio * 30 + 5, side=frame.side)
    other.loc[::7, "job"] = "astronaut"
    return pd.concat([frame[frame.side == "train"], other[frame.side != "train"]])


def assert_training_unmoved(frame, **nodes):
    first, second = (outcome(each, {"event": "1"}, **nodes) for each in (frame, disturbed(frame)))
    for one, other in zip(first.candidates, second.candidates, strict=True):
        train, again = one.fitted.partition == Part.TRAIN, other.fitted.partition == Part.TRAIN
        np.testing.assert_allclose(one.fitted.scores[train], other.fitted.scores[again], rtol=1e-12, err_msg=one.name)
        assert one.fitted.decision == other.fitted.decision
        assert not np.array_equal(one.fitted.scores[~train], other.fitted.scores[~again])
    return first


@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
@settings(max_examples=2)
@given(st.integers(150, 500), st.integers(0, 10**6), st.sampled_from(["random", "smote"]), st.booleans())
def test_in_any_order_copies_stay_together_and_real_rows_are_assessed_once(order, rows, seed, remedy, as_sas):
    frame = with_copies(rows, seed)
    chosen = {"oversample": remedy, "partition": "sas" if as_sas else "stratified"}
    nodes = {name: entry(name, chosen.get(name), seed=seed) for name in order}
    found = outcome(frame, {"duplicates": "group"}, **nodes, learner=entry("model"))
    fitted, table = found.candidates[0].fitted, found.table
    record = frame.drop(columns="bad").astype(str).fillna("").agg("|".join, axis=1)
    assert table.row.tolist() == list(range(1, len(frame) + 1))
    assert pd.Series(fitted.partition).groupby(record).nunique().max() == 1
    assert pd.Series(table.inner).groupby(record).nunique().max() == 1
    for number, side in [(1, "validation"), (2, "test")]:
        there, reported = fitted.partition == number, metrics(found, side).iloc[0]
        assert (reported.rows, reported.events) == (there.sum(), frame.bad[there].sum())
        assert reported.roc_auc == pytest.approx(roc_auc_score(frame.bad[there], fitted.scores[there]))
        assert step(found, "oversample").counts.query("partition == @side").rows.sum() == there.sum()


@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
@settings(max_examples=2)
@given(st.integers(150, 500), st.integers(0, 10**6), st.sampled_from(["random", "smote"]))
def test_in_any_order_nothing_learns_from_validation_or_test_rows(order, rows, seed, remedy):
    nodes = {name: entry(name, {"oversample": remedy, "partition": "column"}.get(name)) for name in order}
    assert_training_unmoved(sided(loans(rows, seed)), **nodes, learner=entry("model"))


@pytest.mark.parametrize("sampler", SAMPLERS, ids=" ".join)
def test_every_sampler_with_every_learner_keeps_the_promises(sampler):
    frame = sided(loans(300))
    found = assert_training_unmoved(frame, balance=entry(*sampler), split=BY_COLUMN, learner=entry("model", **QUICK))
    reported, there = metrics(found), frame[frame.side == "validation"]
    assert len(reported) == len(LEARNERS)
    assert {*zip(reported.rows, reported.events, strict=True)} == {(len(there), there.bad.sum())}


def test_tuning_stacking_selection_and_cutoffs_learn_from_training_rows_alone():
    assert_training_unmoved(
        sided(loans(500)),
        fill=entry("impute", "tree"),
        codes=entry("encode"),
        groups=entry("bin", output="woe"),
        balance=entry("oversample", "smote"),
        split=BY_COLUMN,
        tuned=entry("model", "tree", tune={"over": {"depth": [2, 4], "balance.share": [0.3, 0.5]}}),
        chosen=entry("model", vary={"selection": ["stepwise", "lasso"]}),
        both=entry("ensemble", vary={"method": methods("ensemble")}),
        decide={"type": "decision", "vary": {"cutoff": ["f1", {"recall": 0.8}]}},
    )


def test_under_cross_validation_a_fold_is_scored_by_fits_that_never_saw_it(monkeypatch):
    from nodes.sample.partition import Partition

    # The promise holds the partition fixed, and the usual folds are dealt by class.
    monkeypatch.setattr(Partition, "_folds", lambda self, table, seed, repeat: np.arange(len(table)) % 3)
    frame, there = loans(450), np.arange(450) % 3 == 0
    nodes = {
        "fill": entry("impute"),
        "balance": entry("oversample", "smote"),
        "split": entry("partition", folds=3),
        "tuned": entry("model", "tree", tune={"over": {"depth": [2, 4]}}),
        "plain": entry("model"),
        "both": entry("ensemble", "stack"),
        "decide": entry("decision"),
    }
    changed = frame.mask(pd.Series(there), loans(450, seed=3), axis=0)
    first, second = (outcome(each, **nodes).candidates for each in (frame, changed))
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one.folds[0].scores[~there], other.folds[0].scores[~there], rtol=1e-12)
        assert one.folds[0].decision == other.folds[0].decision
        assert not np.allclose(one.folds[1].scores[~there], other.folds[1].scores[~there])


def test_the_large_table_regime_keeps_the_promises(monkeypatch):
    for module, name, value in [(held_back, "ENOUGH", 50), (held_back, "PLENTY", 50), (training, "LARGE", 500)]:
        monkeypatch.setattr(module, name, value)
    found = assert_training_unmoved(
        sided(loans(5000, rate=0.05)),
        balance=entry("oversample", vary={"method": ["none", "smote"]}),
        split=BY_COLUMN,
        learner=entry("model", vary={"method": ["tree", "neural", "boosting", "xgboost"]}),
    )
    assert found.record["fits"]["made"] == 8
    assert "held_back" in set(step(found, "balance[balance=smote]").counts.partition)  # the table that models saw
    assert all("Draw" in each.tables for each in found.steps if each.type == "model")
    assert metrics(found).mean_probability.between(0.03, 0.07).all()


@pytest.mark.parametrize("remedy", ["random", "smote"])
def test_pure_noise_oversampled_before_the_partition_ranks_no_better_than_chance(remedy):
    rng, aucs = np.random.default_rng(1), []
    for _ in range(3):
        noise = pd.DataFrame(rng.normal(size=(3000, 5)), columns=list("abcde")).assign(bad=rng.random(3000) < 0.1)
        learners = entry("model", trees=20, vary={"method": ["forest", "boosting", "knn"]})
        aucs.append(metrics(outcome(noise, balance=entry("oversample", remedy), split=SPLIT, learner=learners)).roc_auc)
    np.testing.assert_allclose(np.mean(aucs, axis=0), 0.5, atol=0.05)


@pytest.mark.parametrize(("file", "target"), [("hmeq.csv", "BAD"), ("bank-full.csv", "y")])
def test_probabilities_return_to_the_real_rate_while_recall_rises(public, file, target):
    four = {"method": ["tree", "regression", "neural", "boosting"]}
    found = outcome(
        None,
        {"path": public / file, "target": target},
        split=SPLIT,
        fill=entry("impute"),
        plain=entry("model"),
        weighted=entry("model", class_weight="balanced", vary=four),
        balance=entry("oversample"),
        sampled=entry("model", vary=four),
    )
    reported = metrics(found)
    assert (reported.mean_probability / reported.event_rate).between(0.85, 1.15).all()
    assert (
        reported.recall[["weighted[weighted=regression]", "sampled[sampled=regression]"]] > reported.recall.plain + 0.15
    ).all()
    assert reported.cutoff.plain == 0.5


def test_a_file_oversampled_elsewhere_is_split_by_record_and_assessed_at_the_real_rate(public, tmp_path):
    hmeq = pd.read_csv(public / "hmeq.csv")
    more = hmeq[hmeq.BAD == 1].sample(4771 - 1189, replace=True, random_state=0)
    frame = pd.concat([hmeq, more]).sample(frac=1, random_state=0)
    numbered = frame.reset_index(drop=True).assign(No=np.arange(1, len(frame) + 1))
    results = run(flow(numbered, {"target": "BAD"}, split=SPLIT, learner=entry("model", "boosting")), tmp_path, jobs=1)
    assert results.partition.partition.groupby(frame.index.to_numpy()).nunique().max() == 1
    reported = results.comparison.set_index("partition").loc["validation"]
    assert reported.events / reported.rows == pytest.approx(0.2, abs=0.005)
    assert reported.mean_probability == pytest.approx(0.2, rel=0.15)
    assert any("oversampled before" in notice for notice in results.notices)


def test_the_number_of_jobs_changes_no_result(tmp_path):
    drawn = flow(
        loans(500),
        balance=entry("oversample", vary={"method": ["none", "smote"]}),
        split=SPLIT,
        learner=entry("model", **QUICK),
    )
    one, two = (run(drawn, tmp_path / str(jobs), jobs=jobs, cache=False) for jobs in (1, 2))
    for name in ("comparison.csv", "predictions.parquet", "champion.mflow"):
        assert (one.folder / name).read_bytes() == (two.folder / name).read_bytes()
