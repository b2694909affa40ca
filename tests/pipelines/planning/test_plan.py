"""Wiring, names, baselines, and how many fits a flow makes."""

import numpy as np
import pandas as pd
import pytest

from nodes.faults import Fault
from pipelines.execution.runner import run_in_memory
from pipelines.flow.reader import read_flow
from pipelines.planning.names import model_names
from pipelines.planning.plan import plan
from tests.flows import entry, metrics, outcome, step
from tests.tables import loans

SPLIT = "split: {type: partition}"


def names_of(path):
    return {
        each.name: {key: value for key, value in vars(each).items() if key != "name"}
        for each in model_names(plan(read_flow(path)).models).values()
    }


def test_a_name_holds_what_varied_in_flow_order(written):
    names = names_of(
        written(
            "fill: {type: impute}",
            "balance: {type: oversample, vary: {method: [none, smote], share: [0.3, 0.4]}}",
            SPLIT,
            "learner: {type: model, vary: {method: [tree]}}",
        )
    )
    assert list(names) == [
        "learner[balance=none, learner=tree]",
        "learner[balance=smote, balance.share=0.3, learner=tree]",
        "learner[balance=smote, balance.share=0.4, learner=tree]",
    ]
    assert len({each["remedy"] for each in names.values()}) == 3


def test_several_parents_and_class_weights_find_their_baseline(written):
    names = names_of(
        written(
            SPLIT,
            "balance: {type: oversample}",
            "learner: {type: model, from: [split, balance], vary: {method: [tree, neural]}}",
            "weighted: {type: model, from: split, method: tree, class_weight: balanced}",
            "deeper: {type: model, from: balance, method: tree, depth: 9}",
        )
    )
    plain = "learner[learner.from=split, learner=tree]"
    assert names["learner[learner.from=balance, learner=tree]"]["baseline"] == names["weighted"]["baseline"] == plain
    assert names[plain]["baseline"] is names["deeper"]["baseline"] is None
    assert names["weighted"]["learner"] == names[plain]["learner"] != names["deeper"]["learner"]


def test_a_decided_model_is_assessed_once_for_each_decision(written):
    models = [SPLIT, "a: {type: model}", "b: {type: model, method: tree}"]
    assert list(names_of(written(*models, "d: {type: decision, from: a, cutoff: 0.2}"))) == ["b", "a"]
    twice = names_of(written(*models[:2], "d: {type: decision, cutoff: 0.2}", "e: {type: decision, cutoff: f1}"))
    assert list(twice) == ["a[decision=d]", "a[decision=e]"]


def test_the_partition_acts_first_and_equal_ones_become_one(written):
    steps = plan(
        read_flow(
            written(
                "early: {type: formula, columns: {twice: amount * 2}}",
                "fill: {type: impute}",
                "look: {type: explore}",
                "one: {type: partition, from: fill}",
                "a: {type: model}",
                "two: {type: partition, from: early, method: stratified}",
                "b: {type: model}",
            )
        )
    ).steps
    parents = {each.name: [parent.name for parent in each.parents] for each in steps}
    assert list(parents)[:4] == ["loans", "early", "one", "fill"]
    assert (parents["look"], parents["b"], "two" in parents) == (["fill"], ["one"], False)


def test_different_partitions_stop_the_run_before_any_fit(written, monkeypatch):
    monkeypatch.setattr("nodes.model.model.Model._learn", None)
    flow = written(SPLIT, "a: {type: model}", "other: {type: partition, from: loans, seed: 1}", "b: {type: model}")
    with pytest.raises(Fault, match=r'flow.yaml:5: node "other": split and other differ'):
        run_in_memory(flow)


@pytest.mark.parametrize(
    ("split", "learner", "fits"),
    [
        ({}, {}, 1),
        ({}, {"method": "tree"}, 4),
        ({"folds": 3, "repeats": 2}, {}, 7),
        ({"folds": 2}, {"class_weight": "balanced"}, 12),
        ({}, {"method": "tree", "tune": {"over": {"depth": [1, 2, 3]}}}, 10),
    ],
)
def test_the_fits_announced_are_the_fits_made(split, learner, fits):
    found = outcome(loans(), split=entry("partition", **split), learner=entry("model", **learner))
    assert found.record["fits"] == {"planned": fits, "made": fits}


@pytest.mark.parametrize(
    ("events", "method", "below", "fits"),
    [
        (900, "boosting", {}, 2),
        (900, "neural", {}, 2),
        (700, "boosting", {}, 4),
        (900, "tree", {}, 4),
        (900, "boosting", {"decide": entry("decision", cutoff="f1")}, 4),
    ],
)
def test_a_slow_learner_takes_one_fold_if_that_holds_enough_events(events, method, below, fits):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=3000), "y": np.arange(3000) < events})
    split, learner = entry("partition", train=0.7, validation=0.3), entry("model", method=method)
    assert outcome(frame, {"target": "y"}, split=split, learner=learner, **below).record["fits"]["made"] == fits


def test_cross_validation_assesses_each_training_row_once_in_each_repeat():
    found = outcome(loans(500), split=entry("partition", folds=4, repeats=2, test=0.2), learner=entry("model"))
    [candidate] = found.candidates
    times = sum((fold.partition == 1).astype(int) for fold in candidate.folds)
    np.testing.assert_array_equal(times, 2 * (candidate.fitted.partition == 0))
    assert not np.array_equal(candidate.folds[0].partition, candidate.folds[4].partition)
    assert metrics(found, "test").rows.learner == 100


def test_tuning_takes_the_setting_that_held_back_records_prefer():
    tune = {"over": {"depth": [1, 5], "balance.share": [0.3, 0.5]}}
    nodes = {"split": entry("partition"), "balance": entry("oversample")}
    found = outcome(loans(1500), **nodes, learner=entry("model", "tree", tune=tune))
    trials = step(found, "learner").tables["Tuning"]
    [best] = trials[trials.chosen].to_dict("records")
    assert (best["depth"], best["held-back loss"], len(trials)) == ("5", trials["held-back loss"].min(), 4)
    nodes["balance"]["share"] = best["balance.share"]
    direct = outcome(loans(1500), **nodes, learner=entry("model", "tree", depth=5))
    np.testing.assert_array_equal(found.candidates[0].fitted.scores, direct.candidates[0].fitted.scores)


def test_a_model_with_no_target_is_a_fault_before_any_row_is_read():
    nodes = {"data": {"type": "source", "frame": loans()}, "split": entry("partition"), "learner": entry("model")}
    with pytest.raises(Fault, match=r'"learner": a model needs a target. .* on "data"'):
        plan(read_flow({"nodes": nodes}))
