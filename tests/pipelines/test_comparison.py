"""Verdicts, costs and priors, through whole flows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import precision_score, roc_auc_score

from nodes.table import Part
from pipelines.execution.runner import run_in_memory
from tests.tables import loans

SPLIT = {"type": "partition", "train": 0.7, "validation": 0.3}
OVERSAMPLE = {"type": "oversample", "vary": {"method": ["none", "random"]}}
COSTS = {"false_negative": 5, "false_positive": 1}


def outcome(source, seed=12345, split=SPLIT, compare=None, **nodes):
    start = {"data": {"type": "source"} | source, "split": split}
    return run_in_memory({"seed": seed, "nodes": start | nodes | {"compare": {"type": "assess"} | (compare or {})}}, 1)


def validation(found):
    return found.assessment.comparison.query("partition == 'validation'")


@pytest.fixture
def hmeq(public):
    return {"path": str(public / "hmeq.csv"), "target": "BAD"}


def test_enterprise_miners_figures_for_its_regression(hmeq):
    split = {"type": "partition", "method": "sas", "train": 0.4, "validation": 0.3, "test": 0.3}
    found = outcome(hmeq, split=split, impute={"type": "impute"}, learner={"type": "model"})
    gains, confusion = (
        each.query("partition == 'validation'") for each in (found.assessment.gains, found.assessment.confusion)
    )
    assert validation(found)[["roc_auc", "misclassification", "brier"]].iloc[0].tolist() == approx(
        [0.90339, 0.11969, 0.08520], abs=1e-5
    )
    assert confusion["weight"].tolist() == [1350, 81, 133, 224]
    assert gains.query("depth >= 5")["cumulative_lift"][:4].tolist() == approx(
        [4.84146, 4.28093, 3.89129, 3.55345], abs=1e-5
    )


def test_oversampling_a_regression_on_hmeq_only_moves_its_cutoff(hmeq):
    found = outcome(hmeq, impute={"type": "impute"}, balance=OVERSAMPLE, learner={"type": "model"}).assessment
    assert found.verdicts["verdict"].tolist() == ["tie"] * 3
    assert found.findings["change"].tolist() == ["raised"]


def test_a_remedy_that_helps_is_called_better():
    """Few of a row's five nearest neighbours are rare events, so most rows tie at 0 until the classes are evened."""
    found = outcome(
        {"frame": loans(16_000, rate=0.02), "target": "bad"},
        balance={"type": "undersample", "vary": {"method": ["none", "random"]}},
        learner={"type": "model", "method": "knn", "k": 5},
    )
    assert found.assessment.findings["ranking"].tolist() == ["better"]


def test_a_remedy_that_does_next_to_nothing_is_no_better_on_average(hmeq):
    """It would seem so if remedied and plain models were stopped or pruned by different rules."""
    nodes = {
        "balance": OVERSAMPLE | {"share": 0.205},
        "learner": {"type": "model", "vary": {"method": ["tree", "boosting"]}},
    }
    verdicts = pd.concat([outcome(hmeq, seed, **nodes).assessment.verdicts for seed in range(6)])
    assert (verdicts["verdict"] == "better").mean() <= 0.05
    assert verdicts.groupby("metric")["difference"].mean().abs().max() < 0.01


def test_costs_on_hmeq_beat_a_cutoff_of_a_half(hmeq):
    found = outcome(
        hmeq,
        impute={"type": "impute"},
        balance=OVERSAMPLE,
        learner={"type": "model", "vary": {"method": ["regression", "boosting"]}},
        by_cost={"type": "decision", "costs": COSTS},
        at_half={"type": "decision", "from": "learner", "cutoff": 0.5},
    )
    by_cost, at_half = validation(found)[:4], validation(found)[4:]
    assert by_cost["cutoff"].tolist() == approx([1 / 6] * 4)
    assert (by_cost["cost"].to_numpy() < 0.85 * at_half["cost"].to_numpy()).all()
    assert found.assessment.champion in set(by_cost["model"])


def test_an_even_sample_with_a_prior_gives_the_populations_figures():
    population = loans(120_000, rate=0.05)
    sample = population.groupby("bad").sample(6000, random_state=0)
    source = {"frame": sample, "target": "bad", "event": "1", "prior": 0.05}
    even, whole = (
        outcome(each, impute={"type": "impute"}, learner={"type": "model"})
        for each in (source, {"frame": population, "target": "bad"})
    )
    row, model = validation(even).iloc[0], whole.candidates[0].fitted
    assert row["lift_10"] == approx(validation(whole)["lift_10"].iloc[0], rel=0.08)
    assert row["precision"] == approx(precision_score(whole.table.y, model.scores >= row["cutoff"]), rel=0.08)
    assert row["mean_probability"] == approx(0.05, rel=0.08)
    assert row["recall"] > 0.7


def test_folds_with_learned_cutoffs_and_segments_from_a_formula():
    found = outcome(
        {"frame": loans(1500), "target": "bad"},
        split={"type": "partition", "folds": 3, "repeats": 2},
        band={"type": "formula", "columns": {"size": "CASE WHEN amount > 3000 THEN 'large' ELSE 'small' END"}},
        learner={"type": "model"},
        decide={"type": "decision", "cutoff": {"recall": 0.8}},
        compare={"segments": ["size"]},
    )
    unseen = [(fit, fit.partition == Part.VALIDATION) for fit in found.candidates[0].folds]
    y = np.concatenate([found.table.y[rows] for _, rows in unseen])
    p = np.concatenate([fit.scores[rows] for fit, rows in unseen])
    row, segments = validation(found).iloc[0], found.assessment.segments
    assert (row["rows"], row["roc_auc"]) == (1500, approx(roc_auc_score(y, p)))
    assert row["recall"] == approx(0.8, abs=0.04)
    assert (segments["segment"].tolist(), segments["rows"].sum()) == (["large", "small"], 1500)
