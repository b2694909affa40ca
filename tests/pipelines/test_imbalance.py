"""Published results on imbalance, reproduced through flows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

from nodes.model.model import Model
from nodes.registry import LEARNERS
from pipelines.examples import FOLDER, make_poll
from pipelines.execution.runner import run_in_memory
from tests.nodes.sample.test_samplers import EVERY, sized
from tests.tables import loans

SPLIT = {"type": "partition", "train": 0.7, "validation": 0.3}


@pytest.fixture
def source(tmp_path):
    def saved(frame, **options):
        frame.to_csv(tmp_path / "rows.csv", index=False)
        return {"type": "source", "path": str(tmp_path / "rows.csv"), "target": "bad", **options}

    return saved


def flow(seed=12345, **nodes):
    return run_in_memory({"seed": seed, "nodes": nodes}, jobs=1)


def step(outcome, name):
    return next(each for each in outcome.steps if each.name == name)


def counts(outcome, name, partition="train"):
    rows = step(outcome, name).counts
    return rows[rows["partition"] == partition].sort_values("level")["rows"].tolist()


def validation(outcome):
    return outcome.assessment.comparison.query("partition == 'validation'")


@pytest.mark.parametrize(
    ("sampler", "expected", "metrics"),
    [
        ({"type": "oversample", "method": "none"}, [6276, 724], [0.9893, 0.8935, 0.9390]),
        ({"type": "oversample", "method": "smote", "scale": False}, [6276, 6276], [0.8936, 0.9484, 0.9202]),
        ({"type": "undersample", "method": "tomek", "scale": False}, [6239, 724], [0.9893, 0.8968, 0.9408]),
        ({"type": "oversample", "method": "smote_tomek", "scale": False}, [6137, 6137], [0.9156, 0.9452, 0.9302]),
    ],
    ids=["none", "smote", "tomek", "smote_tomek"],
)
def test_the_published_resampling_table(source, sampler, expected, metrics):
    x, y = make_classification(10_000, 2, n_redundant=0, n_clusters_per_class=1, weights=[0.9, 0.1], random_state=42)
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(bad=y)
    train, rest = train_test_split(frame, stratify=y, test_size=0.3, random_state=42)
    outcome = flow(
        seed=42,
        rows=source(pd.concat([train.assign(side="train"), rest.assign(side="validation")])),
        split={"type": "partition", "method": "column", "column": "side"},
        balance=sampler,
        learner={"type": "model", "ridge": 1},
        compare={"type": "assess"},
    )
    assert counts(outcome, "balance") == expected
    assert validation(outcome)[["precision", "recall", "f1"]].iloc[0].round(4).tolist() == metrics


@pytest.mark.parametrize(
    ("kind", "method", "each"),
    [("oversample", "random", 10_000), ("undersample", "random", 100), ("oversample", "over_under", 5050)],
)
def test_the_published_counts(source, kind, method, each):
    outcome = flow(rows=source(sized(10_000, 100)), balance={"type": kind, "method": method})
    assert counts(outcome, "balance", "all") == [each, each]


def test_habermans_ratio_and_the_recall_of_its_rare_class(public):
    columns = ["age", "year", "nodes", "died"]
    rows = {"type": "source", "path": str(public / "haberman.csv"), "columns": columns, "target": "died"}
    [found] = step(flow(rows=rows, look={"type": "explore"}), "look").tables["Imbalance"].to_dict("records")
    assert (found["rare class"], round(found["ratio"], 2)) == ("2", 2.78)
    assert found["3-NN recall"] < 0.5  # the majority's is about 0.8


def test_smote_drawn_before_the_partition_finds_nothing_in_noise(source):
    noise = pd.DataFrame(np.random.default_rng(0).random((4000, 5)), columns=list("abcde"))
    outcome = flow(
        rows=source(noise.assign(bad=(np.arange(4000) < 400).astype(int)).sample(frac=1, random_state=0)),
        balance={"type": "oversample", "method": "smote"},
        split=SPLIT,
        learner={"type": "model", "method": "forest", "trees": 30},
        compare={"type": "assess"},
    )
    [found] = validation(outcome).to_dict("records")
    assert (found["rows"], found["events"]) == (1200, 120)
    assert found["roc_auc"] == pytest.approx(0.5, abs=0.07)


ROTATED = [name for name in LEARNERS if name != "estimator"]


@pytest.mark.parametrize("number", range(len(EVERY)), ids=[node.remedy for node in EVERY])
def test_each_sampler_with_some_learner_gives_true_probabilities(public, number):
    """`python -m benchmarks.samplers grid` runs every pair."""
    sampler, learner = EVERY[number], ROTATED[number % len(ROTATED)]
    outcome = flow(
        rows={"type": "source", "path": str(public / "hmeq.csv"), "target": "BAD"},
        split=SPLIT,
        balance={"type": type(sampler).__name__.lower(), "method": sampler.method},
        learner={"type": "model", "method": learner}
        | ({"trees": 10} if learner in Model.methods_with("trees") else {}),
        compare={"type": "assess"},
    )
    [found] = validation(outcome).to_dict("records")
    assert found["mean_probability"] == pytest.approx(found["event_rate"], rel=0.25)
    assert found["roc_auc"] > 0.7


def test_sampling_and_class_weights_together_are_corrected_once(source):
    outcome = flow(
        rows=source(loans(3000, rate=0.08)),
        split=SPLIT,
        balance={"type": "oversample", "share": 0.3, "vary": {"method": ["random", "smote"]}},
        learner={"type": "model", "class_weight": {"1": 4}, "vary": {"method": ["regression", "boosting"]}},
        compare={"type": "assess"},
    )
    assert validation(outcome)["mean_probability"].tolist() == pytest.approx([0.08] * 4, rel=0.25)


@pytest.mark.parametrize("method", ["regression", "tree", "neural", "boosting", "xgboost", "forest", "svm", "knn"])
def test_no_learner_ignores_class_weights(source, method):
    outcome = flow(
        rows=source(loans(1000, rate=0.12)),
        split=SPLIT,
        learner={"type": "model", "method": method, "vary": {"class_weight": ["none", "balanced"]}},
        compare={"type": "assess"},
    )
    plain, weighted = validation(outcome)["flagged"]
    assert weighted > 1.3 * plain


def test_rusboost_keeps_boosting_and_shows_its_rounds(source):
    outcome = flow(rows=source(loans(2000, rate=0.05)), split=SPLIT, learner={"type": "model", "method": "rusboost"})
    assert step(outcome, "learner").tables["Fit"]["rounds_kept"].item() >= 10


def test_the_poll_example_finds_the_rate_of_its_population():
    outcome, truth = run_in_memory(FOLDER / "poll.yaml"), (make_poll.population()["approves"] == "yes").mean()
    rates, margins = (step(outcome, "headline").tables[title] for title in ("Target rate", "Margins"))
    assert (abs(rates["estimate"] - truth) < rates["margin of error"]).tolist() == [False, True]
    assert np.allclose(margins["after"], margins["population"], rtol=0, atol=1e-6)
    assert validation(outcome)["event_rate"].tolist() == pytest.approx([truth] * 2, abs=0.05)
    assert pd.read_csv(FOLDER / "poll_simulated.csv")["income"].tolist() == make_poll.simulate()["income"].tolist()
