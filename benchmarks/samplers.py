"""The samplers beside imbalanced-learn's, on the same rows and cores: python -m benchmarks.samplers [ROWS]

The table is the simulated one, with 30 inputs and 3% events. Our times are a whole node's: fitting, the report's
tables and the new table. Last, SMOTE runs on all of heart_2020 in a process of its own, to show its memory.

With `grid` in place of ROWS, it runs every sampler with every learner on HMEQ, and shows how far the mean validation
probability lies from the event rate.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, get_args

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.make_table import make_table
from benchmarks.measure import PUBLIC, process, seconds
from nodes.base import Sampling
from nodes.context import Context
from nodes.read.source import Source
from nodes.registry import LEARNERS
from nodes.sample.library import sampler_class
from nodes.sample.oversample import Oversample
from nodes.sample.undersample import Undersample
from nodes.table import Table
from pipelines.execution.runner import run_in_memory

SEED, CORES = 42, os.cpu_count() or 1
PEERS = {
    Oversample: {
        "random": "RandomOverSampler",
        "smote": "SMOTE",
        "borderline_smote": "BorderlineSMOTE",
        "adasyn": "ADASYN",
        "svm_smote": "SVMSMOTE",
        "kmeans_smote": "KMeansSMOTE",
        "smote_tomek": "SMOTETomek",
        "smote_enn": "SMOTEENN",
    },
    Undersample: {
        "random": "RandomUnderSampler",
        "tomek": "TomekLinks",
        "enn": "EditedNearestNeighbours",
        "one_sided": "OneSidedSelection",
        "neighbourhood": "NeighbourhoodCleaningRule",
    },
}
HEART = PUBLIC / "heart_2020_cleaned.csv.zip"


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """A quick call is made again, since its first time includes imports."""
    start = time.perf_counter()
    result, first = work(), time.perf_counter() - start
    return result, min(first, seconds(work, 3)) if first < 2 else first


def sampled(node: Sampling, table: Table) -> Table:
    with threadpool_limits(1):
        return node.apply(node.fit(table, Context(seed=SEED, threads=CORES)), table)


def compare(node: Sampling, peer: Any, frame: pd.DataFrame, name: str = "") -> None:
    table = Source(frame=frame, target="bad").run(Context())
    ours, wall = timed(lambda: sampled(node, table))
    start = f"| {name or node.chosen_method} | {type(peer).__name__} | {wall:.2f} |"
    try:
        (x, y), peer_wall = timed(lambda: peer.fit_resample(frame.drop(columns="bad"), frame["bad"]))
    except RuntimeError:
        print(f"{start} fails | | |", flush=True)
        return
    same = "rows" if np.array_equal(np.sort(np.repeat(ours["x0"], ours.frequency)), np.sort(x["x0"])) else ""
    same = same or ("counts" if np.array_equal(np.bincount(ours.y, ours.frequency), np.bincount(y)) else "")
    print(f"{start} {peer_wall:.2f} | {peer_wall / wall:.1f} | {same} |", flush=True)


def main(rows: int) -> None:
    from imblearn.over_sampling import SMOTENC

    mixed = make_table(rows, 7)
    text = [name for name in mixed if name.startswith("kind")]
    mixed = mixed.fillna(dict.fromkeys(text, "none")).fillna(mixed.mean(numeric_only=True))
    # For the numeric samplers, text is coded, and all inputs are standardised and made continuous, so that neither
    # side rounds anything or has ties to break.
    inputs = mixed.drop(columns="bad").assign(**{name: pd.factorize(mixed[name])[0] for name in text})
    inputs = (inputs - inputs.mean()) / inputs.std() + np.random.default_rng(0).normal(0, 0.01, inputs.shape)
    numeric = inputs.assign(bad=mixed["bad"])

    print(f"{rows:,} rows, 30 inputs, {CORES} cores")
    print("| Ours | The library's | Our s | Its s | Times as fast | The same |\n" + "|---" * 6 + "|")
    for kind, peers in PEERS.items():
        for method, name in peers.items():
            peer = sampler_class(name, kind.__name__.lower())()
            shared = {"random_state": SEED, "n_jobs": CORES}
            peer.set_params(**{key: shared[key] for key in shared.keys() & peer.get_params(deep=False)})
            compare(kind(method=method, **({} if method == "random" else {"scale": False})), peer, numeric)
    compare(Oversample(method="smote"), SMOTENC(text, random_state=SEED), mixed, "smote, with categories")
    if HEART.exists():
        cost = process(sys.executable, "-m", "benchmarks.samplers", "heart")
        print(f"SMOTE on heart_2020: {cost.output.strip()}; {cost.megabytes:,.0f} MB at most (goal: under 2,000)")


def heart() -> None:
    table = Source(frame=pd.read_csv(HEART), target="HeartDisease").run(Context())
    grown, wall = timed(lambda: sampled(Oversample(method="smote"), table))
    print(f"{len(table):,} rows to {len(grown):,} in {wall:.1f} s")


def grid() -> None:
    more, fewer = (list(get_args(node.model_fields["method"].annotation)) for node in (Oversample, Undersample))
    learners = [name for name in LEARNERS if name != "estimator"]
    nodes = {
        "loans": {"type": "source", "path": str(PUBLIC / "hmeq.csv"), "target": "BAD"},
        "split": {"type": "partition", "train": 0.7, "validation": 0.3},
        "impute": {"type": "impute"},
        "more": {"type": "oversample", "vary": {"method": more[:-1]}},
        "fewer": {"type": "undersample", "from": "impute", "vary": {"method": fewer[1:-1]}},
        "learner": {"type": "model", "from": ["more", "fewer"], "vary": {"method": learners}},
        "compare": {"type": "assess"},
    }
    rows = run_in_memory({"nodes": nodes}).assessment.comparison.query("partition == 'validation'")
    rows = rows.assign(ratio=rows["mean_probability"] / rows["event_rate"], remedy=rows["remedy"].fillna(""))
    print(f"{len(rows)} models. ROC AUC, and mean probability over the event rate (goal: 0.75 to 1.25)")
    for by in ("learner", "remedy"):
        print(rows.groupby(by, sort=False)[["roc_auc", "ratio"]].agg(["min", "max"]).round(3))


if __name__ == "__main__":
    [job] = sys.argv[1:] or ["50000"]
    main(int(job)) if job.isdigit() else {"heart": heart, "grid": grid}[job]()
